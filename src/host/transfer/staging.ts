/**
 * What a handoff keeps under a task's `staging` folder. File contents and manifests are in the device's store.
 *
 *     incoming/  large files that have partly arrived, in `objects`, and a scratch `git`
 *     plan.json  what the folder is to get once the owner has released the task
 *     outgoing/  git history packed for a peer
 */
import { readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Device } from "../../agent/device/device";
import type { TaskState } from "../../task/state";
import { historyOf } from "../history/history";
import type { Home } from "../home/home";
import { ifPresent, lstatIfPresent } from "../os/fs";

/** How long a transfer that was cut can still be resumed. */
export const RESUMABLE_MS = 24 * 3_600_000;

export function stagingOf(home: Home, task: string) {
  const folder = join(home.task(task), "staging");
  const [incoming, outgoing] = [join(folder, "incoming"), join(folder, "outgoing")];
  return { folder, incoming, outgoing, partial: join(incoming, "objects"), plan: join(folder, "plan.json") };
}

export const discard = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true });

/** Lets go of what was fetched for a handoff to this device. */
export async function discardIncoming(home: Home, task: string): Promise<void> {
  const { store, log } = historyOf(home);
  store.commit(() => log.pin(task, "incoming", undefined));
  await discard(stagingOf(home, task).incoming);
}

/** Whether files are on their way, or have arrived and are not yet in place. */
export const isMoving = ({ handoff, term: { opened } }: TaskState): boolean =>
  handoff !== undefined || (opened.kind === "claim" && !!opened.body?.failure);

/** Removes what has lain unused for a day, unless the task is on its way or this device is its standby. */
export async function sweepStaging(
  home: Home,
  { taskCache, key }: Pick<Device, "taskCache" | "key">,
  now: number,
): Promise<void> {
  const isUnneeded = (task: string, at: number | undefined, needs: (state: TaskState) => boolean) =>
    at !== undefined && now - at >= RESUMABLE_MS && taskCache.with(task, (held) => held.exists && !needs(held.state));
  for (const task of ifPresent(() => readdirSync(dirname(home.task("any")))) ?? []) {
    const { incoming, outgoing, partial } = stagingOf(home, task);
    const fetchedAt = (lstatIfPresent(partial) ?? lstatIfPresent(incoming))?.mtimeMs;
    if (await isUnneeded(task, fetchedAt, isMoving)) await discard(incoming);
    if (await isUnneeded(task, lstatIfPresent(outgoing)?.mtimeMs, isMoving)) await discard(outgoing);
  }
  if (!lstatIfPresent(home.snapshots)) return;
  const history = historyOf(home);
  const needs = { incoming: isMoving, standby: (state: TaskState) => state.standby === key };
  for (const role of ["incoming", "standby"] as const)
    for (const { task, at } of history.log.pins(role))
      if (await isUnneeded(task, at, needs[role]))
        await history.collect(false, () => history.log.pin(task, role, undefined));
}
