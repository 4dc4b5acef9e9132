/** Keeps one run moving, and interrupts it when the user says so. */
import { agentOf } from "../../task/outside-agent";
import { mayExecute } from "../../task/ownership";
import { compactsAtRest, isInterrupted, type Run, runningIn, type Trust } from "../../task/state";
import { runPathOf } from "../device/resources";
import { LEASE_LOST, type OwnedTerm } from "../term";
import { WorkLoop } from "./work-loop";

export class RunWorker {
  private readonly workLoop: WorkLoop;
  private readonly runPath: string;
  private activity = new AbortController();
  /** The trust under which the run's processes were started. */
  private trusted: Pick<Trust, "readOnly" | "forbid" | "grants" | "safe" | "planning">;
  private seenStop: string | null;
  private seenQueueRequests: number;
  /** The `/model` request that was in force when the present move began. */
  private modelRequest: string | undefined;
  /** Its processes have been ended since the lease was lost. */
  private isFenced = false;
  private closing = false;

  /** `move` returns false if there is nothing to do until the task changes. */
  constructor(
    private readonly owned: Pick<
      OwnedTerm,
      "device" | "task" | "state" | "holds" | "closeToolbox" | "endProcesses" | "rest" | "lease"
    >,
    readonly run: Run,
    private readonly move: (signal: AbortSignal) => Promise<boolean>,
    onFault: (error: unknown) => void,
    onIdle: () => void,
  ) {
    this.runPath = runPathOf(owned.task.id, run);
    this.trusted = { ...owned.state.trust };
    this.seenStop = owned.state.stop;
    this.seenQueueRequests = owned.state.queueRequests.length;
    this.workLoop = new WorkLoop(owned.device.platform.clock, () => this.work(), onFault, onIdle);
  }

  get isBusy(): boolean {
    return this.workLoop.isBusy;
  }

  wake(): void {
    if (this.hasLostLease()) this.activity.abort(LEASE_LOST);
    else if (this.mustInterrupt()) this.activity.abort();
    this.workLoop.wake();
  }

  /** Starts nothing more, and ends the run's processes, but for the servers of a task that is done or interrupted. */
  close(): Promise<void> {
    this.closing = true;
    const { owned, run } = this;
    const rests = !run.parent && owned.holds && (owned.state.phase === "done" || isInterrupted(owned.state));
    return (rests ? owned.rest() : owned.closeToolbox(run)).finally(() => this.releaseResources());
  }

  /** The loop may be waiting on the model for minutes, and a background process must not go on meanwhile. */
  async enforceTrust(): Promise<void> {
    if (this.hasShrunk() && runningIn(this.run).length === 0) await this.owned.endProcesses(this.run);
  }

  private async work(): Promise<boolean> {
    const { owned } = this;
    if (!owned.holds || this.closing) return false;
    this.schedule();
    // Background processes keep the reach that they began with, so they end when trust shrinks.
    const isLost = this.hasLostLease();
    const shrank = this.hasShrunk() || (isLost && !this.isFenced);
    this.isFenced = isLost;
    this.trusted = { ...owned.state.trust };
    this.modelRequest = owned.state.routes.at(-1)?.ctl.request;
    this.seenStop = owned.state.stop;
    this.activity = new AbortController();
    return shrank ? owned.closeToolbox(this.run).then(() => true) : this.move(this.activity.signal);
  }

  /** The servers of a task that is done are the user's to keep. */
  private hasLostLease(): boolean {
    return !!this.owned.lease?.isLost && this.owned.state.phase !== "done";
  }

  /** A handoff waits for a running command unless told not to. A stop or a new constraint does not. */
  private mustInterrupt(): boolean {
    const { state, device, holds } = this.owned;
    if (!holds || this.hasOtherModel()) return true;
    if (runningIn(this.run).length === 0)
      return !mayExecute(state, device.key) && (!!this.run.parent || !compactsAtRest(state));
    return (
      state.phase !== "active" || !!state.isInterrupting || !!state.handoff?.request.ctl.now || this.isRestricted()
    );
  }

  /** With no call open the run is waiting for its model, which may be the very reason for the change. */
  private hasOtherModel(): boolean {
    const { state } = this.owned;
    const request = state.routes.at(-1)?.ctl.request;
    return !!request && request !== this.modelRequest && this.run.calls.length === 0 && !agentOf(state, this.run);
  }

  private isRestricted(): boolean {
    const { readOnly, forbid, safe, planning } = this.owned.state.trust;
    // An outside agent need not ask, so safe mode has to end it.
    if (safe && !this.trusted.safe && agentOf(this.owned.state, this.run)) return true;
    if (planning && !this.trusted.planning) return true;
    return readOnly !== this.trusted.readOnly || forbid.length !== this.trusted.forbid.length;
  }

  private hasShrunk(): boolean {
    const { phase, stop, trust } = this.owned.state;
    // A task that is done stays so, and its stop is only for the servers that it left.
    if (phase === "done" && stop !== this.seenStop) return true;
    // A toolbox that was opened in plan mode lacks the tools that it ruled out.
    if (trust.planning !== this.trusted.planning) return true;
    return this.isRestricted() || this.trusted.grants.some((grant) => !trust.grants.includes(grant));
  }

  /** Runs between steps. A task that has halted or is on offer has no process left that could use a resource. */
  private schedule(): void {
    const { state, device } = this.owned;
    for (const request of state.queueRequests.slice(this.seenQueueRequests)) {
      if (request.kind === "yield") device.resources.release(this.runPath);
      else device.resources.reorder(this.runPath, request.ctl.place);
    }
    this.seenQueueRequests = state.queueRequests.length;
    if (!this.run.calls.some(({ wait }) => wait)) device.resources.leave(this.runPath);
    if (state.halt || state.handoff?.offer) this.releaseResources();
  }

  private releaseResources(): void {
    const { resources } = this.owned.device;
    resources.leave(this.runPath);
    resources.release(this.runPath);
  }
}
