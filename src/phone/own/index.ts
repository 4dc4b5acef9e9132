/** All that a phone needs to own a task. The page loads it when a task is on its way here, or is here. */
import "./compat";
import type { Mesh } from "../../../sync/mesh";
import type { Device } from "../../agent/device";
import { Executor } from "../../agent/executor";
import type { Host } from "../../agent/ports";
import type { Task } from "../../agent/task";
import { isForgotten } from "../../task/state";
import { concerns } from "../owning";
import type { Database } from "../platform/database";
import { HandBack } from "./hand-back";
import { type Abilities, abilitiesOf } from "./host";
import { undelivered } from "./mover";
import { serveFiles } from "./serve";
import { Site } from "./site";
import { keepAwake } from "./wake-lock";

export { Custody, HandBackButtons } from "./custody";
export { FilesHere, FilesThere } from "./picker";

export class Runner {
  readonly site: Site;
  readonly abilities: Abilities;
  readonly handBack: HandBack;
  private readonly executor: Executor;
  /** The tasks that are here or on their way. */
  private readonly guests = new Set<string>();
  private isChoosing = false;

  constructor(device: Device, mesh: Mesh, database: Database, host: Host, closed: AbortSignal) {
    this.site = new Site(device, mesh, database, host.masker, closed);
    this.abilities = abilitiesOf(this.site);
    this.executor = new Executor(device, host);
    this.handBack = new HandBack(this.site);
    serveFiles(this.site);
    const { shelf, presenceChanged, platform, key } = device;
    for (const { id, owner } of device.list()) if (owner === key) this.guests.add(id);
    const isAtWork = (id: string) => ["running", "queued", "moving"].includes(shelf.summaries.get(id)?.status ?? "");
    const mindScreen = keepAwake(() => [...this.guests].some(isAtWork), closed);
    const mindStandby = () => void this.mindStandby().catch((error) => platform.report("choosing a standby", error));
    shelf.touched.on((task) => {
      if (concerns(task.state, key)) this.guests.add(task.id);
      else if (this.guests.delete(task.id)) this.tidy(task).catch((error) => platform.report("clearing files", error));
      mindScreen();
      mindStandby();
    });
    presenceChanged.on(mindStandby);
    this.executor.standby.changed.on(mindStandby);
  }

  /** Whichever computer is in reach keeps a copy of the changes, and by choice the one that has the rest of the files. */
  private async mindStandby(): Promise<void> {
    const { device, mesh } = this.site;
    const { standby } = this.executor;
    const [latest] = [...this.guests]
      .flatMap((id) => device.shelf.summaries.get(id) ?? [])
      .sort((a, b) => Number(b.busy) - Number(a.busy));
    if (!latest || standby.chosen === undefined || this.isChoosing) return;
    this.isChoosing = true;
    try {
      const isHere = latest.owner === device.key;
      const lender = isHere ? (await this.site.workspace(latest.id)).arrival?.lender : latest.owner;
      const candidates = [lender, standby.chosen, ...Object.keys(device.roster.allowed)];
      const best = candidates.find(
        (key) => key && mesh.linkTo(key) && device.roster.allowed[key]?.granted?.role !== "view",
      );
      if (best && best !== standby.chosen) await standby.choose(best);
    } finally {
      this.isChoosing = false;
    }
  }

  /** The files of a task that has left are deleted, unless some of its changes exist only here. */
  private async tidy(task: Task): Promise<void> {
    const { device } = this.site;
    const workspace = await this.site.workspace(task.id);
    await workspace.turns.take(async () => {
      const { state } = task;
      if (concerns(state, device.key) || (!isForgotten(state) && undelivered(state, device.key, workspace).length > 0))
        return;
      await workspace.clear();
    });
  }
}
