/** What an agent is told of the user's undos and rewinds, which make its own earlier messages untrue. */
import { oneLine } from "../plain";
import type { Rec } from "../records";
import type { TaskState } from "../state";
import { turnsOf } from "../turns";
import { listed } from "../view/environment-change";

const MAX_TOLD = 5;

function lineOf(state: TaskState, { ctl, body, at }: Rec<"reverted">): string | undefined {
  if (!body || body.failure) return undefined;
  const { revert, restored, kept } = body;
  const before = state.main.timeline.findLast((item) => item.kind === "input" && item.input.source.at <= at);
  const last = turnsOf(state).find(({ id }) => id === (before?.kind === "input" ? before.input.id : state.root.hash));
  const when = last ? `After the turn that began ${JSON.stringify(oneLine(last.text, 60))}` : "Earlier";
  const left = kept.length > 0 ? ` These were left as they were: ${listed(kept.map(({ path }) => path))}.` : "";
  if (ctl.from && !revert.files)
    return `${when}, the user took later turns out of this conversation. The files still hold what you did in them.`;
  if (ctl.from) return `${when}, the user rewound later turns, and the changes to files that they made.${left}`;
  if (restored.length === 0) return undefined;
  if (body.folder) {
    const did = revert.apply ? "merged your changes into" : "changed which of your changes are in";
    return `${when}, the user ${did} ${body.folder}. Your worktree is as it was.`;
  }
  const did = revert.entry ? "brought back earlier versions of" : "undid your changes to";
  return `${when}, the user ${did} these files, so read one before you rely on it: ${listed(restored)}.${left}`;
}

export const revertLines = (state: TaskState): string[] =>
  state.reverts.slice(-MAX_TOLD).flatMap((record) => lineOf(state, record) ?? []);
