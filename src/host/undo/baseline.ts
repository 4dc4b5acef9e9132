/**
 * A working copy of a workspace as last seen, so that what a command destroys can be restored. Only files whose stat
 * stamp has changed are read again. It is on disk so that it outlives a crash, and is deleted when the task is idle.
 */
import { closeSync, mkdirSync, openSync, type PathLike, readFileSync, type Stats, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../../sync/refusal";
import { isSecretPath, isWithin } from "../../task/policy/paths";
import { repositoryAround } from "../git/repository";
import { trackedIn } from "../git/run-git";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { covers, onDisk, parentsOf } from "../os/file-names";
import { hasCode, lstatIfPresent, readInto, withFile } from "../os/fs";
import {
  type Edit,
  isFolder,
  isRacy,
  lstatWithin,
  MAX_FILES,
  same,
  sha256,
  stampOf,
  unkept,
  Version,
  versionFromStats,
} from "../workspace/version";
import type { Omission } from "../workspace/walk";
import { AppendLog } from "./append-log";
import { ChangeScanner, isScanned, type ScanResult } from "./change-scan";

export const MAX_SNAPSHOT_FILE_BYTES = 32 * 1024 * 1024;
export const MAX_SNAPSHOT_BYTES = 2 * 1024 * 1024 * 1024;
export const SLACK_BYTES = 8 * 1024 * 1024;

const Seen = z.object({
  path: z.string(),
  version: Version,
  /** Empty when the file must be read again. */
  stamp: z.string(),
  inode: z.number(),
  changedAt: z.optional(z.number()),
  offset: z.optional(z.number()),
});
type Seen = z.infer<typeof Seen>;

/** When a step began and, if a crash ended it, the last moment at which it can have written. */
export interface Span {
  start: number;
  end: number;
}

/** The workspace as last seen. `known` also has some of what lies under `omitted`. */
export interface Inventory {
  known: Pick<Seen, "path" | "version" | "stamp">[];
  omitted: ReadonlyMap<string, Omission>;
}

export const withParents = (paths: string[]): Set<string> =>
  new Set(paths.flatMap((path) => [...parentsOf(path), path]));

export class Baseline {
  /** What the last walk passed over. A file that turns up under one of these may have been there all along. */
  omitted = new Set<string>();
  /** Whether the last refresh relied on inotify, and not on a walk. */
  usedInotify = false;
  private readonly known = new Map<string, Seen>();
  private readonly offsets = new Map<string, number>();
  private readonly scanner: ChangeScanner;
  /** Files that can change with no inotify event: those in unwatched folders, and hard-linked ones. */
  private readonly unreported = new Set<string>();
  /** The inodes that files have left while steps ran. A look in mid-step may see one half of a move. */
  private readonly departed = new Set<number>();
  private readonly log: AppendLog<Seen>;
  private readonly pack: string;
  private indexStamp = "";
  private packed: number;
  /** The size of the files as they are now. */
  private current = 0;
  private packing: number | undefined;
  private unsaved: Seen[] = [];
  /** Why each path is omitted. Unset until the whole workspace has been walked. */
  private reasons: Map<string, Omission> | undefined;
  private wasForbidden = false;

  constructor(
    folder: string,
    readonly workspace: string,
    private readonly batonHome: string,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.scanner = new ChangeScanner(workspace, batonHome);
    this.pack = join(folder, "pack");
    this.packed = lstatIfPresent(this.pack)?.size ?? 0;
    this.log = new AppendLog(join(folder, "seen"), Seen);
    for (const seen of this.log.read()) this.learn(seen);
  }

  /** Whether so much of it is earlier versions that making it anew is worth the reading. */
  get isBloated(): boolean {
    return this.packed > 1.5 * this.current + SLACK_BYTES;
  }

  /** Makes the present view the one that a crash would leave. */
  save(): void {
    this.log.add(this.unsaved);
    this.unsaved = [];
  }

  get hasWalked(): boolean {
    return this.reasons !== undefined;
  }

  /** Undefined if something may be there that it neither knows nor lists as omitted. */
  inventory(): Inventory | undefined {
    const { reasons, workspace, batonHome } = this;
    const isPartial =
      this.wasForbidden || isWithin(workspace, batonHome) || reasons?.values().some((why) => why === "unreadable");
    return reasons && !isPartial ? { known: [...this.known.values()], omitted: reasons } : undefined;
  }

  /** What the path held when it last had this stamp. */
  recall(path: string, stamp: string): Seen | undefined {
    const seen = this.known.get(path);
    return seen?.stamp === stamp && seen.version?.kind !== "unkept" ? seen : undefined;
  }

  bytesOf({ hash, size }: { hash: string; size: number }): Uint8Array {
    const bytes = new Uint8Array(size);
    const offset = this.offsets.get(hash);
    if (offset === undefined || readInto(bytes, this.pack, offset) < size) throw new Error(`no copy of ${hash}`);
    return bytes;
  }

  /**
   * Catches up with these paths, or with the whole workspace, and returns what differed. Undefined: there are too many
   * files. `span` is the time since which steps have been running.
   */
  async refresh(paths: string[] | undefined, span?: Span): Promise<Edit[] | undefined> {
    if (paths) return this.compare(new Set(), withParents(paths), new Set(), span);
    return this.catchUp(await this.scanner.changed(this.unreported), span);
  }

  /** Like `refresh`, for paths that were not looked at before the running steps began. */
  glance(paths: string[], span?: Span): Promise<Edit[]> {
    return this.compare(new Set(), withParents(paths), this.omitted, span);
  }

  /**
   * Stats every file, for the few changes that inotify misses. It does report every new name, and on the file systems
   * that it is used on, whatever changes a stamp changes the inode or its ctime.
   */
  async audit(span?: Span): Promise<Edit[] | undefined> {
    if (!this.scanner.isWatching) return this.catchUp(await this.scanner.all(), span);
    const suspects = [...this.unreported];
    for (const { path, version, stamp, inode, changedAt } of this.known.values()) {
      if (isTimeToYield()) await yieldToLoop();
      const stats = this.statsAt(path, true);
      const isReplaced = typeof stats !== "object" || stats.ino !== inode;
      // Something may have been mounted there.
      if (isReplaced && isFolder(version)) return this.catchUp(await this.scanner.all(), span);
      if (isReplaced || !stamp || stats.ctimeMs !== changedAt) suspects.push(path);
    }
    return this.catchUp(await this.scanner.changed(suspects), span);
  }

  /** A file that git tracks counts even if a rule ignores it. Only git can say which, so it is asked when that changes. */
  async trackedButIgnored(): Promise<string[]> {
    const { workspace, omitted } = this;
    const repository = omitted.values().some((path) => path !== ".git") && repositoryAround(workspace);
    if (!repository) return [];
    const stamp = stampOf(lstatIfPresent(join(repository.gitDir, "index")));
    if (stamp === this.indexStamp) return [];
    this.indexStamp = stamp;
    // A broken repository must not stop the command that would mend it.
    const tracked = await trackedIn(workspace).catch((error) => console.error(messageOf(error)));
    return (tracked ?? []).filter((path) => covers(omitted, path));
  }

  close(): void {
    this.scanner.close();
  }

  private async catchUp(scan: ScanResult | undefined, span?: Span): Promise<Edit[] | undefined> {
    if (!scan) return undefined;
    const { listed, omitted, changes } = scan;
    const suspects = changes && changes.folders.size === 0 ? changes.paths : this.known.keys();
    const unlisted = new Set<string>();
    for (const path of suspects)
      if (!listed.has(path) && this.known.has(path) && isScanned(scan, path)) unlisted.add(path);
    const edits = await this.compare(listed, unlisted, this.omitted, span);
    this.reasons = new Map([...[...(this.reasons ?? [])].filter(([path]) => !isScanned(scan, path)), ...omitted]);
    this.omitted = new Set(this.reasons.keys());
    this.usedInotify = changes !== undefined;
    return this.known.size > MAX_FILES ? undefined : edits;
  }

  /** A path that turns up under one of `unseen` is learned, but is no edit. */
  private async compare(listed: Set<string>, unlisted: Set<string>, unseen: Set<string>, span?: Span): Promise<Edit[]> {
    const fresh: Seen[] = [];
    const edits: Edit[] = [];
    let inodes: Set<number> | undefined;
    const wasElsewhere = (stats: Stats, old: Seen | undefined) => {
      if (!span || !stats.isFile() || stats.birthtimeMs === 0 || stats.birthtimeMs >= span.start) return false;
      if ((old?.inode === stats.ino && old.version?.kind === "file") || this.departed.has(stats.ino)) return false;
      inodes ??= new Set(
        this.known.values().flatMap(({ version, inode }) => (version?.kind === "file" ? [inode] : [])),
      );
      return !inodes.has(stats.ino);
    };

    try {
      for (const path of [...listed, ...unlisted]) {
        if (isTimeToYield()) await yieldToLoop();
        const old = this.known.get(path);
        const wasWalked = !unlisted.has(path);
        const stats = this.statsAt(path, wasWalked);
        const isShared = typeof stats === "object" && stats.isFile() && stats.nlink > 1;
        if (stats && (!wasWalked || isShared)) this.unreported.add(path);
        else this.unreported.delete(path);
        this.wasForbidden ||= stats === "hidden";
        if (stats === "hidden" || (stats ? old?.stamp === stampOf(stats) : !old)) continue;
        const isChange = old !== undefined || !covers(unseen, path);
        const seen = await this.read(path, stats, isChange && stats !== undefined && wasElsewhere(stats, old));
        const before = old?.version ?? null;
        fresh.push(seen);
        if (!isChange || same(before, seen.version)) continue;
        const isLate = span && stats && stats.ctimeMs > span.end;
        edits.push({ path, before, after: isLate ? unkept("late") : seen.version });
      }
    } finally {
      if (this.packing !== undefined) closeSync(this.packing);
      this.packing = undefined;
    }
    if (!span) this.departed.clear();
    for (const seen of fresh) {
      const old = this.known.get(seen.path);
      if (span && old?.version?.kind === "file") this.departed.add(old.inode);
      this.learn(seen);
      this.unsaved.push(seen);
    }
    return edits;
  }

  private statsAt(path: string, wasWalked: boolean): Stats | undefined | "hidden" {
    try {
      return wasWalked ? lstatIfPresent(onDisk(this.workspace, path)) : lstatWithin(this.workspace, path);
    } catch (error) {
      if (hasCode(error, "EACCES", "EPERM", "ENAMETOOLONG")) return "hidden";
      throw error;
    }
  }

  /** A file moved in from where baton does not look may be a secret, and its only copy: it is not copied or undone. */
  private async read(path: string, stats: Stats | undefined, wasElsewhere: boolean): Promise<Seen> {
    const seen = { path, stamp: stampOf(stats), inode: stats?.ino ?? 0, changedAt: stats?.ctimeMs };
    if (stats?.isFile()) {
      const isLarge = stats.size > Math.min(MAX_SNAPSHOT_FILE_BYTES, MAX_SNAPSHOT_BYTES - this.packed);
      const why = isSecretPath(path) ? "secret" : isLarge ? "large" : wasElsewhere && "moved";
      if (why) return { ...seen, version: unkept(why, stats) };
    }
    if (stats && isRacy(stats)) seen.stamp = "";
    const version = await versionFromStats(onDisk(this.workspace, path), stats, async (file) => this.copy(file));
    return { ...seen, version, offset: version?.kind === "file" ? this.offsets.get(version.hash) : undefined };
  }

  private copy(file: PathLike): { hash: string; size: number } {
    const bytes = withFile(file, (descriptor) => readFileSync(descriptor));
    const hash = sha256(bytes);
    if (!this.offsets.has(hash)) {
      this.packing ??= openSync(this.pack, "a", 0o600);
      writeFileSync(this.packing, bytes);
      this.offsets.set(hash, this.packed);
      this.packed += bytes.length;
    }
    return { hash, size: bytes.length };
  }

  private learn(seen: Seen): void {
    const sizeOf = (version?: Version) => (version?.kind === "file" ? version.size : 0);
    this.current += sizeOf(seen.version) - sizeOf(this.known.get(seen.path)?.version);
    if (seen.version) this.known.set(seen.path, seen);
    else this.known.delete(seen.path);
    if (seen.version?.kind === "file" && seen.offset !== undefined) this.offsets.set(seen.version.hash, seen.offset);
  }
}
