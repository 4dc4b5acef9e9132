/** A task's timeline as blocks of lines. A block is laid out only when it is in view. */

import type { Watched } from "../../src/client/connection";
import { shortId } from "../../src/task/commands";
import { isQuietHook } from "../../src/task/hooks";
import { reasoningOf } from "../../src/task/messages/live";
import { decidedText, isDecidedPlan, isPlan } from "../../src/task/plan";
import type { Rec } from "../../src/task/records";
import {
  type Ask,
  attachmentsOf,
  type Input,
  type Item,
  isCommand,
  type Run,
  runOf,
  textOf,
  unknownSteps,
} from "../../src/task/state";
import { fallbackLine } from "../../src/task/view/model-lines";
import { banner, eventLine, isReachable, relayLine, runLine } from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import { AGENT_WORDING } from "../../src/task/wording/model";
import { clip, type Line, memoizedLines, prefixed, type Span, span, spread, tinted, widthOf, wrap } from "../text";
import type { Blocks } from "../viewport";
import { WORDS } from "../wording";
import { actionLines } from "./card";
import { type GrowingMarkdown, markdownLines } from "./markdown";
import { pastPlanLines } from "./plan";
import { reasoningLines } from "./reasoning";
import { reviewLines } from "./review";
import { age } from "./status";
import { stepLines, stepText } from "./step";

const MESSAGE_LINES = 12;
const MESSAGE_CHARS = 2000;

export interface TranscriptSource {
  task: Watched;
  /** The reply that is arriving. */
  reply: GrowingMarkdown | undefined;
  now: number;
  isUnfolded(block: number): boolean;
  /** The commands typed here with `!`, by the block that they follow. */
  commands: Map<number, Watched[]>;
}

const memoized = memoizedLines<object>();

/** The goal, each item of the timeline, and last what is not yet on it. */
export function transcript(source: TranscriptSource, width: number): Blocks {
  const { root, timeline, language } = source.task.state;
  const goal = root.body?.goal ?? WORDING[language].deleted;
  const forkOf = root.body?.fork && AGENT_WORDING[language].forkOf(shortId(root.body.fork.task));
  const origin = forkOf ? [clip([span(`· ${forkOf}`, "faint")], width)] : [];
  const own = (index: number): Line[] => {
    const whole = source.isUnfolded(index);
    if (index === 0 && isCommand(source.task.state) && timeline.length > 0) return [];
    if (index === 0) return [...origin, ...messageLines(source, root, goal, [], whole, width)];
    const item = timeline[index - 1];
    if (!item) return tail(source, whole, width);
    const margin = marginOf(
      item.kind === "run" ? (item.run.parent ?? item.run) : runOf(source.task.state, item),
      width,
    );
    const lines = itemLines(source, item, timeline[index - 2], whole, width - widthOf([margin]));
    return margin.text
      ? prefixed(
          lines.filter(({ length }) => length > 0),
          margin,
          margin,
        )
      : lines;
  };
  return {
    count: timeline.length + 2,
    at(index) {
      // The newest commands go after the review, which would otherwise push them out of view.
      const commands = index === timeline.length ? undefined : source.commands.get(Math.min(index, timeline.length));
      return commands ? [...own(index), ...commands.flatMap((task) => commandLines(task, width))] : own(index);
    },
    text(index) {
      const item = timeline[index - 1];
      return index === 0 ? goal : item ? itemText(source, item) : (source.reply?.text ?? "");
    },
  };
}

/** A sub-agent's lines are indented and carry its id, since those of several can alternate. */
const marginOf = ({ id, depth }: Run, width: number): Span =>
  span(depth === 0 ? "" : `${"  ".repeat(Math.min(depth, width >> 4))}${id} ┊ `, "keyword");

function itemText({ task }: TranscriptSource, item: Item): string {
  switch (item.kind) {
    case "input":
      return textOf(item.input);
    case "reply":
      return [item.record.body?.reasoning, item.record.body?.text].filter(Boolean).join("\n");
    case "ask":
      if (isPlan(item.ask)) return decidedText(item.ask);
      return item.ask.record.ctl.boundary === null ? (item.ask.record.body?.card.action ?? "") : "";
    case "step":
      return stepText(item.step);
    case "run":
      return item.run.opened?.body?.prompt ?? "";
    case "event":
      return eventLine(task.state, item.record, task.presence) ?? "";
  }
}

const replyLines = (lines: Line[]): Line[] => (lines.length > 0 ? [[], ...prefixed(lines, span("● "))] : []);

