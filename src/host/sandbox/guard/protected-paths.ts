/**
 * Watches the paths that a mount cannot protect: it cannot stop a file from being created, nor a symbolic link from
 * being replaced. Where either would plant a program, the change is undone as soon as `fs.watch` reports it. The new
 * file is renamed, not deleted: it may be the user's.
 */
import { type FSWatcher, renameSync, symlinkSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { ifAccessible, tryLstat, tryReadlink, tryRealpath } from "../../os/fs";
import type { PathGuard } from "../../shell/worker-pool";

/** A path that no mount can protect: it must stay absent, or stay this symbolic link. */
export interface ProtectedPath {
  path: string;
  link?: string;
}

export function quarantine(path: string): void {
  ifAccessible(() => renameSync(path, `${path}.blocked-${crypto.randomUUID().slice(0, 8)}`));
}

function restore({ path, link }: ProtectedPath): boolean {
  if (link === undefined ? !tryLstat(path) : tryReadlink(path) === link) return false;
  // Through a linked folder this would change a file somewhere else, so the link goes.
  const folder = dirname(path);
  if (tryRealpath(folder) !== folder) return tryReadlink(folder) !== undefined && restore({ path: folder });
  quarantine(path);
  if (link !== undefined) symlinkSync(link, path);
  return true;
}

export class ProtectedPathWatcher implements PathGuard {
  armed = false;
  private readonly undone = new Set<string>();
  private readonly watchers: FSWatcher[];
  private failure?: unknown;

  constructor(private readonly protectedPaths: ProtectedPath[]) {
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

  private inspect(): void {
    if (this.armed) for (const entry of this.protectedPaths) if (restore(entry)) this.undone.add(entry.path);
  }

  report(): string[] {
    const { failure } = this;
    this.failure = undefined;
    if (failure) throw failure;
    this.inspect();
    const undone = [...this.undone];
    this.undone.clear();
    return undone;
  }

  close(): void {
    for (const watcher of this.watchers) watcher.close();
    this.inspect();
  }
}
