/** What the test knows from watching the disk: who wrote each version of each file, and which of them baton replaced. */
import { ok } from "node:assert";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

export const PATHS = ["a", "b", "c", "src/d", "src/e", "src/deep/f"];
/** Git ignores them, so they never travel. */
export const IGNORED = ["out/g", "out/deep/h", "src/i.db"];
export const ABSENT = "absent";

/** For each path, its first line, which is written only once, with its size and mode. */
export type Picture = Record<string, string>;

export function pictureOf(folder: string): Picture {
  const versionAt = (file: string) => {
    if (!existsSync(file)) return ABSENT;
    const text = readFileSync(file, "latin1");
    return `${text.slice(0, text.indexOf("\n"))} ${text.length} ${(statSync(file).mode & 0o777).toString(8)}`;
  };
  return Object.fromEntries([...PATHS, ...IGNORED].map((path) => [path, versionAt(join(folder, path))]));
}

/** A version without its mode. */
export const contentOf = (version: string): string => version.split(" ", 2).join(" ");

export const changed = (before: Picture, after: Picture): string[] =>
  Object.keys(before).filter((path) => before[path] !== after[path]);

/** What a change gave a file: a content, or only a mode. */
const effect = (from: string, to: string): string => (contentOf(from) === contentOf(to) ? "mode" : to);

/** Sets of versions of files, by a name such as a folder or a task. */
export class Versions {
  readonly all = new Map<string, Map<string, Set<string>>>();

  add(name: string, path: string, version: string): void {
    this.all.getOrInsert(name, new Map()).getOrInsert(path, new Set()).add(contentOf(version));
  }

  has = (name: string, path: string, version: string): boolean =>
    !!this.all.get(name)?.get(path)?.has(contentOf(version));
}

export class Ledger {
  /** By folder: what baton replaced or deleted, and so must be able to bring back. */
  readonly owed = new Versions();
  /** By task: what its own steps left. */
  readonly made = new Versions();
  /** By folder: what it has held, or been offered by a handoff. */
  readonly known = new Versions();

  saw(folder: string, picture: Picture): void {
    for (const [path, version] of Object.entries(picture)) this.known.add(folder, path, version);
  }

  replaced(folder: string, before: Picture, after: Picture): void {
    for (const path of changed(before, after))
      if (before[path] !== ABSENT && contentOf(before[path]) !== contentOf(after[path]))
        this.owed.add(folder, path, before[path]);
    for (const picture of [before, after]) this.saw(folder, picture);
  }

  stepped(task: string, folder: string, before: Picture, after: Picture): void {
    this.replaced(folder, before, after);
    for (const path of changed(before, after)) this.made.add(task, path, effect(before[path], after[path]));
  }

  reverted(task: string, before: Picture, after: Picture): void {
    for (const path of changed(before, after)) {
      const gone = effect(after[path], before[path]);
      ok(this.made.has(task, path, gone), `undo took back ${path} (${gone}), which is not the task's`);
      // The task takes what an undo leaves to other devices, and a rewind can take that back in turn.
      this.made.add(task, path, effect(before[path], after[path]));
    }
  }
}
