/** Runs one term: cites requests as they come, and gives each of the task's runs a worker. */
import type { Entry } from "../../../sync/record";
import type { FollowUpWriter } from "../../../sync/replica";
import { isOver } from "../../task/fold/runs";
import { openAsks, openChildren, type Run, runningIn } from "../../task/state";
import { WORDING } from "../../task/wording";
import { redaction } from "../device/erasure";
import { callOff, sendHandoff } from "../handoff/handoff";
import { Lease } from "../handoff/lease-send";
import type { Standby } from "../handoff/standby-send";
import { Loop } from "../loop/loop";
import type { ChainDraft, OwnedTerm } from "../term";
import { Citing } from "./citing";
import { distrustedIn } from "./distrust";
import { RunWorker } from "./run-worker";
import type { WakeCheck } from "./wake-check";
import { WorkLoop } from "./work-loop";

/** How long an offer waits for a target that is out of reach. */
const OFFER_TIMEOUT_MS = 20_000;

export class Owner implements FollowUpWriter {
  readonly lease: Lease;
  private readonly citing: WorkLoop;
  private readonly workers = new Map<string, RunWorker>();
  private cancelOfferTimeout: (() => void) | undefined;
  /** Why the target of the open offer is given up on. */
  private targetFailure: string | undefined;
  private closing = false;

  constructor(
    readonly owned: OwnedTerm,
    private readonly wakeCheck: WakeCheck,
    private readonly standby: Standby,
    private readonly onFault: (error: unknown) => void,
    private readonly onIdle: () => void,
  ) {
    owned.task.replica.followUp = this;
    this.lease = new Lease(owned, standby, () => this.wake());
    owned.lease = this.lease;
    const citing = new Citing(owned, () => this.wake());
    this.citing = new WorkLoop(
      owned.device.platform.clock,
      async () =>
        owned.holds &&
        ((await this.distrust()) ||
          (await this.redact()) ||
          (await this.recordStandby()) ||
          (await this.recordLease()) ||
          (await callOff(owned)) ||
          this.cite(citing)),
      onFault,
      onIdle,
    );
  }

  get isBusy(): boolean {
    return this.citing.isBusy || [...this.workers.values()].some(({ isBusy }) => isBusy);
  }

  /** Group commit: any effect of these starts with a record, such as an intent, whose fsync covers these too. */
  willFollow(entries: Entry[]): boolean {
    const { state, device, holds } = this.owned;
    const leadsOn = ({ kind, ctl, author }: Entry) => {
      // Whoever made a request here is told that it is saved as soon as it is written.
      if (author !== device.key) return kind === "decision";
      const cited = kind === "cite" ? state.pending.get(String(ctl.request))?.kind : undefined;
      return kind === "reply" || cited === "decision" || cited === "create";
    };
    return holds && entries.every(leadsOn);
  }

  wake(): void {
    if (this.closing) return;
    // Noted before anything is cited, so that a grant given from now on is not taken for an earlier one.
    this.wakeCheck.earlierGrants(this.owned.task);
    this.watchTarget();
    for (const run of this.owned.holds ? this.owned.state.activeRuns : [])
      if (!this.workers.has(run.id)) this.workers.set(run.id, this.workerFor(run));
    this.citing.wake();
    for (const worker of this.workers.values()) worker.wake();
    this.lease.wake();
  }

  /** Before a sleep. Returns once the standby has the task, or at once if that is not leased. */
  release(): Promise<void> {
    const { owned } = this;
    return this.lease.release(() => Promise.all(owned.state.activeRuns.map((run) => owned.closeToolbox(run))));
  }

  /** Starts nothing more, and ends the task's processes. */
  async close(): Promise<void> {
    this.closing = true;
    this.owned.task.replica.followUp = undefined;
    this.cancelOfferTimeout?.();
    this.lease.close();
    await Promise.all([...this.workers.values()].map((worker) => worker.close()));
  }

  private workerFor(run: Run): RunWorker {
    const loop = new Loop(this.owned, run, () => this.isOnHold() || this.lease.holdsSteps);
    const move = async (signal: AbortSignal) => {
      if (!isOver(run)) return this.work(run, loop, signal);
      await worker.close();
      this.workers.delete(run.id);
      this.owned.keys.delete(run.id);
      return false;
    };
    const worker = new RunWorker(this.owned, run, move, this.onFault, this.onIdle);
    return worker;
  }

  private async cite(citing: Citing): Promise<boolean> {
    const moved = await citing.move();
    if (moved) await Promise.all([...this.workers.values()].map((worker) => worker.enforceTrust()));
    return moved;
  }

