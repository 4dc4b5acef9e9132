/** The card on which a schedule is approved, and the call that changes one. */
import { variables } from "../../src/client/connect";
import type { Returned } from "../../src/client/connection";
import type { ScheduleAction } from "../../src/task/messages/schedules";
import { cardLinesOf, changeLine, rowLines } from "../../src/task/view/schedule-text";
import { SCHEDULE_WORDING } from "../../src/task/wording/schedule";
import { confirm } from "./decision";
import type { Ui } from "./page";

export type ListedSchedule = Returned<"changeSchedule">;

export async function changeSchedule(ui: Ui, { key, id }: ListedSchedule, action: ScheduleAction): Promise<void> {
  const { language } = ui;
  const changed = await ui.connection.call("changeSchedule", { key, id, action, language, variables: variables() });
  ui.showMessage(`✓ ${changeLine(changed, action, language)}`);
}

export function askToApprove(ui: Ui, schedule: ListedSchedule, change = changeSchedule): void {
  const words = SCHEDULE_WORDING[ui.language];
  confirm(ui, {
    title: schedule.card.title,
    lines: cardLinesOf(schedule),
    pinned: schedule.card.rows.filter(({ isVital }) => isVital).flatMap(rowLines),
    yes: words.action.approve,
    run: () => change(ui, schedule, "approve"),
    also: { label: words.action.remove, run: () => change(ui, schedule, "remove") },
    no: words.later,
  });
}

/** Opens the card of each of these that waits for approval. */
export async function offerProposed(ui: Ui, ids: string[]): Promise<void> {
  const { schedules } = await ui.connection.call("schedules", { language: ui.language, onlyHere: true });
  for (const one of schedules) if (one.state === "proposed" && ids.includes(one.id)) askToApprove(ui, one);
}
