/** Decides what one command sees of the file system. Each platform's sandbox enforces the same layout. */
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isSecretPath, isWithin, RUNS_LATER, runsLater } from "../../task/policy/paths";
import { followDotGit, isGenuine, type Repository } from "../git/repository";
import type { ToolContext } from "../home/tool-context";
import { ifAccessible, pathAndParents, tryLstat, tryReaddir, tryReadlink, tryRealpath } from "../os/fs";
import type { Reach } from "../shell/shell";
import { controlsOf } from "./guard/git-controls";
import type { Fixture } from "./guard/protected-paths";
import { disarm } from "./guard/quarantine-new";
import { type Find, WorkspaceScan } from "./guard/scan";
import { findToolchains, type Toolchains } from "./toolchains";

export type Confinement = Extract<Reach, { sandbox: true }>;

/**
 * `scratch` is the task's private stand-in for a folder. `cache` takes writes without passing them on, and `draft` does
 * so for new files only.
 */
export type Access = "read" | "write" | "hide" | "scratch" | "cache" | "draft";

/** What a workspace held at one moment, of the things that a command could plant. */
export interface Sighting {
  repositories: Repository[];
  isGain(find: Find): boolean;
}

export interface Layout extends Sighting {
  /** Outer paths first. The nearest rule decides, and a path under none is out of sight. */
  rules: [path: string, access: Access][];
  fixtures: Fixture[];
  /** Differs when a sandbox built for an earlier layout no longer enforces this one. */
  stamp: string;
}

const SCRATCH = ["/tmp", "/var/tmp"];
const KERNEL = ["/proc", "/dev", "/sys"];
const HOME_START_UP = [
  ...new Set([...RUNS_LATER.map((path) => path.replace(/\/.*/, "")), ".ssh", ".local", ".bash_aliases", ".xprofile"]),
].filter((name) => name !== ".git");

class Rules {
  readonly all = new Map<string, Access>();
  readonly fixtures: Fixture[] = [];

  constructor(private readonly open: Confinement["open"]) {}

  at(path: string): Access | undefined {
    return this.all.get(pathAndParents(path).find((outer) => this.all.has(outer)) ?? "");
  }

  shows(path: string): boolean {
    return this.at(path) === "read" || this.at(path) === "write";
  }

  /** A path with a rule of its own cannot be renamed, so this stops a guarded path being swapped from above. */
  pin(folder: string): void {
    for (const outer of pathAndParents(folder)) if (this.at(outer) === "write") this.all.set(outer, "write");
  }

  /** Opening a folder does not open the secrets in it, unless it was opened as a place of secrets. */
  private opening(path: string) {
    const isSpecial = (opened: string) => isSecretPath(`${opened}/`) || runsLater(opened);
    const found = this.open.filter((open) => open.path === path || (isWithin(open.path, path) && isSpecial(open.path)));
    return found.find(({ write }) => write) ?? found[0];
  }

  /** Also bars a path that does not exist, and holds a link along with what it points to. */
  keep(path: string): void {
    if (this.opening(path)?.write || this.open.some((open) => open.write && isWithin(path, open.path))) return;
    const real = tryRealpath(path);
    if (real !== path) this.fix(path);
    if (!real || this.at(real) !== "write") return;
    this.all.set(real, "read");
    this.pin(dirname(real));
  }

  fix(path: string): void {
    if (this.at(path) !== "write" || this.opening(path)?.write) return;
    this.fixtures.push({ path, link: tryReadlink(path) });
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
    else if (!opened.write) this.keep(real);
  }
}

export class Planner {
  readonly toolchains: Toolchains;
  /** baton's own home, config and socket. */
  private readonly own: string[];
  private readonly enclosing?: Repository;
  private readonly survey: WorkspaceScan;
  private firstSockets?: Set<string>;

  constructor(private readonly place: ToolContext) {
    const { workspace, home } = place;
    this.toolchains = findToolchains(place.variables, workspace);
    this.own = [home.root, dirname(home.config), home.config, dirname(home.socket)].flatMap(
      (path) => tryRealpath(path) ?? [],
    );
    const inner = [home.blobs, dirname(home.task(place.task))].flatMap((path) => tryRealpath(path) ?? []);
    if (workspace === "/" || this.own.includes(workspace) || inner.some((path) => isWithin(path, workspace)))
      throw new Refusal(`Commands cannot be sandboxed in ${workspace}. Start the task in a project's folder.`);
    const tops = pathAndParents(workspace).filter((top) => top === workspace || !this.isShared(top));
    const nearest = tops.map(followDotGit).find(Boolean);
    this.enclosing = nearest && isGenuine(nearest) && !this.isOwn(nearest.commonDir) ? nearest : undefined;
    this.survey = this.surveyOf(this.enclosing?.top ?? workspace);
  }

  private surveyOf(root: string): WorkspaceScan {
    return new WorkspaceScan(root, this.toolchains.home, [...this.own, ...KERNEL]);
  }

  /** Whether more than one project lives in this folder. */
  private isShared(folder: string): boolean {
    const managed = tryRealpath(this.place.home.workspaces);
    const isAboveManaged = managed && isWithin(managed, this.place.workspace) && isWithin(folder, managed);
    return isAboveManaged || [this.toolchains.home, ...SCRATCH].some((shared) => isWithin(folder, shared));
  }

