/**
 * The gate. Every effect passes `Gate.pass`, in this order: policy, approval, exclusive resource, a check that
 * the files shown with the approval are unchanged, intent, execute, receipt. A warrant is the reason that a step may run.
 *
 * Nothing waits in memory: an ask is a record, and the call is planned afresh each time the task changes.
 */

import { messageOf } from "../../../sync/refusal";
import { stepsLeft } from "../../task/budget";
import { againstDelegation, beyondScope } from "../../task/delegation";
import { tightens } from "../../task/fold/apply-request";
import { isHook } from "../../task/hooks";
import { staysInWorkspace } from "../../task/lease";
import { mayExecute } from "../../task/ownership";
import { isPlan, planResult } from "../../task/plan";
import { judge, limitOn, type Verdict } from "../../task/policy/policy";
import type { Draft, Limit, Outcome, Warrant } from "../../task/records";
import { type Call, isCommand, needsComputer, type TaskState } from "../../task/state";
import { runPathOf } from "../device/resources";
import type { Plan } from "../ports";
import type { ChainDraft, OwnedTerm } from "../term";
import { bindingOf } from "./approval-binding";
import { AskBuilder } from "./asking";
import { startChild } from "./delegate";
import type { StepExecutor } from "./execute";
import { type Effect, type Planned, planCall, readsAfter } from "./plan-call";
import { intentOf, receiptOf } from "./step-records";

const isDone = ({ reported }: Plan): boolean => reported === "unasked" || reported === "seen";

export class Gate {
  private readonly asks: AskBuilder;

  /** `isOnHold` is true while another device may have taken the task over: after a start or a sleep, or with no lease. */
  constructor(
    private readonly owned: OwnedTerm,
    private readonly execution: StepExecutor,
    private readonly isOnHold: () => boolean,
  ) {
    this.asks = new AskBuilder(owned);
  }

  /**
   * Takes a call as far as it can go now, and with a read, the reads after it that need no approval. Returns false if
   * it waits for the user.
   */
  async pass(call: Call, signal: AbortSignal): Promise<boolean> {
    const { owned } = this;
    // Citing a decision wakes the gate again, so planning now would only delay that.
    if (call.ask?.state === "open" && [...owned.state.pending.values()].some(({ kind }) => kind === "decision"))
      return false;
    const toolbox = await owned.toolbox(call.run);
    const planned = await planCall(toolbox, owned.state, call);
    const parallel = await readsAfter(toolbox, owned.state, call);
    let warranted = 0;
    const changes = planned.is === "effect" ? await this.asks.changesSince(call.ask, planned.plan) : undefined;
    const wrote = await owned.write((state) => {
      // A stop or a tightening that is stored but not yet cited closes the gate already.
      if (signal.aborted || !mayExecute(state, owned.device.key) || [...state.pending.values()].some(tightens)) return;
      if (this.isOnHold() || stepsLeft(state) <= 0) return;
      const drafts = this.decide(state, call, planned, changes);
      if (drafts?.at(-1)?.kind !== "intent") return drafts;
      warranted = 1;
      for (const next of parallel.slice(0, stepsLeft(state) - 1)) {
        const [draft] = this.decide(state, next.call, next.planned) ?? [];
        if (draft?.kind !== "intent") break;
        drafts.push(draft);
        warranted++;
      }
      return drafts;
    });
    if (!call.wait) owned.device.resources.leave(runPathOf(owned.task.id, call.run));
    if (warranted && planned.is === "effect")
      await this.execution.all([{ call, planned }, ...parallel].slice(0, warranted), signal);
    else if (wrote && planned.is === "effect" && (call.wait || call.ask?.state === "open"))
      planned.plan.warm?.().catch((error) => owned.device.platform.report("getting ready for a step", error));
    return wrote;
  }

  /** Records that a call will never run. */
  async drop(call: Call, why: string): Promise<boolean> {
    const { owned } = this;
    const planned = await owned.toolbox(call.run).then(
      (toolbox) => planCall(toolbox, owned.state, call),
      () => ({ tool: "unknown", title: "" }),
    );
    if ("plan" in planned && isDone(planned.plan)) {
      await owned.write(() => [this.unaskedIntent(call, planned)]);
      await this.execution.all([{ call, planned }], AbortSignal.abort());
      return true;
    }
    const { ask } = call;
    if (ask?.decision && isPlan(ask))
      return owned.write(() => [receiptOf(owned, call, planned, "ok", planResult(ask))]);
    const denied = ask?.state === "denied";
    return owned.write(() => [
      receiptOf(this.owned, call, planned, denied ? "denied" : "cancelled", `Not run: ${why}`),
    ]);
  }

