/** A program that lives on in a sandbox, in a workspace that the user has too. */
import type { Confined } from "../shell/shell";
import type { Pool } from "../shell/worker-pool";
import type { Confinement, Planner, Sighting } from "./layout";

export class ResidentProcess implements Confined {
  private state: "running" | "suspended" | "gone" = "running";
  private readonly undone: string[] = [];

  constructor(
    private readonly planner: Planner,
    private readonly reach: Confinement,
    private found: Sighting,
    private readonly pool: Pool,
  ) {}

  async suspend(): Promise<void> {
    if (this.state !== "running") return;
    await this.pool.freeze(true);
    await this.sweep("suspended");
  }

  async resume(): Promise<void> {
    if (this.state !== "suspended") return;
    this.found = await this.planner.sight();
    if (this.state === "suspended") this.state = "running";
    await this.pool.freeze(false);
  }

  async disarm(): Promise<string[]> {
    await this.sweep();
    return this.undone.splice(0);
  }

  vacate(): Promise<void> {
    return this.sweep("gone");
  }

  private async sweep(next = this.state): Promise<void> {
    const { state } = this;
    if (state !== "gone") this.state = next;
    if (state === "running") this.undone.push(...(await this.planner.disarm(this.found, this.reach)));
  }
}
