/** Runs that another vendor's agent does. ACP enforces nothing, so only the sandbox can enforce a constraint. */

import { type AgentAccess, type Boundary, includes, type Need } from "./boundary";
import { covers } from "./delegation";
import { type Constraints, isReadOnly, liveGrants } from "./policy/policy";
import type { Budget, Language, Limit } from "./records";
import { type Call, interrupts, lastReply, type Run, type TaskState, type Trust } from "./state";
import { usageOf } from "./usage";
import { WORDING } from "./wording";
import { OUTSIDE_AGENT_WORDING } from "./wording/outside-agent";

/** The tool whose step starts the agent. */
export const START = "agent";

export const agentOf = ({ root }: TaskState, { opened }: Run): string | undefined => (opened ?? root).body?.agent;

/** The name that an environment record gives as the model, and as the tools' provider. */
export const providerOf = (agent: string): string => `acp/${agent}`;

/** A run's constraints, scope and budget. `scope` is unset for the main one. */
export interface Bounds extends Constraints {
  safe: boolean;
  scope?: Boundary[];
  budget?: Budget;
}

export const boundsOf = (state: TaskState, scope?: Boundary[]): Bounds => ({
  ...state.trust,
  scope,
  budget: usageOf(state).budget,
});

export function reachOf(bounds: Bounds, sandboxed: boolean): AgentAccess["reach"] {
  if (!sandboxed) return "host";
  return isReadOnly(bounds) || (bounds.scope && !covers(bounds.scope, "edit")) ? "read" : "write";
}

const NETWORK_LIMITS: Limit[] = ["network", "publish", "send", "local"];
const SANDBOX_ENFORCES = /^(edit|desktop|host|secret|outside|later|mcp:.*)$/;

/** Why this agent may not run within these bounds, if it may not. */
export function unenforceable({ title, reach }: AgentAccess, bounds: Bounds, language: Language): string | undefined {
  const { cannot, why, instead } = OUTSIDE_AGENT_WORDING[language];
  const { readOnly, event, mode } = WORDING[language];
  const refuse = (what: string, reason: string) => `${cannot(title, what, reason)} ${instead}`;
  if (bounds.safe) return refuse(mode.safe, why.safe);
  if (bounds.budget?.steps) return refuse("--max-steps", why.safe);
  if (bounds.budget?.tokens) return refuse("--max-tokens", why.tokens);
  if (reach === "host" && bounds.readOnly) return refuse(readOnly, why.host);
  for (const limit of bounds.forbid) {
    if (reach === "host") return refuse(event.forbidden(limit), why.host);
    if (!SANDBOX_ENFORCES.test(limit))
      return refuse(event.forbidden(limit), NETWORK_LIMITS.includes(limit) ? why.network : why.program);
  }
  const { scope } = bounds;
  const needs: Boundary[] = reach === "host" ? ["host"] : ["network", reach === "write" ? "run" : "read"];
  const missing = scope && needs.find((boundary) => !covers(scope, boundary));
  if (!missing) return undefined;
  const reason = missing === "host" ? why.host : missing === "network" ? why.network : why.program;
  return `${cannot(title, event.forbidden(missing), reason)} Its scope must have: ${needs.join(", ")}.`;
}

/** What its start needs: all that it could then do without asking. The user who named it has approved its network. */
export function needToStart(outsideAgent: AgentAccess, isNamed: boolean, trust: Trust, now: number): Need {
  const { reach, risk } = outsideAgent;
  const need = { cautions: [], command: true, outsideAgent };
  if (reach === "host") return { ...need, boundaries: ["host"] };
  if (risk && isNamed) return { ...need, boundaries: ["run"] };
  if (reach === "write") return { ...need, boundaries: ["network", "run"] };
  // A grant of the network alone lets no program run that could send the workspace away.
  const mayRun = liveGrants(trust, now).some(({ boundary }) => includes(boundary, "run"));
  return { ...need, boundaries: ["network"], cautions: mayRun ? [] : ["send"] };
}

/** Whether an earlier daemon died while the agent was at work, with no step to say that the outcome is unknown. */
export function wasCutOff({ timeline, term }: TaskState, run: Run, isOurs: (start: Call) => boolean): boolean {
  const start = run.steps.findLast(({ tool }) => tool === START);
  if (start?.outcome !== "ok" || isOurs(start.call) || lastReply(run)?.calls.length === 0) return false;
  const since = timeline.slice(timeline.findLastIndex((item) => item.kind === "step" && item.step === start));
  const isSettled = since.some((item) =>
    item.kind === "event"
      ? item.record.kind === "halt" || interrupts(item.record) || item.record === term.opened
      : item.kind === "step" && item.step.settled,
  );
  const last = run.steps.at(-1);
  const wasWaiting = !last?.intent && last?.call.ask?.state === "void";
  return !isSettled && !wasWaiting;
}
