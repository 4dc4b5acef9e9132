/** Requests: whether the owner takes one, and what it does to the task once cited. */

import { languageOf } from "../language";
import { advanceHandoff, newHandoff } from "../ownership";
import { isPlan } from "../plan";
import { lasting, limitOn, type Mode } from "../policy/policy";
import type { Draft, Rec, Refused, RequestKind } from "../records";
import { isReminder } from "../scheduled-run";
import {
  type Ask,
  type Grant,
  type Input,
  interrupts,
  isAtRest,
  isCommand,
  isForgotten,
  openCalls,
  type Request,
  type TaskState,
  unknownSteps,
} from "../state";
import { turnsOf } from "../turns";
import { closeCall } from "./runs";

export const hasExpired = ({ record }: Ask, now: number): boolean => now >= (record.ctl.expires ?? Infinity);

const onlyRestricts = (mode: Mode): boolean => mode === "safe" || mode === "plan";

const startsPlanning = (request: Request): boolean =>
  request.kind === "input" ? !!request.ctl.plan : request.kind === "mode" && request.ctl.mode === "plan";

/** Requests that take something away. The owner cites these first. */
export const tightens = (request: Request): boolean =>
  request.kind === "stop" ||
  request.kind === "interrupt" ||
  request.kind === "restrict" ||
  request.kind === "ungrant" ||
  request.kind === "stay" ||
  (request.kind === "mode" && onlyRestricts(request.ctl.mode)) ||
  (request.kind === "decision" && request.ctl.verdict === "deny");

/** Requests that decide something for the user, or give trust. */
export const loosens = (request: Request | Draft<RequestKind>): boolean =>
  request.kind === "decision" ||
  request.kind === "resolve" ||
  request.kind === "grant" ||
  (request.kind === "mode" && !onlyRestricts(request.ctl.mode)) ||
  (request.kind === "create" && request.ctl.allow.length > 0) ||
  (request.kind === "handoff" && !!(request.ctl.allow?.length || request.body?.include?.length));

/** Requests that become the `mark` of a task's trust. */
export const marksTrust = (request: Request): boolean =>
  ["mode", "stop", "restrict", "ungrant"].includes(request.kind) || startsPlanning(request);

const isAtWork = ({ phase }: TaskState): boolean => phase === "new" || phase === "active" || phase === "stopping";

/** What the history itself has against a request. The owner adds what only it knows, such as the author's role. */
export function objection(state: TaskState, request: Request, now: number): Refused | undefined {
  if (isForgotten(state) || request.body === null) return "erased";
  if (startsPlanning(request) && state.root.body?.agent) return "outsider";
  if (isReminder(state) && request.kind !== "create" && request.kind !== "forget") return "modelless";
  switch (request.kind) {
    case "create":
      return request === state.root ? undefined : "stale";
    case "input":
    case "interrupt":
      return isCommand(state) ? "modelless" : undefined;
    case "model":
    case "effort":
    case "compact":
    case "budget":
    case "fork":
      if (state.root.body?.agent) return "outsider";
      return isCommand(state) ? "modelless" : undefined;
    case "revise":
    case "retract": {
      const input = state.inputs.get(request.ctl.input);
      return input?.state === "queued" || input?.state === "received" ? undefined : "used";
    }
    case "decision":
      return againstDecision(state.asks.get(request.ctl.ask), request, now);
    case "renew": {
      const ask = state.asks.get(request.ctl.ask);
      return ask?.state === "open" && hasExpired(ask, now) ? undefined : "stale";
    }
    case "resume":
      if (state.phase === "done" || (state.phase === "failed" && isCommand(state))) return "finished";
      if (unknownSteps(state).length > 0 && state.phase === "active") return "unsettled";
      return request.ctl.saw === state.stop ? undefined : "outdated";
    case "mode":
      if (onlyRestricts(request.ctl.mode)) return undefined;
      if (request.ctl.mode === "auto" && limitOn(state.trust, "run")) return "forbidden";
      return request.ctl.saw === state.trust.mark ? undefined : "outdated";
    case "grant":
      return (
        againstGrant(state, request.ctl.boundary) ?? (request.ctl.saw === state.trust.mark ? undefined : "outdated")
      );
    case "resolve":
      return unknownSteps(state).some(({ id }) => id === request.ctl.step) ? undefined : "settled";
    case "handoff":
      if (state.root.ctl.private || isCommand(state)) return "unmovable";
      if (request.ctl.term !== state.term.opened.hash) return "outdated";
      if (request.ctl.to === state.term.owner) return "here";
      if (unknownSteps(state).length > 0) return "unsettled";
      if (state.handoff && !escalates(state, request)) return "moving";
      if (state.trust.safe && request.ctl.allow?.length) return "forbidden";
      return request.ctl.allow?.map((boundary) => againstGrant(state, boundary)).find(Boolean);
    case "reorder":
      return openCalls(state).some(({ wait }) => wait) ? undefined : "unqueued";
    case "stay":
      return state.handoff?.request.hash === request.ctl.handoff ? undefined : "idle";
    case "accept":
    case "decline":
      return answersOffer(state, request) ? undefined : "stale";
    case "revert":
      return againstRevert(state, request);
    case "forget":
      return request.ctl.what === "history" && (isAtWork(state) || state.handoff) ? "busy" : undefined;
    default:
      return undefined;
  }
}

