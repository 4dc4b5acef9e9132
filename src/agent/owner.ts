/** Runs one term: cites requests as they come, drives the loop, and interrupts it when the user says so. */
import { mayExecute } from "../task/ownership";
import { runningSteps, type Trust } from "../task/state";
import { Citing } from "./citing";
import { redaction } from "./erasure";
import { Gate } from "./gate";
import { giveAway } from "./handoff";
import { Loop } from "./loop";
import { Pump } from "./pump";
import type { Tenure } from "./tenure";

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
    onFault: (error: unknown) => void,
    onIdle: () => void,
  ) {
    const { clock } = tenure.device.platform;
    const gate = new Gate(tenure);
    const citing = new Citing(tenure, gate, () => this.wake());
    this.loop = new Loop(tenure, gate);
    this.trusted = { ...tenure.state.trust };
    this.nudged = tenure.state.nudges.length;
    this.citing = new Pump(
      clock,
      async () => tenure.holds && ((await this.redact()) || citing.move()),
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

  private async work(): Promise<boolean> {
    const { tenure } = this;
    if (!tenure.holds || this.closing) return false;
    this.schedule();
    const { trust, handoff } = tenure.state;
    // Background processes keep the reach that they began with, so they end when trust shrinks.
    const shrank = this.isRestricted() || this.trusted.grants.some((grant) => !trust.grants.includes(grant));
    this.trusted = { ...trust };
    this.activity = new AbortController();
    if (shrank) return tenure.quiet().then(() => true);
    const isFree = tenure.state.phase !== "stopping" && runningSteps(tenure.state).length === 0;
    return handoff && isFree ? giveAway(tenure, this.targetIsLost) : this.loop.move(this.activity.signal);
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
      const what = state.forgets[state.redactions.length]?.ctl.what;
      return what && [redaction(state, what)];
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
