/** One step in the transcript: a line that says what it was, over its output or its diff, folded or whole. */

import { formatPatch, OMIT_HEADERS, structuredPatch } from "diff";
import * as z from "zod/mini";
import { CHECKLIST, itemsOf } from "../../src/task/checklist";
import { argumentsOf } from "../../src/task/hooks";
import { START } from "../../src/task/outside-agent";
import { visible } from "../../src/task/plain";
import { isCommand, type Step, type TaskState, titleOf, typedLine } from "../../src/task/state";
import { traitsOf } from "../../src/task/step-traits";
import { isReachable, outcomeLine, type Presence } from "../../src/task/view/status-lines";
import { clip, type Line, memoizedLines, prefixed, type Style, spaces, span, spread, wrap } from "../text";
import { WORDS } from "../wording";
import { itemLines } from "./checklist";
import { codeLines } from "./code";
import { changeCounts, diffLines, hunksOf } from "./diff";

const PREVIEW_LINES = 5;
const LIVE_LINES = 10;
const DIFF_LINES = 14;
const MAX_DIFF_MS = 50;
const MARKS: Record<Step["outcome"], [string, Style]> = {
  running: ["●", "accent"],
  ok: ["✓", "good"],
  failed: ["✗", "bad"],
  denied: ["✗", "faint"],
  cancelled: ["✗", "faint"],
  unknown: ["?", "warn"],
};

const Change = z.union([z.object({ old: z.string(), new: z.string() }), z.object({ content: z.string() })]);

/** The step's diff, from its approval card. A change made under a grant had no card, so it has no line numbers. */
function changeOf(step: Step): string[] | undefined {
  if (step.outcome !== "ok" || !traitsOf(step).editsFile) return undefined;
  const card = step.call.ask?.record.body?.card;
  if (card?.format === "diff") return hunksOf(card.action);
  const change = Change.safeParse(Bun.JSONL.parseChunk(argumentsOf(step.call).replace(/[\r\n]/g, " ")).values[0]).data;
  if (!change) return undefined;
  const ended = (text: string) => (text === "" || text.endsWith("\n") ? text : `${text}\n`);
  const [before, after] = "content" in change ? ["", change.content] : [change.old, change.new];
  const patch = structuredPatch("", "", ended(before), ended(after), "", "", { context: 2, timeout: MAX_DIFF_MS });
  const hunks = patch && hunksOf(formatPatch(patch, OMIT_HEADERS));
  return "content" in change ? hunks : hunks?.map((line) => (line.startsWith("@@") ? "@@" : line));
}

/** A progress bar redraws its line, of which only the last state counts. */
const linesOf = (output: string): string[] =>
  output.trim() === ""
    ? []
    : output
        .trimEnd()
        .split(/\r*\n/)
        .map((line) => line.slice(line.lastIndexOf("\r") + 1));

export function stepText(step: Step): string {
  const change = changeOf(step);
  return `${titleOf(step)}\n${change?.join("\n") ?? step.receipt?.body?.output ?? ""}`;
}

interface StepContext {
  state: TaskState;
  presence: Presence;
  /** Its output so far, while it runs. */
  live?: string;
  whole: boolean;
}

const memoized = memoizedLines<Step>();

export function stepLines(step: Step, { state, presence, live, whole }: StepContext, width: number): Line[] {
  const running = step.outcome === "running";
  const exit = step.receipt?.ctl.exit;
  const hidesOutcome =
    (step.outcome === "ok" && !step.intent?.ctl.reported) || (running && !isReachable(presence, step.device));
  const outcome = hidesOutcome ? "" : outcomeLine(state, step) + (exit ? ` (${exit})` : "");
  return memoized(step, [step.outcome, outcome, live, whole, width, state.language], () => {
    const { more } = WORDS[state.language];
    const [mark, style] = MARKS[step.outcome];
    const title = titleLines(state, step);
    const change = changeOf(step);
    const note = change ? [span(outcome && `${outcome} `, style), ...changeCounts(change)] : [span(outcome, style)];
    const [first = [], ...others] = whole ? title.flatMap((line) => wrap(line, width - 16, { exact: true })) : title;
    const cut = !whole && others.length > 0 ? [span(" …", "faint")] : [];
    const head = [
      spread([span(`${mark} `, style), ...first, ...cut], note, width),
      ...(whole ? prefixed(others, spaces(2)) : []),
    ];
    if (whole && step.tool === CHECKLIST && step.outcome === "ok")
      return [...head, ...itemLines(itemsOf(step.call), width)];
    // Only spaces, so that a selection holds only the output.
    const margin = spaces(4);
    const fold = (hidden: number) => (hidden > 0 ? [[margin, span(more(hidden), "faint")]] : []);
    if (change) {
      const shown = whole ? change : change.slice(0, DIFF_LINES).map((line) => line.slice(0, 3 * width));
      const rows = prefixed(diffLines(shown, titleOf(step), width - 2), spaces(2));
      return [...head, ...rows, ...fold(change.length - shown.length)];
    }
    const isQuiet = step.intent ? step.outcome === "ok" && traitsOf(step).isQuiet : step.outcome !== "failed";
    const lines = linesOf(live ?? (isQuiet && !whole ? "" : (step.receipt?.body?.output ?? "")));
    if (whole || step.tool === START)
      return [
        ...head,
        ...lines.flatMap((line) =>
          wrap([span(line)], width, { first: margin, rest: margin, exact: step.tool !== START }),
        ),
      ];
    const shown = lines.slice(-(running ? LIVE_LINES : PREVIEW_LINES));
    const rows = shown.map((line) => clip([margin, span(line, "faint")], width));
    return [...head, ...fold(lines.length - shown.length), ...rows];
  });
}

export function titleLines(state: TaskState, step: Step): Line[] {
  const title = visible(isCommand(state) ? typedLine(state) : titleOf(step));
  if (isCommand(state) || traitsOf(step).runsCommand) return prefixed(codeLines(title, "bash"), span("$ ", "bold"));
  const workspace = state.term.environment?.body?.workspace;
  const short = workspace ? title.replace(`${workspace}/`, "") : title;
  const rest = short.startsWith(step.tool) ? short.slice(step.tool.length) : ` ${short}`;
  return prefixed(codeLines(rest), span(step.tool, "bold"));
}
