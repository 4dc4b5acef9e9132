/** Decides what one command sees of the file system, and afterwards finds what it has planted. */
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isSecretPath, isWithin, RUNS_LATER } from "../../task/policy/paths";
import { followDotGit, isGenuine, type Repository } from "../git/repository";
import type { ToolContext } from "../home/tool-context";
import { ifAccessible, nearestExisting, pathAndParents, tryLstat, tryReadlink, tryRealpath } from "../os/fs";
import type { Confinement, Opening } from "../shell/shell";
import { managedTopOf } from "../workspace/scope";
import { isPublicFile } from "../workspace/secret-files";
import { ownCopyOf } from "./caches";
import { gitControlsOf } from "./guard/git-controls";
import { STAY_LOCKED } from "./guard/git-tree";
import { committedAmong, repositoryToUnlock } from "./guard/git-unlock";
import type { NewPaths } from "./guard/quarantine-new";
import { type Finding, WorkspaceScan } from "./guard/scan";
import { AGENT_HOME, type Layout, Rules, type ScanSnapshot } from "./layout";
import type { Staging } from "./staging";
import type { Storage } from "./storage";
import type { Toolchains } from "./toolchains";

const KERNEL = ["/proc", "/dev", "/sys"];
/** Otherwise `git gc` fails at a reflog that is read-only. */
const KEEP_REFLOGS = { "gc.reflogExpire": "never", "gc.reflogExpireUnreachable": "never" };
const HOME_START_UP = [
  ...new Set([...RUNS_LATER.map((path) => path.replace(/\/.*/, "")), ".ssh", ".local", ".bash_aliases", ".xprofile"]),
].filter((name) => name !== ".git");

/** What one command has besides its reach. */
export interface Extras {
  /** A plan made ahead of any command changes nothing, so it may differ from the one that the command gets. */
  isAhead?: boolean;
  /** A folder of the daemon's to show, with the programs and certificates for the command's logins. */
  kit?: string;
  /** The folder to show as the home. */
  home?: string;
  staging?: Staging;
}

export class LayoutPlanner {
  /** The repository that the workspace is in. */
  readonly enclosing?: Repository;
  /** baton's own home, config and socket. */
  private readonly own: string[];
  private readonly scan: WorkspaceScan;
  /** Of the folders that grants have added. */
  private readonly addedScans = new Map<string, WorkspaceScan>();
  private firstSockets?: Set<string>;
  /** The task's own part of baton's home, or else its workspace. */
  private readonly top: string;

