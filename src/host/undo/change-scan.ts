/** Which paths of a workspace to look at next: all of them, or in a large one those that the system says have changed. */
import { join } from "node:path";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { covers } from "../os/file-names";
import type { IgnoreFile } from "../workspace/ignore-file";
import { MAX_FILES } from "../workspace/version";
import { type Omission, outerRules, walk } from "../workspace/walk";
import { InotifyWatcher, type News } from "./inotify";

/** A smaller workspace is walked whole each time, which takes about a millisecond. */
export const MIN_WATCHED_FILES = 200;

export interface Listing {
  listed: Set<string>;
  omitted: Map<string, Omission>;
  /** Set if only these were looked at. */
  news?: News;
}

/** Whether a listing speaks for this path, so that its absence means something. */
export const speaksFor = ({ news }: Listing, path: string): boolean =>
  !news || news.paths.has(path) || (news.folders.size > 0 && covers(news.folders, path));

export class Lister {
  private readonly parsed = new Map<string, IgnoreFile>();
  private watcher: InotifyWatcher | undefined;
  private rules = "";
  private isLarge = false;
  private isWatchable = true;

  constructor(
    private readonly workspace: string,
    private readonly batonHome: string,
  ) {}

  get isWatching(): boolean {
    return this.watcher !== undefined;
  }

  /** `also` are looked at in any case. Undefined: there are too many files. */
  async changed(also: Iterable<string>): Promise<Listing | undefined> {
    const news = this.watcher?.news(also);
    const keepsRules = news && ![...news.paths].some((path) => /(^|\/)\.gitignore$/.test(path));
    return keepsRules && outerRules(this.workspace) === this.rules ? this.list(news) : this.all();
  }

  async all(): Promise<Listing | undefined> {
    this.isWatchable &&= !this.watcher?.isHopeless;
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

  private async list(news?: News): Promise<Listing | undefined> {
    const listing: Listing = { listed: new Set(), omitted: new Map(), news };
    const found = walk(this.workspace, {
      parsed: this.parsed,
      among: news?.among,
      skip: ({ path, kind }) => kind === "folder" && join(this.workspace, path) === this.batonHome,
      onOmitted: (path, why) => listing.omitted.set(path, why),
    });
    for (const { path, kind } of found) {
      if (listing.listed.add(path).size > MAX_FILES) return void this.close();
      // Folders must be watched before they are read, so the walk starts over.
      if (!this.isLarge && listing.listed.size >= MIN_WATCHED_FILES) {
        this.isLarge = true;
        return this.all();
      }
      if (kind === "folder") this.watcher?.watch(path);
      if (isTimeToYield()) await yieldToLoop();
    }
    return listing;
  }
}
