/** A task's story, as blocks of lines. Only the blocks in the window are ever made. */

import type { Live } from "../../src/task/live";
import { banner, eventLine, isReachable, outcomeLine, type Presence, relayLine, runLine } from "../../src/task/narrate";
import { visible } from "../../src/task/plain";
import type { Rec } from "../../src/task/records";
import {
  type Ask,
  attachmentsOf,
  type Input,
  type Item,
  isCommand,
  type Step,
  type TaskState,
  textOf,
  titleOf,
  unknownSteps,
} from "../../src/task/state";
import { WORDING } from "../../src/task/wording";
import { clip, type Line, remembered, type Style, span, spread, wrap } from "../text";
import { WORDS } from "../words";
import { age } from "./list";
import { markdownLines } from "./markdown";
import { actionLines } from "./panel";
import type { Blocks } from "./window";

const PREVIEW_LINES = 5;
const LIVE_LINES = 12;
const SAID_LINES = 12;
/** What these print is for the model. */
const QUIET_TOOLS = ["read", "list", "search", "write", "edit", "fetch", "ask_user"];
const MARKS: Record<Step["outcome"], [string, Style]> = {
  running: ["●", "accent"],
  ok: ["✓", "good"],
  failed: ["✗", "bad"],
  denied: ["✗", "faint"],
  cancelled: ["✗", "faint"],
  unknown: ["?", "warn"],
};

export interface Story {
  state: TaskState;
  presence: Presence;
  live: Live | undefined;
  now: number;
  /** Shows whole outputs, and what each ask showed. */
  details: boolean;
}

const remember = remembered();

/** The goal, each item of the timeline, and last what is not yet on it. */
export function transcript(story: Story, width: number): Blocks {
  const { root, timeline, language } = story.state;
  return {
    count: timeline.length + 2,
    at(index) {
      if (index === 0)
        return [...said(story, root, root.body?.goal ?? WORDING[language].deleted, width), ...relayLines(story, root)];
      const item = timeline[index - 1];
      return item ? itemLines(story, item, width) : tail(story, width);
    },
  };
}

function itemLines(story: Story, item: Item, width: number): Line[] {
  switch (item.kind) {
    case "input":
      return inputLines(story, item.input, width);
    case "reply": {
      const text = item.record.body?.text ?? "";
      return remember(item, [text, width], () => (text.trim() ? [[], ...markdownLines(text, width)] : []));
    }
    case "ask":
      return askLines(story, item.ask, width);
    case "step":
      return stepLines(story, item.step, width);
    case "run":
      return wrap([span(runLine(story.state, item.run), "faint")], width, { first: span("· ", "faint") });
    case "event": {
      const { record } = item;
      const line = eventLine(story.state, record, story.presence);
      const failed = record.kind === "halt" && record.ctl.as === "failed";
      return line ? wrap([span(line, failed ? "bad" : "faint")], width, { first: span("· ", "faint") }) : [];
    }
  }
}

function said({ state, details }: Story, subject: object, text: string, width: number): Line[] {
  return remember(subject, [text, width, details], () => {
    const lines = text.trimEnd().split("\n");
    const shown = details ? lines : lines.slice(0, SAID_LINES);
    const rows = wrap([span(shown.join("\n"), "bold")], width, { first: span("› ", "accent") });
    const hidden = lines.length - shown.length;
    return hidden > 0 ? [...rows, [span(`  ${WORDS[state.language].more(hidden)}`, "faint")]] : rows;
  });
}

function relayLines({ state, presence }: Story, record: Rec): Line[] {
  const line = relayLine(state, record, presence);
  return line ? [[span(`  ${line}`, "faint")]] : [];
}

function inputLines(story: Story, input: Input, width: number): Line[] {
  const wording = WORDING[story.state.language];
  const text = input.latest.body ? textOf(input) : wording.deleted;
  const files = attachmentsOf(input.source).map(({ name }) => [span(`  + ${name}`, "faint")]);
  const label = span(wording.input[input.state], input.state === "used" ? "faint" : "warn");
  const [first = [], ...rest] = said(story, input, text, width - 12);
  return [[], spread(first, [label], width), ...rest, ...relayLines(story, input.latest), ...files];
}

/** An open ask is on the card, and a decided one shows as its step. A question has no other trace. */
function askLines({ details }: Story, { record, state }: Ask, width: number): Line[] {
  const card = record.body?.card;
  if (!card || state === "open" || (record.ctl.boundary !== null && !details)) return [];
  return [[], clip([span(card.title, "faint")], width), ...actionLines(card, width)];
}

function stepLines({ state, presence, live, details }: Story, step: Step, width: number): Line[] {
  const running = step.outcome === "running";
  const streams = running && live?.after === step.id;
  const whole = details || isCommand(state);
  const isQuiet = !step.intent ? step.outcome !== "failed" : step.outcome === "ok" && QUIET_TOOLS.includes(step.tool);
  const output = streams ? live.text : isQuiet && !whole ? "" : (step.receipt?.body?.output ?? "");
  const exit = step.receipt?.ctl.exit;
  const outcome =
    running && !isReachable(presence, step.device) ? "" : outcomeLine(state, step) + (exit ? ` (${exit})` : "");
  const workspace = state.term.environment?.body?.workspace;
  const full = titleOf(step);
  const title = workspace && step.tool !== "bash" ? full.replace(`${workspace}/`, "") : full;
  return remember(step, [title, outcome, output, whole, width], () => {
    const [mark, style] = MARKS[step.outcome];
    const name = title.startsWith(step.tool) || isCommand(state) ? [] : [span(`${step.tool} `, "faint")];
    const head = spread([span(`${mark} `, style), ...name, span(visible(title))], [span(outcome, style)], width);
    const lines = output.trim() ? span(output.trimEnd()).text.split("\n") : [];
    const shown = whole ? lines : lines.slice(-(running ? LIVE_LINES : PREVIEW_LINES));
    const bar = span("  │ ", "faint");
    const rows = shown.flatMap((line) =>
      whole
        ? wrap([span(line)], width, { first: bar, rest: bar, exact: true })
        : [clip([bar, span(line, "faint")], width)],
    );
    const hidden = lines.length - shown.length;
    return [head, ...(hidden > 0 ? [[bar, span(WORDS[state.language].more(hidden), "faint")]] : []), ...rows];
  });
}

function tail(story: Story, width: number): Line[] {
  const { state, presence, live, now } = story;
  const lines: Line[] = [];
  if (live?.source === "model" && live.text.trim()) lines.push([], ...markdownLines(live.text, width));
  if (live?.source === "progress") lines.push(clip([span(`  ${live.text}`, "accent")], width));
  if (live && !isReachable(presence, state.term.owner))
    lines.push([span(`  ${WORDS[state.language].lastOutput(age(now - live.at))}`, "warn")]);
  for (const input of state.inputs.values())
    if (input.state === "queued" || input.state === "received") lines.push(...inputLines(story, input, width));
  // An unknown step has a panel, and a halt's reason is on the timeline.
  const notice = unknownSteps(state).length === 0 && banner(state);
  const told = state.halt?.kind === "halt" && notice === state.halt.body?.reason;
  if (notice && !told) lines.push([], ...wrap([span(notice, "warn")], width));
  return lines;
}
