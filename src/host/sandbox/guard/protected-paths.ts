/**
 * A mount cannot stop a file from being created, nor a symbolic link from being replaced. Where either would plant a
 * program, the change is undone as soon as it is seen. The new file is renamed, not deleted: it may be the user's.
 */
import { type FSWatcher, renameSync, symlinkSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { ifAccessible, tryLstat, tryReadlink, tryRealpath } from "../../os/fs";
import type { PathGuard } from "../../shell/worker-pool";

/** A path that no mount can protect: it must stay absent, or stay this symbolic link. */
export interface Fixture {
  path: string;
  link?: string;
}

export function quarantine(path: string): void {
  ifAccessible(() => renameSync(path, `${path}.blocked-${crypto.randomUUID().slice(0, 8)}`));
}

function restore({ path, link }: Fixture): boolean {
  if (link === undefined ? !tryLstat(path) : tryReadlink(path) === link) return false;
  // Through a linked folder this would change a file somewhere else, so the link goes.
  const folder = dirname(path);
  if (tryRealpath(folder) !== folder) return tryReadlink(folder) !== undefined && restore({ path: folder });
  quarantine(path);
  if (link !== undefined) symlinkSync(link, path);
  return true;
}

export class ProtectedPaths implements PathGuard {
  armed = false;
  private readonly undone = new Set<string>();
  private readonly watchers: FSWatcher[];
  private failure?: unknown;

  constructor(private readonly fixtures: Fixture[]) {
    const names = new Set(fixtures.map(({ path }) => basename(path)));
    const onChange = (_: unknown, name: string | null) => {
      try {
        if (name === null || names.has(name)) this.inspect();
      } catch (error) {
        this.failure = error;
      }
    };
    const folders = new Set(fixtures.map(({ path }) => dirname(path)));
    this.watchers = [...folders].flatMap(
      (folder) => ifAccessible(() => watch(folder, { persistent: false }, onChange)) ?? [],
    );
  }

  private inspect(): void {
    if (this.armed) for (const fixture of this.fixtures) if (restore(fixture)) this.undone.add(fixture.path);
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
