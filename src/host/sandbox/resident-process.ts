/**
 * A long-running sandboxed program, such as an outside agent, in a workspace that the user works in too. New hooks and
 * settings are quarantined only if they appeared while it was not suspended.
 */
import type { SandboxedProcess } from "../shell/shell";
import type { WorkerPool } from "../shell/worker-pool";
import type { Confinement, LayoutPlanner, ScanSnapshot } from "./layout";

export class ResidentProcess implements SandboxedProcess {
  private state: "running" | "suspended" | "gone" = "running";
  private readonly undone: string[] = [];

  constructor(
    private readonly planner: LayoutPlanner,
    private readonly reach: Confinement,
    private before: ScanSnapshot,
    private readonly pool: WorkerPool,
  ) {}

  async suspend(): Promise<void> {
    if (this.state !== "running") return;
    await this.pool.freeze(true);
    await this.check("suspended");
  }

  async resume(): Promise<void> {
    if (this.state !== "suspended") return;
    this.before = await this.planner.snapshot();
    if (this.state === "suspended") this.state = "running";
    await this.pool.freeze(false);
  }

  async quarantineNew(): Promise<string[]> {
    await this.check();
    return this.undone.splice(0);
  }

  onExit(): Promise<void> {
    return this.check("gone");
  }

  private async check(next = this.state): Promise<void> {
    const { state } = this;
    if (state !== "gone") this.state = next;
    if (state === "running") this.undone.push(...(await this.planner.quarantineNew(this.before, this.reach)));
  }
}
