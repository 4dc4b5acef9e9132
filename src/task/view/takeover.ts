/** What a history says about a takeover: before it, how current a device's files are; after it, what was lost. */

import { isReading } from "../boundary";
import { isReleased } from "../ownership";
import type { Artifact, Origin, Outcome } from "../records";
import { runningSteps, type Step, type TaskState, titleOf } from "../state";
import { WORDING } from "../wording";
import { listed } from "./environment-change";

export const mayHaveWritten = ({ intent }: Step): boolean =>
  !!intent?.ctl.boundaries.some((boundary) => boundary !== "network" && !isReading(boundary));

/** A standby's copy of the files: as they were in this term, after this step. */
export interface StandbyCopy {
  manifest: Artifact;
  term: string;
  step: string | null;
  /** How many undos, rewinds and restores it reflects. */
  reverts?: number;
  leftBehind?: string[];
  at: number;
}

export interface TakeoverFiles {
  from: "copy" | "folder" | "nothing";
  /** When they were last current. */
  at: number | null;
  /** The steps that may have changed the files since. */
  lacking: string[];
  origin?: Origin;
}

/** The newest files that `device` has: the standby's copy, or the folder as the task last left it, if it still has that. */
export function filesOn(
  state: TaskState,
  device: string,
  copy: StandbyCopy | undefined,
  hasFolder: boolean,
): TakeoverFiles {
  const since = (steps: number) => state.steps.slice(steps).filter(mayHaveWritten).map(titleOf);
  const own = state.terms.findLastIndex(({ owner, environment }) => hasFolder && owner === device && environment);
  const copied = state.steps.findIndex(({ id }) => id === copy?.step) + 1;
  const isInHistory = copy && (copy.step === null || copied > 0);
  if (isInHistory && state.terms.findIndex(({ opened }) => opened.hash === copy.term) > own)
    return { from: "copy", at: copy.at, lacking: since(copied), origin: { term: copy.term, copy: copy.manifest.hash } };
  const term = state.terms[own]?.opened.hash;
  if (!term) return { from: "nothing", at: null, lacking: since(0) };
  const ended = state.terms[own + 1]?.opened;
  const end = state.timeline.findIndex((item) => item.kind === "event" && item.record === ended);
  const before = end < 0 ? state.timeline : state.timeline.slice(0, end);
  const steps = before.filter(({ kind }) => kind === "step").length;
  return { from: "folder", at: ended?.at ?? state.trust.activeAt, lacking: since(steps), origin: { term } };
}

/** The device that may be executing: after a release, that is the target. */
export function holderOf({ handoff, lease, term }: TaskState): string {
  if (lease?.phase === "released") return lease.standby;
  return handoff?.phase === "released" ? handoff.request.ctl.to : term.owner;
}

/** The device that a takeover on `device` is against. For an owner that waits for its lease, that is the standby. */
export const rivalOf = (state: TaskState, device: string): string =>
  holderOf(state) === device && state.lease?.lapse && state.term.owner === device
    ? state.lease.standby
    : holderOf(state);

function age(ms: number, { ago }: (typeof WORDING)["en"]["move"]): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return ago.seconds(seconds);
  if (seconds < 2 * 3600) return ago.minutes(Math.round(seconds / 60));
  return seconds < 48 * 3600 ? ago.hours(Math.round(seconds / 3600)) : ago.days(Math.round(seconds / 86_400));
}

/** What the user weighs before confirming. `holder` is the name of the device that loses the task. */
export function takeoverLines(state: TaskState, holder: string, files: TakeoverFiles, now: number): string[] {
  const words = WORDING[state.language];
  const { move } = words;
  const last = state.steps.findLast(({ outcome }) => outcome !== "running");
  const running = runningSteps(state).map(titleOf);
  return [
    (isReleased(state) ? move.unclaimed : move.lastHeard)(holder, age(now - state.trust.activeAt, move)),
    ...(last ? [move.lastStep(titleOf(last), words.outcome[last.outcome])] : []),
    ...(running.length > 0 ? [move.mayStillRun(holder, listed(running))] : []),
    move.mayGoOn(holder),
    files.from === "nothing" ? move.noFiles : move.files[files.from](age(now - (files.at ?? now), move)),
    ...(files.lacking.length > 0 ? [move.lacking(listed(files.lacking))] : []),
    ...(state.phase === "done" || state.phase === "failed" ? [] : [move.startsPaused]),
  ];
}

export interface AbandonedStep {
  device: string;
  title: string;
  outcome: Outcome | "unknown";
  output: string | null;
}

/** The steps that an owner began or finished on a branch that lost to a takeover. */
export function abandonedSteps(state: TaskState): AbandonedStep[] {
  const steps = new Map<string, AbandonedStep>();
  // The history itself shows these, as cut short and run again.
  const again = new Set(state.terms.flatMap(({ opened }) => (opened.kind === "seize" && opened.ctl.again) || []));
  const shown = new Set(
    state.steps.flatMap(({ id, call, intent }) => (again.has(id) ? `${intent?.author} ${call.id}` : [])),
  );
  for (const record of state.abandoned) {
    if (record.kind !== "intent" && record.kind !== "receipt") continue;
    if (shown.has(`${record.author} ${record.ctl.call}`)) continue;
    const receipt = record.kind === "receipt" ? record : undefined;
    steps.set(`${record.author} ${record.ctl.call}`, {
      device: record.author,
      title: record.body?.title ?? record.ctl.tool,
      outcome: receipt?.ctl.outcome ?? "unknown",
      output: receipt?.body?.output ?? null,
    });
  }
  return [...steps.values()];
}
