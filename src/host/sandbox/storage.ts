/**
 * What a task's sandbox keeps on disk. Whatever a command can write outside the workspace lands here, never in memory,
 * and outlives the task: a script may have moved the user's only copy of a file there.
 */
import { chmodSync, cpSync, mkdirSync, renameSync, rmSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Home } from "../home/home";
import type { ToolContext } from "../home/tool-context";
import { hasCode, ifPresent, realPathOf, tryLstat, tryReaddir } from "../os/fs";

/** Package caches are large, and can be downloaded again. */
export const CACHE_DAYS = 7;
const DAY_MS = 24 * 3_600_000;

export function storageOf({ home, task, run }: Pick<ToolContext, "home" | "task" | "run">) {
  const root = realPathOf(join(home.task(task), "sandbox"));
  const own = join(root, "runs", run ?? "main");
  const shared = run ? own : root;
  const tmp = join(shared, "tmp");
  return {
    root,
    tmp,
    /** On Linux, the folders behind the temporary paths that commands and file tools use. */
    temporary: new Map([
      ["/tmp", tmp],
      ["/var/tmp", join(shared, "var-tmp")],
      ["/dev/shm", join(shared, "shm")],
    ]),
    /** What was taken out of the workspace, or made where no approval let it stay. */
    kept: join(root, "kept"),
    /** A run has its own, since two overlays cannot share an upper folder. */
    caches: join(own, "caches"),
    /** The user's settings without their credentials. No command can write here. */
    settings: join(own, "settings"),
    agentHomes: join(own, "homes"),
  };
}
export type Storage = ReturnType<typeof storageOf>;

export function madeFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** Across file systems it copies first, and removes the original only then. */
export function move(from: string, to: string): void {
  madeFolder(dirname(to));
  try {
    renameSync(from, to);
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    cpSync(from, to, {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      errorOnExist: true,
      force: false,
    });
    rmSync(from, { recursive: true });
  }
}

export const keptPath = ({ kept }: Storage, path: string): string =>
  join(kept, `${basename(path)}-${crypto.randomUUID().slice(0, 8)}`);

/** Go's module cache and an overlay's work folder have modes that keep their owner from emptying them. */
export async function removeTree(path: string): Promise<void> {
  const remove = () => rm(path, { recursive: true, force: true });
  await remove().catch(() => {
    for (const queue = [path]; queue.length > 0; ) {
      const folder = queue.pop() ?? path;
      if (!tryLstat(folder)?.isDirectory()) continue;
      chmodSync(folder, 0o700);
      for (const name of tryReaddir(folder)) queue.push(join(folder, name));
    }
    return remove();
  });
}

/** The days for which a task's storage is kept count from now. */
export const markUsed = ({ root }: Storage): void => ifPresent(() => utimesSync(root, new Date(), new Date()));

/** `days` is the user's `temp_days`, and 0 keeps all but the caches for good. */
export async function expireStorage(home: Home, days: number, isAtWork: (task: string) => boolean): Promise<void> {
  for (const task of tryReaddir(home.task(""))) {
    const root = join(home.task(task), "sandbox");
    const idleDays = (Date.now() - (tryLstat(root)?.mtimeMs ?? Date.now())) / DAY_MS;
    if (isAtWork(task)) continue;
    if (days > 0 && idleDays > days) await removeTree(root);
    else if (idleDays > CACHE_DAYS)
      for (const run of tryReaddir(join(root, "runs"))) await removeTree(join(root, "runs", run, "caches"));
  }
}
