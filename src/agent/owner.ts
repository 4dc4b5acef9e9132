/** Runs one term: cites requests as they come, drives the loop, and interrupts it when the user says so. */
import { mayExecute } from "../task/ownership";
import { openAsks, runningSteps, type Trust } from "../task/state";
import { WORDING } from "../task/wording";
import { Citing } from "./citing";
import { redaction } from "./erasure";
import { Gate } from "./gate";
import { giveAway } from "./handoff";
import { Loop } from "./loop";
import { Pump } from "./pump";
import type { Standby } from "./standby";
import type { ChainDraft, Tenure } from "./tenure";
import type { Vigil } from "./vigil";

/** How long an offer waits for a target that is out of reach. */
const OFFER_PATIENCE_MS = 20_000;

export class Owner {
  private readonly citing: Pump;
  private readonly working: Pump;
  private readonly loop: Loop;
  private activity = new AbortController();
  /** The trust under which the task's processes were started. */
  private trusted: Pick<Trust, "readOnly" | "forbid" | "grants">;
  private patience: (() => void) | undefined;
  private targetIsLost = false;
  private closing = false;
  private nudged: number;

  constructor(
    readonly tenure: Tenure,
    private readonly vigil: Vigil,
    private readonly standby: Standby,
    onFault: (error: unknown) => void,
    onIdle: () => void,
  ) {
    const { clock } = tenure.device.platform;
    const gate = new Gate(tenure, () => this.isWary());
    const citing = new Citing(tenure, gate, () => this.wake());
    this.loop = new Loop(tenure, gate);
    this.trusted = { ...tenure.state.trust };
    this.nudged = tenure.state.nudges.length;
    this.citing = new Pump(
      clock,
      async () => tenure.holds && ((await this.redact()) || (await this.mindStandby()) || this.cite(citing)),
      onFault,
      onIdle,
    );
    this.working = new Pump(clock, () => this.work(), onFault, onIdle);
  }

  get isBusy(): boolean {
    return this.citing.isBusy || this.working.isBusy;
  }

  wake(): void {
    if (this.closing) return;
    // Noted before anything is cited, so that a grant given from now on is not taken for an earlier one.
    this.vigil.earlierGrants(this.tenure.task);
    if (this.mustInterrupt()) this.activity.abort();
    this.watchTarget();
    this.citing.wake();
    this.working.wake();
  }

  /** Starts nothing more, and ends the task's processes. */
  close(): Promise<void> {
    this.closing = true;
    this.patience?.();
    return this.tenure.quiet().finally(() => this.vacate());
  }

  /** A handoff waits for a running command unless told not to. A stop or a new constraint does not. */
  private mustInterrupt(): boolean {
    const { state, device, holds } = this.tenure;
    if (!holds) return true;
    if (runningSteps(state).length === 0) return !mayExecute(state, device.key);
    return state.phase !== "active" || !!state.handoff?.request.ctl.now || this.isRestricted();
  }

  private isRestricted(): boolean {
    const { readOnly, forbid } = this.tenure.state.trust;
    return readOnly !== this.trusted.readOnly || forbid.length !== this.trusted.forbid.length;
  }

  private hasShrunk(): boolean {
    return this.isRestricted() || this.trusted.grants.some((grant) => !this.tenure.state.trust.grants.includes(grant));
  }

  /** The loop may be waiting on the model for minutes, and a background process must not go on meanwhile. */
  private async cite(citing: Citing): Promise<boolean> {
    const moved = await citing.move();
    if (moved && this.hasShrunk() && runningSteps(this.tenure.state).length === 0) await this.tenure.endProcesses();
    return moved;
  }

  private async work(): Promise<boolean> {
    const { tenure } = this;
    if (!tenure.holds || this.closing) return false;
    this.schedule();
    const { trust, handoff } = tenure.state;
    // Background processes keep the reach that they began with, so they end when trust shrinks.
    const shrank = this.hasShrunk();
    this.trusted = { ...trust };
    this.activity = new AbortController();
    if (shrank) return tenure.quiet().then(() => true);
    const isFree = tenure.state.phase !== "stopping" && runningSteps(tenure.state).length === 0;
    if (isFree && this.mayRunElsewhere() && this.vigil.isSure(tenure.task)) return this.pauseAsCopy();
    if (isFree && (this.isWary() || this.standby.holdsBack(tenure.state))) return false;
    if (!handoff || !isFree) return this.loop.move(this.activity.signal);
    await this.standby.packed(tenure.task.id);
    return giveAway(tenure, this.targetIsLost);
  }

