/** The sentences that every view says about a task. */

import type { Role, Standing } from "../../../sync/group/roles";
import type { DeviceCard } from "../../../sync/identity";
import { shortAmount } from "../amount";
import { shortId } from "../commands";
import { leftBy, mayFollow } from "../lease";
import type { ModelWait, ModelWaits } from "../messages/model-wait";
import { oneLine } from "../plain";
import { isApproved, isPlan, wasEdited } from "../plan";
import { type Budget, type Language, type Rec, speakerOf } from "../records";
import { originLine } from "../scheduled-run";
import {
  isForgotten,
  type Run,
  relayedFor,
  runningSteps,
  type Step,
  statusOf,
  type TaskState,
  type Term,
  unknownSteps,
} from "../state";
import { WORDING } from "../wording";
import { ASSISTANT_WORDING } from "../wording/assistant";
import { FOLLOWING_WORDING } from "../wording/following";
import { AGENT_WORDING } from "../wording/model";
import { OUTSIDE_AGENT_WORDING } from "../wording/outside-agent";
import { PLAN_WORDING } from "../wording/plan";
import { RUN_WORDING } from "../wording/runs";
import { SANDBOX_WORDING } from "../wording/sandbox";
import { arrivalLines, listed } from "./environment-change";
import { type LabelledEntry, type Queue, queueLine } from "./resource-queues";
import { revertedLine } from "./reverted";
import type { Summary } from "./summary";
import { abandonedSteps } from "./takeover";

const MAX_DETAIL_CHARS = 300;

export interface Peer {
  key: string;
  name: string;
  kind: DeviceCard["kind"];
  /** What it may do on this device. */
  standing: Standing;
  /** The role that it was given, even if its pass has run out. For this device, its role in the group. */
  role?: Role;
  /** What this device may do there. */
  granted?: Role;
  online: boolean;
  /** It is in this device's group, and not paired with it alone. */
  member?: boolean;
  /** The key of the member that forwards its link. */
  through?: string;
  expires: number | null;
  seen?: number;
  /** When its pairing with this device ended. */
  parted?: number;
  /** Why the last connection to it failed. */
  trouble?: string;
  /** It was in reach, and runs a version that does not link with this one. */
  mismatched?: boolean;
  /** Its resources that are in use, while it is online. */
  resources?: Queue<LabelledEntry>[];
  modelWaits?: ModelWaits;
  /** The ports on its loopback at which each task has a server, while it is online. */
  servers?: Record<string, number[]>;
  /** Of this device alone: the ports on its loopback that lead to the servers of each task that runs elsewhere. */
  forwarded?: Record<string, number[]>;
}

/** The devices as one of them sees them now. `devices` includes that one. */
export interface Presence {
  self: string;
  devices: Peer[];
}

export const nameOf = (presence: Presence, key: string): string =>
  presence.devices.find((device) => device.key === key)?.name ?? key.slice(0, 8);

export const isReachable = (presence: Presence, key: string): boolean =>
  presence.devices.some((device) => device.key === key && device.online);

export function waitingLine(language: Language, presence: Presence, owner: string): string {
  const isMismatched = presence.devices.some(({ key, mismatched }) => key === owner && mismatched);
  return WORDING[language][isMismatched ? "waitingForUpgrade" : "waitingFor"](nameOf(presence, owner));
}

type Row = Pick<Summary, "id" | "status" | "owner" | "language">;

export function rowOf(state: TaskState): Row {
  return { id: state.id, status: statusOf(state), owner: state.term.owner, language: state.language };
}

/** What a running task's owner is waiting for, if its model is silent or failing. */
export const modelWaitOf = ({ id, status, owner }: Row, presence: Presence): ModelWait | undefined =>
  status === "running" ? presence.devices.find(({ key }) => key === owner)?.modelWaits?.[id] : undefined;

/** What the provider said, and the way out. Given the `task`, that is worded for a shell. */
export function modelWaitNotes({ detail }: ModelWait, language: Language, task?: string): string[] {
  const command = task ? `baton send ${shortId(task)} "/model NAME"` : "/model NAME";
  return [...(detail ? [oneLine(detail, MAX_DETAIL_CHARS)] : []), AGENT_WORDING[language].freeRequest(command)];
}

