/** What a view asks of the computer that keeps a schedule, and what it is told. */
import * as z from "zod/mini";
import { Boundary, Budget, Effort, Language, Limit, WorktreeRequest } from "../records";

const maybe = z.optional;

export const ScheduleRequest = z.object({
  /** A phrase, such as "every weekday at 9", or a cron pattern. */
  when: z.string(),
  /** The IANA time zone that `when` is meant in. Unset: the computer's. */
  zone: maybe(z.string()),
  goal: z.string(),
  /** Nothing runs: the user is shown `goal`. */
  reminder: maybe(z.boolean()),
  folder: maybe(z.string()),
  worktree: maybe(WorktreeRequest),
  /** False: a due time that was slept through is not run late. */
  catchUp: maybe(z.boolean()),
  model: maybe(z.string()),
  effort: maybe(Effort),
  agent: maybe(z.string()),
  allow: maybe(z.array(Boundary)),
  forbid: maybe(z.array(Limit)),
  readOnly: maybe(z.boolean()),
  safe: maybe(z.boolean()),
  private: maybe(z.boolean()),
  budget: maybe(Budget),
});
export type ScheduleRequest = z.infer<typeof ScheduleRequest>;

export const ScheduleAction = z.enum(["approve", "pause", "resume", "remove"]);
export type ScheduleAction = z.infer<typeof ScheduleAction>;

/** `ended`: its one due time has passed, and no run started. */
export const ScheduleState = z.enum(["proposed", "active", "paused", "ended"]);

/** All text is in the language that was asked for, and holds nothing that could hide or reorder text. */
export const ScheduleView = z.object({
  id: z.string(),
  device: z.string(),
  state: ScheduleState,
  goal: z.string(),
  when: z.string(),
  /** The next due time of an active one. */
  next: z.nullable(z.number()),
  status: z.string(),
  needsUser: z.boolean(),
  /** All that an approval covers, besides the goal. */
  card: z.object({
    title: z.string(),
    /** A vital row stays in view, however long the goal is. */
    rows: z.array(z.object({ label: z.string(), text: z.string(), isVital: z.boolean() })),
    notes: z.array(z.string()),
  }),
  /** What became of the last due times, newest first. */
  history: z.array(z.object({ due: z.number(), is: z.string(), task: maybe(z.string()), text: z.string() })),
  /** What can be done with it now. */
  actions: z.array(ScheduleAction),
});
export type ScheduleView = z.infer<typeof ScheduleView>;

export const ScheduleListing = z.object({ language: Language });
export const ScheduleProposal = z.object({ language: Language, request: ScheduleRequest });
/** A schedule's terms never change, so its id binds an approval to the card that was shown. */
export const ScheduleChange = z.object({ language: Language, id: z.string(), action: ScheduleAction });

export const localZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

export const WHEN_FORMS =
  '"in 90 minutes", "at 17:30", "tomorrow at 9", "friday at 4pm", "2030-01-31 at 9", "every 2 hours", "every day at 9", "every weekday at 9", "every monday and thursday at 9:30", "every month on the 1st at 9", or a cron pattern of five fields';

/** The zone's name as the time zone database spells it, if that has it. An offset is no zone. */
export function knownZone(timeZone = ""): string | undefined {
  try {
    return /^[a-z]/i.test(timeZone) ? Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone : undefined;
  } catch {
    return undefined;
  }
}
