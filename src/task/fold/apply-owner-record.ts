/** What each of the owner's records does to a task. */

import { includes } from "../boundary";
import { CHECKLIST } from "../checklist";
import { languageOf } from "../language";
import { advanceHandoff } from "../ownership";
import { advanceGrants } from "../policy/in-advance";
import { GRANT_IDLE_MS, liveGrants, suspendedGrants } from "../policy/policy";
import type { ChainKind, Rec } from "../records";
import { isKnownKind } from "../records";
import { isSetUp } from "../set-up";
import {
  type Ask,
  type Call,
  type Item,
  openCalls,
  type Run,
  runningSteps,
  type Step,
  type TaskState,
  type Term,
  textOf,
} from "../state";
import { answersOffer, applyRequest, closeAsk, closeAsks, grant } from "./apply-request";
import { applyDistrust } from "./distrust";
import { applyHookVerdict, openHooks } from "./hooks";
import { applyLease } from "./lease";
import { addChildRun, closeCall, deactivateIfOver, newRun, runIdOf } from "./runs";

export function firstState(root: Rec<"create">): TaskState {
  const { owner, safe, readOnly, forbid, plan: planning = false } = root.ctl;
  const term = { opened: root, owner };
  const main = { ...newRun(runIdOf(root.hash)), modelsTurn: !root.body?.fork?.waits };
  return {
    id: root.task,
    root,
    head: root.hash,
    terms: [term],
    term,
    phase: "new",
    stop: null,
    language: languageOf(root.body?.goal ?? "", "en"),
    trust: { safe, readOnly, planning, forbid, grants: [], mark: root.hash, activeAt: root.at },
    main,
    runs: new Map([[main.id, main]]),
    activeRuns: [main],
    timeline: [],
    steps: [],
    asks: new Map(),
    inputs: new Map(),
    expansions: new Map(),
    fileReceipts: [],
    erasedReceipts: 0,
    pending: new Map(),
    answers: new Map(),
    reverts: [],
    isGoalRewound: false,
    handoffs: [],
    leases: 0,
    parties: [],
    forgets: [],
    redactions: [],
    routes: [],
    queueRequests: [],
    erasedOn: new Map(),
    abandoned: [],
    frozen: false,
    updatedAt: root.at,
  };
}

/** The caller has checked, with `follow`, that the record's author may write it here. */
export function applyOwnerRecord(state: TaskState, record: Rec<ChainKind>): void {
  state.head = record.hash;
  if (!isKnownKind(record.kind)) return;
  state.trust.grants = liveGrants(state.trust, record.at);
  if (record.at - state.trust.activeAt >= GRANT_IDLE_MS) state.trust.suspended = undefined;
  state.trust.activeAt = record.at;
  switch (record.kind) {
    case "cite":
      cite(state, record);
      return;
    case "branch":
      state.term.branch = record;
      return;
    case "environment":
      state.term.branch = undefined;
      state.term.environment = record;
      state.term.environments ??= [];
      state.term.environments.push(record);
      return;
    case "route":
      state.routes.push(record);
      state.timeline.push({ kind: "event", record });
      return;
    case "standby":
      state.standby = record.ctl.device ?? undefined;
      state.standbyNaming = record;
      return;
    case "lease":
      applyLease(state, record);
      return;
    case "expansion":
      state.expansions.set(record.ctl.of, record);
      state.main.timeline.push({ kind: "event", record });
      return;
    case "use":
      state.isInterrupting = false;
      for (const id of record.ctl.inputs) use(state, id);
      return;
    case "reply":
      reply(state, record);
      return;
    case "guide":
    case "compaction": {
      const run = record.ctl.run ? state.runs.get(record.ctl.run) : state.main;
      run?.timeline.push({ kind: "event", record });
      if (record.kind === "guide") return;
      state.timeline.push({ kind: "event", record });
      if (record.ctl.request === state.compacting?.hash) state.compacting = undefined;
      return;
    }
    case "close": {
      const run = state.runs.get(record.ctl.childRun);
      if (!run?.parent || run.closed) return;
      run.closed = record;
      deactivateIfOver(state, run);
      state.timeline.push({ kind: "event", record });
      return;
    }
    case "void": {
      const ask = state.asks.get(record.ctl.ask);
      if (ask) Object.assign(ask, { state: "void", voided: record.ctl.why } satisfies Partial<Ask>);
      return;
    }
    case "widen": {
      const ask = state.asks.get(record.ctl.ask ?? "");
      if (ask?.state === "allowed") ask.state = "used";
      const step = (ask?.call ?? openCalls(state).find(({ id }) => id === record.ctl.call))?.step;
      if (step) step.isWidened = true;
      return;
    }
    case "ask":
    case "wait":
    case "intent":
    case "receipt":
    case "delegate":
    case "interrupted": {
      const call = openCalls(state).find(({ id }) => id === record.ctl.call);
      if (call && record.kind === "delegate") addChildRun(state, call, record);
      else if (call && record.kind !== "delegate") advanceCall(state, call, record);
      return;
    }
    default:
      applyTaskEvent(state, record);
      state.timeline.push({ kind: "event", record });
  }
}

