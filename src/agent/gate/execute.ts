/** From a stored intent to its receipt: runs the step, or after a crash finds out what became of it. */
import { putBlob } from "../../../sync/blobs";
import { utf8 } from "../../../sync/bytes";
import { messageOf } from "../../../sync/refusal";
import type { Need } from "../../task/boundary";
import { maskedChanges } from "../../task/changes";
import { outputNameOf, shortId } from "../../task/commands";
import { tightens } from "../../task/fold/apply-request";
import { isConfined } from "../../task/lease";
import { currentStream } from "../../task/messages/live";
import { judge } from "../../task/policy/policy";
import type { Body, Changes, Draft } from "../../task/records";
import type { Step } from "../../task/state";
import { supersededBy } from "../device/erasure";
import type { Result } from "../ports";
import { LEASE_LOST, type OwnedTerm } from "../term";
import { OutputCheckpoint, recordRemains } from "./cut-step";
import { Output, ProgramText, Stream } from "./output";
import type { Effect, Ready } from "./plan-call";
import { questioning } from "./step-question";
import { receiptOf } from "./step-records";
import { type WideningTerm, widening } from "./widening";

export class StepExecutor {
  /** The results that the store refused, by call. They are written before anything else. */
  private readonly unsaved = new Map<string, Draft<"receipt">>();

  constructor(private readonly owned: WideningTerm & Pick<OwnedTerm, "toolbox" | "record" | "host">) {}

  /** Only the gate calls it. Returns only when all have ended, so that none is taken for an orphan. */
  async all(ready: Ready[], signal: AbortSignal): Promise<void> {
    const runs = ready.map(async ({ call, planned }) => call.step && this.execute(call.step, planned, signal));
    for (const end of await Promise.allSettled(runs)) if (end.status === "rejected") throw end.reason;
  }

  /** Settles an intent that no running step accounts for. What cannot be checked is left to the user. */
  async recover(step: Step): Promise<boolean> {
    const { call, intent, tool } = step;
    const unsaved = this.unsaved.get(call.id);
    if (unsaved) return this.save(unsaved);
    const { title = "", check } = intent?.body ?? {};
    let again = check === "repeat";
    if (typeof check === "object") {
      const found = await this.owned.toolbox(call.run).then(
        (toolbox) => toolbox.version(check.after.path),
        () => undefined,
      );
      again = found?.hash === check.before.hash;
      if (!again && found?.hash === check.after.hash)
        return this.save(
          receiptOf(this.owned, call, { tool, title }, "ok", "Done. Confirmed by the file's hash after a restart."),
        );
    }
    const record = (body: Body<"interrupted">) =>
      this.owned.write(() => [{ kind: "interrupted", ctl: { call: call.id, again }, body }]);
    return again ? record({}) : recordRemains(this.owned, step, record);
  }

  /**
   * The standby runs a confined step again if it takes the task. It has to know of any other before that starts, and
   * meanwhile the user may take back the grant that allowed it.
   */
  private async isCovered(step: Step, need: Need, signal: AbortSignal): Promise<boolean> {
    const { lease, task } = this.owned;
    const warrant = step.intent?.ctl.warrant;
    if (!lease || warrant?.by === "unasked") return true;
    if (!(isConfined(step) || (await lease.confirm(signal))) || lease.isLost) return false;
    const { trust, pending } = task.state;
    if ([...pending.values()].some(tightens)) return false;
    return warrant?.by !== "grant" || judge(trust, need, this.owned.now).is === "allowed";
  }

  private async interrupted({ call }: Step, again: boolean, body: Body<"interrupted"> = {}): Promise<void> {
    await this.owned.record({ kind: "interrupted", ctl: { call: call.id, again }, body });
  }

  private async execute(step: Step, planned: Effect, signal: AbortSignal): Promise<void> {
    const { device, masker, task } = this.owned;
    if (task.state.lease && !(await this.isCovered(step, planned.plan.need, signal)))
      return this.interrupted(step, true);
    const { blobs } = device.platform;
    const output = new Output(() => blobs.writer(task.id));
    const printed = new ProgramText(masker);
    const checkpoint = new OutputCheckpoint(device.platform, task.id, step, masker);
    const stream = new Stream(
      device,
      masker,
      { task: task.id, after: step.id },
      (text, source) => {
        checkpoint.add(text);
        return output.add(printed.push(text, source));
      },
      () => currentStream(task.state) === step.id,
    );
    let changes: Changes | undefined;
    const changed = (found: Changes) => {
      changes = maskedChanges(found, masker);
    };
    const widen = widening(this.owned, step, planned.plan.action, signal);
    const result = await planned.plan
      .execute({
        signal,
        changed,
        widen,
        ask: questioning(this.owned, step),
        output: async (text, source = "stdout") => void (await stream.push(text, source)),
      })
      .catch((error): Result => ({ ok: false, text: messageOf(error) }));
    await stream.end();
    await output.add(printed.end());
    await checkpoint.clear();
    const cut = signal.aborted && !result.ok;
    const lostLease = cut && signal.reason === LEASE_LOST;
    if (result.unknown || (lostLease && (!isConfined(step) || planned.plan.check === "repeat"))) {
      await output.close("");
      return this.interrupted(step, !result.unknown && isConfined(step), {
        output: checkpoint.text,
        changes,
      });
    }
    if (lostLease) this.owned.lease?.noteCut();
    const cause = lostLease ? "when this computer lost touch with its standby" : "by the user";
    await output.add(
      masker.text(result.text ?? "") + (cut ? `\n[Cut short ${cause}. It may have done part of its work.]` : ""),
    );
    const { text, artifacts } = await output.close(outputNameOf(step));
    const files = [
      ...(result.wrote ?? []).map(({ name, text }) => ({ name, bytes: utf8(masker.text(text)) })),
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
      receiptOf(this.owned, step.call, planned, outcome, text, {
        exit,
        read,
        artifacts,
        changes,
        reported: step.intent?.ctl.reported,
        unfinished,
        hook: result.hook,
      }),
    );
    for (const { name } of result.wrote ?? []) await blobs.remove(task.id, supersededBy(task.state, name));
  }

  private async save(receipt: Draft<"receipt">): Promise<boolean> {
    this.unsaved.set(receipt.ctl.call, receipt);
    await this.owned.record(receipt);
    this.unsaved.delete(receipt.ctl.call);
    return true;
  }
}
