/** What the records of hooks do to a run. */
import type { Rec } from "../records";
import { type Call, lastReply, type Run } from "../state";

/** The calls of hooks go ahead of the model's, and the model is not shown them. */
export function openHooks(run: Run, { ctl }: Rec<"reply">, calls: Call[]): void {
  const { when, call: id } = ctl.hooks ?? {};
  const subject = lastReply(run)?.calls.find((call) => call.id === id);
  if (subject && (when === "before" || when === "after")) subject.hooks = { ...subject.hooks, [when]: calls };
  for (const call of calls) call.subject = subject;
  run.calls = [...calls, ...run.calls];
}

export function applyHookVerdict({ run, reply }: Call, receipt: Rec<"receipt">): void {
  const isAtEnd = reply.ctl.hooks?.when === "stop";
  if (receipt.ctl.hook === "block" && isAtEnd) run.modelsTurn = true;
  if (receipt.ctl.hook === "halt" && !isAtEnd) run.haltedBy = receipt;
}
