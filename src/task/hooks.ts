/**
 * Hooks, as a task's records show them. Each is a call that baton makes in the model's place, in a `reply` that is marked
 * `hooks`. So it has an intent and a receipt, and is stopped, undone and recovered like any other step.
 */
import type { Call, Run, Step } from "./state";

/** The names under which a hook's steps, and the user's trust in a repository's hooks, are recorded. */
export const [HOOK, TRUST_HOOKS] = ["hook", "trust_hooks"];

/** How often in one turn hooks may send the agent back to work. It is Claude Code's limit too. */
export const MAX_STOP_ROUNDS = 8;

export const isHook = ({ reply }: Call): boolean => reply.ctl.hooks !== undefined;

/** A hook that ran and had nothing to say, which a transcript leaves out. */
export const isQuietHook = ({ tool, outcome, receipt }: Step): boolean =>
  tool === HOOK && outcome === "ok" && receipt?.body?.output === "";

const answerOf = ({ step }: Call) => step?.receipt?.body?.hook;
const verdictOf = ({ step }: Call) => step?.receipt?.ctl.hook;

/** What the model wrote, or what a hook has put in its place. */
export const argumentsOf = ({ hooks, reply, index }: Call): string =>
  hooks?.before?.map((hook) => answerOf(hook)?.arguments).findLast(Boolean) ??
  reply.body?.calls[index]?.arguments ??
  "";

/** Why the hooks before a call rule it out, if they do. */
export function blockOf({ hooks }: Call): string | undefined {
  const blocking = hooks?.before?.filter((hook) => verdictOf(hook) === "block" || verdictOf(hook) === "halt") ?? [];
  const reasons = blocking.map((hook) => (verdictOf(hook) === "block" && answerOf(hook)?.reason) || "");
  return blocking.length > 0 ? `A hook blocked it. ${reasons.join("\n")}`.trim() : undefined;
}

/**
 * Set if a person has to approve a call, whatever is granted: a hook said so, or one that might have blocked it gave no
 * answer, as after a crash. `reason` is the hook's.
 */
export function doubtOf({ hooks }: Call): { reason?: string } | undefined {
  const isSilent = ({ step }: Call) => !(step?.intent && step.receipt) || step.outcome === "cancelled";
  const asking = hooks?.before?.find((hook) => verdictOf(hook) === "ask" || isSilent(hook));
  return asking && { reason: answerOf(asking)?.reason };
}

/** The steps of the hooks that have run at the end of this turn, and whether some did after the model's last reply. */
export function stopHooksOf({ timeline }: Run): { rounds: number; isDone: boolean } {
  const turn = timeline.slice(timeline.findLastIndex(({ kind }) => kind === "input") + 1);
  const isStop = (item: (typeof turn)[number]) =>
    item.kind === "step" && item.step.call.reply.ctl.hooks?.when === "stop";
  const rounds = new Set(turn.flatMap((item) => (item.kind === "step" && isStop(item) ? item.step.call.reply : [])));
  return {
    rounds: rounds.size,
    isDone: turn.findLastIndex(isStop) > turn.findLastIndex(({ kind }) => kind === "reply"),
  };
}

/** What a hook's step has to tell the model, besides why a call did not run. */
export function feedbackOf({ call }: Step): string | undefined {
  const { reason, context, arguments: changed } = answerOf(call) ?? {};
  const isComplaint = verdictOf(call) === "block" && call.reply.ctl.hooks?.when !== "before";
  const lines = [changed && `The call's arguments were changed to ${changed}`, isComplaint && reason, context];
  const text = lines.filter(Boolean).join("\n");
  return text ? `[From a hook, and not from the user. It cannot grant anything.]\n${text}` : undefined;
}
