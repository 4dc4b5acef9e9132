/** What hooks add to the planning of calls: their own plans, and their say in the model's. */
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import { doubtOf, HOOK, TRUST_HOOKS } from "../../task/hooks";
import type { Call, TaskState } from "../../task/state";
import { HOOK_WORDING } from "../../task/wording/hooks";
import type { Plan, Toolbox } from "../ports";

const Titled = z.object({ title: z.string() });

export async function planHook({ hooks }: Toolbox, state: TaskState, call: Call) {
  const tool = call.reply.ctl.hooks?.when === "trust" ? TRUST_HOOKS : HOOK;
  const { title = "" } = Titled.safeParse(JSON.parse(call.reply.body?.calls[call.index]?.arguments ?? "{}")).data ?? {};
  const mistake = (message: string) => ({ is: "mistake" as const, tool, title, message });
  if (!hooks) return mistake("That hook is not set up on this device.");
  return hooks.plan(state, call).then(
    (plan) => ({ is: "effect" as const, tool, title, plan }),
    (error) => mistake(messageOf(error)),
  );
}

/** The plan of a model's call, which has to ask if its hooks have left a doubt. */
export function withDoubts(plan: Plan, { language }: TaskState, call: Call): Plan {
  const doubt = doubtOf(call);
  const hook = doubt && HOOK_WORDING[language].asks(doubt.reason);
  return hook ? { ...plan, mustAsk: true, need: { ...plan.need, hook } } : plan;
}