  constructor(
    private readonly context: ToolContext,
    readonly toolchains: Toolchains,
    private readonly storage: Storage,
  ) {
    const { workspace, home } = context;
    this.own = [home.root, dirname(home.config), home.config, dirname(home.socket)].flatMap(
      (path) => tryRealpath(path) ?? [],
    );
    this.top = managedTopOf(workspace, home) ?? workspace;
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

  /** Of the workspace, and of each folder that a grant lets this command write. */
  private scansFor({ open }: Pick<Confinement, "open">): WorkspaceScan[] {
    const added = open.filter(
      ({ isHeld, withSecrets, path }) =>
        isHeld && !withSecrets && tryLstat(path)?.isDirectory() && this.isOutside(path),
    );
    for (const { path } of added) if (!this.addedScans.has(path)) this.addedScans.set(path, this.scanOf(path));
    return [this.scan, ...added.flatMap(({ path }) => this.addedScans.get(path) ?? [])];
  }

  private isOutside(path: string): boolean {
    return !isWithin(this.context.workspace, path) && this.mayOpen(path);
  }

  private mayOpen(path: string): boolean {
    return path !== "/" && !this.isOwn(path) && !KERNEL.some((kernel) => isWithin(kernel, path));
  }

  /** Whether more than one project lives in this folder. */
  private isShared(folder: string): boolean {
    const managed = tryRealpath(this.context.home.workspaces);
    const isAboveManaged = managed && isWithin(managed, this.context.workspace) && isWithin(folder, managed);
    return isAboveManaged || [this.toolchains.home, "/tmp", "/var/tmp"].some((shared) => isWithin(folder, shared));
  }

  /** Whether this is baton's own, which no approval opens. */
  private isOwn(path: string): boolean {
    const { top } = this;
    return this.own.some((own) => isWithin(own, path) && !(isWithin(top, path) && isWithin(own, top)));
  }

  /** The approved files outside the workspace that a command is sure to make. */
  missingFiles({ open }: Confinement): string[] {
    return open.flatMap(({ path, write, isNew }) =>
      write && !isNew && this.isOutside(path) && !tryLstat(path) ? path : [],
    );
  }

  async plan(reach: Confinement, extras: Extras = {}): Promise<Layout> {
    const { workspace, home, task } = this.context;
    const { toolchains, enclosing } = this;
    const open = reach.open
      .filter(({ path }) => this.mayOpen(path))
      .map((opening) => ({ ...opening, write: opening.write && (reach.write || this.isOutside(opening.path)) }));
    /** Those whose protected files git may change. */
    const rewritten: Repository[] = [];
    const rules = new Rules(open, (path) => (rewritten.length > 0 ? repositoryToUnlock(path, rewritten) : undefined));
    const access = reach.write ? "write" : "read";
    const showsHome = [workspace, ...open.map(({ path }) => path)].some((path) => isWithin(path, toolchains.home));
    this.showSurroundings(rules, showsHome, extras.home);
    const unchanging = new Set(rules.all.keys());
    if (enclosing) rules.all.set(enclosing.top, "read").set(enclosing.commonDir, access);
    rules.all.set(workspace, access);
    unchanging.delete(workspace);

    const { found, ...tests } = await this.look(reach);
    // Sockets that appear later are taken for the task's own, except in a folder that other programs use.
    const sockets = this.firstSockets ?? new Set(found.filter(({ is }) => is === "socket").map(({ path }) => path));
    if (!extras.isAhead) this.firstSockets = sockets;
    const isTasks = (path: string) => !sockets.has(path) && !this.isShared(workspace) && isWithin(this.scan.root, path);
    const findings = found.filter(({ is, path }) => is !== "socket" || !isTasks(path));
    findings.push(...(await this.showOpened(rules, open)));
    if (reach.write && reach.rewritesTree) {
      rewritten.push(...repositoriesAmong(findings).filter(({ commonDir }) => rules.at(commonDir) === "write"));
      const secrets = findings.flatMap(({ is, path }) => (is === "secret" ? path : []));
      for (const path of await committedAmong(secrets, rewritten)) rules.unlock(path);
    }
    this.guard(rules, findings);
    // What was opened may lie in a folder that has just been hidden.
    this.guard(rules, await this.showOpened(rules, open));
    for (const path of reach.uncopied ?? []) rules.preserve(path);

    const repositories = repositoriesAmong(findings).filter(({ commonDir }) => rules.shows(commonDir));
    for (const repository of repositories) this.guardRepository(rules, repository, !!extras.isAhead);
    for (const path of [...rules.unlocked.keys()].flatMap((root) => STAY_LOCKED.map((name) => join(root, name))))
      if (tryRealpath(path) === path) rules.all.set(path, "read");
    if (
      [workspace, ...open.flatMap(({ path, isHeld }) => (isHeld ? path : []))].some((path) =>
        isWithin(path, toolchains.home),
      )
    )
      for (const name of HOME_START_UP)
        if (!tryLstat(join(toolchains.home, name))) rules.watch(join(toolchains.home, name));
    for (const path of toolchains.rootOnly) rules.hide(path);
    for (const path of this.own.filter((path) => rules.shows(path))) {
      rules.all.set(path, "hide");
      rules.pin(dirname(path));
    }
    for (const path of reach.drafts ?? []) rules.draft(path);
    for (const path of [join(home.task(task), "attachments"), this.storage.settings, extras.kit ?? ""]) {
      const real = tryRealpath(path);
      if (real) rules.all.set(real, "read");
    }
    unchanging.add(this.storage.settings);
    for (const { path } of open.filter(({ isNew, write, path }) => isNew && write && !tryLstat(path)))
      this.stage(rules, path, extras.staging);
    for (const temporary of this.storage.temporary.keys()) rules.closeParentsIn(temporary);

    const sorted = [...rules.all].sort(([a], [b]) => a.length - b.length);
    const stamp = sorted.map(([path, access]) => (unchanging.has(path) ? "" : `${access} ${path} ${identityOf(path)}`));
    const { protectedPaths, sources, gitSettings } = rules;
    return {
      ...{ rules: sorted, sources, protectedPaths, gitSettings, repositories, ...tests, showsHome },
      unlocked: rules.unlocked,
      writable: sorted.flatMap(([path, access]) => (access === "write" ? path : [])),
      stamp: JSON.stringify([stamp, protectedPaths]),
    };
  }

  /** The temporary folders, the home, the toolchains and their caches. */
  private showSurroundings(rules: Rules, showsHome: boolean, ownHome: string | undefined): void {
    const { toolchains, storage } = this;
    for (const [path, source] of storage.temporary)
      if (!isWithin(this.context.workspace, path)) rules.replace(path, source);
    if (!showsHome) rules.all.set(toolchains.home, "empty");
    if (ownHome)
      rules.replace(isWithin(this.context.workspace, toolchains.home) ? AGENT_HOME : toolchains.home, ownHome);
    for (const path of toolchains.readable) rules.all.set(path, "read");
    for (const cache of toolchains.caches) {
      const isInHome = isWithin(toolchains.home, cache.path);
      // A mount point cannot be made in a real folder.
      const hasRoom = !rules.shows(dirname(cache.path)) || tryRealpath(cache.path) === cache.path;
      if (cache.isShared) rules.all.set(cache.path, "cache");
      else if (hasRoom && !(isInHome && (showsHome || ownHome)))
        rules.replace(cache.path, ownCopyOf(storage.caches, cache));
    }
  }

  /** Returns what there is to guard in the paths that it has newly shown. */
  private async showOpened(rules: Rules, open: Opening[]): Promise<Finding[]> {
    const wanted = open.filter(({ path, write }) => (write ? rules.at(path) !== "write" : !rules.shows(path)));
    const present = wanted.filter(({ path }) => tryRealpath(path) === path);
    for (const { path, write } of present) rules.all.set(path, write ? "write" : "read");
    const unscanned = present.filter(({ path, isHeld }) => !(isHeld && this.addedScans.has(path)));
    return (await Promise.all(unscanned.map(({ path }) => this.scanOf(path).findings()))).flat();
  }

  /** Seatbelt can allow a path that does not exist. On Linux, a folder that is not shown anyway can be stood in for. */
  private stage(rules: Rules, path: string, staging: Staging | undefined): void {
    const holder = nearestExisting(path);
    if (process.platform === "darwin") rules.all.set(path, "write");
    else if (
      staging &&
      holder !== "/" &&
      tryRealpath(holder) === holder &&
      !rules.shows(holder) &&
      !rules.sources.has(holder)
    )
      rules.replace(...staging.add(path));
  }

  private async look(reach: Pick<Confinement, "open">) {
    const scans = this.scansFor(reach);
    const found = (await Promise.all(scans.map((scan) => scan.findings()))).flat();
    const [settings, folders] = [scans.map((scan) => scan.newSettingTest()), scans.map((scan) => scan.newFolderTest())];
    return {
      found,
      isNewSetting: (finding: Finding) => settings.some((isNew) => isNew(finding)),
      isNewFolder: (folder: string) => folders.some((isNew) => isNew(folder)),
    };
  }

  async snapshot(reach: Pick<Confinement, "open">): Promise<ScanSnapshot> {
    const { found, ...tests } = await this.look(reach);
    return { repositories: repositoriesAmong(found), ...tests };
  }

  /** The repositories and settings that have appeared since this snapshot, and all the secret files. */
  async newPaths(
    { repositories, isNewSetting, isNewFolder }: ScanSnapshot,
    reach: Confinement,
  ): Promise<NewPaths & { secrets: string[]; clones: Repository[] }> {
    const { found } = await this.look(reach);
    const roots = [
      this.context.workspace,
      ...this.scansFor(reach)
        .slice(1)
        .map(({ root }) => root),
    ];
    const isInside = (path: string) => roots.some((root) => isWithin(root, path)) && !this.isOwn(path);
    const isNew = (folder: string) => !repositories.some(({ commonDir }) => commonDir === folder);
    const pathsOf = (findings: Finding[]) => findings.map(({ path }) => path).filter(isInside);
    const made = repositoriesAmong(found).filter(({ commonDir }) => isNew(commonDir) && isInside(commonDir));
    return {
      gitFolders: made.map(({ commonDir }) => commonDir),
      clones: made.filter((one) => isNewFolder(one.top) && isGenuine(one)),
      settings: pathsOf(found.filter(isNewSetting)),
      secrets: pathsOf(found.filter(({ is }) => is === "secret")),
    };
  }

  private guard(rules: Rules, findings: Finding[]): void {
    for (const { path, is } of findings) {
      if (is === "runs-later" || is === "secret-folder" || (is === "git" && !tryLstat(path)?.isDirectory()))
        rules.makeReadOnly(path);
      else if (is === "private") {
        if (tryReadlink(path)) rules.watch(path);
        if (!this.toolchains.readable.includes(tryRealpath(path) ?? path)) rules.hide(path);
      } else if (is !== "git" && !rules.unlocked.has(path)) {
        const real = tryRealpath(path);
        if (real && !tryLstat(real)?.isDirectory() && !isPublicFile(real)) rules.hide(path);
        // Some files are secret only because of the folder that they are in.
        if (is === "secret" && !isSecretPath(basename(path))) rules.pin(dirname(path));
      }
    }
  }

  private guardRepository(rules: Rules, repository: Repository, isAhead: boolean): void {
    const { readOnly, mustExist, mustNotExist, linked } = gitControlsOf(repository, this.toolchains.home);
    for (const { path, folder } of isAhead ? [] : mustExist) {
      if (rules.at(path) !== "write" || tryLstat(path) || tryRealpath(dirname(path)) !== dirname(path)) continue;
      ifAccessible(() => (folder ? mkdirSync(path) : writeFileSync(path, "", { flag: "wx" })));
    }
    // Hooks kept at the top of the working tree would make all of it read-only.
    for (const path of readOnly) if (relative(path, repository.top) !== "") rules.makeReadOnly(path);
    for (const path of mustNotExist) rules.watch(path);
    // git would take a worktree that it cannot see for a deleted one, and prune its index and HEAD.
    const unseen = linked.filter(({ dotGit }) => !rules.shows(dotGit) && tryLstat(dotGit));
    for (const { folder } of unseen) rules.makeReadOnly(folder);
    if (unseen.length > 0) Object.assign(rules.gitSettings, KEEP_REFLOGS);
  }
}

const repositoriesAmong = (findings: Finding[]): Repository[] =>
  findings.flatMap(({ is, path }) => (is === "git" && followDotGit(dirname(path))) || []);

/** A bind mount is lost when something outside replaces the file under it, which changes this. */
function identityOf(path: string): string {
  const stats = tryLstat(path);
  return `${stats?.ino} ${stats?.isDirectory() ? stats.birthtimeMs : stats?.ctimeMs}`;
}
