/**
 * The gate. Every effect passes `Gate.pass`, in this order: policy, approval, exclusive resource, input versions
 * again, intent, execute, receipt.
 *
 * Nothing waits in memory: an ask is a record, and the call is planned afresh each time the task changes.
 */
import { putBlob } from "../../sync/blobs";
import { utf8 } from "../../sync/bytes";
import { messageOf } from "../../sync/refusal";
import { stepsLeft } from "../task/budget";
import { type Action, cardOf } from "../task/card";
import { maskedChanges, tellsAnything } from "../task/changes";
import { shortId } from "../task/commands";
import { againstDelegation, beyondScope } from "../task/delegation";
import { currentStream } from "../task/live";
import { mayExecute } from "../task/ownership";
import { judge, type Verdict } from "../task/policy";
import type { Body, Changes, Ctl, Draft, Limit, Outcome, Warrant } from "../task/records";
import { tightens } from "../task/requests";
import { type Call, isCommand, type Step, type TaskState } from "../task/state";
import { WORDING } from "../task/wording";
import { bindingOf, changesSince } from "./binding";
import { type Effect, type Planned, planCall, type Ready, readsAfter } from "./calls";
import { callFields, proven, startChild } from "./delegate";
import { supersededBy } from "./erasure";
import { Output, Stream } from "./output";
import type { Plan, Result } from "./ports";
import { seatOf } from "./resources";
import type { ChainDraft, Tenure } from "./tenure";

type Extra = Pick<Body<"receipt">, "read" | "artifacts" | "changes"> &
  Pick<Ctl<"receipt">, "exit" | "beyond" | "reported" | "unfinished">;

const isDone = ({ reported }: Plan): boolean => reported === "unasked" || reported === "seen";

export class Gate {
  /** The input files as the last ask saw them, to show what changed if it becomes void. */
  private shown: Plan["inputs"] = [];
  /** The results that the store refused, by call. They are written before anything else. */
  private readonly unsaved = new Map<string, Draft<"receipt">>();

  /** `isWary` is true from a sleep until the peers have been tried and the grants weighed. */
  constructor(
    private readonly tenure: Tenure,
    private readonly isWary: () => boolean,
  ) {}

  /**
   * Takes a call as far as it can go now, and with a read, the reads after it that need no approval. Returns false if
   * it waits for the user.
   */
  async pass(call: Call, signal: AbortSignal): Promise<boolean> {
    const { tenure } = this;
    // Citing a decision wakes the gate again, so planning now would only delay that.
    if (call.ask?.state === "open" && [...tenure.state.pending.values()].some(({ kind }) => kind === "decision"))
      return false;
    const bench = await tenure.bench(call.run);
    const planned = await planCall(bench, tenure.state, call);
    const company = await readsAfter(bench, tenure.state, call);
    let warranted = 0;
    const changes =
      planned.is === "effect" ? await changesSince(tenure, call.ask, planned.plan, this.shown) : undefined;
    const wrote = await tenure.write((state) => {
      // A stop or a tightening that is stored but not yet cited closes the gate already.
      if (signal.aborted || !mayExecute(state, tenure.device.key) || [...state.pending.values()].some(tightens)) return;
      if (this.isWary() || stepsLeft(state) <= 0) return;
      const drafts = this.decide(state, call, planned, changes);
      if (drafts?.at(-1)?.kind !== "intent") return drafts;
      warranted = 1;
      for (const next of company.slice(0, stepsLeft(state) - 1)) {
        const [draft] = this.decide(state, next.call, next.planned) ?? [];
        if (draft?.kind !== "intent") break;
        drafts.push(draft);
        warranted++;
      }
      return drafts;
    });
    if (!call.wait) tenure.device.resources.leave(seatOf(tenure.task.id, call.run));
    if (warranted && planned.is === "effect")
      await this.executeAll([{ call, planned }, ...company].slice(0, warranted), signal);
    else if (wrote && planned.is === "effect" && (call.wait || call.ask?.state === "open"))
      planned.plan.warm?.().catch((error) => tenure.device.platform.report("getting ready for a step", error));
    return wrote;
  }

