/** What a sub-agent may be given, and what its two receipts say. No model has a hand in any of it. */

import { BOUNDARIES, type Boundary, includes, isReading, type Need } from "./boundary";
import { stepsBelow } from "./fold/runs";
import { isHook } from "./hooks";
import { grantsInForce, limitOn } from "./policy/policy";
import { type Body, type Ctl, type Draft, type Limit, type Rec, speakerOf, type Warrant } from "./records";
import { modelOf } from "./route";
import {
  attachmentsOf,
  type Call,
  type Grant,
  openChildren,
  type Run,
  type Step,
  type TaskState,
  type Trust,
  titleOf,
} from "./state";
import { traitsOf } from "./step-traits";

export const MAX_DEPTH = 3;
/** For one parent. Its further calls wait for a free slot. */
export const MAX_PARALLEL_CHILDREN = 8;
const MAX_OPEN_RUNS = 32;
const MAX_RUNS = 2000;
/** The history holds every step. A receipt that listed them all would grow with the square of a long task. */
const MAX_LISTED_STEPS = 200;

/** What the parent's model asks for. */
export interface DelegationRequest {
  prompt: string;
  scope: Boundary[];
  profile?: string;
  agent?: string;
}

/** What the device adds to it, from the user's config. */
export interface RunSetup {
  agent?: string;
  model?: string;
  tools?: string[];
  /** The names of the secrets that the child is given. */
  holds: string[];
}

export type Delegation = DelegationRequest & RunSetup;

/** Nothing can be changed or run without reading, and nothing holds a command with no sandbox off the network. */
const allows = (given: Boundary, wanted: Boundary): boolean =>
  includes(given, wanted) ||
  (/^(read$|secret:|env:)/.test(wanted) && (given === "read" || includes(given, "edit"))) ||
  (/^(write:|sign$)/.test(wanted) && includes(given, wanted === "sign" ? "run" : "edit")) ||
  (/^(login|push):/.test(wanted) && given === "network") ||
  (given === "host" && !/^(mcp|phone):/.test(wanted) && wanted !== "desktop");

export const covers = (scope: readonly Boundary[], wanted: Boundary): boolean =>
  scope.some((given) => allows(given, wanted));

/** The main run's scope is all that the task's ceiling leaves. */
export const isInScope = ({ opened }: Run, wanted: Boundary): boolean => !opened || covers(opened.ctl.scope, wanted);

export function beyondScope(run: Run, { boundaries, waivers = [], command }: Need): Boundary | undefined {
  const beyond = [...boundaries, ...waivers, ...(command ? ["read" as const] : [])].find((one) => !isInScope(run, one));
  const hasHosts = run.opened?.ctl.scope.some((given) => given.startsWith("network:"));
  return beyond?.startsWith("network:") && !hasHosts ? "network" : beyond;
}

/** The task's grants that a run has a use for. */
export const grantsOf = (trust: Trust, run: Run, now: number): Grant[] =>
  grantsInForce(trust, now).filter(
    ({ boundary }) => isInScope(run, boundary) || run.opened?.ctl.scope.some((given) => includes(boundary, given)),
  );

export const toolsAllowed = <T extends { name: string }>({ opened }: Run, tools: T[]): T[] =>
  tools.filter(({ name }) => opened?.ctl.tools?.includes(name) ?? true);

/** Why this parent may not start this child, if it may not. */
export function againstDelegation(
  state: TaskState,
  parent: Run,
  { scope, holds }: Delegation,
): { why: string; beyond?: Limit } | undefined {
  const forbidden =
    scope.map((boundary) => limitOn(state.trust, boundary)).find(Boolean) ??
    state.trust.forbid.find((limit) => limit === "secret" && holds.length > 0);
  if (forbidden) return { why: `this task forbids "${forbidden}". No sub-agent can be given it.`, beyond: forbidden };
  const wider = scope.find((boundary) => !isInScope(parent, boundary));
  if (wider) return { why: `"${wider}" is outside your own scope, so you cannot delegate it.`, beyond: wider };
  if (parent.depth >= MAX_DEPTH) return { why: `sub-agents nest ${MAX_DEPTH} deep at most. Do this yourself.` };
  if (openChildren(state).length >= MAX_OPEN_RUNS)
    return { why: `a task has ${MAX_OPEN_RUNS} sub-agents at a time at most. Do this yourself.` };
  return state.runs.size > MAX_RUNS ? { why: `a task starts ${MAX_RUNS} sub-agents at most.` } : undefined;
}

