/**
 * What handoffs keep under a task's `staging` folder:
 *
 *     lists/     manifests: what the folder held when the task left, and those lately sent or received
 *     incoming/  what has been fetched for a handoff to this device: `objects` by hash, and a scratch `git`
 *     plan.json  where that goes once the owner has released the task
 *     mirror/    a standby's copy of the files
 *     outgoing/  git history packed for a peer
 */
import { readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Device } from "../../agent/device/device";
import type { Home } from "../home/home";
import { ifPresent, lstatIfPresent } from "../os/fs";
import { ManifestStore } from "./manifest-store";

/** How long a transfer that was cut can still be resumed. */
export const RESUMABLE_MS = 24 * 3_600_000;

export function stagingOf(home: Home, task: string) {
  const inside = (name: string) => join(home.task(task), "staging", name);
  return {
    lists: new ManifestStore(inside("lists")),
    incoming: inside("incoming"),
    plan: inside("plan.json"),
    mirror: inside("mirror"),
    outgoing: inside("outgoing"),
  };
}

export const discard = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true });

/** Removes what has lain unused for a day, unless the task is on its way here or this device is its standby. */
export async function sweepStaging(
  home: Home,
  { taskCache, key }: Pick<Device, "taskCache" | "key">,
  now: number,
): Promise<void> {
  for (const task of ifPresent(() => readdirSync(dirname(home.task("any")))) ?? []) {
    const { incoming, mirror, outgoing } = stagingOf(home, task);
    for (const folder of [incoming, mirror, outgoing]) {
      const stats = lstatIfPresent(join(folder, "objects")) ?? lstatIfPresent(folder);
      if (!stats || now - stats.mtimeMs < RESUMABLE_MS) continue;
      await taskCache.with(task, async (held) => {
        if (!held.exists) return;
        const { state } = held;
        const isNeeded = folder === mirror ? state.standby === key : state.handoff !== undefined;
        if (!isNeeded) await discard(folder);
      });
    }
  }
}
