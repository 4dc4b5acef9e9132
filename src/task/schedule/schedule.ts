/** A schedule as its computer stores it, and what each due time and each of the user's actions does to it. */
import * as z from "zod/mini";
import { type ScheduleAction, ScheduleRequest, ScheduleState } from "../messages/schedules";
import { Boundary, Route } from "../records";
import { dueAfter, lastDue, nextDue, When } from "./calendar";

/** A run that starts within this of its due time is on time. */
export const GRACE_MS = 5 * 60_000;
/** A clock that is set back by more than this was wrong, and the schedule goes on from the new time. */
export const CORRECTION_MS = 3 * 3_600_000;
export const MAX_HISTORY = 20;
/** Missed times are counted no further. */
export const MAX_COUNTED = 100;
const PROPOSAL_MS = 24 * 3_600_000;
const ENDED_MS = 7 * 24 * 3_600_000;

const maybe = z.optional;
const Word = z.object({ by: z.string(), at: z.number() });

/** What the card shows and an approval covers. It never changes. */
const Terms = z.extend(z.omit(ScheduleRequest, { model: true }), {
  when: When,
  zone: z.string(),
  /** Its real path. Empty for a reminder. */
  folder: z.string(),
  route: maybe(Route),
  found: maybe(z.boolean()),
  /** What the config granted in that folder when the card was made. */
  standing: z.array(Boundary),
  /** The model's key was found only in a shell's environment. */
  isKeyUnsaved: maybe(z.boolean()),
});
export type Terms = z.infer<typeof Terms>;

/**
 * What became of `count` due times in a row, of which `due` is the last. `starting` is the write-ahead intent of a run.
 * `skipped`: the run `task` had not ended. `failed`: no task could be started.
 */
const Outcome = z.object({
  is: z.enum(["starting", "started", "missed", "skipped", "failed"]),
  due: z.number(),
  count: z.number(),
  task: maybe(z.string()),
  reason: maybe(z.string()),
  isLate: maybe(z.boolean()),
});
export type Outcome = z.infer<typeof Outcome>;

export const Schedule = z.object({
  id: z.string(),
  terms: Terms,
  state: ScheduleState,
  proposal: z.extend(Word, { isRelayed: z.boolean() }),
  /** The last person's word to turn it on. */
  approval: maybe(Word),
  /** Why that approval no longer counts: its device may not steer any more, or this home is a copy. */
  voided: maybe(z.enum(["device", "copy"])),
  /** Every due time up to this has been dealt with. */
  through: z.number(),
  /** The last run that started. */
  last: maybe(z.object({ task: z.string(), at: z.number() })),
  /** Oldest first. */
  history: z.array(Outcome),
});
export type Schedule = z.infer<typeof Schedule>;

export const ACTIONS: Record<Schedule["state"], ScheduleAction[]> = {
  proposed: ["approve", "remove"],
  active: ["pause", "remove"],
  paused: ["resume", "remove"],
  ended: ["remove"],
};

/** Times that passed while it was off are not missed. A single time is still owed. */
export function turnedOn(schedule: Schedule, by: string, now: number): Schedule {
  const { when } = schedule.terms;
  const through = when.is === "once" ? when.at - 1 : Math.max(now, schedule.through);
  return { ...schedule, state: "active", approval: { by, at: now }, voided: undefined, through };
}

/** `copiedAt` is when this home was first started as a copy of another, whose own schedules may still run. */
export function voidedBy(
  { state, approval }: Schedule,
  maySteer: (device: string) => boolean,
  copiedAt = -Infinity,
): Schedule["voided"] {
  if (!approval || (state !== "active" && state !== "paused")) return undefined;
  return approval.at < copiedAt ? "copy" : maySteer(approval.by) ? undefined : "device";
}

/** A schedule whose only run has started is of no more use: the task is its record. */
export function isExpired({ state, approval, proposal, history, through }: Schedule, now: number): boolean {
  if (state === "proposed") return !approval && now - proposal.at > PROPOSAL_MS;
  return state === "ended" && (history.at(-1)?.is === "started" || now - through > ENDED_MS);
}

/** After a clock that ran far ahead is put right. The times that it ran meanwhile are known by their tasks. */
export const corrected = (schedule: Schedule, now: number): Schedule =>
  schedule.state === "active" && schedule.terms.when.is !== "once" && schedule.through - now > CORRECTION_MS
    ? { ...schedule, through: now }
    : schedule;

const firstDues = new WeakMap<Schedule, number>();

/** The first due time that has not been dealt with, or Infinity. It is memoized, since every poll asks. */
export const firstDue = (schedule: Schedule): number =>
  firstDues.getOrInsertComputed(
    schedule,
    ({ state, terms, through }) => (state === "active" && nextDue(terms.when, through)) || Infinity,
  );

/** The latest due time that has come and has not been dealt with. */
export const dueNow = (schedule: Schedule, now: number): number | undefined =>
  firstDue(schedule) > now ? undefined : lastDue(schedule.terms.when, firstDue(schedule), now);

function withOutcome(schedule: Schedule, outcome: Outcome): Schedule {
  const last = schedule.history.at(-1);
  const repeats = last?.is === outcome.is && last.task === outcome.task && last.reason === outcome.reason;
  const history = repeats
    ? schedule.history.with(-1, { ...outcome, count: Math.min(MAX_COUNTED, last.count + outcome.count) })
    : [...schedule.history, outcome].slice(-MAX_HISTORY);
  return { ...schedule, history };
}

export interface Facts {
  /** The id of the due time's task, and whether there is one already. */
  task: string;
  exists: boolean;
  /** Whether the last run has yet to end. */
  isBusy: boolean;
}

/** Deals with every due time up to `due`. Only that one may run, and the earlier ones are missed. */
export function decide(schedule: Schedule, due: number, now: number, { task, exists, isBusy }: Facts): Schedule {
  const { when, catchUp = true } = schedule.terms;
  const earlier: number[] = [];
  for (const at of dueAfter(when, schedule.through, MAX_COUNTED)) {
    if (at >= due) break;
    earlier.push(at);
  }
  const state = when.is === "once" ? "ended" : "active";
  let next: Schedule = { ...schedule, state, through: due };
  if (exists) return next;
  if (earlier[0] !== undefined)
    next = withOutcome(next, { is: "missed", due: lastDue(when, earlier[0], due - 1), count: earlier.length });
  const isLate = now - due > GRACE_MS;
  if (isLate && !catchUp) return withOutcome(next, { is: "missed", due, count: 1 });
  if (isBusy) return withOutcome(next, { is: "skipped", due, count: 1, task: schedule.last?.task });
  return withOutcome(next, { is: "starting", due, count: 1, task, isLate: isLate || undefined });
}

export function intentOf({ history }: Schedule): Outcome | undefined {
  const last = history.at(-1);
  return last?.is === "starting" ? last : undefined;
}

/** How an intent ended. `cut`: by a crash before the task was stored, so its due time is decided again. */
export type Ending = { is: "started"; at: number } | { is: "failed"; reason: string } | { is: "cut" };

export function settled(schedule: Schedule, intent: Outcome, ending: Ending): Schedule {
  const { due, task = "" } = intent;
  const rest = { ...schedule, history: schedule.history.slice(0, -1) };
  if (ending.is === "cut") return { ...rest, state: "active", through: due - 1 };
  if (ending.is === "failed") return withOutcome(rest, { ...ending, due, count: 1 });
  return withOutcome({ ...rest, last: { task, at: ending.at } }, { ...intent, is: "started" });
}
