/** Decides what one command sees of the file system. Each platform's sandbox enforces the same layout. */
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isSecretPath, isWithin, RUNS_LATER, runsLater } from "../../task/policy/paths";
import { followDotGit, isGenuine, type Repository } from "../git/repository";
import type { ToolContext } from "../home/tool-context";
import { ifAccessible, pathAndParents, tryLstat, tryReaddir, tryReadlink, tryRealpath } from "../os/fs";
import type { Reach } from "../shell/shell";
import { gitControlsOf } from "./guard/git-controls";
import type { ProtectedPath } from "./guard/protected-paths";
import { quarantineNewPaths } from "./guard/quarantine-new";
import { type Finding, WorkspaceScan } from "./guard/scan";
import { findToolchains, type Toolchains } from "./toolchains";

export type Confinement = Extract<Reach, { sandbox: true }>;

/**
 * `scratch` replaces a folder with one that is private to the task. `cache` is an overlay, whose writes never reach the
 * real folder. `draft` keeps existing files read-only, and drops new ones afterwards.
 */
export type Access = "read" | "write" | "hide" | "scratch" | "cache" | "draft";

/** What a scan found at one moment, for telling afterwards which repositories and settings are new. */
export interface ScanSnapshot {
  repositories: Repository[];
  isNewSetting(finding: Finding): boolean;
}

export interface Layout extends ScanSnapshot {
  /** Outer paths first. The nearest rule decides, and a path under none is not visible. */
  rules: [path: string, access: Access][];
  protectedPaths: ProtectedPath[];
  /** Changes when a sandbox built for an earlier layout no longer enforces this one. */
  stamp: string;
}

const SCRATCH = ["/tmp", "/var/tmp"];
const KERNEL = ["/proc", "/dev", "/sys"];
const HOME_START_UP = [
  ...new Set([...RUNS_LATER.map((path) => path.replace(/\/.*/, "")), ".ssh", ".local", ".bash_aliases", ".xprofile"]),
].filter((name) => name !== ".git");

class Rules {
  readonly all = new Map<string, Access>();
  readonly protectedPaths: ProtectedPath[] = [];

  constructor(private readonly open: Confinement["open"]) {}

  at(path: string): Access | undefined {
    return this.all.get(pathAndParents(path).find((outer) => this.all.has(outer)) ?? "");
  }

  shows(path: string): boolean {
    return this.at(path) === "read" || this.at(path) === "write";
  }

  /**
   * Makes each writable parent a mount point, which cannot be renamed, so a guarded path cannot be swapped from above.
   */
  pin(folder: string): void {
    for (const outer of pathAndParents(folder)) if (this.at(outer) === "write") this.all.set(outer, "write");
  }

  /** Opening a folder does not open the secrets in it, unless the folder itself is a secret or runs-later path. */
  private opening(path: string) {
    const isSpecial = (opened: string) => isSecretPath(`${opened}/`) || runsLater(opened);
    const found = this.open.filter((open) => open.path === path || (isWithin(open.path, path) && isSpecial(open.path)));
    return found.find(({ write }) => write) ?? found[0];
  }

  /**
   * A missing path or a symbolic link cannot be mounted, so it is watched instead. A link's target is made read-only
   * too.
   */
  makeReadOnly(path: string): void {
    if (this.opening(path)?.write || this.open.some((open) => open.write && isWithin(path, open.path))) return;
    const real = tryRealpath(path);
    if (real !== path) this.watch(path);
    if (!real || this.at(real) !== "write") return;
    this.all.set(real, "read");
    this.pin(dirname(real));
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
}

export class LayoutPlanner {
  readonly toolchains: Toolchains;
  /** baton's own home, config and socket. */
  private readonly own: string[];
  private readonly enclosing?: Repository;
  private readonly scan: WorkspaceScan;
  private firstSockets?: Set<string>;

