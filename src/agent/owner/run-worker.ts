/** Keeps one run moving, and interrupts it when the user says so. */
import { agentOf } from "../../task/outside-agent";
import { mayExecute } from "../../task/ownership";
import { compactsAtRest, type Run, runningIn, type Trust } from "../../task/state";
import { seatOf } from "../device/resources";
import type { OwnedTerm } from "../term";
import { Pump } from "./pump";

export class RunWorker {
  private readonly pump: Pump;
  private readonly seat: string;
  private activity = new AbortController();
  /** The trust under which the run's processes were started. */
  private trusted: Pick<Trust, "readOnly" | "forbid" | "grants" | "safe">;
  private nudged: number;
  private closing = false;

  /** `move` returns false if there is nothing to do until the task changes. */
  constructor(
    private readonly owned: Pick<OwnedTerm, "device" | "task" | "state" | "holds" | "quiet" | "endProcesses">,
    readonly run: Run,
    private readonly move: (signal: AbortSignal) => Promise<boolean>,
    onFault: (error: unknown) => void,
    onIdle: () => void,
  ) {
    this.seat = seatOf(owned.task.id, run);
    this.trusted = { ...owned.state.trust };
    this.nudged = owned.state.nudges.length;
    this.pump = new Pump(owned.device.platform.clock, () => this.work(), onFault, onIdle);
  }

  get isBusy(): boolean {
    return this.pump.isBusy;
  }

  wake(): void {
    if (this.mustInterrupt()) this.activity.abort();
    this.pump.wake();
  }

  /** Starts nothing more, and ends the run's processes. */
  close(): Promise<void> {
    this.closing = true;
    return this.owned.quiet(this.run).finally(() => this.vacate());
  }

  /** The loop may be waiting on the model for minutes, and a background process must not go on meanwhile. */
  async mindTrust(): Promise<void> {
    if (this.hasShrunk() && runningIn(this.run).length === 0) await this.owned.endProcesses(this.run);
  }

  private async work(): Promise<boolean> {
    const { owned } = this;
    if (!owned.holds || this.closing) return false;
    this.schedule();
    // Background processes keep the reach that they began with, so they end when trust shrinks.
    const shrank = this.hasShrunk();
    this.trusted = { ...owned.state.trust };
    this.activity = new AbortController();
    return shrank ? owned.quiet(this.run).then(() => true) : this.move(this.activity.signal);
  }

  /** A handoff waits for a running command unless told not to. A stop or a new constraint does not. */
  private mustInterrupt(): boolean {
    const { state, device, holds } = this.owned;
    if (!holds) return true;
    if (runningIn(this.run).length === 0)
      return !mayExecute(state, device.key) && (!!this.run.parent || !compactsAtRest(state));
    return state.phase !== "active" || !!state.handoff?.request.ctl.now || this.isRestricted();
  }

  private isRestricted(): boolean {
    const { readOnly, forbid, safe } = this.owned.state.trust;
    // An outside agent need not ask, so safe mode has to end it.
    if (safe && !this.trusted.safe && agentOf(this.owned.state, this.run)) return true;
    return readOnly !== this.trusted.readOnly || forbid.length !== this.trusted.forbid.length;
  }

  private hasShrunk(): boolean {
    return this.isRestricted() || this.trusted.grants.some((grant) => !this.owned.state.trust.grants.includes(grant));
  }

  /** Runs between steps. A task that has halted or is on offer has no process left that could use a resource. */
  private schedule(): void {
    const { state, device } = this.owned;
    for (const nudge of state.nudges.slice(this.nudged)) {
      if (nudge.kind === "yield") device.resources.release(this.seat);
      else device.resources.reorder(this.seat, nudge.ctl.place);
    }
    this.nudged = state.nudges.length;
    if (!this.run.calls.some(({ wait }) => wait)) device.resources.leave(this.seat);
    if (state.halt || state.handoff?.offer) this.vacate();
  }

  private vacate(): void {
    const { resources } = this.owned.device;
    resources.leave(this.seat);
    resources.release(this.seat);
  }
}
