/** Looks for a project's folder on this computer: one that has been renamed or moved, or another clone. */
import { existsSync, mkdirSync, readdirSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import type { Home } from "../home/home";
import { ifAccessible, nearestExisting, realPathOf, textIfPresent, tryLstat, writeAtomically } from "../os/fs";
import { stagingOf } from "./staging";

export const MAX_SEARCH_DEPTH = 4;
export const MAX_FOLDERS_SEARCHED = 3000;

/** macOS asks the user before a program may read the last few. */
const UNSEARCHED = new RegExp(
  `^(\\..*|node_modules|Library|AppData|snap${process.platform === "darwin" ? "|Desktop|Documents|Downloads|Movies|Music|Pictures" : ""})$`,
);

/** The folders under these, nearest first. It enters no link and no repository. */
export function* foldersUnder(...roots: string[]): Generator<{ path: string; isRepository: boolean }> {
  const depths = new Map(roots.map((root) => [realPathOf(root), 0]));
  let count = 0;
  for (const [path, depth] of depths) {
    if (++count > MAX_FOLDERS_SEARCHED) return;
    const entries = ifAccessible(() => readdirSync(path, { withFileTypes: true })) ?? [];
    const isRepository = entries.some(({ name }) => name === ".git");
    yield { path, isRepository };
    for (const entry of depth === 0 || (!isRepository && depth < MAX_SEARCH_DEPTH) ? entries : [])
      if (entry.isDirectory() && !UNSEARCHED.test(entry.name)) depths.getOrInsert(join(path, entry.name), depth + 1);
  }
}

/** A rename keeps a folder's inode and birth time. A new folder may get an old one's inode, but not its time. */
const identityOf = (stats: Stats | undefined) => stats?.isDirectory() && `${stats.ino} ${stats.birthtimeMs}`;

const fileOf = (home: Home, task: string) => join(stagingOf(home, task).folder, "folders.json");

const identitiesOf = (home: Home, task: string): Record<string, string> =>
  z.record(z.string(), z.string()).parse(JSON.parse(textIfPresent(fileOf(home, task)) || "{}"));

/** Call it when the task's files leave a folder, so that `whereIs` knows the folder again. */
export function rememberFolder(home: Home, task: string, folder: string): void {
  const [known, identity] = [identitiesOf(home, task), identityOf(tryLstat(folder))];
  if (!identity || known[folder] === identity) return;
  mkdirSync(dirname(fileOf(home, task)), { recursive: true, mode: 0o700 });
  writeAtomically(fileOf(home, task), JSON.stringify({ ...known, [folder]: identity }));
}

/** Where a folder that the task had is now, or its old path if that exists or it is not found. `hint` is tried first. */
export function whereIs(home: Home, task: string, folder: string, hint?: string): string {
  const identity = existsSync(folder) ? undefined : identitiesOf(home, task)[folder];
  if (!identity) return folder;
  const isIt = (path: string) => identityOf(tryLstat(path)) === identity;
  if (hint && isIt(hint)) return hint;
  return foldersUnder(nearestExisting(folder), home.userHome).find(({ path }) => isIt(path))?.path ?? folder;
}
