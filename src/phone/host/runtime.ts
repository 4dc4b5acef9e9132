/** The entry point of the code that runs tasks on a phone. host-loader.ts loads it on demand. */
import "./polyfills";
import type { Mesh } from "../../../sync/mesh";
import { serveCommandLists } from "../../agent/device/command-lists";
import type { Device } from "../../agent/device/device";
import type { Task } from "../../agent/device/loaded-task";
import { serveModelLists } from "../../agent/device/model-lists";
import { Supervisor } from "../../agent/owner/supervisor";
import type { Host } from "../../agent/ports";
import { concerns } from "../../task/ownership";
import { isForgotten } from "../../task/state";
import type { Database } from "../platform/database";
import { HostContext } from "./context";
import { HandBack } from "./hand-back";
import { undelivered } from "./mover";
import { keepNearestStandby } from "./nearest-standby";
import { type HostPorts, portsOf } from "./ports";
import { serveFiles } from "./serve-files";
import { keepAwake } from "./wake-lock";

export class PhoneRuntime {
  readonly context: HostContext;
  readonly ports: HostPorts;
  readonly handBack: HandBack;
  /** The tasks that are here or on their way. */
  private readonly localTasks = new Set<string>();

  constructor(device: Device, mesh: Mesh, database: Database, host: Host, closed: AbortSignal) {
    this.context = new HostContext(device, mesh, database, host.masker, closed);
    this.ports = portsOf(this.context);
    keepNearestStandby(device, new Supervisor(device, host).standby);
    this.handBack = new HandBack(device);
    serveFiles(this.context);
    serveModelLists(mesh, device);
    serveCommandLists(mesh, device);
    const { taskCache, platform, key } = device;
    for (const { id, owner } of device.list()) if (owner === key) this.localTasks.add(id);
    const isAtWork = (id: string) =>
      ["running", "queued", "moving"].includes(taskCache.summaries.get(id)?.status ?? "");
    const updateWakeLock = keepAwake(() => [...this.localTasks].some(isAtWork), closed);
    taskCache.touched.on((task) => {
      if (concerns(task.state, key)) this.localTasks.add(task.id);
      else if (this.localTasks.delete(task.id))
        this.deleteFilesOf(task).catch((error) => platform.report("clearing files", error));
      updateWakeLock();
    });
  }

  /** The files of a task that has left are deleted, unless some of its changes exist only here. */
  private async deleteFilesOf(task: Task): Promise<void> {
    const { device } = this.context;
    const workspace = await this.context.workspace(task.id);
    await workspace.serial.run(async () => {
      const { state } = task;
      if (concerns(state, device.key) || (!isForgotten(state) && undelivered(state, device.key, workspace).length > 0))
        return;
      await workspace.clear();
    });
  }
}
