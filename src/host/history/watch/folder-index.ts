/**
 * A folder's present checkpoint: each path's stat stamp, as in git's index, and what it holds. A scan only stats. Files
 * are read when a step needs a copy of them or a handoff needs their hashes. It is stored as a run of batches, each
 * holding what changed, so that it outlives a crash.
 */
import { readlinkSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../../sync/refusal";
import { MAX_FILES } from "../../../agent/history/version";
import { IndexFile } from "../../git/index-file";
import { repositoryAround } from "../../git/repository";
import { trackedIn } from "../../git/run-git";
import { accessOf } from "../../os/attributes";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { covers, nameOf, onDisk, withParents } from "../../os/file-names";
import { FolderStats, type Status } from "../../os/folder-stats";
import { hasCode, ifAccessible, lstatIfPresent } from "../../os/fs";
import { privacyIn } from "../../workspace/scope";
import { lstatWithin, stampOf } from "../../workspace/version";
import type { Omission } from "../../workspace/walk";
import type { Storage } from "../store/storage";
import { ChangeScanner, MIN_WATCHED_FILES } from "./change-scan";
import { applyBatch, encodeBatch } from "./index-batch";
import { isScanned, type ScanResult, type Unlisted } from "./scan-result";
import { isDirectory, isLink, isRegular, isUnchanged, type Seen, seenOf } from "./seen";

/** Past this many, the batches are stored again as one. */
const MAX_BATCHES = 500;

/** A path whose stamp has changed. `stats` are unset if it has gone, and then so is `now`. */
export interface Difference {
  path: string;
  old: Seen | undefined;
  now: Seen | undefined;
  stats: Status | undefined;
}

export interface Refresh {
  differences: Difference[];
  before: Outline;
}

/** What a scan found besides files. Each map is another object whenever its contents differ. */
export interface Outline {
  /** The outermost paths that are not the project's, such as ignored ones. */
  omitted: ReadonlyMap<string, Omission>;
  /** Where it did not look. */
  unlisted: ReadonlyMap<string, Unlisted>;
}

/** The old map, with what a scan has found in place of what it covered. */
function updated<T>(old: ReadonlyMap<string, T>, found: Map<string, T>, scan: ScanResult): ReadonlyMap<string, T> {
  const now = new Map([...[...old].filter(([path]) => !isScanned(scan, path)), ...found]);
  return now.size === old.size && now.entries().every(([path, why]) => old.get(path) === why) ? old : now;
}

export class FolderIndex {
  readonly files = new Map<string, Seen>();
  /** What is not the project's. `files` has those of them that scans list, that git tracks or that a step named. */
  omitted: ReadonlyMap<string, Omission> = new Map();
  /** The files that git tracks although a rule ignores them. It is another set whenever git's index has changed. */
  trackedButIgnored: ReadonlySet<string> = new Set();
  /** The files that have no copy, and no reason yet to have none. */
  readonly unread = new Set<string>();
  /** Each set collects the paths that change, until its owner clears it. */
  readonly listeners = new Set<Set<string>>();
  readonly isPrivate: (path: string) => boolean;
  private readonly scanner: ChangeScanner;
  /** Files that can change with no inotify event: those in unwatched folders, and hard-linked ones. */
  private readonly unreported = new Set<string>();
  /** Unset while all of it has to be stored. */
  private unsaved: Set<string> | undefined;
  private batches = 0;
  private gitStamp = "";

  constructor(
    readonly workspace: string,
    private readonly storage: Storage,
  ) {
    this.isPrivate = privacyIn(workspace, storage.home);
    this.scanner = new ChangeScanner(workspace, this.isPrivate);
    const stored = storedIndex(storage, workspace);
    for (const [path, seen] of stored ?? []) this.learn(path, seen);
    this.batches = storage.log.batchesOf(workspace).length;
    if (stored && this.batches > 0) this.unsaved = new Set();
  }

  get unlisted(): Outline["unlisted"] {
    return this.scanner.unlisted;
  }

  get outline(): Outline {
    return { omitted: this.omitted, unlisted: this.unlisted };
  }

  set outline({ omitted, unlisted }: Outline) {
    [this.omitted, this.scanner.unlisted] = [omitted, unlisted];
  }

  /** Whether git ignores a path that a scan has listed. */
  isIgnored(path: string): boolean {
    return this.scanner.ignored.known.has(path) && !this.trackedButIgnored.has(path);
  }

  /** Whether a refresh goes by inotify, which misses a write through a hard link. */
  get isWatching(): boolean {
    return this.scanner.isWatching;
  }

  get isSmall(): boolean {
    return this.files.size < MIN_WATCHED_FILES;
  }

  /** Whether the store has it, as of the last `save`. */
  get isStored(): boolean {
    return this.unsaved !== undefined;
  }

  /** Catches up with the whole folder. Undefined: there are too many files. */
  async refresh(): Promise<Refresh | undefined> {
    return this.catchUp(await this.scanner.changed(this.unreported));
  }

  /** Catches up with these paths and their folders, whether or not they are left out of scans. */
  async glance(paths: Iterable<string>): Promise<Difference[]> {
    return this.compare(new Set(), withParents(paths));
  }

  /** Stats every file, for the few changes that inotify misses. It does report every new name. */
  async audit(): Promise<Refresh | undefined> {
    if (!this.isWatching) return this.refresh();
    const suspects = [...this.unreported];
    using walked = new FolderStats(this.workspace);
    for (const [path, seen] of this.files) {
      if (isTimeToYield()) await yieldToLoop();
      const stats = this.statsAt(path, walked);
      const isReplaced = typeof stats !== "object" || stats.ino !== seen.ino;
      // Something may have been mounted there.
      if (isReplaced && isDirectory(seen)) return this.catchUp(await this.scanner.all());
      if (isReplaced || seen.isRacy || !isUnchanged(seen, stats)) suspects.push(path);
    }
    return this.catchUp(await this.scanner.changed(suspects));
  }

  /** A file that git tracks counts even if a rule ignores it. This adds those, when git's index has changed. */
  async addTracked(): Promise<void> {
    const { workspace, omitted } = this;
    const repository = omitted.values().some((why) => why === "ignored") && repositoryAround(workspace);
    const stamp = repository ? `${stampOf(lstatIfPresent(join(repository.gitDir, "index")))} ${omitted.size}` : "";
    if (!repository || stamp === this.gitStamp) return;
    this.gitStamp = stamp;
    const index = repository.top === workspace ? IndexFile.of(repository) : undefined;
    // A broken repository must not stop the command that would mend it.
    const asked = () => trackedIn(workspace).catch((error) => console.error(messageOf(error)));
    const tracked = (index?.isSplit === false ? index.paths : await asked()) ?? [];
    const { known } = this.scanner.ignored;
    const unwalked = tracked.filter((path) => !this.files.has(path) || this.unreported.has(path) || known.has(path));
    const ignored = unwalked.filter((path) => covers(omitted, path) && !this.isPrivate(path));
    const isSame =
      ignored.length === this.trackedButIgnored.size && ignored.every((path) => this.trackedButIgnored.has(path));
    if (!isSame) this.trackedButIgnored = new Set(ignored);
    await this.glance(ignored.filter((path) => !this.files.has(path)));
  }

  /** Call it after changing what is known of a file's content or copy. */
  noteRead(path: string): void {
    const seen = this.files.get(path);
    if (seen?.copy || seen?.why) this.unread.delete(path);
    this.unsaved?.add(path);
  }

  /** The file's copy has turned out to be damaged, so the next step makes another. */
  forgetCopy(path: string): void {
    const seen = this.files.get(path);
    if (seen) this.learn(path, Object.assign(seen, { copy: undefined }));
  }

  /** Adds what has changed to the store. The result has to run inside the next commit. */
  save(): () => void {
    const { store, log } = this.storage;
    const { workspace, files } = this;
    const paths = this.batches < MAX_BATCHES ? this.unsaved : undefined;
    if (paths?.size === 0) return () => {};
    const batch = store.add(encodeBatch([...(paths ?? files.keys())], files));
    return () => {
      if (!paths) log.dropBatches(workspace);
      log.addBatch(workspace, batch);
      [this.batches, this.unsaved] = [paths ? this.batches + 1 : 1, new Set()];
    };
  }

  close(): void {
    this.scanner.close();
  }

  private async catchUp(scan: ScanResult | undefined): Promise<Refresh | undefined> {
    if (!scan) return undefined;
    const { listed, ignored, changes } = scan;
    const suspects = changes && changes.folders.size === 0 ? changes.paths : this.files.keys();
    const missed = new Set<string>();
    for (const path of suspects)
      if (!listed.has(path) && this.files.has(path) && isScanned(scan, path)) missed.add(path);
    const differences = await this.compare(listed, missed);
    const [before, { known }] = [this.outline, this.scanner.ignored];
    if (!changes) known.clear();
    else for (const path of missed) known.delete(path);
    for (const path of ignored) known.add(path);
    this.outline = {
      omitted: updated(before.omitted, scan.omitted, scan),
      unlisted: updated(before.unlisted, scan.unlisted, scan),
    };
    if (this.unlisted !== before.unlisted) await this.dropUnlisted(before, differences);
    return this.files.size - known.size > MAX_FILES ? undefined : { differences, before };
  }

  /** Stops following the files of an ignored folder that scans no longer list, after a last look at them. */
  private async dropUnlisted(before: Outline, differences: Difference[]): Promise<void> {
    const isOver = (path: string) => !before.unlisted.has(path) && this.files.has(path) && covers(this.omitted, path);
    const folders = new Set(this.unlisted.keys().filter(isOver));
    if (folders.size === 0) return;
    const kept = withParents(this.trackedButIgnored);
    const paths = new Set(this.files.keys().filter((path) => covers(folders, path) && !kept.has(path)));
    for (const difference of await this.compare(new Set(), paths)) differences.push(difference);
    for (const path of paths) {
      this.learn(path, undefined);
      this.unreported.delete(path);
      this.scanner.ignored.known.delete(path);
    }
  }

  private async compare(listed: Set<string>, others: Set<string>): Promise<Difference[]> {
    const differences: Difference[] = [];
    let count = 0;
    using walked = new FolderStats(this.workspace);
    for (const paths of [listed, others])
      for (const path of paths) {
        if (++count % 256 === 0 && isTimeToYield()) await yieldToLoop();
        const stats = this.statsAt(path, paths === listed ? walked : undefined);
        if (stats === "hidden") continue;
        if (stats && (paths === others || (stats.nlink > 1 && isRegular(stats)))) this.unreported.add(path);
        else if (this.unreported.size > 0) this.unreported.delete(path);
        const old = this.files.get(path);
        if (stats ? old && !old.isRacy && isUnchanged(old, stats) : !old) continue;
        const now = stats && this.see(path, stats);
        this.learn(path, now);
        differences.push({ path, old, now, stats });
      }
    return differences;
  }

  private see(path: string, stats: Status): Seen {
    const file = () => onDisk(this.workspace, path);
    if (!isLink(stats)) return seenOf(stats, accessOf(file, stats));
    const target = ifAccessible(() => readlinkSync(file(), "buffer"), "EINVAL");
    return { ...seenOf(stats, undefined), value: target && nameOf(target) };
  }

  /** `walked` is for a path that a walk has reached, and so has no link above it. */
  private statsAt(path: string, walked: FolderStats | undefined): Status | undefined | "hidden" {
    try {
      return walked ? walked.at(path) : lstatWithin(this.workspace, path);
    } catch (error) {
      if (hasCode(error, "EACCES", "EPERM", "ENAMETOOLONG")) return "hidden";
      throw error;
    }
  }

  private learn(path: string, seen: Seen | undefined): void {
    if (seen) this.files.set(path, seen);
    else this.files.delete(path);
    if (seen && isRegular(seen) && !seen.copy && !seen.why) this.unread.add(path);
    else this.unread.delete(path);
    this.unsaved?.add(path);
    for (const listener of this.listeners) listener.add(path);
  }
}

/** Undefined if a batch is damaged. */
export function storedIndex({ store, log }: Storage, workspace: string): Map<string, Seen> | undefined {
  const files = new Map<string, Seen>();
  for (const batch of log.batchesOf(workspace)) {
    const bytes = store.read(batch);
    if (!bytes || !applyBatch(bytes, files)) return undefined;
  }
  return files;
}