  /** Whether this is baton's own, which no approval opens. */
  isOwn(path: string): boolean {
    const { workspace } = this.place;
    return this.own.some((own) => isWithin(own, path) && !(isWithin(workspace, path) && isWithin(own, workspace)));
  }

  /** A plan made `ahead` of any command changes nothing, so it may differ from the one that the command gets. */
  async plan(reach: Confinement, ahead = false): Promise<Layout> {
    const { workspace, home, task } = this.place;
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

    const own = await this.survey.finds();
    const isGain = this.survey.gains();
    // Sockets that appear later are taken for the task's own, except in a folder that other programs use.
    const sockets = this.firstSockets ?? new Set(own.filter(({ is }) => is === "socket").map(({ path }) => path));
    if (!ahead) this.firstSockets = sockets;
    const finds = own.filter(({ is, path }) => is !== "socket" || sockets.has(path) || this.isShared(workspace));
    const grantOpened = () => {
      const wanted = open.filter(({ path, write }) => (write ? rules.at(path) !== "write" : !rules.shows(path)));
      const present = wanted.filter(({ path }) => tryRealpath(path) === path);
      for (const { path, write } of present) rules.all.set(path, write ? "write" : "read");
      return present;
    };
    const surveyAll = async (granted: { path: string }[]) =>
      (await Promise.all(granted.map(({ path }) => this.surveyOf(path).finds()))).flat();
    finds.push(...(await surveyAll(grantOpened())));
    this.guard(rules, finds);
    // What was opened may lie in a folder that has just been hidden.
    this.guard(rules, await surveyAll(grantOpened()));

    const repositories = repositoriesAmong(finds).filter(({ commonDir }) => rules.shows(commonDir));
    for (const repository of repositories) this.guardRepository(rules, repository, ahead);
    if (isWithin(workspace, toolchains.home))
      for (const name of HOME_START_UP)
        if (!tryLstat(join(toolchains.home, name))) rules.fix(join(toolchains.home, name));
    for (const path of toolchains.rootOnly) rules.hide(path);
    for (const path of this.own.filter((path) => rules.shows(path))) {
      rules.all.set(path, "hide");
      rules.pin(dirname(path));
    }
    for (const path of reach.drafts ?? []) rules.draft(path);
    const attachments = tryRealpath(join(home.task(task), "attachments"));
    if (attachments) rules.all.set(attachments, "read");

    const sorted = [...rules.all].sort(([a], [b]) => a.length - b.length);
    const stamp = sorted.map(([path, access]) => (unchanging.has(path) ? "" : `${access} ${path} ${versionOf(path)}`));
    const { fixtures } = rules;
    return { rules: sorted, fixtures, repositories, isGain, stamp: JSON.stringify([stamp, fixtures]) };
  }

  async sight(): Promise<Sighting> {
    return { repositories: repositoriesAmong(await this.survey.finds()), isGain: this.survey.gains() };
  }

  /** Sets aside what has appeared since this sighting, and would run later. Returns its paths. */
  async disarm({ repositories, isGain }: Sighting, { write, open }: Confinement): Promise<string[]> {
    if (!write) return [];
    const finds = await this.survey.finds();
    const isNew = (folder: string) => !repositories.some(({ commonDir }) => commonDir === folder);
    const isInside = (path: string) => isWithin(this.place.workspace, path) && !this.isOwn(path);
    const isApproved = (path: string) =>
      open.some((each) => each.write && (isWithin(each.path, path) || isWithin(path, each.path)));
    const gitFolders = repositoriesAmong(finds).flatMap(({ commonDir }) =>
      isNew(commonDir) && isInside(commonDir) ? commonDir : [],
    );
    const settings = finds.filter(isGain).flatMap(({ path }) => (isInside(path) ? path : []));
    return disarm({ gitFolders, settings }, isApproved);
  }

  private guard(rules: Rules, finds: Find[]): void {
    for (const { path, is } of finds) {
      if (is === "later" || is === "store" || (is === "git" && !tryLstat(path)?.isDirectory())) rules.keep(path);
      else if (is === "private") {
        if (tryReadlink(path)) rules.fix(path);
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
    const { kept, needed, barred } = controlsOf(repository, this.toolchains.home);
    for (const { path, folder } of ahead ? [] : needed) {
      if (rules.at(path) !== "write" || tryLstat(path) || tryRealpath(dirname(path)) !== dirname(path)) continue;
      ifAccessible(() => (folder ? mkdirSync(path) : writeFileSync(path, "", { flag: "wx" })));
    }
    // Hooks kept at the top of the working tree would make all of it read-only.
    for (const path of kept) if (relative(path, repository.top) !== "") rules.keep(path);
    for (const path of barred) rules.fix(path);
  }
}

const repositoriesAmong = (finds: Find[]): Repository[] =>
  finds.flatMap(({ is, path }) => (is === "git" && followDotGit(dirname(path))) || []);

/** A mount is lost when something outside replaces the file under it. */
function versionOf(path: string): string {
  const stats = tryLstat(path);
  return `${stats?.ino} ${stats?.isDirectory() ? stats.birthtimeMs : stats?.ctimeMs}`;
}
