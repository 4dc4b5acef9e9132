/** `/schedules`: every computer's schedules, each with its card, its last due times and its actions. */
import type { ScheduleAction } from "../../src/task/messages/schedules";
import { oneLine } from "../../src/task/plain";
import { SCHEDULE_WORDING } from "../../src/task/wording/schedule";
import { SCHEDULED_RUN_WORDING } from "../../src/task/wording/scheduled-run";
import { confirm } from "../pages/decision";
import { ActionsPage, action, fact, gap, heading, note, type Row } from "../pages/overlay";
import type { Ui } from "../pages/page";
import { askToApprove, changeSchedule, type ListedSchedule } from "../pages/schedule-card";
import { span } from "../text";
import { quoted } from "../views/card";

/** A schedule can change on another device, or come due, while its page is open. */
const REFRESH_MS = 5000;

export async function showSchedules(ui: Ui): Promise<void> {
  const { language } = ui;
  const words = SCHEDULE_WORDING[language];
  const { title } = SCHEDULED_RUN_WORDING[language];
  const load = () => ui.connection.call("schedules", { language });
  let listed = await load();
  async function refresh(): Promise<void> {
    listed = await load();
    ui.redraw();
  }
  const change: typeof changeSchedule = (...args) => changeSchedule(...args).finally(refresh);

  function act(schedule: ListedSchedule, chosen: ScheduleAction): unknown {
    if (chosen === "approve") return askToApprove(ui, schedule, change);
    if (chosen !== "remove") return change(ui, schedule, chosen);
    const run = () => change(ui, schedule, chosen).then(() => ui.back());
    return confirm(ui, {
      title: `${words.action.remove}: ${oneLine(schedule.goal, 50)}`,
      lines: [words.removing],
      run,
    });
  }

  function details(id: string): Row[] {
    const schedule = listed.schedules.find((one) => one.id === id);
    if (!schedule) return [note(words.gone, "faint")];
    const { goal, status, needsUser, card, history, actions } = schedule;
    return [
      { lines: (width) => goal.split("\n").flatMap((line) => quoted([span(line, "bold")], width, false)) },
      note(status, needsUser ? "warn" : "good"),
      gap,
      ...actions.map((one) => action(words.action[one], () => act(schedule, one), one === "remove" ? one : "switch")),
      gap,
      ...card.rows.map(({ label, text }) => fact(label, text)),
      ...card.notes.map((text) => note(text, "faint")),
      ...(history.length > 0 ? [heading(words.history)] : []),
      ...history.map(({ text, task }) => (task ? action(text, () => ui.showTask(task)) : note(text, "warn"))),
    ];
  }

  const rows = (): Row[] => [
    ...listed.schedules.flatMap(({ id, goal, when, device, status, needsUser }) => [
      action(oneLine(goal, 200), () => ui.open(new ActionsPage(ui, `${title} · ${id}`, () => details(id))), id),
      note(`${when} · ${device} · ${status}`, needsUser ? "warn" : "faint"),
    ]),
    ...(listed.schedules.length === 0 ? [note(`${words.none} ${words.howTo}`, "faint")] : []),
    ...listed.unreached.map((device) => note(words.unreached(device), "warn")),
  ];
  const timer = setInterval(() => refresh().catch(() => clearInterval(timer)), REFRESH_MS);
  ui.open(Object.assign(new ActionsPage(ui, title, rows), { close: () => clearInterval(timer) }));
}
