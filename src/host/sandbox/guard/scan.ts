/**
 * Scans a folder for what the sandbox must guard: secrets, repositories, sockets and files that run later. A rescan
 * reads only the folders whose ctime has changed.
 */
import { constants, type Dirent, readdirSync, type Stats } from "node:fs";
import { basename, dirname, relative } from "node:path";
import {
  endsRule,
  holdsSettings,
  isPrivatePath,
  isSecretPath,
  isWithin,
  projectOf,
  runsLater,
} from "../../../task/policy/paths";
import { canAccess, ifAccessible, tryLstat } from "../../os/fs";
import { sharedListing } from "../../workspace/shared-listing";

/** This many folders, the nearest to the top, are checked before every command. */
const ALWAYS_CHECKED_FOLDERS = 200;
/** The rest are checked when the last full check is older than this many times what it took. */
const FULL_CHECK_INTERVAL_FACTOR = 50;
const FOLDERS_BETWEEN_YIELDS = 500;
/** A change this recent may share its time stamp with the next one. */
const CLOCK_GRAIN_MS = 20;

/** Large, and full of other people's test keys and certificates. */
const DEPENDENCIES = new Set([".git", "node_modules", "site-packages", "__pycache__"]);

export interface Finding {
  path: string;
  /** `secret-folder`: a folder of secrets. `private`: a home's own entry, or a folder that cannot be searched. */
  is: "secret" | "secret-folder" | "runs-later" | "git" | "socket" | "private";
}

interface Folder {
  changedMs: number;
  findings: Finding[];
  folders: string[];
  isEmpty?: boolean;
}

/** Inside a user namespace root has no special rights, so the mode is checked too. */
const isSearchable = (path: string, stats: Stats): boolean =>
  canAccess(path, constants.R_OK | constants.X_OK) &&
  (process.getuid?.() !== 0 || stats.uid === 0 || (stats.mode & 1) > 0);

const entriesOf = (folder: string) => ifAccessible(() => readdirSync(folder, { withFileTypes: true })) ?? [];
const identityOf = (stats?: Stats) => stats && `${stats.ino} ${stats.birthtimeMs}`;

/** The latest scan of a large folder. The next task there starts from it, and checks each folder's ctime. */
let lastLarge: { key: string; known: Map<string, Folder> } | undefined;

export class WorkspaceScan {
  private known = new Map<string, Folder>();
  private nextFullCheckMs = 0;
  /** Where each secret file was last seen, by its identity. */
  private readonly secrets = new Map<string, string>();

  constructor(
    readonly root: string,
    private readonly home: string,
    /** Folders that are hidden whole. */
    private readonly closed: string[],
  ) {}

  async findings(): Promise<Finding[]> {
    const startMs = performance.now();
    const full = startMs >= this.nextFullCheckMs;
    const current = new Map<string, Folder>();
    const queue = [this.root];
    const findings: Finding[] = [];
    const key = JSON.stringify([this.root, this.home, this.closed]);
    const known = this.known.size === 0 && lastLarge?.key === key ? lastLarge.known : this.known;
    let checked = 0;
    for (const path of queue) {
      const before = known.get(path);
      const trusted = before && !full && current.size >= ALWAYS_CHECKED_FOLDERS;
      if (!trusted && ++checked % FOLDERS_BETWEEN_YIELDS === 0) await new Promise(setImmediate);
      const folder = trusted ? before : this.check(path, before);
      if (!folder) continue;
      current.set(path, folder);
      for (const finding of folder.findings) findings.push(finding);
      for (const inner of folder.folders) queue.push(inner);
    }
    this.known = current;
    if (current.size > ALWAYS_CHECKED_FOLDERS) lastLarge = { key, known: current };
    const nowMs = performance.now();
    if (full) this.nextFullCheckMs = nowMs + (nowMs - startMs) * FULL_CHECK_INTERVAL_FACTOR;
    return [...findings, ...this.movedSecrets(findings)];
  }

  /** Returns a test for subfolders that the last scan found absent or empty, as before a clone or a submodule's checkout. */
  newFolderTest(): (folder: string) => boolean {
    const { known, root } = this;
    return (folder) =>
      folder !== root && isWithin(root, folder) && (!known.has(folder) || !!known.get(folder)?.isEmpty);
  }

