/** Lists the paths of a workspace that may have changed: all of them, or in a large one those that inotify reported. */
import { MAX_FILES } from "../../../agent/history/version";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { covers } from "../../os/file-names";
import type { IgnoreFile } from "../../workspace/ignore-file";
import { type Omission, outerRules, walk } from "../../workspace/walk";
import { type ChangedPaths, InotifyWatcher } from "./inotify";

/** A smaller workspace is walked whole each time, which takes about a millisecond. */
export const MIN_WATCHED_FILES = 200;

export interface ScanResult {
  listed: Set<string>;
  omitted: Map<string, Omission>;
  /** Set if only these were looked at. */
  changes?: ChangedPaths;
}

/** Whether a scan covered this path, so that its absence means that it is gone. */
export const isScanned = ({ changes }: ScanResult, path: string): boolean =>
  !changes || changes.paths.has(path) || (changes.folders.size > 0 && covers(changes.folders, path));

export class ChangeScanner {
  private readonly parsed = new Map<string, IgnoreFile>();
  private watcher: InotifyWatcher | undefined;
  private rules = "";
  private isLarge = false;
  private isWatchable = true;

  constructor(
    private readonly workspace: string,
    private readonly isPrivate: (path: string) => boolean,
  ) {}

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
    const scan: ScanResult = { listed: new Set(), omitted: new Map(), changes };
    const found = walk(this.workspace, {
      parsed: this.parsed,
      among: changes?.among,
      skip: ({ path }) => this.isPrivate(path) && !!scan.omitted.set(path, "private"),
      onOmitted: (path, why) => scan.omitted.set(path, why),
    });
    for (const { path, kind } of found) {
      if (scan.listed.add(path).size > MAX_FILES) return void this.close();
      // Folders must be watched before they are read, so the walk starts over.
      if (!this.isLarge && scan.listed.size >= MIN_WATCHED_FILES) {
        this.isLarge = true;
        return this.all();
      }
      if (kind === "folder") this.watcher?.watch(path);
      if (scan.listed.size % 64 === 0 && isTimeToYield()) await yieldToLoop();
    }
    return scan;
  }
}
