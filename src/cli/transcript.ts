/** A task's timeline as lines for a plain terminal. */

import { CHECKLIST, itemLine, itemsOf } from "../task/checklist";
import { shortId } from "../task/commands";
import { plain, visible } from "../task/plain";
import { PLAN } from "../task/plan";
import { type Card, speakerOf } from "../task/records";
import { type Input, type Item, type Run, runOf, type Step, type TaskState, textOf, titleOf } from "../task/state";
import { choicesOf, showCard } from "../task/view/card";
import { eventLine, nameOf, outcomeLine, type Presence, relayLine, runLine } from "../task/view/status-lines";
import { askView, type TaskView } from "../task/view/view";
import { WORDING } from "../task/wording";
import { PLAN_WORDING } from "../task/wording/plan";
import { paint, table } from "./print";

export const indent = (text: string, lead = "  "): string => lead + text.trimEnd().replaceAll("\n", `\n${lead}`);

function cardText(id: string, card: Card, tool: string): string {
  const { title, action, rows } = showCard(card);
  const details = table(rows.map(({ label, text }) => [paint("dim", label), text]));
  const head = paint("yellow", `? ${title}  [${shortId(id)}]`);
  if (tool === PLAN) return `${head}\n${indent(action, "  │ ")}`;
  return [head, indent(paint("bold", action), "  │ "), indent(details)].join("\n");
}

function planCommands(task: string, { language, trust }: Card): string {
  const { choice } = PLAN_WORDING[language];
  const command = `baton plan ${shortId(task)}`;
  return table([
    [`${command} --approve`, choice.once],
    ...(trust ? [[`${command} --auto`, choice.task]] : []),
    [`${command} --edit`, choice.edit],
    [`${command} --back TEXT`, choice.back],
  ]);
}

/** An open ask's card, and the commands that answer it. */
export function askText(
  task: string,
  { id, tool, card, boundary, answer }: TaskView["asks"][number],
): string | undefined {
  if (!card) return undefined;
  if (tool === PLAN) return `${cardText(id, card, tool)}\n\n${indent(planCommands(task, card))}`;
  const choice = choicesOf(card);
  const commands = table([
    [answer, choice.once],
    [`${answer} --for-task`, choice.task],
    [`baton deny ${shortId(id)}`, choice.deny],
    [`baton deny ${shortId(id)} TEXT`, choice.instruct],
  ]);
  return `${cardText(id, card, tool)}\n\n${indent(boundary ? commands : answer)}`;
}

const leadOf = ({ parent, id }: Run): string => (parent ? paint("dim", `${id} │ `) : "");

export function stepStart(step: Step): string {
  const items = step.tool === CHECKLIST && step.outcome === "ok" ? itemsOf(step.call) : [];
  const head = `${leadOf(step.call.run)}${paint("bold", `▸ ${step.tool}`)} ${visible(titleOf(step))}`;
  return [head, ...items.map((item) => indent(visible(itemLine(item))))].join("\n");
}

export function stepEnd(state: TaskState, step: Step): string {
  const exit = step.receipt?.ctl.exit;
  const line = `${outcomeLine(state, step)}${exit ? ` (exit ${exit})` : ""}`;
  return paint(step.outcome === "ok" ? "green" : "red", line);
}

export const inputText = (state: TaskState, input: Input, presence: Presence): string =>
  `> ${plain(textOf(input))} ${paint("dim", `(${relayLine(state, input.latest, presence) ?? nameOf(presence, speakerOf(input.source))}, ${WORDING[state.language].input[input.state]})`)}`;

/** Undefined for an item with nothing to say. */
export function itemText(state: TaskState, item: Item, presence: Presence): string | undefined {
  switch (item.kind) {
    case "input":
      return inputText(state, item.input, presence);
    case "reply": {
      const text = plain(item.record.body?.text ?? "");
      return text ? (item.run.parent ? indent(text, leadOf(item.run)) : text) : undefined;
    }
    case "ask":
      if (item.ask.state === "open")
        return askText(
          state.id,
          askView(state, item.ask, (key) => nameOf(presence, key)),
        );
      return item.ask.record.body
        ? cardText(item.ask.id, item.ask.record.body.card, item.ask.record.ctl.tool)
        : undefined;
    case "step":
      return `${stepStart(item.step)}  ${stepEnd(state, item.step)}`;
    case "run":
      return paint("dim", `· ${plain(runLine(state, item.run))}`);
    case "event": {
      const line = eventLine(state, item.record, presence);
      const lead = item.record.kind === "close" ? "" : leadOf(runOf(state, item));
      return line && lead + paint("dim", `· ${plain(line)}`);
    }
  }
}