export function modelWaitLine({ model, cause, seconds }: ModelWait, language: Language): string {
  const { modelWait, retriesAfter } = AGENT_WORDING[language];
  return [modelWait[cause](model), seconds && retriesAfter(seconds)].filter(Boolean).join(" · ");
}

/** An owner that does not answer is never shown as running. */
export function statusLine(task: Row, presence: Presence): string {
  const words = WORDING[task.language];
  const wait = modelWaitOf(task, presence);
  if (wait) return modelWaitLine(wait, task.language);
  const isOver = task.status === "done" || task.status === "failed" || task.status === "stopped";
  if (isOver || isReachable(presence, task.owner)) return words.status[task.status];
  return waitingLine(task.language, presence, task.owner);
}

/** For a narrow column. */
export function briefStatus(task: Row, presence: Presence): string {
  const wait = modelWaitOf(task, presence);
  return wait ? AGENT_WORDING[task.language].briefWait[wait.cause] : statusLine(task, presence);
}

/** The status, with what is under way. */
export function headline(state: TaskState, presence: Presence): string {
  const words = WORDING[state.language];
  const { owner } = state.term;
  if (state.phase === "stopping" || [...state.pending.values()].some(({ kind }) => kind === "stop"))
    return words.stopping(nameOf(presence, owner));
  const { lease } = state;
  if (lease?.phase === "released" && !lease.lapse) return words.movingTo(nameOf(presence, lease.standby));
  if (lease?.lapse && state.phase === "active" && isReachable(presence, owner))
    return FOLLOWING_WORDING[state.language].waitingFor(nameOf(presence, lease.standby));
  if (state.handoff && isReachable(presence, owner)) {
    const target = nameOf(presence, state.handoff.request.ctl.to);
    return runningSteps(state).length > 0 ? words.finishingFirst(target) : words.movingTo(target);
  }
  if (state.pending.size > 0 && !isReachable(presence, owner)) return waitingLine(state.language, presence, owner);
  const queues = presence.devices.find(({ key }) => key === owner)?.resources ?? [];
  return queueLine(queues, state.id, state.language) ?? statusLine(rowOf(state), presence);
}

const forwardedPorts = ({ id }: TaskState, { self, devices }: Presence): number[] | undefined =>
  devices.find(({ key }) => key === self)?.forwarded?.[id];

/** The addresses of a task's servers, as a browser would open them: here if they are forwarded, or else on its owner. */
export function serversOf(state: TaskState, presence: Presence): string[] {
  const own = presence.devices.find(({ key }) => key === state.term.owner)?.servers?.[state.id];
  return (own && (forwardedPorts(state, presence) ?? own))?.map((port) => `http://localhost:${port}`) ?? [];
}

export function serverLine(state: TaskState, presence: Presence): string | undefined {
  const { serving, servingOn } = SANDBOX_WORDING[state.language];
  const { owner } = state.term;
  const addresses = serversOf(state, presence).join(" ");
  if (addresses === "") return undefined;
  const opensHere = owner === presence.self || forwardedPorts(state, presence);
  return opensHere ? serving(addresses) : servingOn(addresses, nameOf(presence, owner));
}

/** Why a term began, if a standby took the task by itself. */
export function followedLine(state: TaskState, term: Term, presence: Presence): string | undefined {
  const from = leftBy(state, term);
  const { released, vanished } = FOLLOWING_WORDING[state.language];
  const say = term.opened.kind === "seize" && term.opened.ctl.lease === "released" ? released : vanished;
  return from && say(nameOf(presence, from), nameOf(presence, term.owner));
}

/** Why the task is not going on, or could not go on as it is at its standby, when the user should know. */
export function banner(state: TaskState): string | undefined {
  const words = WORDING[state.language];
  if (state.frozen) return words.frozen(shortId(state.id));
  if (isForgotten(state)) return words.event.redact(words.erasable.history);
  if (state.lease?.lapse) return state.lease.lapse.body?.reason;
  if (unknownSteps(state).length > 0) return words.unsettled;
  const answer = state.answers.get(state.root.hash);
  if (answer && answer !== "taken") return words.refused[answer];
  const enclosing = mayFollow(state) && state.term.environment?.body?.enclosing;
  if (enclosing) return FOLLOWING_WORDING[state.language].withoutGit(enclosing);
  return state.halt?.kind === "seize" ? words.tookOver : state.halt?.body?.reason;
}

