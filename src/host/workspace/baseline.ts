/**
 * A working copy of a workspace as last seen, so that what a command destroys can be had back. Only files whose stamp
 * has changed are read again. It is on disk so that it outlives a crash, and is thrown away when the task rests.
 */
import { closeSync, mkdirSync, openSync, type PathLike, readFileSync, type Stats, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Ignore } from "ignore";
import * as z from "zod/mini";
import { isSecretPath, isWithin } from "../../task/paths";
import { hasCode, isTimeToRest, readInto, rest, withFile } from "./disk";
import { Ledger } from "./ledger";
import { covers, onDisk, parentsOf } from "./names";
import {
  type Edit,
  isFresh,
  MAX_FILES,
  same,
  sha256,
  stampOf,
  statsIn,
  statsOf,
  unkept,
  Version,
  versionOf,
} from "./version";
import { type Omission, walk } from "./walk";

export const MAX_SNAPSHOT_FILE_BYTES = 32 * 1024 * 1024;
export const MAX_SNAPSHOT_BYTES = 2 * 1024 * 1024 * 1024;
export const SLACK_BYTES = 8 * 1024 * 1024;
const SCAN_KEPT_MS = 500;

const Seen = z.object({
  path: z.string(),
  version: Version,
  /** Empty when the file must be read again. */
  stamp: z.string(),
  inode: z.number(),
  offset: z.optional(z.number()),
});
type Seen = z.infer<typeof Seen>;

/** When a step began and, if a crash ended it, the last moment at which it can have written. */
export interface Span {
  start: number;
  end: number;
}

/** All that one walk found, in its order. */
export interface Scan {
  stats: Map<string, Stats>;
  omitted: Map<string, Omission>;
}

export class Baseline {
  /** What the last walk passed over. A file that turns up under one of these may have been there all along. */
  omitted = new Set<string>();
  private readonly known = new Map<string, Seen>();
  private readonly offsets = new Map<string, number>();
  private readonly parsed = new Map<string, Ignore>();
  private readonly ledger: Ledger<Seen>;
  private readonly pack: string;
  private packed: number;
  /** The size of the files as they are now. */
  private current = 0;
  private packing: number | undefined;
  private unsaved: Seen[] = [];
  private scan: Scan | undefined;
  private scanExpiry: Timer | undefined;

  constructor(
    folder: string,
    readonly workspace: string,
    private readonly batonHome: string,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.pack = join(folder, "pack");
    this.packed = statsOf(this.pack)?.size ?? 0;
    this.ledger = new Ledger(join(folder, "seen"), Seen);
    for (const seen of this.ledger.read()) this.learn(seen);
  }

  /** Whether so much of it is earlier versions that making it anew is worth the reading. */
  get isBloated(): boolean {
    return this.packed > 1.5 * this.current + SLACK_BYTES;
  }

  /** Makes the present view the one that a crash would leave. */
  save(): void {
    this.ledger.add(this.unsaved);
    this.unsaved = [];
  }

  /** The walk that ended a step, once, and only if that was a moment ago. */
  takeScan(): Scan | undefined {
    const { scan } = this;
    this.scan = undefined;
    return scan;
  }

  /** What the path held when it last had this stamp. */
  recall(path: string, stamp: string): Version | undefined {
    const seen = this.known.get(path);
    return seen?.stamp === stamp && seen.version?.kind !== "unkept" ? seen.version : undefined;
  }

  bytesOf({ hash, size }: { hash: string; size: number }): Uint8Array {
    const bytes = new Uint8Array(size);
    const offset = this.offsets.get(hash);
    if (offset === undefined || readInto(bytes, this.pack, offset) < size) throw new Error(`no copy of ${hash}`);
    return bytes;
  }