/** Only the device on which a folder was typed knows what `~` or `..` meant. */
export const isRelative = (boundary: Grant["boundary"]): boolean => /^(read|write):(?!\/|[a-z]:)/i.test(boundary);

const againstGrant = ({ trust }: TaskState, boundary: Grant["boundary"]): Refused | undefined =>
  limitOn(lasting(trust), boundary) ? "forbidden" : isRelative(boundary) ? "relative" : undefined;

function againstRevert(state: TaskState, { ctl, body }: Rec<"revert">): Refused | undefined {
  if (!isAtRest(state)) return state.handoff ? "moving" : "running";
  if (body?.apply && (body.turn || body.entry || body.conversation)) return "outdated";
  if (body?.conversation && isCommand(state)) return "modelless";
  if (body?.conversation && state.activeRuns.length > 1) return "unsettled";
  const isThere = body?.turn ? turnsOf(state).some(({ id }) => id === body.turn) : !body?.conversation;
  return isThere && ctl.saw === (state.steps.at(-1)?.id ?? null) ? undefined : "outdated";
}

/** Whether a request is the target's answer to the offer that is open. */
export function answersOffer({ handoff }: TaskState, request: Request): boolean {
  if (handoff?.phase !== "offered" || (request.kind !== "accept" && request.kind !== "decline")) return false;
  return handoff.offer?.hash === request.ctl.offer && handoff.request.ctl.to === request.author;
}

/** A second request for the same handoff, made to cut the running command short. */
const escalates = ({ handoff }: TaskState, { ctl }: Rec<"handoff">): boolean =>
  ctl.now && handoff?.phase === "quieting" && handoff.request.ctl.to === ctl.to;

function againstDecision(ask: Ask | undefined, { ctl }: Rec<"decision">, now: number): Refused | undefined {
  if (!ask || ask.state === "void") return ask?.voided === "expired" ? "lapsed" : "stale";
  if (ask.state !== "open") return "decided";
  if (ctl.verdict === "deny") return undefined;
  if ((ctl.verdict === "answer") !== (ask.record.ctl.boundary === null)) return "stale";
  return hasExpired(ask, now) ? "lapsed" : undefined;
}

export function closeAsks(state: TaskState): void {
  for (const call of openCalls(state)) {
    call.retry = undefined;
    call.wait = undefined;
    closeAsk(call.ask);
    closeAsk(call.midStepAsk);
  }
}

export function closeAsk(ask: Ask | undefined): void {
  if (ask?.state === "open" || ask?.state === "allowed")
    Object.assign(ask, { state: "void", voided: "closed" } satisfies Partial<Ask>);
}

export function grant(state: TaskState, boundary: Grant["boundary"], from: Grant["from"]): void {
  const { trust } = state;
  if (trust.safe || limitOn(lasting(trust), boundary) || trust.grants.some((held) => held.boundary === boundary))
    return;
  trust.grants = [...trust.grants, { boundary, from }];
}

function receive(state: TaskState, source: Input["source"]): void {
  const input = state.inputs.get(source.hash) ?? { id: source.hash, source, latest: source, state: "queued" };
  if (input.state === "queued") input.state = "received";
  state.inputs.set(input.id, input);
}

function reopen(state: TaskState): void {
  state.phase = "active";
  state.halt = undefined;
}