function cite(state: TaskState, record: Rec<"cite">): void {
  const { ctl, at } = record;
  const request = state.pending.get(ctl.request);
  if (!request) return;
  state.pending.delete(request.hash);
  state.answers.set(request.hash, ctl.refused ?? "taken");
  const input = state.inputs.get(request.hash);
  if (!ctl.refused) applyRequest(state, request, at);
  else if (request === state.root) state.phase = "failed";
  else if (input) input.state = "withdrawn";
  // The target's pass or role no longer allows it. Left open, the offer would be answered and refused for ever.
  else if (answersOffer(state, request)) advanceHandoff(state, record);
}

function addToTimeline(state: TaskState, run: Run, item: Item): void {
  state.timeline.push(item);
  run.timeline.push(item);
}

function reply(state: TaskState, record: Rec<"reply">): void {
  const run = record.ctl.run ? state.runs.get(record.ctl.run) : state.main;
  if (!run || run.closed) return;
  const calls = Array.from({ length: record.ctl.calls }, (_, index) => {
    return { id: `${record.hash.slice(0, 16)}.${index}`, run, reply: record, index };
  });
  if (record.ctl.hooks) {
    openHooks(run, record, calls);
    return;
  }
  if (record.ctl.setup) {
    [state.term.setup] = calls;
    run.calls = [...calls, ...run.calls];
    return;
  }
  run.calls = calls;
  run.modelsTurn = run.calls.length > 0;
  addToTimeline(state, run, { kind: "reply", record, calls: run.calls, run });
}

function use(state: TaskState, id: string): void {
  const input = state.inputs.get(id);
  if (input?.state !== "received") return;
  input.state = "used";
  state.main.modelsTurn = true;
  if (state.checklist) state.checklist.isOld = true;
  state.language = languageOf(textOf(input), state.language);
  addToTimeline(state, state.main, { kind: "input", input });
}

const setsChecklist = ({ tool, outcome }: Step): boolean => tool === CHECKLIST && outcome === "ok";

function advanceCall(
  state: TaskState,
  call: Call,
  record: Rec<"ask" | "wait" | "intent" | "receipt" | "interrupted">,
): void {
  call.wait = record.kind === "wait" ? record : undefined;
  const running = call.step?.outcome === "running" ? call.step : undefined;
  closeAsk(call.midStepAsk);
  switch (record.kind) {
    case "ask": {
      const ask: Ask = { id: record.hash, record, call, state: "open" };
      call[record.ctl.midStep ? "midStepAsk" : "ask"] = ask;
      state.asks.set(record.hash, ask);
      addToTimeline(state, call.run, { kind: "ask", ask });
      return;
    }
    case "intent":
      beginStep(state, call, record).intent = record;
      return;
    case "receipt": {
      const step = running ?? beginStep(state, call, record);
      step.receipt = record;
      step.outcome = record.ctl.outcome;
      applyHookVerdict(call, record);
      if (record.ctl.files) state.fileReceipts.push(record);
      if (setsChecklist(step)) state.checklist = { call, isOld: false };
      closeCall(state, call);
      return;
    }
    case "interrupted":
      if (running) running.outcome = record.ctl.again ? "cancelled" : "unknown";
      if (running) running.interrupted = record;
      // The step did not happen, so its approval is not yet used up.
      if (record.ctl.again && call.ask?.state === "used") call.ask.state = "allowed";
      if (!record.ctl.again) state.timeline.push({ kind: "event", record });
  }
}

function beginStep(state: TaskState, call: Call, record: Rec<"intent" | "receipt">): Step {
  const { ask } = call;
  if (ask?.state === "allowed" && record.kind === "intent") ask.state = "used";
  closeAsk(ask);
  call.retry = undefined;
  call.step = { id: record.hash, call, tool: record.ctl.tool, device: record.author, outcome: "running" };
  state.steps.push(call.step);
  call.run.steps.push(call.step);
  addToTimeline(state, call.run, { kind: "step", step: call.step });
  return call.step;
}

