/** Lists the paths of a workspace that may have changed: all of them, or in a large one those that inotify reported. */
import { MAX_FILES } from "../../../agent/history/version";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import type { IgnoreFile } from "../../workspace/ignore-file";
import { type Omission, outerRules, type WalkEntry, walk } from "../../workspace/walk";
import { IgnoredScanner } from "./ignored-scan";
import { type ChangedPaths, InotifyWatcher } from "./inotify";
import type { ScanResult, Unlisted } from "./scan-result";

/** A smaller workspace is walked whole each time, which takes about a millisecond. */
export const MIN_WATCHED_FILES = 200;

export class ChangeScanner {
  readonly ignored: IgnoredScanner;
  /** What it has not listed, as of the last scan. Its index keeps it. */
  unlisted: ReadonlyMap<string, Unlisted> = new Map();
  private readonly parsed = new Map<string, IgnoreFile>();
  private watcher: InotifyWatcher | undefined;
  private rules = "";
  private isLarge = false;
  private isWatchable = true;

  constructor(
    private readonly workspace: string,
    private readonly isPrivate: (path: string) => boolean,
  ) {
    this.ignored = new IgnoredScanner(workspace, isPrivate);
  }

  get isWatching(): boolean {
    return this.watcher !== undefined;
  }

  /** `also` are looked at in any case. Undefined: there are too many files. */
  async changed(also: Iterable<string>): Promise<ScanResult | undefined> {
    const changes = this.watcher?.changes(also);
    const keepsRules = changes && ![...changes.paths].some((path) => /(^|\/)\.gitignore$/.test(path));
    return keepsRules && outerRules(this.workspace) === this.rules ? this.list(changes) : this.all();
  }

  async all(): Promise<ScanResult | undefined> {
    this.isWatchable &&= !this.watcher?.isUnsupported;
    this.close();
    if (this.isLarge && this.isWatchable) this.watchTop();
    return this.list();
  }

  close(): void {
    this.watcher?.close();
    this.watcher = undefined;
  }

  private watchTop(): void {
    this.rules = outerRules(this.workspace);
    this.watcher = InotifyWatcher.open(this.workspace);
    this.watcher?.watch("");
  }

  private async list(changes?: ChangedPaths): Promise<ScanResult | undefined> {
    const scan: ScanResult = {
      listed: new Set(),
      ignored: new Set(),
      omitted: new Map(),
      unlisted: new Map(),
      changes,
    };
    const roots: WalkEntry[] = [];
    const omit = (path: string, why: Omission, kind?: WalkEntry["kind"]) => {
      scan.omitted.set(path, why);
      return kind ? roots.push({ path, kind }) : scan.unlisted.set(path, why);
    };
    const found = walk(this.workspace, {
      parsed: this.parsed,
      among: changes?.among,
      isShared: () => !changes && this.watcher?.isUnsupported === false,
      skip: ({ path }) => this.isPrivate(path) && !!omit(path, "private"),
      onOmitted: omit,
    });
    for (const { path, kind } of found) {
      if (scan.listed.add(path).size > MAX_FILES) return void this.close();
      if (this.hasGrown(scan)) return this.all();
      if (kind === "folder") this.watcher?.watch(path);
      if (scan.listed.size % 64 === 0 && isTimeToYield()) await yieldToLoop();
    }
    await this.ignored.list(roots, scan, this.unlisted, (folder) => this.watcher?.watch(folder));
    for (const path of scan.ignored) scan.listed.add(path);
    return this.hasGrown(scan) ? this.all() : scan;
  }

  /** True once, when it becomes worth watching. Folders must be watched before they are read, so the walk starts over. */
  private hasGrown({ listed }: ScanResult): boolean {
    if (this.isLarge || listed.size < MIN_WATCHED_FILES) return false;
    this.isLarge = true;
    return true;
  }
}