  private isWary(): boolean {
    return !this.vigil.isSure(this.tenure.task) || this.doubtfulGrants().length > 0 || this.mayRunElsewhere();
  }

  /** Whether the original of this home may be running the task too, and the user has not been told. */
  private mayRunElsewhere(): boolean {
    const { state, host } = this.tenure;
    const { copiedAt } = host;
    if (!copiedAt || state.phase !== "active" || state.term.opened.at >= copiedAt) return false;
    return !state.timeline.some(
      (item) => item.kind === "event" && item.record.kind === "halt" && item.record.at >= copiedAt,
    );
  }

  /** A task that waits for the user is left as it is, so that merely looking at a copy forks no history. */
  private pauseAsCopy(): Promise<boolean> {
    return this.tenure.write((state) =>
      this.mayRunElsewhere() && (state.handoff || openAsks(state).length === 0)
        ? [{ kind: "halt", ctl: { as: "paused" }, body: { reason: WORDING[state.language].copiedHome } }]
        : undefined,
    );
  }

  /** The grants from before a restart or a sleep, if the standby has not answered since. It may have taken over. */
  private doubtfulGrants(): string[] {
    const { state, task } = this.tenure;
    if (!state.standby || this.vigil.hasHeard(state.standby, task)) return [];
    const earlier = this.vigil.earlierGrants(task);
    return state.trust.grants.map(({ from }) => from.hash).filter((hash) => earlier.has(hash));
  }

  private async mindStandby(): Promise<boolean> {
    return !!this.standbyNews() && this.tenure.write(() => this.standbyNews());
  }

  /** What the history should say about the standby, and does not yet. */
  private standbyNews(): ChainDraft[] | undefined {
    const { state, task } = this.tenure;
    const { suspended } = state.trust;
    const grants = this.vigil.isSure(task) ? this.doubtfulGrants() : [];
    if (state.standby && grants.length > 0)
      return [{ kind: "suspend", ctl: { standby: state.standby, grants }, body: {} }];
    if (suspended && this.vigil.hasHeard(suspended.standby, task)) return [{ kind: "reinstate", ctl: {}, body: {} }];
    if (!this.standby.isMisnamed(state)) return undefined;
    // Grants that were never in doubt do not come into doubt by the choice of a standby.
    this.vigil.earlierGrants(task).clear();
    return [{ kind: "standby", ctl: { device: this.standby.chosen ?? null }, body: {} }];
  }

  /** Runs between steps. A task that has halted or is on offer has no process left that could use a resource. */
  private schedule(): void {
    const { state, device, task } = this.tenure;
    for (const nudge of state.nudges.slice(this.nudged)) {
      if (nudge.kind === "yield") device.resources.release(task.id);
      else device.resources.reorder(task.id, nudge.ctl.place);
    }
    this.nudged = state.nudges.length;
    if (!state.calls[0]?.wait) device.resources.leave(task.id);
    if (state.halt || state.handoff?.offer) this.vacate();
  }

  private vacate(): void {
    const { device, task } = this.tenure;
    device.resources.leave(task.id);
    device.resources.release(task.id);
  }

  /** Follows each `forget` that it has cited with the redaction that replicas act on. */
  private redact(): Promise<boolean> {
    return this.tenure.write((state) => {
      const forget = state.forgets[state.redactions.length];
      return forget && [redaction(state, forget, this.tenure.device.presence())];
    });
  }

  private watchTarget(): void {
    const { state, device } = this.tenure;
    const isAway = state.handoff?.phase === "offered" && !device.network?.mesh.linkTo(state.handoff.request.ctl.to);
    if (isAway) {
      this.patience ??= device.platform.clock.after(OFFER_PATIENCE_MS, () => {
        this.targetIsLost = true;
        this.working.wake();
      });
      return;
    }
    this.patience?.();
    this.patience = undefined;
    this.targetIsLost = false;
  }
}
