/**
 * Who may execute a task: the whole protocol.
 *
 *     any device   handoff            a request
 *     owner        offer              once quiet, with no intent open
 *     target       accept | decline   a request, once the files are staged and checked
 *     owner        release            final; until then it may withdraw
 *     target       claim              once the files are applied
 *
 * A task that follows its user is leased:
 *
 *     owner        lease begun        from here on it executes only while the standby's promise lasts (lease.ts)
 *     standby      seize, by lease    once its last promise has run out, unless an offer is open or the lease is ending
 *     owner        lease released     final, before a sleep: the standby need not wait
 *     owner        lease ending       and `ended` once the standby has confirmed that it holds this record
 *
 * The owner of a leased task also releases it to a third device only once the standby has confirmed the offer.
 *
 * A takeover writes `seize` on the last head that its author saw. Owner records form a tree, and `outranks` picks
 * the branch that counts. Revocations play no part: devices learn of them at different times, and would disagree.
 */
import type { ChainKind, Ctl, Rec } from "./records";
import {
  type Handoff,
  isForgotten,
  type Lease,
  openChildren,
  runningSteps,
  type TaskState,
  unknownSteps,
} from "./state";

/** Who holds the baton after an owner record. */
export interface Ownership {
  owner: string;
  offer?: { hash: string; to: string; released: boolean };
  lease?: Pick<Lease, "standby" | "phase">;
  /** Forced ones only. */
  takeovers: number;
  latestTakeover: string;
  /** How often a standby has taken the task. */
  successions: number;
}

export const firstOwnership = (root: Rec<"create">): Ownership => ({
  owner: root.ctl.owner,
  takeovers: 0,
  latestTakeover: "",
  successions: 0,
});

/** The ownership after `record`, or undefined if its author had no right to write it there. */
export function follow(before: Ownership, record: Rec<ChainKind>): Ownership | undefined {
  const { owner, offer, lease, ...rank } = before;
  if (record.kind === "seize" && !record.ctl.lease)
    return { ...rank, owner: record.author, takeovers: rank.takeovers + 1, latestTakeover: record.hash };
  if (record.kind === "seize") {
    const isAgreed = lease?.standby === record.author && lease.phase !== "ending" && !offer;
    return isAgreed ? { ...rank, owner: record.author, successions: rank.successions + 1 } : undefined;
  }
  if (offer?.released) {
    const isClaim = record.kind === "claim" && record.author === offer.to;
    return isClaim ? { ...rank, owner: record.author } : undefined;
  }
  if (record.author !== owner || lease?.phase === "released") return undefined;
  switch (record.kind) {
    case "offer":
      return { ...before, offer: { hash: record.hash, to: record.ctl.to, released: false } };
    case "withdraw":
      return { ...rank, owner, lease };
    case "lease":
      return followLease(before, record.ctl);
    case "release":
      return offer?.hash === record.ctl.offer ? { ...before, offer: { ...offer, released: true } } : undefined;
    case "claim":
      return undefined;
    case "intent":
      return offer ? undefined : before;
    default:
      return before;
  }
}

function followLease(before: Ownership, { standby, phase }: Ctl<"lease">): Ownership | undefined {
  const { lease, offer, owner } = before;
  if (phase === "begun")
    return lease || offer || standby === owner ? undefined : { ...before, lease: { standby, phase } };
  if (lease?.standby !== standby) return undefined;
  if (phase === "lapsed" || phase === "renewed") return before;
  if (phase === "ended") return lease.phase === "ending" ? { ...before, lease: undefined } : undefined;
  const mayChange = lease.phase === "begun" && (phase === "ending" || !offer);
  return mayChange ? { ...before, lease: { standby, phase } } : undefined;
}

export interface Tip {
  hash: string;
  length: number;
  ownership: Ownership;
}