  /** Runs inside the transaction, so the ownership, the policy and the approval that it sees are the present ones. */
  private decide(state: TaskState, call: Call, planned: Planned, changes?: string): ChainDraft[] | undefined {
    const { ask } = call;
    const close = (outcome: Outcome, text: string, beyond?: Limit) => [
      receiptOf(this.owned, call, planned, outcome, text, { beyond }),
    ];
    if (ask?.decision && isPlan(ask)) return close("ok", planResult(ask));
    if (planned.is === "checklist") return close("ok", "Noted.");
    if (ask?.state === "denied") return close("denied", "Not run: the user denied this. Do not try it another way.");
    if (ask?.state === "answered" && needsComputer(ask))
      return close(
        "cancelled",
        `Not run: the task stays on the phone. The user answered: ${ask.decision?.body?.text ?? ""}`,
      );
    if (ask?.state === "answered") return close("ok", `The user answered: ${ask.decision?.body?.text ?? ""}`);
    if (planned.is === "mistake" && planned.code === "pause" && !call.run.parent)
      return [{ kind: "halt", ctl: { as: "paused" }, body: { reason: this.owned.masker.text(planned.message) } }];
    if (planned.is === "mistake")
      return close(planned.code === "denied" ? "denied" : "failed", `Not run. ${planned.message}`);
    const binding = bindingOf(this.owned, call, planned);
    if (planned.is === "question") return this.asks.ask(state, call, planned, binding);
    if (planned.is === "plan") {
      const grantable = !state.trust.safe && !limitOn(state.trust, "run");
      return this.asks.ask(state, call, planned, binding, { is: "ask", boundary: "run", grantable });
    }
    if (planned.is === "delegation") {
      const objection = againstDelegation(state, call.run, planned.delegation);
      return objection
        ? close("denied", `Not run: ${objection.why}`, objection.beyond)
        : this.delegate(state, call, planned, binding);
    }

    const { need, check, typed, isSetUp, mustAsk, reported } = planned.plan;
    if (isDone(planned.plan)) return [this.unaskedIntent(call, planned)];
    const judged = judge(state.trust, need, this.owned.now);
    const verdict: Verdict =
      mustAsk && judged.is !== "forbidden" ? { is: "ask", boundary: need.boundaries[0], grantable: false } : judged;
    if (
      verdict.is === "forbidden" &&
      judge({ ...state.trust, planning: false }, need, this.owned.now).is !== "forbidden"
    )
      return close("denied", "Not run: plan mode only reads. Put this in your plan.", verdict.limit);
    if (verdict.is === "forbidden") {
      const why =
        need.boundaries.includes("host") && verdict.limit !== "host" ? ", which takes a sandbox to enforce" : "";
      return close(
        "denied",
        `Not run: this task forbids "${verdict.limit}"${why}. No approval can change that.`,
        verdict.limit,
      );
    }
    // A hook is the user's, so a sub-agent's scope does not keep it from guarding that sub-agent.
    const beyond = !isHook(call) && beyondScope(call.run, need);
    if (beyond)
      return close("denied", `Not run: "${beyond}" is outside this sub-agent's scope. Say so in your report.`, beyond);
    const warrant: Warrant | undefined =
      typed || isSetUp ? { by: typed ? "typed" : "hook" } : this.warrantFor(state, call, binding, verdict);
    if (!warrant)
      return this.asks.ask(state, call, planned, binding, verdict.is === "ask" ? verdict : undefined, changes);
    const taking = this.take(call, planned.plan);
    if (typeof taking === "string") return close("failed", `Not run. ${taking}`);
    if (!taking) return call.wait ? undefined : [{ kind: "wait", ctl: { call: call.id }, body: {} }];
    const boundaries = [...new Set([...need.boundaries, ...(need.waivers ?? [])])];
    const confined = (state.lease && !reported && (check === "repeat" || staysInWorkspace(need))) || undefined;
    const authority = { boundaries, binding, warrant, reported: reported && true, confined };
    return [intentOf(this.owned, call, planned, authority, check)];
  }

  /** The intent of what an outside agent has done without asking. To refuse it would only hide it. */
  private unaskedIntent(call: Call, planned: Effect): Draft<"intent"> {
    const { boundaries } = planned.plan.need;
    const reported = planned.plan.reported === "unasked" || undefined;
    const binding = bindingOf(this.owned, call, planned);
    return intentOf(this.owned, call, planned, { boundaries, binding, warrant: { by: "unasked" }, reported });
  }

  /** Delegating has no effect of its own, so it asks only if the child is given secrets that the parent lacks. */
  private delegate(
    state: TaskState,
    call: Call,
    planned: Extract<Planned, { is: "delegation" }>,
    binding: string,
  ): ChainDraft[] | undefined {
    const { boundaries, cautions } = planned.need;
    const verdict = { is: "ask", boundary: boundaries[0], grantable: false } as const;
    const warrant = this.warrantFor(
      state,
      call,
      binding,
      cautions.length > 0 ? verdict : { is: "allowed", grants: [] },
    );
    if (!warrant) return this.asks.ask(state, call, planned, binding, verdict);
    const intent = intentOf(this.owned, call, planned, { boundaries: [], binding, warrant });
    return [intent, startChild(this.owned, call, planned.delegation, warrant)];
  }

  /** Whether the run now holds all that the call needs, or why it never will. A lock that fails grants nothing. */
  private take(call: Call, { resources = [] }: Plan): boolean | string {
    const { device, task, now } = this.owned;
    try {
      const taking = device.resources.take(runPathOf(task.id, call.run), resources, call.wait?.at ?? now);
      if (taking.is !== "deadlock") return taking.is === "held";
      const released = taking.released.join(", ");
      return `The holder of ${taking.resource} waits for this task, so this task has let go of ${released}. Call again to queue.`;
    } catch (error) {
      return messageOf(error);
    }
  }

  private warrantFor(state: TaskState, call: Call, binding: string, verdict: Verdict): Warrant | undefined {
    const { ask, retry, step } = call;
    if (retry && step?.intent?.ctl.binding === binding) return { by: "retry", request: retry.hash };
    if (isCommand(state) && !step) return { by: "typed" };
    const isLive = ask?.state === "allowed" && this.owned.now < (ask.decidedAt ?? 0) + this.owned.host.askMs();
    if (isLive && ask.record.ctl.binding === binding) return { by: "ask", ask: ask.id };
    if (verdict.is !== "allowed") return undefined;
    if (verdict.grants.length === 0) return { by: "default" };
    return { by: "grant", grants: verdict.grants.map(({ from }) => from.hash), term: this.owned.term };
  }
}
