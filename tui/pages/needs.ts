/** What a task needs from the user now, as panels: steps to settle, asks to decide and questions to answer. */

import { visible } from "../../src/task/plain";
import { type Ask, openAsks, type Step, titleOf, unknownSteps } from "../../src/task/state";
import { showCard } from "../../src/task/view/card";
import { nameOf } from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import type { Steering } from "../steering";
import { span, wrap } from "../text";
import { actionLines, cardLines, impactLines, quoted } from "../views/card";
import type { Panel } from "../views/panel";
import { WORDS } from "../wording";

export const needsOf = ({ state }: Steering): (Step | Ask)[] =>
  state.frozen ? [] : [...unknownSteps(state), ...openAsks(state).filter(({ record }) => record.body)];

export function panelOf(task: Steering, need: Step | Ask, width: number): Panel | undefined {
  const { state, presence } = task.watched;
  const panel = "record" in need ? askPanel(task, need, width) : stepPanel(task, need, width);
  const isSent = [...state.pending.values()].some(
    ({ kind, ctl, author }) =>
      author === presence.self &&
      ((kind === "decision" && ctl.ask === need.id) || (kind === "resolve" && ctl.step === need.id)),
  );
  if (!panel || !isSent) return panel;
  return { ...panel, waiting: WORDING[state.language].waitingFor(nameOf(presence, state.term.owner)) };
}

function stepPanel(task: Steering, step: Step, width: number): Panel {
  const { language } = task.state;
  const title = quoted([span(visible(titleOf(step)), "bold")], width);
  return {
    id: step.id,
    title: WORDING[language].outcome.unknown,
    body: [...title, [], ...wrap([span(WORDING[language].unsettled)], width, { first: span(" ") })],
    choices: (["done", "retry", "skip"] as const).map((how) => ({
      label: WORDS[language].settle[how],
      run: () => task.request({ kind: "resolve", step: step.id, how }),
    })),
  };
}

function askPanel(task: Steering, { id, record }: Ask, width: number): Panel | undefined {
  const card = record.body?.card;
  if (!card) return undefined;
  const { title, choice } = showCard({ ...card, action: "" });
  if (record.ctl.boundary === null) return { id, title, body: actionLines(card, width), choices: [] };
  const decide = (verdict: "once" | "task" | "deny") => (text?: string) =>
    task.request({ kind: "decide", ask: id, verdict, text });
  return {
    id,
    title,
    body: cardLines(card, width),
    pinned: impactLines(card, width),
    choices: [
      { label: choice.once, run: decide("once") },
      { label: choice.task, run: decide("task") },
      { label: choice.deny, run: decide("deny") },
      { label: choice.instruct, run: decide("deny"), instructs: true },
    ],
  };
}
