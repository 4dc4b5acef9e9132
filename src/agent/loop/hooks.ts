/** Which hooks are due. That follows from the records, so none is lost or repeated by a restart. */
import { isHook, stopHooksOf } from "../../task/hooks";
import type { Draft, Rec } from "../../task/records";
import { type Call, lastReply, type Run, type TaskState } from "../../task/state";
import type { HookMoment, Hooks } from "../ports";

/** Another device has other hooks, and answers only for what happens on it. */
const isOfThisTerm = ({ term }: TaskState, record: Rec | undefined): boolean =>
  record?.author === term.owner && (record.author !== term.opened.author || record.seq > term.opened.seq);

/** `next` is the call that the gate would be given now. */
function momentsOf(state: TaskState, run: Run, next: Call | undefined, isEnding: boolean): HookMoment[] {
  const last = lastReply(run);
  const hasRun = ({ step, hooks }: Call) =>
    !hooks?.after && !!step?.receipt && step.outcome !== "cancelled" && isOfThisTerm(state, step.intent);
  const isUnchecked = next && next.step?.outcome !== "unknown" && !isOfThisTerm(state, next.hooks?.before?.[0]?.reply);
  return [
    ...(last?.calls.filter(hasRun).map((call) => ({ when: "after" as const, call })) ?? []),
    ...(isUnchecked ? [{ when: "before" as const, call: next }] : []),
    ...(isEnding && last && !stopHooksOf(run).isDone ? [{ when: "stop" as const }] : []),
  ];
}

/** The record that opens the next hooks. `isEnding`: the model has finished, and nothing waits for it. */
export async function hooksDue(
  hooks: Hooks,
  state: TaskState,
  run: Run,
  { next, isEnding }: { next?: Call; isEnding: boolean },
): Promise<Draft<"reply"> | undefined> {
  if (run.calls.some(isHook)) return undefined;
  for (const moment of momentsOf(state, run, next, isEnding)) {
    const { calls, isTrust } = await hooks.callsAt(moment, state, run);
    const marked = isTrust ? { when: "trust" as const } : { when: moment.when, call: moment.call?.id };
    const ctl = { calls: calls.length, run: run.parent && run.id, hooks: marked };
    if (calls.length > 0) return { kind: "reply", ctl, body: { text: "", calls } };
  }
  return undefined;
}