  /** Returns a test for settings that have appeared since the last scan. A new folder may come with its own. */
  newSettingTest(): (finding: Finding) => boolean {
    const { known } = this;
    const isNewFolder = this.newFolderTest();
    const sinceMs = Date.now() - CLOCK_GRAIN_MS;
    return ({ path, is }) =>
      is === "runs-later" &&
      known.has(projectOf(path) ?? "") &&
      !isNewFolder(projectOf(path) ?? "") &&
      !known.get(dirname(path))?.findings.some((finding) => finding.path === path) &&
      // The last scan may not have read that folder.
      (tryLstat(dirname(path))?.ctimeMs ?? 0) >= sinceMs;
  }

  private check(path: string, before?: Folder): Folder | undefined {
    const stats = tryLstat(path);
    if (!stats?.isDirectory()) return undefined;
    if (stats.ctimeMs === before?.changedMs) return before;
    const changedMs = Date.now() - stats.ctimeMs < CLOCK_GRAIN_MS ? Number.NaN : stats.ctimeMs;
    const folder: Folder = { changedMs, findings: [], folders: [] };
    if (!isSearchable(path, stats)) return { ...folder, findings: [{ path, is: "private" }] };
    // A root that lies in a special folder was chosen by the user, so that alone does not make its files special.
    const isChosen = isSecretPath(`${this.root}/`) || runsLater(this.root);
    const prefix = `${isChosen ? relative(this.root, path) : path}/`;
    const isPlain = !isSecretPath(prefix) && path !== this.home && !isPrivatePath(path, this.root, this.home);
    const entries = ifAccessible(() => sharedListing(path, stats));
    folder.isEmpty = entries?.length === 0;
    for (const entry of entries ?? []) {
      if (isPlain && entry.isFile() && !endsRule(entry.name)) continue;
      const inner = `${path}/${entry.name}`;
      if (this.closed.includes(inner)) continue;
      const is = isPrivatePath(inner, this.root, this.home) ? "private" : kindOf(entry, prefix + entry.name);
      if (is) folder.findings.push({ path: inner, is });
      if (entry.isDirectory() && is !== "private" && !DEPENDENCIES.has(entry.name)) folder.folders.push(inner);
    }
    return folder;
  }

  /** Follows secret files by inode. A command cannot move one, but it can move its folder to where no scan goes. */
  private movedSecrets(findings: Finding[]): Finding[] {
    const listed = new Set<string>();
    for (const { path, is } of findings) {
      const identity = is === "secret" && identityOf(tryLstat(path));
      if (identity) this.secrets.set(identity, path);
      if (identity) listed.add(path);
    }
    const lost = new Map([...this.secrets].filter(([identity, path]) => identityOf(tryLstat(path)) !== identity));
    for (const [identity, path] of lost) {
      this.secrets.delete(identity);
      if (listed.has(path)) lost.delete(identity);
    }
    const names = new Set([...lost.values()].map((path) => basename(path)));
    for (const queue = [this.root]; lost.size > 0 && queue.length > 0; ) {
      const folder = queue.pop() ?? this.root;
      for (const entry of entriesOf(folder)) {
        const path = `${folder}/${entry.name}`;
        const identity = names.has(entry.name) && identityOf(tryLstat(path));
        if (identity && lost.delete(identity)) this.secrets.set(identity, path);
        if (entry.isDirectory()) queue.push(path);
      }
    }
    return [...this.secrets.values()].flatMap((path) => (listed.has(path) ? [] : { path, is: "secret" }));
  }
}

function kindOf(entry: Dirent, path: string): Finding["is"] | undefined {
  if (entry.name === ".git") return "git";
  if (entry.isSocket()) return "socket";
  if (entry.isDirectory() ? isSecretPath(`${path}/`) : isSecretPath(path))
    return entry.isDirectory() ? "secret-folder" : "secret";
  if (entry.isSymbolicLink() && holdsSettings(path)) return "runs-later";
  return runsLater(path) && !runsLater(path.slice(0, -entry.name.length - 1)) ? "runs-later" : undefined;
}
