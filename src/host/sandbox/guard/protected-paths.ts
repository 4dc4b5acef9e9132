/**
 * Watches the paths that a mount cannot protect: it cannot stop a file from being created, nor a symbolic link from
 * being replaced. Where either would plant a program, the change is undone as soon as `fs.watch` reports it. The new
 * file is moved away, not deleted: it may be the user's.
 */
import { type FSWatcher, renameSync, symlinkSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { ifAccessible, tryLstat, tryReadlink, tryRealpath } from "../../os/fs";
import type { Attendant, Note } from "../../shell/worker-pool";
import { keptPath, move, type Storage } from "../storage";

/** A path that no mount can protect: it must stay absent, or stay this symbolic link. */
export interface ProtectedPath {
  path: string;
  link?: string;
}

/** Takes a path out of the way, and keeps what it held. */
export type Quarantine = (path: string) => void;

/** A rename disarms it at once. It then leaves the workspace, where `git add` would pick it up. */
export const quarantineTo =
  (storage: Storage): Quarantine =>
  (path) => {
    const aside = `${path}.blocked-${crypto.randomUUID().slice(0, 8)}`;
    ifAccessible(() => {
      renameSync(path, aside);
      move(aside, keptPath(storage, path));
    });
  };

export const undoneNote = (paths: string[], { kept }: Storage): Note[] =>
  paths.length === 0
    ? []
    : [
        {
          text: `The sandbox undid a change to ${paths.join(", ")}, which decides what runs later. What was written is in ${kept}.`,
          isUndone: true,
          paths,
        },
      ];

function restore({ path, link }: ProtectedPath, quarantine: Quarantine): boolean {
  if (link === undefined ? !tryLstat(path) : tryReadlink(path) === link) return false;
  // Through a linked folder this would change a file somewhere else, so the link goes.
  const folder = dirname(path);
  if (tryRealpath(folder) !== folder) return tryReadlink(folder) !== undefined && restore({ path: folder }, quarantine);
  quarantine(path);
  if (link !== undefined) symlinkSync(link, path);
  return true;
}

export class ProtectedPathWatcher implements Attendant {
  private armed = false;
  private readonly undone = new Set<string>();
  private readonly watchers: FSWatcher[];
  private failure?: unknown;

  constructor(
    private readonly protectedPaths: ProtectedPath[],
    private readonly storage: Storage,
  ) {
    const names = new Set(protectedPaths.map(({ path }) => basename(path)));
    const onChange = (_: unknown, name: string | null) => {
      try {
        if (name === null || names.has(name)) this.inspect();
      } catch (error) {
        this.failure = error;
      }
    };
    const folders = new Set(protectedPaths.map(({ path }) => dirname(path)));
    this.watchers = [...folders].flatMap(
      (folder) => ifAccessible(() => watch(folder, { persistent: false }, onChange)) ?? [],
    );
  }

  begin(): void {
    this.armed = true;
  }

  idle(): void {
    this.armed = false;
  }

  private inspect(): void {
    for (const entry of this.armed ? this.protectedPaths : [])
      if (restore(entry, quarantineTo(this.storage))) this.undone.add(entry.path);
  }

  report(): Note[] {
    const { failure } = this;
    this.failure = undefined;
    if (failure) throw failure;
    this.inspect();
    const undone = [...this.undone];
    this.undone.clear();
    return undoneNote(undone, this.storage);
  }

  close(): void {
    for (const watcher of this.watchers) watcher.close();
    this.inspect();
  }
}