  /** Returns only when all have ended, so that none is taken for an orphan. */
  private async executeAll(ready: Ready[], signal: AbortSignal): Promise<void> {
    const runs = ready.map(async ({ call, planned }) => call.step && this.execute(call.step, planned, signal));
    for (const end of await Promise.allSettled(runs)) if (end.status === "rejected") throw end.reason;
  }

  /** Settles an intent that no running step accounts for. What cannot be checked is left to the user. */
  async recover({ call, intent, tool }: Step): Promise<boolean> {
    const unsaved = this.unsaved.get(call.id);
    if (unsaved) return this.save(unsaved);
    const { title = "", check } = intent?.body ?? {};
    let again = check === "repeat";
    if (typeof check === "object") {
      const found = await this.tenure.bench(call.run).then(
        (bench) => bench.version(check.after.path),
        () => undefined,
      );
      again = found?.hash === check.before.hash;
      if (!again && found?.hash === check.after.hash)
        return this.save(
          this.receipt(call, { tool, title }, "ok", "Done. Confirmed by the file's hash after a restart."),
        );
    }
    return this.tenure.write(() => [{ kind: "interrupted", ctl: { call: call.id, again }, body: {} }]);
  }

  /** Records that a call will never run. */
  async drop(call: Call, why: string): Promise<boolean> {
    const { tenure } = this;
    const planned = await tenure.bench(call.run).then(
      (bench) => planCall(bench, tenure.state, call),
      () => ({ tool: "unknown", title: "" }),
    );
    if ("plan" in planned && isDone(planned.plan)) {
      await tenure.write(() => [this.noted(call, planned)]);
      if (call.step) await this.execute(call.step, planned, AbortSignal.abort());
      return true;
    }
    const denied = call.ask?.state === "denied";
    return tenure.write(() => [this.receipt(call, planned, denied ? "denied" : "cancelled", `Not run: ${why}`)]);
  }

  /** Runs inside the transaction, so the ownership, the policy and the approval that it sees are the present ones. */
  private decide(state: TaskState, call: Call, planned: Planned, changes?: string): ChainDraft[] | undefined {
    const { ask } = call;
    const close = (outcome: Outcome, text: string, beyond?: Limit) => [
      this.receipt(call, planned, outcome, text, { beyond }),
    ];
    if (ask?.state === "denied") return close("denied", "Not run: the user denied this. Do not try it another way.");
    if (ask?.state === "answered") return close("ok", `The user answered: ${ask.decision?.body?.text ?? ""}`);
    if (planned.is === "mistake" && planned.code === "pause" && !call.run.parent)
      return [{ kind: "halt", ctl: { as: "paused" }, body: { reason: this.mask(planned.message) } }];
    if (planned.is === "mistake")
      return close(planned.code === "denied" ? "denied" : "failed", `Not run. ${planned.message}`);
    const binding = bindingOf(this.tenure, call, planned);
    if (planned.is === "question") return this.ask(state, call, planned, binding);
    if (planned.is === "delegation") {
      const objection = againstDelegation(state, call.run, planned.delegation);
      return objection
        ? close("denied", `Not run: ${objection.why}`, objection.beyond)
        : this.delegate(state, call, planned, binding);
    }

    const { need, check, typed, reported } = planned.plan;
    if (isDone(planned.plan)) return [this.noted(call, planned)];
    const verdict = judge(state.trust, need, this.tenure.now);
    if (verdict.is === "forbidden") {
      const why =
        need.boundaries.includes("host") && verdict.limit !== "host" ? ", which takes a sandbox to enforce" : "";
      return close(
        "denied",
        `Not run: this task forbids "${verdict.limit}"${why}. No approval can change that.`,
        verdict.limit,
      );
    }
    const beyond = beyondScope(call.run, need);
    if (beyond)
      return close("denied", `Not run: "${beyond}" is outside this sub-agent's scope. Say so in your report.`, beyond);
    const warrant: Warrant | undefined = typed ? { by: "typed" } : this.warrantFor(state, call, binding, verdict);
    if (!warrant) return this.ask(state, call, planned, binding, verdict.is === "ask" ? verdict : undefined, changes);
    const taking = this.take(call, planned.plan);
    if (typeof taking === "string") return close("failed", `Not run. ${taking}`);
    if (!taking) return call.wait ? undefined : [{ kind: "wait", ctl: { call: call.id }, body: {} }];
    const leave = { boundaries: need.boundaries, binding, warrant, reported: reported && true };
    return [this.intent(call, planned, leave, check)];
  }

