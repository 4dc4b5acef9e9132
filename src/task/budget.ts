/** The limits that stop a runaway. */
import type { Draft } from "./records";
import type { TaskState } from "./state";
import { usageOf } from "./usage";
import { AGENT_WORDING } from "./wording/model";
import { RUNAWAY_WORDING } from "./wording/runaway";

/** How many more steps may start. None may once the tokens are spent. */
export function stepsLeft(state: TaskState): number {
  const { budget, spent } = usageOf(state);
  return hasTokensLeft(state) ? (budget.steps ?? Infinity) - spent.steps : 0;
}

export function hasTokensLeft(state: TaskState): boolean {
  const { budget, spent } = usageOf(state);
  return spent.tokens < (budget.tokens ?? Infinity);
}

export function budgetPause(state: TaskState): Draft<"halt"> {
  const words = AGENT_WORDING[state.language];
  const { budget } = usageOf(state);
  const limit = hasTokensLeft(state) ? words.steps(budget.steps ?? 0) : words.tokens(budget.tokens ?? 0);
  return {
    kind: "halt",
    ctl: { as: "paused", spent: true },
    body: { reason: RUNAWAY_WORDING[state.language].spent(limit) },
  };
}

/** Sub-agents sit out this kind of pause, and go on with all that they know when the task resumes. */
export const awaitsBudget = ({ phase, halt, handoff }: TaskState): boolean =>
  phase === "paused" && !handoff && halt?.kind === "halt" && !!halt.ctl.spent && !!halt.body;