  constructor(private readonly context: ToolContext) {
    const { workspace, home } = context;
    this.toolchains = findToolchains(context.variables, workspace);
    this.own = [home.root, dirname(home.config), home.config, dirname(home.socket)].flatMap(
      (path) => tryRealpath(path) ?? [],
    );
    const inner = [home.blobs, dirname(home.task(context.task))].flatMap((path) => tryRealpath(path) ?? []);
    if (workspace === "/" || this.own.includes(workspace) || inner.some((path) => isWithin(path, workspace)))
      throw new Refusal(`Commands cannot be sandboxed in ${workspace}. Start the task in a project's folder.`);
    const tops = pathAndParents(workspace).filter((top) => top === workspace || !this.isShared(top));
    const nearest = tops.map(followDotGit).find(Boolean);
    this.enclosing = nearest && isGenuine(nearest) && !this.isOwn(nearest.commonDir) ? nearest : undefined;
    this.scan = this.scanOf(this.enclosing?.top ?? workspace);
  }

  private scanOf(root: string): WorkspaceScan {
    return new WorkspaceScan(root, this.toolchains.home, [...this.own, ...KERNEL]);
  }

  /** Whether more than one project lives in this folder. */
  private isShared(folder: string): boolean {
    const managed = tryRealpath(this.context.home.workspaces);
    const isAboveManaged = managed && isWithin(managed, this.context.workspace) && isWithin(folder, managed);
    return isAboveManaged || [this.toolchains.home, ...SCRATCH].some((shared) => isWithin(folder, shared));
  }

  /** Whether this is baton's own, which no approval opens. */
  isOwn(path: string): boolean {
    const { workspace } = this.context;
    return this.own.some((own) => isWithin(own, path) && !(isWithin(workspace, path) && isWithin(own, workspace)));
  }

  /** A plan made `ahead` of any command changes nothing, so it may differ from the one that the command gets. */
  async plan(reach: Confinement, ahead = false): Promise<Layout> {
    const { workspace, home, task } = this.context;
    const open = reach.open
      .filter(({ path }) => path !== "/" && !this.isOwn(path) && !KERNEL.some((kernel) => isWithin(kernel, path)))
      .map(({ path, write }) => ({ path, write: write && (reach.write || !isWithin(workspace, path)) }));
    const rules = new Rules(open);
    const access = reach.write ? "write" : "read";
    const { toolchains, enclosing } = this;

    for (const path of [...SCRATCH, toolchains.home]) if (!isWithin(workspace, path)) rules.all.set(path, "scratch");
    for (const path of toolchains.readable) rules.all.set(path, "read");
    for (const { path } of toolchains.caches) rules.all.set(path, "cache");
    const unchanging = new Set(rules.all.keys());
    if (enclosing) rules.all.set(enclosing.top, "read").set(enclosing.commonDir, access);
    rules.all.set(workspace, access);
    unchanging.delete(workspace);

    const own = await this.scan.findings();
    const isNewSetting = this.scan.newSettingTest();
    // Sockets that appear later are taken for the task's own, except in a folder that other programs use.
    const sockets = this.firstSockets ?? new Set(own.filter(({ is }) => is === "socket").map(({ path }) => path));
    if (!ahead) this.firstSockets = sockets;
    const findings = own.filter(({ is, path }) => is !== "socket" || sockets.has(path) || this.isShared(workspace));
    const grantOpened = () => {
      const wanted = open.filter(({ path, write }) => (write ? rules.at(path) !== "write" : !rules.shows(path)));
      const present = wanted.filter(({ path }) => tryRealpath(path) === path);
      for (const { path, write } of present) rules.all.set(path, write ? "write" : "read");
      return present;
    };
    const scanAll = async (granted: { path: string }[]) =>
      (await Promise.all(granted.map(({ path }) => this.scanOf(path).findings()))).flat();
    findings.push(...(await scanAll(grantOpened())));
    this.guard(rules, findings);
    // What was opened may lie in a folder that has just been hidden.
    this.guard(rules, await scanAll(grantOpened()));

    const repositories = repositoriesAmong(findings).filter(({ commonDir }) => rules.shows(commonDir));
    for (const repository of repositories) this.guardRepository(rules, repository, ahead);
    if (isWithin(workspace, toolchains.home))
      for (const name of HOME_START_UP)
        if (!tryLstat(join(toolchains.home, name))) rules.watch(join(toolchains.home, name));
    for (const path of toolchains.rootOnly) rules.hide(path);
    for (const path of this.own.filter((path) => rules.shows(path))) {
      rules.all.set(path, "hide");
      rules.pin(dirname(path));
    }
    for (const path of reach.drafts ?? []) rules.draft(path);
    const attachments = tryRealpath(join(home.task(task), "attachments"));
    if (attachments) rules.all.set(attachments, "read");

    const sorted = [...rules.all].sort(([a], [b]) => a.length - b.length);
    const stamp = sorted.map(([path, access]) => (unchanging.has(path) ? "" : `${access} ${path} ${identityOf(path)}`));
    const { protectedPaths } = rules;
    return {
      rules: sorted,
      protectedPaths,
      repositories,
      isNewSetting,
      stamp: JSON.stringify([stamp, protectedPaths]),
    };
  }