/** Most takeovers, then the lowest hash of the latest takeover, then most successions, then the longest chain. */
export function outranks(a: Tip, b: Tip): boolean {
  const [ours, theirs] = [a.ownership, b.ownership];
  if (ours.takeovers !== theirs.takeovers) return ours.takeovers > theirs.takeovers;
  if (ours.latestTakeover !== theirs.latestTakeover) return ours.latestTakeover < theirs.latestTakeover;
  if (ours.successions !== theirs.successions) return ours.successions > theirs.successions;
  return a.length === b.length ? a.hash < b.hash : a.length > b.length;
}

/** Besides the protocol's own records: those that call a handoff off. A `cite` does when it refuses the answer. */
type HandoffRecord = Rec<
  | "offer"
  | "accept"
  | "decline"
  | "release"
  | "claim"
  | "withdraw"
  | "stay"
  | "stop"
  | "handoff"
  | "seize"
  | "cite"
  | "distrust"
>;

/** A handoff begins by waiting for the running steps to end. */
export const newHandoff = (request: Rec<"handoff">): Handoff => ({ request, phase: "quieting" });

/** Moves the handoff under way, if any, to the phase that follows `record`. Nothing else changes a phase. */
export function advanceHandoff({ handoff }: TaskState, record: HandoffRecord): void {
  if (handoff) handoff.phase = phaseAfter(record);
}

function phaseAfter(record: HandoffRecord): Handoff["phase"] {
  switch (record.kind) {
    case "offer":
      return "offered";
    case "accept":
      return "accepted";
    case "decline":
      // If only the files changed since the offer, the owner offers again.
      return record.ctl.changed ? "quieting" : "failed";
    case "release":
      return "released";
    case "claim":
      return "claimed";
    default:
      return "failed";
  }
}

/** Whether the owner has let the task go, by a handoff or to its standby. */
export const isReleased = ({ handoff, lease }: TaskState): boolean =>
  handoff?.phase === "released" || lease?.phase === "released";

/** Whether the standby has to confirm the open offer before the release. Its own `accept` does that. */
export const needsStandbysWord = ({ lease, handoff }: TaskState): boolean =>
  !!lease && lease.standby !== handoff?.request.ctl.to;

/** Whether `device` may add to the owner's chain. */
export const holds = (state: TaskState, device: string): boolean =>
  state.term.owner === device && !isReleased(state) && !state.frozen;

/** Whether `device` may start an effect. Only the transaction that writes the intent may rely on the answer. */
export const mayExecute = (state: TaskState, device: string): boolean =>
  holds(state, device) && state.phase === "active" && !state.handoff && !state.isInterrupting;

/** Whether the task is on `device`, or on its way there. */
export const concerns = (state: TaskState, device: string): boolean =>
  !isForgotten(state) && (state.term.owner === device || state.handoff?.request.ctl.to === device);

export type Move = "offer" | "answer" | "release" | "withdraw" | "claim";

/** What `device` has to do next for the handoff under way, if anything. */
export function nextMove(state: TaskState, device: string): Move | undefined {
  const { handoff } = state;
  if (!handoff || state.frozen) return undefined;
  if (holds(state, device)) {
    if (runningSteps(state).length + openChildren(state).length > 0) return undefined;
    if (isCalledOff(state, handoff)) return "withdraw";
    if (handoff.phase === "quieting") return "offer";
    return handoff.phase === "accepted" ? "release" : undefined;
  }
  if (handoff.request.ctl.to !== device) return undefined;
  const answer = answerBy(state, handoff, device);
  if (handoff.phase === "offered" && !answer) return "answer";
  // A release alone is not enough: a device never takes on a task that it did not accept.
  return handoff.phase === "released" && answer?.kind === "accept" ? "claim" : undefined;
}

const isCalledOff = (state: TaskState, handoff: Handoff): boolean =>
  handoff.phase === "failed" || unknownSteps(state).length > 0;

function answerBy(state: TaskState, { offer, answer }: Handoff, device: string): Rec<"accept" | "decline"> | undefined {
  for (const record of [answer, ...state.pending.values()]) {
    if (record?.kind !== "accept" && record?.kind !== "decline") continue;
    if (record.author === device && record.ctl.offer === offer?.hash) return record;
  }
  return undefined;
}
