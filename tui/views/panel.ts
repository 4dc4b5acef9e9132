/** What a task needs from the user now: an ask's card, a question, or a step to settle. */
import type { Returned } from "../../src/cli/connection";
import { showCard } from "../../src/task/card";
import type { Command } from "../../src/task/commands";
import { nameOf, type Presence } from "../../src/task/narrate";
import { visible } from "../../src/task/plain";
import type { Card } from "../../src/task/records";
import { type Ask, openAsks, type Step, type TaskState, titleOf, unknownSteps } from "../../src/task/state";
import { WORDING } from "../../src/task/wording";
import { type Line, remembered, rule, type Style, span, widthOf, wrap } from "../text";
import type { Words } from "../words";
import { WORDS } from "../words";

const MAX_LABEL_CELLS = 18;

export interface Panel {
  id: string;
  title: string;
  body: Line[];
  /** Stays in view while a long body scrolls. */
  pinned: Line[];
  /** None for a question. A choice that `instructs` takes the user's text first. */
  choices: { label: string; command: Command | { kind: "takeover" } | { kind: "cancel" }; instructs?: boolean }[];
  /** Set from when a choice is sent until the owner confirms it. */
  waiting?: string;
}

const remember = remembered();

export function panelOf(state: TaskState, presence: Presence, width: number): Panel | undefined {
  const [ask] = openAsks(state);
  const [step] = unknownSteps(state);
  const panel = step ? stepPanel(state, step, width) : ask && askPanel(ask, width);
  if (!panel || state.frozen) return undefined;
  const isSent = [...state.pending.values()].some(
    ({ kind, ctl, author }) =>
      author === presence.self &&
      ((kind === "decision" && ctl.ask === panel.id) || (kind === "resolve" && ctl.step === panel.id)),
  );
  return isSent ? { ...panel, waiting: WORDING[state.language].waitingFor(nameOf(presence, state.term.owner)) } : panel;
}

/** What is known before a takeover, which the user confirms or not. */
export function takeoverPanel({ head, lines, language }: Returned<"planTakeover">, width: number): Panel {
  const { takeover } = WORDS[language];
  return {
    id: `takeover ${head}`,
    title: WORDING[language].move.confirm,
    body: lines.flatMap((line) => wrap([span(visible(line))], width)),
    pinned: [],
    choices: [
      { label: takeover.yes, command: { kind: "takeover" } },
      { label: takeover.no, command: { kind: "cancel" } },
    ],
  };
}

function stepPanel(state: TaskState, step: Step, width: number): Panel {
  const wording = WORDING[state.language];
  return {
    id: step.id,
    title: wording.outcome.unknown,
    body: [...quoted(visible(titleOf(step)), "bold", width), ...wrap([span(wording.unsettled)], width)],
    pinned: [],
    choices: (["done", "retry", "skip"] as const).map((how) => ({
      label: WORDS[state.language].settle[how],
      command: { kind: "resolve", step: step.id, how },
    })),
  };
}

function askPanel(ask: Ask, width: number): Panel | undefined {
  const { id, record } = ask;
  const card = record.body?.card;
  if (!card) return undefined;
  const { title, rows, choice } = showCard({ ...card, action: "" });
  if (record.ctl.boundary === null) return { id, title, body: actionLines(card, width), pinned: [], choices: [] };

  const labelWidth = Math.max(...rows.map(({ label }) => widthOf([span(label)])).filter((n) => n <= MAX_LABEL_CELLS));
  const rowLines = ({ field, label, text }: (typeof rows)[number]) => {
    const padding = labelWidth - widthOf([span(label)]);
    const value = span(text, field === "changed" ? "warn" : "plain");
    const first = span(padding < 0 ? "  " : `${label}${" ".repeat(padding + 2)}`, "faint");
    return [...(padding < 0 ? [[span(label, "warn")]] : []), ...wrap([value], width, { first })];
  };
  const body = remember(ask, [width], () => [...actionLines(card, width), ...rows.flatMap(rowLines)]);
  const decide = (verdict: "once" | "task" | "deny"): Command => ({ kind: "decide", ask: id, verdict });
  return {
    id,
    title,
    body,
    pinned: rows.filter(({ field }) => field === "impact").flatMap(rowLines),
    choices: [
      { label: choice.once, command: decide("once") },
      { label: choice.task, command: decide("task") },
      { label: choice.deny, command: decide("deny") },
      { label: choice.instruct, command: decide("deny"), instructs: true },
    ],
  };
}

/** Each row has a bar, so that no text can pose as part of the card, and a wrapped row cannot pose as a new line. */
const quoted = (line: string, style: Style, width: number, exact = true): Line[] =>
  wrap([span(line, style)], width, { first: span("│ ", "faint"), rest: span(exact ? "┆ " : "│ ", "faint"), exact });

const DIFF_STYLES: Record<string, Style> = { "+": "good", "-": "bad", "@": "accent" };

export function actionLines(card: Card, width: number): Line[] {
  return remember(card, [width], () => {
    const styleOf = (line: string) => (card.format === "diff" ? (DIFF_STYLES[line.charAt(0)] ?? "plain") : "bold");
    const lines = showCard(card).action.split("\n");
    return lines.flatMap((line) => quoted(line, styleOf(line), width, card.format !== "text"));
  });
}

interface Showing {
  chosen: number | undefined;
  scroll: number;
  words: Words;
}

/** The choices always stay in view. `hidden` is how far the body can scroll, and `page` how much of it shows. */
export function panelLines(panel: Panel, { chosen, scroll, words }: Showing, width: number, height: number) {
  const head = rule(width, [span(panel.title, "warn")], "warn");
  const foot = panel.waiting ? [[span(panel.waiting, "warn")]] : choiceLines(panel, chosen, width);
  const { body } = panel;
  const room = height - 1 - foot.length;
  if (body.length <= room) {
    const gap = body.length < room && foot.length > 0 ? [[]] : [];
    return { lines: [head, ...body, ...gap, ...foot], hidden: 0, page: body.length };
  }
  const pinned = panel.pinned.slice(0, Math.max(0, room >> 1));
  const page = Math.max(1, room - 1 - pinned.length);
  const top = Math.min(scroll, body.length - page);
  const position = rule(width, [span(words.shown(top + 1, top + page, body.length), "warn")]);
  return {
    lines: [head, ...body.slice(top, top + page), position, ...pinned, ...foot],
    hidden: body.length - page,
    page,
  };
}

function choiceLines({ choices }: Panel, chosen: number | undefined, width: number): Line[] {
  const lines: Line[] = [];
  for (const [index, { label }] of choices.entries()) {
    const button =
      index === chosen
        ? [span(`▸${index + 1} ${label} `, "chosen")]
        : [span(` ${index + 1} `, "accent"), span(`${label} `)];
    const last = lines.at(-1);
    if (last && widthOf([...last, ...button]) < width) last.push(span(" "), ...button);
    else lines.push(button);
  }
  return lines;
}