  async snapshot(): Promise<ScanSnapshot> {
    return { repositories: repositoriesAmong(await this.scan.findings()), isNewSetting: this.scan.newSettingTest() };
  }

  /** Quarantines the hooks and settings that have appeared since this snapshot. Returns their paths. */
  async quarantineNew({ repositories, isNewSetting }: ScanSnapshot, { write, open }: Confinement): Promise<string[]> {
    if (!write) return [];
    const findings = await this.scan.findings();
    const isNew = (folder: string) => !repositories.some(({ commonDir }) => commonDir === folder);
    const isInside = (path: string) => isWithin(this.context.workspace, path) && !this.isOwn(path);
    const isApproved = (path: string) =>
      open.some((each) => each.write && (isWithin(each.path, path) || isWithin(path, each.path)));
    const gitFolders = repositoriesAmong(findings).flatMap(({ commonDir }) =>
      isNew(commonDir) && isInside(commonDir) ? commonDir : [],
    );
    const settings = findings.filter(isNewSetting).flatMap(({ path }) => (isInside(path) ? path : []));
    return quarantineNewPaths({ gitFolders, settings }, isApproved);
  }

  private guard(rules: Rules, findings: Finding[]): void {
    for (const { path, is } of findings) {
      if (is === "runs-later" || is === "secret-folder" || (is === "git" && !tryLstat(path)?.isDirectory()))
        rules.makeReadOnly(path);
      else if (is === "private") {
        if (tryReadlink(path)) rules.watch(path);
        if (!this.toolchains.readable.includes(tryRealpath(path) ?? path)) rules.hide(path);
      } else if (is !== "git") {
        const real = tryRealpath(path);
        if (real && !tryLstat(real)?.isDirectory()) rules.hide(path);
        // Some files are secret only because of the folder that they are in.
        if (is === "secret" && !isSecretPath(basename(path))) rules.pin(dirname(path));
      }
    }
  }

  private guardRepository(rules: Rules, repository: Repository, ahead: boolean): void {
    const { readOnly, mustExist, mustNotExist } = gitControlsOf(repository, this.toolchains.home);
    for (const { path, folder } of ahead ? [] : mustExist) {
      if (rules.at(path) !== "write" || tryLstat(path) || tryRealpath(dirname(path)) !== dirname(path)) continue;
      ifAccessible(() => (folder ? mkdirSync(path) : writeFileSync(path, "", { flag: "wx" })));
    }
    // Hooks kept at the top of the working tree would make all of it read-only.
    for (const path of readOnly) if (relative(path, repository.top) !== "") rules.makeReadOnly(path);
    for (const path of mustNotExist) rules.watch(path);
  }
}

const repositoriesAmong = (findings: Finding[]): Repository[] =>
  findings.flatMap(({ is, path }) => (is === "git" && followDotGit(dirname(path))) || []);

/** A bind mount is lost when something outside replaces the file under it, which changes this. */
function identityOf(path: string): string {
  const stats = tryLstat(path);
  return `${stats?.ino} ${stats?.isDirectory() ? stats.birthtimeMs : stats?.ctimeMs}`;
}
