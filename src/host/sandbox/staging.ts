/**
 * Lets a command make an approved path outside the workspace. Only an existing path can be mounted, and to mount its
 * folder would open more than the user approved.
 */
import { rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { nearestExisting, tryLstat, tryReaddir, tryRealpath } from "../os/fs";
import type { Note } from "../shell/worker-pool";
import { keptPath, madeFolder, move, type Storage } from "./storage";

/** Makes the files that a redirect or `cp` is about to. Returns a function that removes those that were never written. */
export function makeEmptyFiles(paths: string[]): () => void {
  const lackingFolder = paths.find((path) => tryRealpath(dirname(path)) !== dirname(path));
  if (lackingFolder)
    throw new Refusal(`The sandbox cannot make the folder for ${lackingFolder}. Make it with mkdir first.`);
  const made = [...new Set(paths)].map((path) => {
    writeFileSync(path, "", { flag: "wx" });
    return { path, changedMs: tryLstat(path)?.mtimeMs };
  });
  return () => {
    for (const { path, changedMs } of made)
      if (tryLstat(path)?.mtimeMs === changedMs && !tryLstat(path)?.size) unlinkSync(path);
  };
}

/** Removes what mounts left in a folder. Returns whether it is gone, which it is not if it held any data. */
function prune(path: string): boolean {
  const stats = tryLstat(path);
  if (!stats) return true;
  if (stats.isFile() && stats.size > 0) return false;
  if (stats.isDirectory() && tryReaddir(path).filter((name) => !prune(join(path, name))).length > 0) return false;
  (stats.isDirectory() ? rmdirSync : unlinkSync)(path);
  return true;
}

/** For a path that may become a file or a folder: the command sees an empty folder in place of the one that holds it. */
export class Staging {
  /** The task's own folder, by the real one that it stands in for. */
  readonly folders = new Map<string, string>();
  private readonly wanted = new Set<string>();

  constructor(private readonly storage: Storage) {}

  /** Returns the real folder and its stand-in. */
  add(path: string): [holder: string, source: string] {
    const holder = nearestExisting(path);
    const source = this.folders.get(holder) ?? madeFolder(keptPath(this.storage, holder));
    this.folders.set(holder, source);
    this.wanted.add(join(holder, relative(holder, path).replace(/\/.*/s, "")));
    return [holder, source];
  }

  /** Moves what was approved to its real place. Whatever else the command made there is kept, and named. */
  finish(): Note[] {
    for (const path of this.wanted) {
      const made = join(this.folders.get(dirname(path)) ?? "", relative(dirname(path), path));
      if (tryLstat(made) && !tryLstat(path)) move(made, path);
    }
    return [...this.folders].flatMap(([holder, source]) => {
      if (prune(source)) return [];
      const names = tryReaddir(source).join(", ");
      const text = `${names} did not reach ${holder}, which was not approved. It is in ${source}.`;
      return { text: `${text} To ask the user for a path, name it in the command.`, isUndone: true };
    });
  }
}