/** Records about the task as a whole: its end, handoffs and takeovers, and erasure. */
function applyTaskEvent(state: TaskState, record: Rec<ChainKind>): void {
  const { handoff, trust } = state;
  switch (record.kind) {
    case "suspend": {
      const earlier = trust.grants.filter(({ from }) => record.ctl.grants.includes(from.hash));
      trust.suspended = { standby: record.ctl.standby, grants: [...(trust.suspended?.grants ?? []), ...earlier] };
      trust.grants = trust.grants.filter((grant) => !earlier.includes(grant));
      return;
    }
    case "standing": {
      const { safe, allow } = record.ctl;
      trust.safe ||= safe;
      trust.grants = trust.grants.filter(({ boundary, from }) => from.kind !== "standing" || allow.includes(boundary));
      for (const boundary of allow) grant(state, boundary, record);
      return;
    }
    case "distrust":
      applyDistrust(state, record);
      return;
    case "reinstate":
      trust.grants = [...trust.grants, ...suspendedGrants(trust)];
      trust.suspended = undefined;
      return;
    case "halt":
      if (record.ctl.loop) state.main.timeline.push({ kind: "event", record });
      state.isInterrupting = false;
      state.main.haltedBy = undefined;
      state.phase = record.ctl.as;
      state.halt = record;
      return;
    case "offer":
      advanceHandoff(state, record);
      if (handoff) Object.assign(handoff, { offer: record, offers: (handoff.offers ?? 0) + 1, answer: undefined });
      return;
    case "withdraw":
      if (handoff) handoff.isCalledOff = handoff.phase === "failed" && handoff.answer?.kind !== "decline";
      advanceHandoff(state, record);
      if (handoff) handoff.withdrawal = record;
      state.handoff = undefined;
      return;
    case "release":
      advanceHandoff(state, record);
      return;
    case "claim":
      advanceHandoff(state, record);
      openTerm(state, record);
      return;
    case "seize":
      advanceHandoff(state, record);
      for (const step of runningSteps(state))
        step.outcome = record.ctl.again?.includes(step.id) ? "cancelled" : "unknown";
      openTerm(state, record);
      if (record.ctl.lease) return;
      // A resume that was queued for the old owner must not end the pause.
      state.stop = record.hash;
      if (state.phase === "done" || state.phase === "failed") return;
      state.phase = "paused";
      state.halt = record;
      return;
    case "reverted":
      state.reverts.push(record);
      if (record.ctl.from) rewind(state, record.ctl.from);
      return;
    case "redact":
      state.redactions.push(record);
      if (record.ctl.what === "artifacts") state.erasedReceipts = state.fileReceipts.length;
      for (const id of record.ctl.records) {
        const input = state.inputs.get(id);
        if (input) input.state = "withdrawn";
      }
  }
}

/** Takes a turn and all later ones out of what the model is shown. The task's own timeline keeps them. */
function rewind(state: TaskState, turn: string): void {
  const { main } = state;
  const start = main.timeline.findIndex((item) => item.kind === "input" && item.input.id === turn);
  if (start < 0 && turn !== state.root.hash) return;
  closeAsks(state);
  state.isGoalRewound ||= start < 0;
  main.timeline = main.timeline.slice(0, Math.max(0, start));
  main.steps = main.timeline.flatMap((item) => (item.kind === "step" ? item.step : []));
  const last = main.steps.findLast(setsChecklist);
  state.checklist = last && { call: last.call, isOld: true };
  Object.assign(main, { calls: [], modelsTurn: false } satisfies Partial<Run>);
}

/** A new term starts with no approvals, and only the grants that were given for its device. Constraints and safe mode stay. */
function openTerm(state: TaskState, opened: Rec<"claim" | "seize">): void {
  const earlier = [...state.trust.grants, ...suspendedGrants(state.trust)].map(({ boundary }) => boundary);
  const given = advanceGrants(state, opened.author);
  const term: Term = { opened, owner: opened.author };
  state.term = term;
  state.terms.push(term);
  state.handoff = undefined;
  state.standby = undefined;
  state.standbyNaming = undefined;
  state.lease = undefined;
  if (opened.kind === "seize") [state.compacting, state.isInterrupting] = [undefined, false];
  state.trust.grants = [];
  state.trust.suspended = undefined;
  state.trust.mark = opened.hash;
  for (const { boundary, from } of given) grant(state, boundary, from);
  term.granted = state.trust.grants;
  term.lapsed = earlier.filter((one) => !state.trust.grants.some(({ boundary }) => includes(boundary, one)));
  closeAsks(state);
  // An install that has not run was for the folder that the task has left.
  state.main.calls = state.main.calls.filter((call) => !isSetUp(call) || call.step?.outcome === "unknown");
}
