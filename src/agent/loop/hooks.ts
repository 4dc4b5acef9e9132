/** Which hooks are due. That follows from the records, so none is lost or repeated by a restart. */
import { isHook, stopHooksOf } from "../../task/hooks";
import type { Draft, Rec } from "../../task/records";
import { type Call, lastReply, type Run, type TaskState } from "../../task/state";
import type { HookMoment, Hooks } from "../ports";
import { followsInstruction, nextCall, received } from "./next-move";

/** Another device has other hooks, and answers only for what happens on it. */
const isOfThisTerm = ({ term }: TaskState, record: Rec | undefined): boolean =>
  record?.author === term.owner && (record.author !== term.opened.author || record.seq > term.opened.seq);

function momentsOf(state: TaskState, run: Run): HookMoment[] {
  const [last, first] = [lastReply(run), nextCall(run)];
  const next = first && !followsInstruction(first) ? first : undefined;
  const isEnding = !run.modelsTurn && run.calls.length === 0 && (!!run.parent || received(state).length === 0);
  const hasRun = ({ step, hooks }: Call) =>
    !hooks?.after && !!step?.receipt && step.outcome !== "cancelled" && isOfThisTerm(state, step.intent);
  const isUnchecked = next && next.step?.outcome !== "unknown" && !isOfThisTerm(state, next.hooks?.before?.[0]?.reply);
  return [
    ...(last?.calls.filter(hasRun).map((call) => ({ when: "after" as const, call })) ?? []),
    ...(isUnchecked ? [{ when: "before" as const, call: next }] : []),
    ...(isEnding && last && !stopHooksOf(run).isDone ? [{ when: "stop" as const }] : []),
  ];
}

/** The record that opens the next hooks. */
export async function hooksDue(hooks: Hooks, state: TaskState, run: Run): Promise<Draft<"reply"> | undefined> {
  if (run.calls.some(isHook)) return undefined;
  for (const moment of momentsOf(state, run)) {
    const { calls, isTrust } = await hooks.callsAt(moment, state, run);
    const marked = isTrust ? { when: "trust" as const } : { when: moment.when, call: moment.call?.id };
    const ctl = { calls: calls.length, run: run.parent && run.id, hooks: marked };
    if (calls.length > 0) return { kind: "reply", ctl, body: { text: "", calls } };
  }
  return undefined;
}
