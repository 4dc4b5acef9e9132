/** Outside content: what a run's model was shown that neither the user nor it wrote. */
import { bringsContent } from "../delegation";
import { START } from "../outside-agent";
import type { Rec } from "../records";
import { type Call, type Item, type Run, titleOf } from "../state";

export interface Source {
  /** With `tool`, null for a file that the model was given unasked. */
  step: string | null;
  tool: string | null;
  title: string;
}

export interface Content {
  source: Source;
  text: string;
}

export const unasked = (title: string): Source => ({ step: null, tool: null, title });

export function contentOf(item: Item): Content[] {
  if (item.kind === "event" && item.record.kind === "guide")
    return item.record.body?.files.map(({ path, text }) => ({ source: unasked(path), text })) ?? [];
  if (item.kind === "event" && item.record.kind === "expansion" && item.record.body)
    return [{ source: unasked(item.record.body.source), text: item.record.body.text }];
  if (item.kind !== "step" || item.step.tool === START || !bringsContent(item.step)) return [];
  const { id, tool, receipt } = item.step;
  return [{ source: { step: id, tool, title: titleOf(item.step) }, text: receipt?.body?.output ?? "" }];
}

/** What a run had read before this reply, or in all. What a sub-agent read reaches its parent through its report. */
function readBy(run: Run, reply?: Rec<"reply">): Source[] {
  const end = run.timeline.findIndex((item) => item.kind === "reply" && item.record === reply);
  return run.timeline.slice(0, end < 0 ? undefined : end).flatMap((item) => {
    const child = item.kind === "step" && item.step.call.child;
    return [...(child ? readBy(child) : []), ...contentOf(item).map(({ source }) => source)];
  });
}

/** All that could have steered a call, through the prompts of the agents above it too. */
export const readBefore = ({ run, reply }: Call): Source[] => [
  ...(run.via ? readBefore(run.via) : []),
  ...readBy(run, reply),
];
