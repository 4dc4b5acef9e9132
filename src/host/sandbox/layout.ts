/** What one command sees of the file system, and the rules that build it. Each platform's sandbox enforces the same. */
import { dirname, join } from "node:path";
import { isSecretPath, isWithin, runsLater } from "../../task/policy/paths";
import type { Repository } from "../git/repository";
import { pathAndParents, tryLstat, tryReaddir, tryReadlink, tryRealpath } from "../os/fs";
import type { Opening } from "../shell/shell";
import type { ProtectedPath } from "./guard/protected-paths";
import type { Finding } from "./guard/scan";

/**
 * `scratch` replaces a folder with one of the task's own, on disk. `empty` shows only what other rules put in it, and
 * takes no writes. `cache` shows the user's folder and keeps writes apart. `draft` keeps existing files read-only, and
 * drops new ones afterwards.
 */
export type Access = "read" | "write" | "hide" | "scratch" | "empty" | "cache" | "draft";

/** Where a program's own home is when the user's is in view. */
export const AGENT_HOME = "/var/tmp/agent";

/** What a scan found at one moment, for telling afterwards which repositories and settings are new. */
export interface ScanSnapshot {
  repositories: Repository[];
  isNewSetting(finding: Finding): boolean;
  isNewFolder(folder: string): boolean;
}

export interface Layout extends ScanSnapshot {
  /** Outer paths first. The nearest rule decides, and a path under none is not visible. */
  rules: [path: string, access: Access][];
  /** The folder behind each `scratch` rule. */
  sources: Map<string, string>;
  protectedPaths: ProtectedPath[];
  /** The protected paths that git may change in this command, and that are checked afterwards, each with its repository. */
  unlocked: Map<string, Repository>;
  /** The folders and files outside the task's own storage that it can write. */
  writable: string[];
  /** What git must be told, to work in this layout. */
  gitSettings: Record<string, string>;
  /** Whether the user's home is the workspace's or was opened, so that nothing can be put in its place. */
  showsHome: boolean;
  /** Changes when a sandbox built for an earlier layout no longer enforces this one. */
  stamp: string;
}

export class Rules {
  readonly all = new Map<string, Access>();
  readonly sources = new Map<string, string>();
  readonly protectedPaths: ProtectedPath[] = [];
  readonly gitSettings: Record<string, string> = {};
  readonly unlocked = new Map<string, Repository>();

  constructor(
    private readonly open: Opening[],
    /** The repository whose git may change a protected path in this command, if any. */
    private readonly unlockedFor: (path: string) => Repository | undefined = () => undefined,
  ) {}

  at(path: string): Access | undefined {
    return this.all.get(pathAndParents(path).find((outer) => this.all.has(outer)) ?? "");
  }

  shows(path: string): boolean {
    return this.at(path) === "read" || this.at(path) === "write";
  }

  replace(path: string, source: string): void {
    this.all.set(path, "scratch");
    this.sources.set(path, source);
  }

  /**
   * Makes each writable parent a mount point, which cannot be renamed, so a guarded path cannot be swapped from above.
   */
  pin(folder: string): void {
    for (const outer of pathAndParents(folder)) if (this.at(outer) === "write") this.all.set(outer, "write");
  }

  /** Opening a folder does not open the secrets in it, unless the folder itself is a secret or runs-later path. */
  private opening(path: string) {
    const isWhole = ({ path: opened, isHeld, withSecrets }: Opening) =>
      isHeld ? withSecrets : isSecretPath(`${opened}/`) || runsLater(opened);
    const found = this.open.filter((open) => open.path === path || (isWithin(open.path, path) && isWhole(open)));
    return found.find(({ write }) => write) ?? found[0];
  }

  /**
   * A missing path or a symbolic link cannot be mounted, so it is watched instead. A link's target is made read-only
   * too.
   */
  makeReadOnly(path: string): void {
    if (this.opening(path)?.write || this.open.some((open) => open.write && isWithin(path, open.path))) return;
    const real = tryRealpath(path);
    if (!tryLstat(path) && this.unlock(path)) return;
    if (real !== path) this.watch(path);
    if (!real || this.at(real) !== "write" || this.unlock(real)) return;
    this.all.set(real, "read");
    this.pin(dirname(real));
  }

  /** Keeps a path that undo has no copy of from being changed, removed or moved, but for what is opened in it. */
  preserve(path: string): void {
    const opened = this.open.flatMap((open) => (open.write ? open.path : []));
    if (this.at(path) !== "write" || tryRealpath(path) !== path || opened.some((each) => isWithin(each, path))) return;
    for (const [inner, access] of this.all)
      if (access === "write" && isWithin(path, inner) && !opened.some((each) => isWithin(each, inner)))
        this.all.delete(inner);
    this.all.set(path, "read");
    this.pin(dirname(path));
    for (const inner of opened)
      if (this.at(inner) === "read" && isWithin(path, inner) && !this.all.has(inner) && tryRealpath(inner) === inner)
        this.all.set(inner, "write");
  }

  /** Leaves a protected path writable, if git may change it. */
  unlock(path: string): boolean {
    const repository = this.at(path) === "write" && this.unlockedFor(path);
    return !!repository && !!this.unlocked.set(path, repository);
  }

  /** Has any change to this path undone, since no mount can prevent one. */
  watch(path: string): void {
    if (this.at(path) !== "write" || this.opening(path)?.write) return;
    this.protectedPaths.push({ path, link: tryReadlink(path) });
    this.pin(pathAndParents(dirname(path)).find((outer) => tryRealpath(outer) === outer) ?? "/");
  }

  draft(folder: string): void {
    if (this.at(folder) !== "read" || tryRealpath(folder) !== folder || !tryLstat(folder)?.isDirectory()) return;
    this.all.set(folder, "draft");
    for (const path of tryReaddir(folder).map((name) => join(folder, name)))
      if (!this.all.has(path) && !tryReadlink(path)) this.all.set(path, "read");
  }

  hide(path: string): void {
    const real = tryRealpath(path);
    if (!real || !this.shows(real)) return;
    const opened = this.opening(real) ?? this.opening(path);
    if (!opened) this.all.set(real, "hide");
    else if (!opened.write) this.makeReadOnly(real);
  }

  /**
   * A mount at /tmp/a/b needs a /tmp/a in the task's own folder. That must take no writes, or `../file` would seem to
   * reach the real /tmp/a.
   */
  closeParentsIn(temporary: string): void {
    for (const path of [...this.all.keys()].filter((inner) => isWithin(temporary, dirname(inner)))) {
      const top = pathAndParents(path).find((outer) => dirname(outer) === temporary);
      if (top && !this.all.has(top) && this.all.get(temporary) === "scratch") this.all.set(top, "empty");
    }
  }
}