const listed = (step: Step) => ({ step: step.id, tool: step.tool, title: titleOf(step) });

const hasEffect = ({ intent }: Step): boolean => !!intent?.ctl.boundaries.some((boundary) => !isReading(boundary));

/** Whether a step's result is text that neither the user nor the run's own model wrote. */
export const bringsContent = (step: Step): boolean => !!step.intent && !!step.receipt && !traitsOf(step).editsFile;

/** The names of the files that a run has been shown without asking for them. */
function givenTo({ root }: TaskState, { parent, timeline }: Run): string[] {
  const attached = (record: Rec) => attachmentsOf(record).map(({ name }) => name);
  const later = timeline.flatMap((item) => {
    if (item.kind === "input") return attached(item.input.source);
    return item.kind === "event" && item.record.kind === "guide"
      ? (item.record.body?.files.map(({ path }) => path) ?? [])
      : [];
  });
  return [...new Set([...(parent ? [] : attached(root)), ...later])];
}

export function delegationReceipt(
  state: TaskState,
  call: Call,
  { prompt, scope, profile, agent, model, tools, holds }: Delegation,
  { childRun, key, warrant, now }: { childRun: string; key: string; warrant: Warrant; now: number },
): Draft<"delegate"> {
  const { run: parent, ask } = call;
  const here = state.term.environment?.body;
  const parentScope = parent.opened?.ctl.scope ?? BOUNDARIES.filter((boundary) => !limitOn(state.trust, boundary));
  const grants = grantsInForce(state.trust, now).filter(({ boundary }) =>
    scope.some((given) => includes(boundary, given) || includes(given, boundary)),
  );
  const policy: Ctl<"delegate">["policy"] = {
    narrower: holds.length === 0 && !parentScope.every((boundary) => covers(scope, boundary)),
    reversible: scope.every((boundary) => isReading(boundary) || includes("run", boundary)),
    approval: warrant.by === "ask" && ask?.decision ? { ask: ask.id, device: speakerOf(ask.decision) } : null,
    grants: grants.map(({ boundary, from }) => ({ boundary, device: speakerOf(from) })),
    mustAsk: scope.filter((given) => given !== "read" && !grants.some(({ boundary }) => includes(boundary, given))),
  };
  const read = parent.steps.filter(bringsContent);
  const outside = read.slice(-MAX_LISTED_STEPS).map((step) => ({ ...listed(step), files: step.receipt?.body?.read }));
  const unasked = givenTo(state, parent).slice(-MAX_LISTED_STEPS);
  const credential = { account: here?.account ?? "", model: agent ? null : (model ?? modelOf(state) ?? null), holds };
  return {
    kind: "delegate",
    ctl: { call: call.id, parentRun: parent.id, childRun, key, scope, tools, reasoning: call.reply.hash, policy },
    body: { prompt, profile, agent, model, credential, outside, earlier: read.length - outside.length, given: unasked },
  };
}

/** The steps of a sub-agent and those below it that changed something, or may have. */
export const stepsWithEffects = (run: Run): Step[] => stepsBelow(run).filter(hasEffect);

/** Call it when nothing of the run's is running. */
export function closeOut(run: Run, outcome: Ctl<"close">["outcome"], reason?: string): Draft<"close"> {
  const steps = stepsBelow(run);
  const [effects, refused] = [steps.filter(hasEffect), steps.filter((step) => step.outcome === "denied")];
  const used = [...new Set(steps.flatMap(({ intent, call }) => (!isHook(call) && intent?.ctl.boundaries) || []))];
  const body: Body<"close"> = {
    reason,
    effects: effects
      .slice(-MAX_LISTED_STEPS)
      .map((step) => ({ ...listed(step), outcome: step.outcome === "running" ? "unknown" : step.outcome })),
    refused: refused.slice(-MAX_LISTED_STEPS).map((step) => ({ ...listed(step), beyond: step.receipt?.ctl.beyond })),
    unlisted: Math.max(0, effects.length - MAX_LISTED_STEPS) + Math.max(0, refused.length - MAX_LISTED_STEPS),
  };
  const { parentRun = "", scope = [] } = run.opened?.ctl ?? {};
  return { kind: "close", ctl: { parentRun, childRun: run.id, outcome, scope, used }, body };
}