  /** The intent of what an outside agent has done without asking. To refuse it would only hide it. */
  private noted(call: Call, planned: Effect): Draft<"intent"> {
    const { boundaries } = planned.plan.need;
    const reported = planned.plan.reported === "unasked" || undefined;
    const binding = bindingOf(this.tenure, call, planned);
    return this.intent(call, planned, { boundaries, binding, warrant: { by: "unasked" }, reported });
  }

  /** Delegating has no effect of its own, so it asks only if the child is given secrets that the parent lacks. */
  private delegate(
    state: TaskState,
    call: Call,
    planned: Extract<Planned, { is: "delegation" }>,
    binding: string,
  ): ChainDraft[] | undefined {
    const { boundaries, cautions } = planned.need;
    const asking = { is: "ask", boundary: boundaries[0], grantable: false } as const;
    const warrant = this.warrantFor(state, call, binding, cautions.length > 0 ? asking : { is: "allowed", grants: [] });
    if (!warrant) return this.ask(state, call, planned, binding, asking);
    const intent = this.intent(call, planned, { boundaries: [], binding, warrant });
    return [intent, startChild(this.tenure, call, planned.delegation, warrant)];
  }

  private intent(
    call: Call,
    { tool, title }: Planned,
    leave: Pick<Draft<"intent">["ctl"], "boundaries" | "binding" | "warrant" | "reported">,
    check?: Plan["check"],
  ): Draft<"intent"> {
    const ctl = { ...callFields(call), tool, ...leave };
    return proven(this.tenure, call.run, { kind: "intent", ctl, body: { title: this.mask(title), check } });
  }

