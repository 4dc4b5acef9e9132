/** Builds a panel for each thing that a task waits for: an unknown step, an approval or a question. */

import { visible } from "../../src/task/plain";
import { isPlan } from "../../src/task/plan";
import { type Ask, openAsks, type Step, titleOf, unknownSteps } from "../../src/task/state";
import { showCard } from "../../src/task/view/card";
import { nameOf } from "../../src/task/view/status-lines";
import { WORDING } from "../../src/task/wording";
import type { TaskController } from "../task-controller";
import { span, wrap } from "../text";
import { actionLines, cardLines, impactLines, quoted } from "../views/card";
import type { Panel } from "../views/panel";
import { WORDS } from "../wording";
import type { Ui } from "./page";
import { planPanel } from "./plan-panel";

export const pendingOf = ({ state }: TaskController): (Step | Ask)[] =>
  state.frozen ? [] : [...unknownSteps(state), ...openAsks(state).filter(({ record }) => record.body)];

export function panelOf(ui: Ui, task: TaskController, item: Step | Ask, width: number): Panel | undefined {
  const { state, presence } = task.watched;
  const panel = !("record" in item)
    ? stepPanel(task, item, width)
    : isPlan(item)
      ? planPanel(ui, task, item, width)
      : askPanel(task, item, width);
  const isSent = [...state.pending.values()].some(
    ({ kind, ctl, author }) =>
      author === presence.self &&
      ((kind === "decision" && ctl.ask === item.id) || (kind === "resolve" && ctl.step === item.id)),
  );
  if (!panel || !isSent) return panel;
  return { ...panel, waiting: WORDING[state.language].waitingFor(nameOf(presence, state.term.owner)) };
}

function stepPanel(task: TaskController, step: Step, width: number): Panel {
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

function askPanel(task: TaskController, { id, record }: Ask, width: number): Panel | undefined {
  const card = record.body?.card;
  if (!card) return undefined;
  const { title, choice } = showCard({ ...card, action: "" });
  const decide = (verdict: "once" | "task" | "deny" | "answer") => (text?: string) =>
    task.request({ kind: "decide", ask: id, verdict, text });
  if (record.ctl.boundary === null)
    return { id, title, body: actionLines(card, width), choices: [], reply: decide("answer") };
  return {
    id,
    title,
    body: cardLines(card, width),
    pinned: impactLines(card, width),
    choices: [
      { label: choice.once, run: decide("once") },
      ...(record.ctl.grantable ? [{ label: choice.task, run: decide("task") }] : []),
      { label: choice.deny, run: decide("deny") },
      { label: choice.instruct, run: decide("deny"), instructs: true },
    ],
  };
}