export function outcomeLine(state: TaskState, step: Step): string {
  const words = WORDING[state.language];
  const { intent, receipt, outcome } = step;
  if (outcome === "cancelled" && !intent) return words.neverRan;
  const { reported, unasked, noResult } = OUTSIDE_AGENT_WORDING[state.language];
  if (receipt?.ctl.unfinished) return noResult;
  if (!intent?.ctl.reported || (outcome !== "ok" && outcome !== "failed")) return words.outcome[outcome];
  const isUnasked = intent.ctl.warrant.by === "unasked" && !intent.ctl.boundaries.includes("read");
  return (isUnasked ? unasked : reported)(words.outcome[outcome]);
}

export function constraintsOf(state: TaskState, { readOnly, forbid }: Rec<"restrict">["ctl"] = state.trust): string[] {
  const words = WORDING[state.language];
  return [...(readOnly ? [words.readOnly] : []), ...forbid.map(words.event.forbidden)];
}

export function budgetLine({ steps, tokens }: Budget, language: Language): string {
  const words = AGENT_WORDING[language];
  return [steps && words.steps(steps), tokens && words.tokens(tokens)].filter(Boolean).join(", ") || words.unlimited;
}

/** The mark that a goal or an input carries if the assistant wrote it, or a schedule gave it. */
export function relayLine(state: TaskState, record: Rec, presence: Presence): string | undefined {
  const speaker = relayedFor(record);
  if (speaker) return ASSISTANT_WORDING[state.language].relayed(nameOf(presence, speaker));
  return originLine(record, state.language, (key) => nameOf(presence, key));
}

/** What earlier owners did before they heard of a takeover. */
export function meanwhileLines(state: TaskState, presence: Presence): string[] {
  const { move, outcome } = WORDING[state.language];
  return [...Map.groupBy(abandonedSteps(state), ({ device }) => device)].map(([device, steps]) =>
    move.meanwhile(nameOf(presence, device), listed(steps.map((step) => `${step.title} (${outcome[step.outcome]})`))),
  );
}

/** The line with which a sub-agent starts. */
export function runLine(state: TaskState, { id, opened }: Run): string {
  const words = RUN_WORDING[state.language];
  const kind = opened?.body?.agent ?? opened?.body?.profile;
  return words.started(kind ? `${id} (${kind})` : id, opened?.ctl.scope.join(", ") || words.nothing);
}

