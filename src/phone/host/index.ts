/** All that a phone needs to own a task. The page loads it when a task is on its way here, or is here. */
import "./compat";
import type { Mesh } from "../../../sync/mesh";
import type { Device } from "../../agent/device/device";
import type { Task } from "../../agent/device/loaded-task";
import { Supervisor } from "../../agent/owner/supervisor";
import type { Host } from "../../agent/ports";
import { concerns } from "../../task/ownership";
import { isForgotten } from "../../task/state";
import type { Database } from "../platform/database";
import { Site } from "./context";
import { HandBack } from "./hand-back";
import { type Abilities, abilitiesOf } from "./host";
import { undelivered } from "./mover";
import { keepNearestStandby } from "./nearest-standby";
import { serveFiles } from "./serve";
import { keepAwake } from "./wake-lock";

export { Custody, HandBackButtons } from "./owner-panel";
export { FilesHere, FilesThere } from "./picker";

export class Runner {
  readonly site: Site;
  readonly abilities: Abilities;
  readonly handBack: HandBack;
  /** The tasks that are here or on their way. */
  private readonly guests = new Set<string>();

  constructor(device: Device, mesh: Mesh, database: Database, host: Host, closed: AbortSignal) {
    this.site = new Site(device, mesh, database, host.masker, closed);
    this.abilities = abilitiesOf(this.site);
    keepNearestStandby(device, new Supervisor(device, host).standby);
    this.handBack = new HandBack(device);
    serveFiles(this.site);
    const { taskCache, platform, key } = device;
    for (const { id, owner } of device.list()) if (owner === key) this.guests.add(id);
    const isAtWork = (id: string) =>
      ["running", "queued", "moving"].includes(taskCache.summaries.get(id)?.status ?? "");
    const mindScreen = keepAwake(() => [...this.guests].some(isAtWork), closed);
    taskCache.touched.on((task) => {
      if (concerns(task.state, key)) this.guests.add(task.id);
      else if (this.guests.delete(task.id)) this.tidy(task).catch((error) => platform.report("clearing files", error));
      mindScreen();
    });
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