  /**
   * Catches up with these paths, or with the whole workspace, and returns what differed. Undefined: there are too many
   * files. `span` is the step that has run since the last look.
   */
  async refresh(paths: string[] | undefined, span?: Span): Promise<Edit[] | undefined> {
    const unseen = paths ? new Set<string>() : this.omitted;
    const scan: Scan = { stats: new Map(), omitted: new Map() };
    this.takeScan();
    const listed = paths ? new Set<string>() : await this.list(scan.omitted);
    if (!listed) return undefined;
    const unlisted = new Set<string>();
    for (const path of paths?.flatMap((one) => [...parentsOf(one), one]) ?? this.known.keys())
      if (!listed.has(path)) unlisted.add(path);
    const fresh: Seen[] = [];
    const edits: Edit[] = [];
    let inodes: Set<number> | undefined;
    const wasElsewhere = (stats: Stats) => {
      if (!span || !stats.isFile() || stats.birthtimeMs === 0 || stats.birthtimeMs >= span.start) return false;
      inodes ??= new Set(
        this.known.values().flatMap(({ version, inode }) => (version?.kind === "file" ? [inode] : [])),
      );
      return !inodes.has(stats.ino);
    };

    try {
      for (const path of [...listed, ...unlisted]) {
        if (isTimeToRest()) await rest();
        const old = this.known.get(path);
        const stats = this.statsOf(path, !unlisted.has(path));
        if (typeof stats === "object" && !unlisted.has(path)) scan.stats.set(path, stats);
        if (stats === "hidden" || (stats ? old?.stamp === stampOf(stats) : !old)) continue;
        const isNews = old !== undefined || !covers(unseen, path);
        const seen = await this.read(path, stats, isNews && stats !== undefined && wasElsewhere(stats));
        const before = old?.version ?? null;
        fresh.push(seen);
        if (!isNews || same(before, seen.version)) continue;
        const isLate = span && stats && stats.ctimeMs > span.end;
        edits.push({ path, before, after: isLate ? unkept("late") : seen.version });
      }
    } finally {
      if (this.packing !== undefined) closeSync(this.packing);
      this.packing = undefined;
    }
    for (const seen of fresh) {
      this.learn(seen);
      this.unsaved.push(seen);
    }
    if (span && !paths && scan.stats.size === listed.size && !isWithin(this.workspace, this.batonHome)) {
      this.scan = scan;
      clearTimeout(this.scanExpiry);
      this.scanExpiry = setTimeout(() => this.takeScan(), SCAN_KEPT_MS).unref();
    }
    return edits;
  }

  private async list(omitted: Scan["omitted"]): Promise<Set<string> | undefined> {
    const listed = new Set<string>();
    const found = walk(this.workspace, {
      parsed: this.parsed,
      skip: ({ path, kind }) => kind === "folder" && `${this.workspace}/${path}` === this.batonHome,
      onOmitted: (path, why) => omitted.set(path, why),
    });
    for (const { path } of found) {
      if (listed.add(path).size > MAX_FILES) return undefined;
      if (isTimeToRest()) await rest();
    }
    this.omitted = new Set(omitted.keys());
    return listed;
  }

  private statsOf(path: string, wasWalked: boolean): Stats | undefined | "hidden" {
    try {
      return wasWalked ? statsOf(onDisk(this.workspace, path)) : statsIn(this.workspace, path);
    } catch (error) {
      if (hasCode(error, "EACCES", "EPERM", "ENAMETOOLONG")) return "hidden";
      throw error;
    }
  }

  /** A file moved in from where baton does not look may be a secret, and its only copy: it is not copied or undone. */
  private async read(path: string, stats: Stats | undefined, wasElsewhere: boolean): Promise<Seen> {
    const seen = { path, stamp: stampOf(stats), inode: stats?.ino ?? 0 };
    if (stats?.isFile()) {
      const isLarge = stats.size > Math.min(MAX_SNAPSHOT_FILE_BYTES, MAX_SNAPSHOT_BYTES - this.packed);
      const why = isSecretPath(path) ? "secret" : isLarge ? "large" : wasElsewhere && "moved";
      if (why) return { ...seen, version: unkept(why, stats) };
    }
    if (stats && isFresh(stats)) seen.stamp = "";
    const version = await versionOf(onDisk(this.workspace, path), stats, async (file) => this.copy(file));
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