/** Carries out a request that the owner cited at time `at`, with no objection. */
export function applyRequest(state: TaskState, request: Request, at: number): void {
  const { trust } = state;
  if (marksTrust(request)) Object.assign(trust, { mark: request.hash, suspended: undefined });
  if (startsPlanning(request)) trust.planning = true;
  if (interrupts(request) && state.phase === "active") {
    state.isInterrupting = true;
    closeAsks(state);
    state.timeline.push({ kind: "event", record: request });
  }
  switch (request.kind) {
    case "create":
      // Taken over before its first owner saw it: it stays paused, and what was granted there is not granted here.
      if (state.terms.length > 1) return;
      state.phase = "active";
      for (const boundary of request.ctl.allow) grant(state, boundary, request);
      return;
    case "input": {
      receive(state, request);
      const knewOfStop = request.ctl.saw === state.stop;
      // A takeover stays paused until someone says "resume".
      const tookOver = state.halt?.kind === "seize";
      if (state.phase === "done" || state.phase === "failed" || (knewOfStop && !tookOver)) reopen(state);
      return;
    }
    case "interrupt":
      return;
    case "revise":
    case "retract": {
      const input = state.inputs.get(request.ctl.input);
      if (input && request.kind === "revise") input.latest = request;
      else if (input) input.state = "withdrawn";
      return;
    }
    case "decision":
      decide(state, request, at);
      return;
    case "renew": {
      const ask = state.asks.get(request.ctl.ask);
      if (ask) Object.assign(ask, { state: "void", voided: "expired" } satisfies Partial<Ask>);
      return;
    }
    case "forget":
      state.forgets.push(request);
      return;
    case "resolve":
      settle(state, request);
      return;
    case "accept":
    case "decline":
      if (state.handoff) state.handoff.answer = request;
      advanceHandoff(state, request);
      return;
    default:
      steer(state, request);
      state.timeline.push({ kind: "event", record: request });
  }
}

function steer(state: TaskState, request: Request): void {
  const { trust } = state;
  switch (request.kind) {
    case "stop":
      state.stop = request.hash;
      state.compacting = undefined;
      state.isInterrupting = false;
      trust.grants = [];
      closeAsks(state);
      advanceHandoff(state, request);
      if (state.phase === "active" || state.phase === "paused") state.phase = "stopping";
      return;
    case "resume":
      if (state.phase === "failed") state.main.modelsTurn = true;
      reopen(state);
      return;
    case "mode":
      if (request.ctl.mode === "plan") return;
      trust.planning = false;
      trust.safe = request.ctl.mode === "safe";
      if (request.ctl.mode === "auto") grant(state, "run", request);
      else trust.grants = trust.grants.filter(({ boundary }) => !trust.safe && boundary !== "run");
      return;
    case "restrict":
      trust.readOnly ||= request.ctl.readOnly;
      trust.forbid = [...new Set([...trust.forbid, ...request.ctl.forbid])];
      trust.grants = trust.grants.filter(({ boundary }) => !limitOn(lasting(trust), boundary));
      return;
    case "grant":
      trust.safe = false;
      grant(state, request.ctl.boundary, request);
      return;
    case "ungrant":
      trust.grants = trust.grants.filter(({ boundary }) => boundary !== request.ctl.boundary);
      return;
    case "handoff":
      advanceHandoff(state, request);
      state.handoff = newHandoff(request);
      state.handoffs.push(state.handoff);
      closeAsks(state);
      return;
    case "compact":
      state.compacting = request;
      return;
    case "model":
      state.term.model = request.body?.name;
      return;
    case "effort":
      state.effort = request.ctl.effort;
      return;
    case "reorder":
    case "yield":
      state.queueRequests.push(request);
      return;
    case "stay":
      advanceHandoff(state, request);
      return;
  }
}

function decide(state: TaskState, decision: Rec<"decision">, at: number): void {
  const ask = state.asks.get(decision.ctl.ask);
  if (!ask) return;
  const { verdict } = decision.ctl;
  const { boundary, grantable, also } = ask.record.ctl;
  ask.decision = decision;
  ask.decidedAt = at;
  ask.state = verdict === "deny" ? "denied" : verdict === "answer" ? "answered" : "allowed";
  // Ending plan mode is all that a plan's approval does, so nothing can void it afterwards.
  if (isPlan(ask) && ask.state === "allowed") [ask.state, state.trust.planning] = ["used", false];
  if (verdict === "task" && grantable && boundary)
    for (const each of [boundary, ...(also ?? [])]) grant(state, each, decision);
  if (verdict === "deny" && decision.body?.text) receive(state, decision);
  if (verdict === "answer") state.language = languageOf(decision.body?.text ?? "", state.language);
  state.timeline.push({ kind: "event", record: decision });
}

function settle(state: TaskState, request: Rec<"resolve">): void {
  const step = unknownSteps(state).find(({ id }) => id === request.ctl.step);
  if (!step) return;
  step.settled = request;
  step.outcome = request.ctl.how === "done" ? "ok" : "cancelled";
  if (request.ctl.how === "retry") step.call.retry = request;
  else closeCall(state, step.call);
  state.timeline.push({ kind: "event", record: request });
}
