/**
 * The timing of a lease, and where a standby goes on from. Who may write what is in ownership.ts.
 *
 * The owner counts its lease from when it asked, and the standby its promise from when it answered, which is later.
 * Both count on a clock that runs during sleep.
 */
import { isReading, type Need } from "./boundary";
import type { Rec } from "./records";
import { runningSteps, type Step, type TaskState, type Term } from "./state";
import { mayHaveWritten, type StandbyCopy } from "./view/takeover";

export const LEASE_MS = 15_000;
export const RENEW_MS = 3000;
/** Covers clocks that tick in whole seconds and differ in rate by a tenth, and the time that it takes to kill a step. */
const MARGIN_MS = 7000;

export const leaseEnd = (askedAt: number): number => askedAt + LEASE_MS;
export const promiseEnd = (answeredAt: number): number => answeredAt + LEASE_MS + MARGIN_MS;

/** Whether the task is to follow its standby. One that has halted does not, so that it can be reopened with no network. */
export const mayFollow = ({ standbyNaming, phase }: TaskState): boolean =>
  !!standbyNaming?.ctl.auto && phase === "active";

/** Whether a call can change nothing but the workspace. */
export const staysInWorkspace = ({ boundaries, waivers = [], cautions }: Need): boolean =>
  [...boundaries, ...waivers].every((one) => one === "edit" || one === "run" || isReading(one)) &&
  !cautions.some((one) => one === "publish" || one === "send" || one === "outside" || one === "local");

/** Whether to run a step again on a copy from before it would repeat no effect. Delegating has none of its own. */
export const isConfined = ({ intent, call, isWidened }: Step): boolean =>
  !intent || !!call.child || (!!intent.ctl.confined && !isWidened);

/** The device that the task left by itself, if that is how a term began. */
export const leftBy = ({ terms }: TaskState, term: Term): string | undefined =>
  term.opened.kind === "seize" && term.opened.ctl.lease ? terms[terms.indexOf(term) - 1]?.owner : undefined;

/**
 * The steps whose changes are in `device`'s folder but do not count, because the standby went on from before them.
 * Empty unless that is how the task last left the device.
 */
export function discardedOn({ terms, abandoned }: TaskState, device: string): string[] {
  const at = terms.findLastIndex(({ owner }) => owner === device);
  const next = at < 0 ? undefined : terms[at + 1]?.opened;
  if (next?.kind !== "seize" || !next.ctl.lease) return [];
  const branch = new Set([next.parent]);
  const later = abandoned.filter(
    ({ author, parent, hash }) => author === device && branch.has(parent) && branch.add(hash),
  );
  return [...(next.ctl.again ?? []), ...later.flatMap(({ kind, hash }) => (kind === "intent" ? hash : []))];
}

/** From when to when those steps ran. One with no receipt was dead by the time that the standby went on. */
export function spanOf(state: TaskState, device: string): { from: number; to: number } | undefined {
  const { terms, steps, abandoned } = state;
  const discarded = discardedOn(state, device);
  const seized = terms[terms.findLastIndex(({ owner }) => owner === device) + 1]?.opened.at;
  const intents = [...steps.flatMap(({ intent }) => intent ?? []), ...abandoned].flatMap((record) =>
    record.kind === "intent" && discarded.includes(record.hash) ? record : [],
  );
  if (!seized || intents.length === 0) return undefined;
  const endOf = ({ ctl }: Rec<"intent">) =>
    abandoned.find((record) => record.kind === "receipt" && record.ctl.call === ctl.call)?.at ?? seized;
  return { from: Math.min(...intents.map(({ at }) => at)), to: Math.max(...intents.map(endOf)) };
}

export interface Succession {
  /** The record that the standby's `seize` follows. Later ones are abandoned. */
  parent: string;
  /** The cut steps that run again. Any other is an unknown outcome. */
  again: string[];
  /** The steps whose changes the copy lacks, and that cannot run again. */
  lacking: Step[];
  /** The copy lacks what the history shows as done, so the user decides whether to go on. */
  isStale: boolean;
}

/** How `device` takes the task once its promise has run out. Undefined if it may not. */
export function successionOf(state: TaskState, device: string, copy: StandbyCopy | undefined): Succession | undefined {
  const { lease, steps, head } = state;
  if (lease?.standby !== device || lease.phase === "ending" || state.handoff?.offer || state.frozen) return undefined;
  const copied = steps.findLastIndex(({ id }) => id === copy?.step) + 1;
  const hasCopy = copy?.term === state.term.opened.hash && (copy.step === null || copied > 0);
  if (lease.phase !== "released" && (!hasCopy || state.phase !== "active")) return undefined;

  const later = steps.slice(hasCopy ? copied : 0);
  const lacksRevert = !hasCopy || (copy.reverts ?? 0) < state.reverts.length;
  const first = later.find(mayHaveWritten)?.intent;
  if (first && first.seq > lease.began.seq && !lacksRevert && later.every(isConfined))
    return { parent: first.hash, again: runningAt(later, first), lacking: [], isStale: false };

  const again = runningSteps(state).filter(isConfined);
  const lacking = later.filter((step) => mayHaveWritten(step) && !again.includes(step));
  const isStale = lacksRevert || lacking.some(({ outcome }) => outcome !== "running" && outcome !== "unknown");
  return { parent: head, again: again.map(({ id }) => id), lacking, isStale };
}

const runningAt = (steps: Step[], { seq }: Rec<"intent">): string[] =>
  steps.flatMap(({ id, intent, receipt }) =>
    intent && intent.seq <= seq && (receipt?.seq ?? Infinity) > seq ? id : [],
  );
