/**
 * A long-running sandboxed program, such as an outside agent, in a workspace that the user works in too. New hooks and
 * settings are quarantined only if they appeared while it was not suspended.
 */
import type { Confinement, SandboxedProcess } from "../shell/shell";
import type { WorkerPool } from "../shell/worker-pool";
import { quarantineTo, undoneNote } from "./guard/protected-paths";
import { quarantineNewPaths } from "./guard/quarantine-new";
import type { ScanSnapshot } from "./layout";
import type { LayoutPlanner } from "./planner";
import type { Storage } from "./storage";

export class ResidentProcess implements SandboxedProcess {
  private state: "running" | "suspended" | "gone" = "running";
  private readonly undone: string[] = [];

  constructor(
    private readonly planner: LayoutPlanner,
    private readonly reach: Confinement,
    private before: ScanSnapshot,
    private readonly pool: WorkerPool,
    private readonly storage: Storage,
  ) {}

  async suspend(): Promise<void> {
    if (this.state !== "running") return;
    await this.pool.freeze(true);
    await this.check("suspended");
  }

  async resume(): Promise<void> {
    if (this.state !== "suspended") return;
    this.before = await this.planner.snapshot(this.reach);
    if (this.state === "suspended") this.state = "running";
    await this.pool.freeze(false);
  }

  async quarantineNew(): Promise<string | undefined> {
    await this.check();
    return undoneNote(this.undone.splice(0), this.storage)[0]?.text;
  }

  onExit(): Promise<void> {
    return this.check("gone");
  }

  private async check(next = this.state): Promise<void> {
    const { state } = this;
    if (state !== "gone") this.state = next;
    if (state !== "running" || !this.reach.write) return;
    const found = await this.planner.newPaths(this.before, this.reach);
    this.undone.push(...quarantineNewPaths(found, this.reach.open, quarantineTo(this.storage)));
  }
}
