/** The main run's two tools for planning. Neither has an effect, so the gate answers them itself. */

import * as z from "zod/mini";
import { CHECKLIST, ChecklistArguments } from "../../task/checklist";
import { reviewIn } from "../../task/commands";
import { isApproved, PLAN, wasEdited } from "../../task/plan";
import type { Draft } from "../../task/records";
import { type Run, type TaskState, textOf } from "../../task/state";

export const CHECKLIST_TOOL = {
  name: CHECKLIST,
  description: "Show your progress on a job of 3+ steps. Give the whole list.",
  schema: ChecklistArguments,
};

export const PLAN_TOOL = {
  name: PLAN,
  description: "Present your finished plan, in Markdown, for the user to approve.",
  schema: z.object({ plan: z.string() }),
};

export const planToolsFor = ({ trust }: TaskState, { parent }: Run) =>
  parent ? [] : [CHECKLIST_TOOL, ...(trust.planning ? [PLAN_TOOL] : [])];

/**
 * Plan mode ends in a plan even with a model that just writes one: its last words get a call that presents them. Not
 * after a plan that was sent back without a word, since the model is then told to ask why, nor for the
 * findings of a `/review`.
 */
export function endingInPlan({ trust, root }: TaskState, run: Run, reply: Draft<"reply">): Draft<"reply"> {
  if (!trust.planning || run.parent || reply.ctl.calls > 0 || reply.body.text.trim() === "") return reply;
  const said = run.timeline.findLast((item) => item.kind === "input");
  if (reviewIn(said ? textOf(said.input) : (root.body?.goal ?? "")) !== undefined) return reply;
  const last = run.timeline.findLast(({ kind }) => kind === "step" || kind === "input");
  const ask = last?.kind === "step" && last.step.tool === PLAN ? last.step.call.ask : undefined;
  if (ask?.decision && !isApproved(ask) && !wasEdited(ask)) return reply;
  const calls = [{ id: `plan_${run.timeline.length}`, name: PLAN, arguments: "{}" }];
  return { ...reply, ctl: { ...reply.ctl, calls: 1 }, body: { ...reply.body, calls } };
}