  private async work(run: Run, loop: Loop, signal: AbortSignal): Promise<boolean> {
    const { owned } = this;
    const { state, task } = owned;
    const isFree = state.phase !== "stopping" && runningIn(run).length === 0;
    if (isFree && this.mayRunElsewhere() && this.wakeCheck.isUpToDate(task)) return this.pauseAsCopy();
    if (isFree && (this.isOnHold() || this.standby.holdsBack(state))) return false;
    if (isFree && !state.handoff && this.lease.isLost) return false;
    if (!state.handoff || !isFree || run.parent || openChildren(state).length > 0) return loop.move(signal);
    if (await loop.leave()) return true;
    await this.standby.packed(task.id);
    return sendHandoff(owned, this.targetFailure);
  }

  private isOnHold(): boolean {
    const { task, device, state } = this.owned;
    if (distrustedIn(device.roster, state)) return true;
    return !this.wakeCheck.isUpToDate(task) || this.doubtfulGrants().length > 0 || this.mayRunElsewhere();
  }

  /** Until this is on record the task is on hold, so no step starts on that device's word. */
  private async distrust(): Promise<boolean> {
    const { roster } = this.owned.device;
    if (!distrustedIn(roster, this.owned.state)) return false;
    const wrote = await this.owned.write((state) => {
      const device = distrustedIn(roster, state);
      return device ? [{ kind: "distrust", ctl: { device }, body: {} }] : undefined;
    });
    await Promise.all([...this.workers.values()].map((worker) => worker.enforceTrust()));
    return wrote;
  }

  /** Whether the original of this home may be running the task too, and the user has not been told. */
  private mayRunElsewhere(): boolean {
    const { state, host } = this.owned;
    const { copiedAt } = host;
    if (!copiedAt || state.phase !== "active" || state.term.opened.at >= copiedAt) return false;
    return !state.timeline.some(
      (item) => item.kind === "event" && item.record.kind === "halt" && item.record.at >= copiedAt,
    );
  }

  /** A task that waits for the user is left as it is, so that merely looking at a copy forks no history. */
  private pauseAsCopy(): Promise<boolean> {
    return this.owned.write((state) =>
      this.mayRunElsewhere() && (state.handoff || openAsks(state).length === 0)
        ? [{ kind: "halt", ctl: { as: "paused" }, body: { reason: WORDING[state.language].copiedHome } }]
        : undefined,
    );
  }

  /** The grants from before a restart or a sleep, if the standby has not answered since. It may have taken over. */
  private doubtfulGrants(): string[] {
    const { state, task } = this.owned;
    if (!state.standby || this.wakeCheck.hasSyncedWith(state.standby, task)) return [];
    const earlier = this.wakeCheck.earlierGrants(task);
    return state.trust.grants.map(({ from }) => from.hash).filter((hash) => earlier.has(hash));
  }

  private async recordStandby(): Promise<boolean> {
    return !!this.standbyUpdates() && this.owned.write(() => this.standbyUpdates());
  }

  private recordLease(): Promise<boolean> | false {
    const { state } = this.owned;
    return !!(state.lease || state.standbyNaming?.ctl.auto) && this.lease.record(this.wakeCheck.hasWaited());
  }

  /** What the history should say about the standby, and does not yet. */
  private standbyUpdates(): ChainDraft[] | undefined {
    const { state, task } = this.owned;
    const { suspended } = state.trust;
    const grants = this.wakeCheck.isUpToDate(task) ? this.doubtfulGrants() : [];
    if (state.standby && grants.length > 0)
      return [{ kind: "suspend", ctl: { standby: state.standby, grants }, body: {} }];
    if (suspended && this.wakeCheck.hasSyncedWith(suspended.standby, task))
      return [{ kind: "reinstate", ctl: {}, body: {} }];
    if (!this.standby.needsNaming(state)) return undefined;
    // Grants that were never in doubt do not come into doubt by the choice of a standby.
    this.wakeCheck.earlierGrants(task).clear();
    const { auto, allow, include } = this.standby.terms;
    return [{ kind: "standby", ctl: { device: this.standby.chosen ?? null, auto, allow }, body: { include } }];
  }

  /** Follows each `forget` that it has cited with the redaction that replicas act on. */
  private redact(): Promise<boolean> {
    return this.owned.write((state) => {
      const forget = state.forgets[state.redactions.length];
      return forget && [redaction(state, forget, this.owned.device.presence())];
    });
  }

  private watchTarget(): void {
    const { state, device } = this.owned;
    const to = state.handoff?.phase === "offered" ? state.handoff.request.ctl.to : undefined;
    if (to && !device.network?.mesh.linkTo(to)) {
      // A target that cannot store a record cannot decline. It ends each link with the reason, and dials again.
      const trouble = device.network?.mesh.troubles.get(to);
      if (trouble?.code === "fault") this.targetFailure = trouble.message;
      this.cancelOfferTimeout ??= device.platform.clock.after(OFFER_TIMEOUT_MS, () => {
        this.targetFailure = `${device.roster.name(to)} stopped answering.`;
        this.wake();
      });
      return;
    }
    this.cancelOfferTimeout?.();
    this.cancelOfferTimeout = undefined;
    this.targetFailure = undefined;
  }
}
