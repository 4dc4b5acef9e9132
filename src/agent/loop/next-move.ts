/** What the records say about a run's next move. */
import { reviewIn } from "../../task/commands";
import { MAX_PARALLEL_CHILDREN } from "../../task/delegation";
import { type Call, lastReply, type Run, relayedFor, type TaskState, textOf } from "../../task/state";
import { DELEGATE } from "../gate/delegate";
import { nameOf } from "../gate/plan-call";

export const received = (state: TaskState): string[] =>
  [...state.inputs.values()].filter((input) => input.state === "received").map(({ id }) => id);

/** Input that was written offline arrives together with its edit or withdrawal, which has to be cited first. */
export const mayChangeInput = (state: TaskState): boolean =>
  state.forgets.length > state.redactions.length ||
  [...state.pending.values()].some(
    ({ kind, ctl }) => kind === "forget" || ("input" in ctl && state.inputs.get(ctl.input)?.state === "received"),
  );

export function causeOfInterruption({ handoff, term }: TaskState, { opened }: Run, hasKey: boolean): string {
  const isOlder = opened && (opened.author !== term.owner || opened.seq < term.opened.seq);
  if (term.opened.kind === "seize" && isOlder) return "a takeover";
  if (!hasKey) return "a restart";
  return handoff ? "a handoff" : "a pause";
}

/** What the user has asked to have reviewed since the model last spoke, if anything. */
export function reviewDue({ root, isGoalRewound }: TaskState, { parent, timeline }: Run): string | undefined {
  const last = timeline.findLastIndex(({ kind }) => kind === "reply");
  const said = timeline
    .slice(last + 1)
    .flatMap((item) => (item.kind === "input" && !relayedFor(item.input.latest) ? textOf(item.input) : []));
  if (last < 0 && !parent && !isGoalRewound && !relayedFor(root) && !root.body?.fork?.waits)
    said.unshift(root.body?.goal ?? "");
  return said.map(reviewIn).findLast((wanted) => wanted !== undefined);
}

/** Calls go in order, but a row of delegations does not wait for one another. */
export function nextCall({ calls }: Run): Call | undefined {
  const index = calls.findIndex(({ child }) => !child);
  const call = calls[index];
  return index === 0 || (call && index < MAX_PARALLEL_CHILDREN && nameOf(call) === DELEGATE.name) ? call : undefined;
}

/** The rest of a reply was planned before the user's instruction, so the model must think again first. */
export function followsInstruction(call: Call): boolean {
  if (call.index === 0) return false;
  const siblings = lastReply(call.run)?.calls ?? [];
  return siblings.some(({ index, ask }) => index < call.index && ask?.state === "denied" && !!ask.decision?.body?.text);
}