/** The text for an event on the timeline. Undefined for those that a user need not see. */
export function eventLine(state: TaskState, record: Rec, presence: Presence): string | undefined {
  const words = WORDING[state.language];
  const { event } = words;
  const agent = AGENT_WORDING[state.language];
  const device = nameOf(presence, speakerOf(record));
  const speaker = relayedFor(record);
  if (speaker && record.kind === "stop")
    return ASSISTANT_WORDING[state.language].stopRelayed(nameOf(presence, speaker));
  const plus = (line: string, detail?: string) => (detail ? `${line}: ${detail}` : line);
  switch (record.kind) {
    case "decision": {
      const { verdict, ask } = record.ctl;
      const asked = state.asks.get(ask);
      if (asked && isPlan(asked)) {
        const say = PLAN_WORDING[state.language];
        const notes = [
          wasEdited(asked) && say.edited,
          verdict === "task" && asked.record.ctl.grantable && words.mode.auto,
        ];
        return [say[isApproved(asked) ? "approved" : "sentBack"](device), ...notes].filter(Boolean).join(" · ");
      }
      const wasOnce = verdict === "task" && !asked?.record.ctl.grantable;
      return plus(event[wasOnce ? "once" : verdict](device), verdict === "answer" ? record.body?.text : undefined);
    }
    case "input":
    case "interrupt":
      return PLAN_WORDING[state.language].interrupted(device);
    case "reorder":
      return event.reorder(device, record.ctl.place);
    case "yield":
    case "stop":
    case "resume":
      return event[record.kind](device);
    case "claim":
    case "seize": {
      const term = state.terms.find(({ opened }) => opened === record);
      const isLastTakeover = term === state.terms.findLast(({ opened }) => opened.kind === "seize");
      const lost = isLastTakeover ? meanwhileLines(state, presence) : [];
      const line = (term && followedLine(state, term, presence)) ?? event[record.kind](device);
      return [line, ...(term ? arrivalLines(state, term) : []), ...lost].join("\n");
    }
    case "lease":
      return record.body?.reason;
    case "suspend":
      return words.move.suspended(nameOf(presence, record.ctl.standby));
    case "distrust":
      return words.move.distrusted(nameOf(presence, record.ctl.device));
    case "reinstate":
      return words.move.reinstated;
    case "mode":
      return event.mode(device, words.mode[record.ctl.mode]);
    case "restrict":
      return event.restrict(device, constraintsOf(state, record.ctl).join(", "));
    case "grant":
      return SANDBOX_WORDING[state.language].granted(device, record.ctl.boundary);
    case "standing": {
      const { standing, nothing } = SANDBOX_WORDING[state.language];
      return standing(device, record.ctl.safe ? words.mode.safe : record.ctl.allow.join(", ") || nothing);
    }
    case "ungrant":
      return event.ungrant(device, record.ctl.boundary);
    case "resolve":
      return event[record.ctl.how](device);
    case "handoff":
      return event.handoff(device, nameOf(presence, record.ctl.to));
    case "withdraw":
      return plus(event.withdraw(device), record.body?.reason);
    case "model":
      return agent.model(device, record.body?.name ?? words.deleted);
    case "effort":
      return agent.effort(device, record.ctl.effort);
    case "compact":
      return plus(agent.compact(device), record.body?.focus);
    case "compaction":
      if (!record.ctl.through) return agent.notCompacted(record.body?.failure ?? agent.nothingToCompact);
      return agent.compacted(shortAmount(record.ctl.before), shortAmount(record.ctl.after));
    case "budget":
      return agent.budget(device, budgetLine(record.ctl, state.language));
    case "reverted":
      return revertedLine(state, record, nameOf(presence, record.body?.device ?? record.author));
    case "forked":
      return agent.forked(shortId(record.ctl.task));
    case "close": {
      const { childRun, outcome, used } = record.ctl;
      const say = RUN_WORDING[state.language];
      const refusals = record.body?.refused.length ?? 0;
      const line = say.ended(childRun, say.outcome[outcome], used.join(", ") || say.nothing);
      return plus(refusals > 0 ? `${line} · ${say.refusals(refusals)}` : line, record.body?.reason);
    }
    case "interrupted":
      return words.unsettled;
    case "halt":
      return plus(words.status[record.ctl.as], record.body?.reason);
    case "redact":
      return event.redact(words.erasable[record.ctl.what], record.ctl.days);
    default:
      return undefined;
  }
}

/** Whether this device may have given the task to a peer. One that has been cut off keeps what it had. */
export function mayHold({ root, terms, handoffs }: TaskState, { key, kind, standing, parted = 0 }: Peer): boolean {
  if (kind === "chat") return false;
  if (root.ctl.private) return key === root.author;
  if (standing === "worker")
    return terms.some(({ owner }) => owner === key) || handoffs.some(({ request }) => request.ctl.to === key);
  return (standing !== "unpaired" && standing !== "revoked") || parted >= root.at;
}

/** The names of the devices that have not yet confirmed a redaction. */
export function stillHeldBy(state: TaskState, redact: Rec<"redact">, presence: Presence): string[] {
  const erased = state.erasedOn.get(redact.hash);
  const known = [state.root.author, ...state.terms.map(({ owner }) => owner), ...(redact.ctl.holders ?? [])];
  const holds = (peer: Peer) => (known.includes(peer.key) || mayHold(state, peer)) && !erased?.has(peer.key);
  return presence.devices.filter(holds).map(({ name }) => name);
}