function itemLines(
  source: TranscriptSource,
  item: Item,
  before: Item | undefined,
  whole: boolean,
  width: number,
): Line[] {
  const { state, presence, live } = source.task;
  switch (item.kind) {
    case "input":
      return inputLines(source, item.input, whole, width);
    case "reply": {
      const { text = "", reasoning } = item.record.body ?? {};
      const { language } = state;
      const fallback = fallbackLine(state, item.record);
      const lines = memoized(item, [text, reasoning, whole, language, width], () => [
        ...(fallback ? [[], ...wrap([span(fallback, "warn")], width, { first: span("· ", "warn") })] : []),
        ...reasoningLines(reasoning, { language, whole }, width),
        ...replyLines(markdownLines(text, width - 2)),
      ]);
      // Steps stand apart from words, and close to each other.
      return item.calls.length > 0 && (lines.length > 0 || before?.kind !== "step") ? [...lines, []] : lines;
    }
    case "ask":
      return isPlan(item.ask) ? pastPlanLines(item.ask, state.language, width) : askLines(item.ask, whole, width);
    case "step": {
      const { step } = item;
      if (isDecidedPlan(step) || (isQuietHook(step) && !whole)) return [];
      const text = step.outcome === "running" && live?.after === step.id ? live.text : undefined;
      return stepLines(step, { state, presence, live: text, whole: whole || isCommand(state) }, width);
    }
    case "run": {
      const prompt = [span(item.run.opened?.body?.prompt ?? "", "faint")];
      const first = span("  ");
      return [
        ...wrap([span(runLine(state, item.run))], width, { first: span("↳ ", "keyword") }),
        ...(whole ? wrap(prompt, width, { first }) : [clip([first, ...prompt], width)]),
      ];
    }
    case "event": {
      const { record } = item;
      const line = eventLine(state, record, presence);
      const failed = record.kind === "halt" && record.ctl.as === "failed";
      const lines = line ? wrap([span(line, failed ? "bad" : "faint")], width, { first: span("· ", "faint") }) : [];
      return record.kind === "halt" ? [[], ...lines] : lines;
    }
  }
}

function messageLines(
  { task }: TranscriptSource,
  record: Rec,
  text: string,
  label: Line,
  whole: boolean,
  width: number,
): Line[] {
  const { state, presence } = task;
  const notes = [relayLine(state, record, presence), ...attachmentsOf(record).map(({ name }) => `+ ${name}`)];
  return memoized(record, [text, width, whole, label[0]?.text, notes.join()], () => {
    const all = text.trimEnd();
    const shown = whole ? all : all.slice(0, MESSAGE_CHARS).split("\n", MESSAGE_LINES).join("\n");
    const room = width - (label.length > 0 ? widthOf(label) + 2 : 0);
    const [first = [], ...rest] = wrap([span(shown, "bold")], room, { first: span("› ", "accent") });
    const hidden = all.length > shown.length ? Math.max(1, all.slice(shown.length).split("\n").length - 1) : 0;
    const faint = [hidden > 0 && WORDS[state.language].more(hidden), ...notes].flatMap((note) =>
      note ? [clip([span(`  ${note}`, "faint")], width)] : [],
    );
    return [spread(first, label, width), ...rest, ...faint].map((line) => tinted(line, "band", width));
  });
}

function inputLines(source: TranscriptSource, input: Input, whole: boolean, width: number): Line[] {
  const wording = WORDING[source.task.state.language];
  const text = input.latest.body ? textOf(input) : wording.deleted;
  const label = span(wording.input[input.state], input.state === "used" ? "faint" : "warn");
  return [[], ...messageLines(source, input.source, text, [label], whole, width)];
}

/** An open ask is on the card, and a decided one shows as its step. A question has no other trace. */
function askLines({ record, state }: Ask, whole: boolean, width: number): Line[] {
  const card = record.body?.card;
  if (!card || state === "open" || (record.ctl.boundary !== null && !whole)) return [];
  return [clip([span(`? ${card.title}`, "faint")], width), ...actionLines(card, width)];
}

function commandLines({ state, presence, live }: Watched, width: number): Line[] {
  const [step] = state.steps;
  const text = step?.outcome === "running" ? live?.text : undefined;
  const notice = banner(state);
  if (step) return [[], ...stepLines(step, { state, presence, live: text, whole: true }, width)];
  return notice ? [[], ...wrap([span(notice, "warn")], width)] : [];
}

function tail(source: TranscriptSource, whole: boolean, width: number): Line[] {
  const { task, reply, now } = source;
  const { state, presence, live } = task;
  const look = { language: state.language, whole, isStreaming: live?.source === "reasoning" };
  const lines = [...reasoningLines(reasoningOf(live), look, width), ...replyLines(reply?.lines(width - 2) ?? [])];
  if (live?.source === "progress") lines.push(clip([span(`  ${live.text}`, "accent")], width));
  if (live && !isReachable(presence, state.term.owner))
    lines.push([span(`  ${WORDS[state.language].lastOutput(age(now - live.at))}`, "warn")]);
  // An unknown step has a panel, and a halt's reason is on the timeline.
  const notice = unknownSteps(state).length === 0 && banner(state);
  const messages = state.halt?.kind === "halt" && notice === state.halt.body?.reason;
  if (notice && !messages) lines.push([], ...wrap([span(notice, "warn")], width));
  lines.push(...reviewLines(state, width));
  for (const input of state.inputs.values())
    if (input.state === "queued" || input.state === "received") lines.push(...inputLines(source, input, false, width));
  return lines;
}
