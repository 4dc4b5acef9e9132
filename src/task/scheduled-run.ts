/** What a task's first record says of the schedule that started it. */
import { type Language, type Rec, speakerOf } from "./records";
import type { TaskState } from "./state";
import { SCHEDULED_RUN_WORDING } from "./wording/scheduled-run";

/** Only the computer that keeps a schedule starts its runs, so no other device can claim one's approval. */
export const scheduleOf = (record: Rec) =>
  record.kind === "create" && record.author === record.ctl.owner ? record.ctl.schedule : undefined;

/** A task that only shows its goal to the user. It has no folder and no model, and ends at once. */
export const isReminder = ({ root }: TaskState): boolean => !!scheduleOf(root)?.shows;

/** Beside the status "done", a bare "call the bank" would read as if that had been done. */
export function listedGoal({ root, language }: TaskState): string {
  const { goal = "" } = root.body ?? {};
  const isLabelled = goal !== "" && scheduleOf(root)?.shows === "reminder";
  return isLabelled ? `${SCHEDULED_RUN_WORDING[language].headline.reminder}: ${goal}` : goal;
}

/** The device on whose word a request counts. A run's grants are those of the device that approved its schedule. */
export const giverOf = (record: Rec): string => scheduleOf(record)?.by ?? speakerOf(record);

/** With no zone, in the reader's. */
export const timeIn = (at: number, language: Language, timeZone?: string): string =>
  new Date(at).toLocaleString(language === "en" ? "en-GB" : language, {
    timeZone,
    weekday: "short",
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });

export function originLine(record: Rec, language: Language, nameOf: (key: string) => string): string | undefined {
  const words = SCHEDULED_RUN_WORDING[language];
  const from = scheduleOf(record);
  if (from?.shows === "notice") return words.about(from.id);
  return from && words.origin(from.id, timeIn(from.due, language), nameOf(from.by));
}

/** For the model, which cannot otherwise tell what is new since the last run. */
export function scheduleNote({ root }: TaskState): string | undefined {
  const from = scheduleOf(root);
  if (!from) return undefined;
  const iso = (at: number) => new Date(at).toISOString();
  const before = from.previous ? `The run before it began at ${iso(from.previous)}.` : "It is the first run.";
  return `The user's schedule started this task, due at ${iso(from.due)} (their time zone: ${from.zone}). ${before} They may be away, so ask only if you must, and open your last reply with the result: it is their notification.`;
}
