/** A schedule as plain lines, for the command line and the assistant's conversation. */
import type { ScheduleAction, ScheduleView } from "../messages/schedules";
import { oneLine } from "../plain";
import type { Language } from "../records";
import { SCHEDULE_WORDING } from "../wording/schedule";

const named = ({ id, goal, when }: ScheduleView): string => `${id} “${oneLine(goal, 60)}” · ${when}`;

export const scheduleLine = (view: ScheduleView): string => `${named(view)} · ${view.status}`;

export function changeLine(view: ScheduleView, action: ScheduleAction, language: Language): string {
  const line = view.state === "active" ? scheduleLine(view) : named(view);
  return `${SCHEDULE_WORDING[language].done[action]} ${line}`;
}

export const rowLines = ({ label, text }: ScheduleView["card"]["rows"][number]): string[] =>
  `${label}: ${text.replaceAll("\n", "\n  ")}`.split("\n");

/** Each line of the goal has a bar, so that none can pose as part of the card. */
export const cardLinesOf = ({ goal, card }: ScheduleView): string[] => [
  ...goal.split("\n").map((line) => `│ ${line}`),
  ...card.rows.flatMap(rowLines),
  ...card.notes.map((note) => `! ${note}`),
];

export function cardText(view: ScheduleView): string {
  const { id, state, status, card, history } = view;
  const head = state === "proposed" && history.length === 0 ? card.title : `${id} · ${status}`;
  return [head, ...cardLinesOf(view), ...history.map(({ text }) => `· ${text}`)].join("\n");
}