  /** Whether the run now holds all that the call needs, or why it never will. A lock that fails grants nothing. */
  private take(call: Call, { resources = [] }: Plan): boolean | string {
    const { device, task, now } = this.tenure;
    try {
      const taking = device.resources.take(seatOf(task.id, call.run), resources, call.wait?.at ?? now);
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
    const isLive = ask?.state === "allowed" && this.tenure.now < (ask.decidedAt ?? 0) + this.tenure.host.askMs();
    if (isLive && ask.record.ctl.binding === binding) return { by: "ask", ask: ask.id };
    if (verdict.is !== "allowed") return undefined;
    if (verdict.grants.length === 0) return { by: "default" };
    return { by: "grant", grants: verdict.grants.map(({ from }) => from.hash), term: this.tenure.term };
  }

  private ask(
    state: TaskState,
    call: Call,
    planned: Exclude<Planned, { is: "mistake" }>,
    binding: string,
    verdict?: Extract<Verdict, { is: "ask" }>,
    changes?: string,
  ): ChainDraft[] | undefined {
    const { tenure } = this;
    const old = call.ask;
    const isSame = old?.record.ctl.binding === binding;
    if (old?.state === "open" && isSame) return undefined;
    const voids: ChainDraft[] =
      old?.state === "open" || old?.state === "allowed"
        ? [{ kind: "void", ctl: { ask: old.id, why: isSame ? "expired" : "changed" }, body: {} }]
        : [];
    const { action, need, inputs = [] } = planned.is === "effect" ? planned.plan : planned;
    const differs = old && !isSame && old.voided !== "closed";
    const changed = differs ? this.mask(changes ?? WORDING[state.language].actionChanged) : undefined;
    const device = tenure.device.self.card.name;
    const card = cardOf(state, { action: this.masked(action), device, run: call.run, need, verdict, changed });
    this.shown = inputs;
    const expires = verdict ? Math.round(tenure.now + tenure.host.askMs()) : null;
    const { boundary = null, grantable = false } = verdict ?? {};
    const ctl = { ...callFields(call), tool: planned.tool, boundary, grantable, binding, expires };
    return [...voids, { kind: "ask", ctl, body: { card, inputs: inputs.map(({ path, hash }) => ({ path, hash })) } }];
  }

  private async execute(step: Step, planned: Effect, signal: AbortSignal): Promise<void> {
    const { device, host, task } = this.tenure;
    const { blobs } = device.platform;
    const output = new Output(() => blobs.writer(task.id));
    const stream = new Stream(
      device,
      host.masker,
      { task: task.id, after: step.id },
      (text) => output.add(text),
      () => currentStream(task.state) === step.id,
    );
    let changes: Changes | undefined;
    const changed = (found: Changes) => {
      changes = maskedChanges(found, host.masker);
    };
    const result = await planned.plan
      .execute({ signal, changed, output: async (text, source = "stdout") => void (await stream.push(text, source)) })
      .catch((error): Result => ({ ok: false, text: messageOf(error) }));
    await stream.end();
    if (result.unknown) {
      await output.close("");
      return void (await this.tenure.record({
        kind: "interrupted",
        ctl: { call: step.call.id, again: false },
        body: {},
      }));
    }
    const cut = signal.aborted && !result.ok;
    await output.add(
      this.mask(result.text ?? "") + (cut ? "\n[Cut short by the user. It may have done part of its work.]" : ""),
    );
    const { text, artifacts } = await output.close(`output-${shortId(step.id)}.txt`);
    const files = [
      ...(result.wrote ?? []).map(({ name, text }) => ({ name, bytes: utf8(this.mask(text)) })),
      ...(result.images ?? []).map(({ format, bytes }, index) => ({
        name: `screen-${shortId(step.id)}${index || ""}.${format}`,
        bytes,
      })),
    ];
    for (const { name, bytes } of files) {
      await putBlob(blobs, task.id, bytes).then(
        (blob) => artifacts.push({ name, ...blob }),
        (error) => device.platform.report("keeping an artifact", error),
      );
    }
    const { exit, read, unfinished } = result;
    const outcome = result.ok ? "ok" : cut ? "cancelled" : "failed";
    await this.save(
      this.receipt(step.call, planned, outcome, text, {
        exit,
        read,
        artifacts,
        changes,
        reported: step.intent?.ctl.reported,
        unfinished,
      }),
    );
    for (const { name } of result.wrote ?? []) await blobs.remove(task.id, supersededBy(task.state, name));
  }

  private async save(receipt: Draft<"receipt">): Promise<boolean> {
    this.unsaved.set(receipt.ctl.call, receipt);
    await this.tenure.record(receipt);
    this.unsaved.delete(receipt.ctl.call);
    return true;
  }

  private receipt(
    call: Call,
    { tool, title }: Pick<Planned, "tool" | "title">,
    outcome: Outcome,
    output: string,
    { read, artifacts, changes, ...facts }: Extra = {},
  ): Draft<"receipt"> {
    const files = !!(read?.length || artifacts?.length) || undefined;
    const body = { title: this.mask(title), output: this.mask(output), ...(files && { read, artifacts }) };
    const lists = changes && tellsAnything(changes);
    const ctl = { ...callFields(call), tool, outcome, files, changes: lists, ...facts };
    return { kind: "receipt", ctl, body: lists ? { ...body, changes } : body };
  }

  private masked({ kind, text, target, reason }: Action): Action {
    return { kind, text: this.mask(text), target: target && this.mask(target), reason: reason && this.mask(reason) };
  }

  private mask(text: string): string {
    return this.tenure.host.masker.text(text);
  }
}
