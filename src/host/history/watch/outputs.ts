/** The ignored and large files that each task's own commands made. Removing those again needs no copy. */
import { covers } from "../../os/file-names";
import { ifAccessible } from "../../os/fs";
import { lstatWithin } from "../../workspace/version";
import { CLOCK_LAG_MS, type Seen } from "./seen";

export class Outputs {
  /** The task that made each ignored path that is not inside another. */
  readonly makers = new Map<string, string>();
  /** A file gets another `Seen` when it changes, so one that the user has saved since is not among these. */
  readonly versions = new WeakMap<Seen, string>();
  /** For each task, the end of each of its steps by its start. */
  private readonly steps = new Map<string, Map<number, number>>();
  /** The `.git` folders that somebody else has made or worked in, inside a folder that a task made. */
  private readonly foreign = new Set<string>();

  constructor(private readonly workspace: string) {}

  noteStep(task: string, start: number, end: number): void {
    this.steps.getOrInsert(task, new Map()).set(start, end);
  }

  covers(task: string, path: string): boolean {
    if (!covers({ has: (each) => this.makers.get(each) === task }, path)) return false;
    if (path.endsWith("/.git") && !this.foreign.has(path) && this.changedOutsideSteps(task, path))
      this.foreign.add(path);
    return !this.foreign.has(path);
  }

  has(task: string, seen: Seen | undefined): boolean {
    return !!seen && this.versions.get(seen) === task;
  }

  /** By its ctime, which a commit, a stash or a checkout sets, since each renames a lock file there. */
  private changedOutsideSteps(task: string, gitDir: string): boolean {
    const changed = ifAccessible(() => lstatWithin(this.workspace, gitDir))?.ctimeMs;
    const steps = [...(this.steps.get(task) ?? [])];
    return !!changed && !steps.some(([start, end]) => start - CLOCK_LAG_MS <= changed && changed <= end);
  }
}
