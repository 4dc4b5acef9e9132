/** Finds what must be guarded in a folder, and keeps up with changes by reading only the folders that changed. */
import { constants, type Dirent, readdirSync, type Stats } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { holdsSettings, isSecretPath, projectOf, runsLater } from "../../../task/policy/paths";
import { canAccess, ifAccessible, tryLstat } from "../../os/fs";

/** This many folders, the nearest to the top, are checked before every command. */
const ALWAYS_CHECKED_FOLDERS = 200;
/** The rest are checked when the last full check is older than this many times what it took. */
const FULL_CHECK_REST_FACTOR = 50;
const FOLDERS_BETWEEN_YIELDS = 500;
/** A change this recent may share its time stamp with the next one. */
const CLOCK_GRAIN_MS = 20;

/** Large, and full of other people's test keys and certificates. */
const DEPENDENCIES = new Set([".git", "node_modules", "site-packages", "__pycache__"]);
/** What a home folder holds for programs rather than for the user's work. */
const HOME_PRIVATE = /^(\.(?!git$|gitignore$).*|Library|snap)$/;

export interface Find {
  path: string;
  /** `store`: a folder of secrets. `private`: a home's own entry, or a folder that cannot be searched. */
  is: "secret" | "store" | "later" | "git" | "socket" | "private";
}

interface Folder {
  changedMs: number;
  finds: Find[];
  folders: string[];
}

/** Inside a sandbox root has no special rights, so it goes by the mode too. */
const isSearchable = (path: string, stats: Stats): boolean =>
  canAccess(path, constants.R_OK | constants.X_OK) &&
  (process.getuid?.() !== 0 || stats.uid === 0 || (stats.mode & 1) > 0);

const entriesOf = (folder: string) => ifAccessible(() => readdirSync(folder, { withFileTypes: true })) ?? [];
const identityOf = (stats?: Stats) => stats && `${stats.ino} ${stats.birthtimeMs}`;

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

  async finds(): Promise<Find[]> {
    const startMs = performance.now();
    const full = startMs >= this.nextFullCheckMs;
    const current = new Map<string, Folder>();
    const queue = [this.root];
    const finds: Find[] = [];
    let looks = 0;
    for (const path of queue) {
      const before = this.known.get(path);
      const trusted = before && !full && current.size >= ALWAYS_CHECKED_FOLDERS;
      if (!trusted && ++looks % FOLDERS_BETWEEN_YIELDS === 0) await new Promise(setImmediate);
      const folder = trusted ? before : this.check(path, before);
      if (!folder) continue;
      current.set(path, folder);
      for (const find of folder.finds) finds.push(find);
      for (const inner of folder.folders) queue.push(inner);
    }
    this.known = current;
    const nowMs = performance.now();
    if (full) this.nextFullCheckMs = nowMs + (nowMs - startMs) * FULL_CHECK_REST_FACTOR;
    return [...finds, ...this.carriedOff(finds)];
  }

  /**
   * Returns a test for the settings that a folder of the last search has gained since. A new folder, such as a clone,
   * comes with its own.
   */
  gains(): (find: Find) => boolean {
    const { known } = this;
    const sinceMs = Date.now() - CLOCK_GRAIN_MS;
    return ({ path, is }) =>
      is === "later" &&
      known.has(projectOf(path) ?? "") &&
      !known.get(dirname(path))?.finds.some((find) => find.path === path) &&
      // The last search may not have read that folder.
      (tryLstat(dirname(path))?.ctimeMs ?? 0) >= sinceMs;
  }

  private check(path: string, before?: Folder): Folder | undefined {
    const stats = tryLstat(path);
    if (!stats?.isDirectory()) return undefined;
    if (stats.ctimeMs === before?.changedMs) return before;
    const changedMs = Date.now() - stats.ctimeMs < CLOCK_GRAIN_MS ? Number.NaN : stats.ctimeMs;
    const folder: Folder = { changedMs, finds: [], folders: [] };
    if (!isSearchable(path, stats)) return { ...folder, finds: [{ path, is: "private" }] };
    // A root that lies in a special folder was chosen by the user, so that alone does not make its files special.
    const isChosen = isSecretPath(`${this.root}/`) || runsLater(this.root);
    const prefix = `${isChosen ? relative(this.root, path) : path}/`;
    for (const entry of entriesOf(path)) {
      const inner = `${path}/${entry.name}`;
      if (this.closed.includes(inner)) continue;
      const is = path === this.home && HOME_PRIVATE.test(entry.name) ? "private" : kindOf(entry, prefix + entry.name);
      if (is) folder.finds.push({ path: inner, is });
      if (entry.isDirectory() && is !== "private" && !DEPENDENCIES.has(entry.name)) folder.folders.push(inner);
    }
    return folder;
  }

  /** A command cannot move a secret file, but it can move the folder around it to where no check is due. */
  private carriedOff(finds: Find[]): Find[] {
    const listed = new Set<string>();
    for (const { path, is } of finds) {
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

function kindOf(entry: Dirent, path: string): Find["is"] | undefined {
  if (entry.name === ".git") return "git";
  if (entry.isSocket()) return "socket";
  if (entry.isDirectory() ? isSecretPath(`${path}/`) : isSecretPath(path))
    return entry.isDirectory() ? "store" : "secret";
  if (entry.isSymbolicLink() && holdsSettings(path)) return "later";
  return runsLater(path) && !runsLater(path.slice(0, -entry.name.length - 1)) ? "later" : undefined;
}
