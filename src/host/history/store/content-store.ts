/**
 * The device's one store of file contents, addressed by SHA-256 and shared by all tasks. Small contents are appended to
 * packs, and a large one is a file of its own, which can be a reflink. A content is hashed whenever it is read back,
 * and one that fails counts as missing from then on.
 */
import type { Database } from "bun:sqlite";
import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import type { Content } from "../../../agent/history/version";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { flushSync } from "../../os/flush";
import { ifPresent, lstatIfPresent, openToRead, readInto } from "../../os/fs";
import { syncWal, syncWalAsync } from "../../os/wal";
import { digest, sha256 } from "../../workspace/version";

export const MAX_PACKED_BYTES = 1024 * 1024;
const PACK_BYTES = 16 * 1024 * 1024;
const { COPYFILE_EXCL, COPYFILE_FICLONE, O_CREAT, O_WRONLY } = fs.constants;

interface Place {
  size: number;
  pack: number | null;
  offset: number | null;
}

export class ContentStore {
  /** Bytes stored since the last `sweep`. */
  added = 0;
  private readonly packs: string;
  private readonly large: string;
  private readonly wal: string;
  /** Written, but not yet synced or listed in the database. */
  private readonly unsaved = new Map<string, Place>();
  private readonly unsynced = new Set<string>();
  private open: { pack: number; descriptor: number; size: number } | undefined;
  private sizeAtSweep: number | undefined;

  constructor(
    folder: string,
    private readonly database: Database,
  ) {
    [this.packs, this.large] = [join(folder, "packs"), join(folder, "large")];
    this.wal = `${fs.realpathSync(database.filename)}-wal`;
    for (const path of [this.packs, this.large]) fs.mkdirSync(path, { recursive: true, mode: 0o700 });
  }

  /** The bytes that it takes on the disk. */
  get size(): number {
    const sizes = (folder: string) => fs.readdirSync(folder).map((name) => fs.statSync(join(folder, name)).size);
    this.sizeAtSweep ??= [this.packs, this.large].flatMap(sizes).reduce((sum, size) => sum + size, -this.added);
    return this.sizeAtSweep + this.added;
  }

  /** Whether it is listed. Only `check` and the reads find out that it is damaged. */
  has({ hash }: Pick<Content, "hash">): boolean {
    return this.placeOf(hash) !== undefined;
  }

  sizeOf(hash: string): number | undefined {
    return this.placeOf(hash)?.size;
  }

  async check({ hash }: Pick<Content, "hash">): Promise<boolean> {
    const place = this.placeOf(hash);
    if (place?.pack !== null) return this.read({ hash }) !== undefined;
    const file = join(this.large, hash);
    return this.verified(hash, lstatIfPresent(file) && (await digest(file)).hash);
  }

  read({ hash }: Pick<Content, "hash">): Buffer<ArrayBuffer> | undefined {
    const place = this.placeOf(hash);
    if (!place) return undefined;
    const bytes = Buffer.allocUnsafe(place.size);
    const count = ifPresent(() => readInto(bytes, this.fileOf(hash, place), place.offset ?? 0));
    return this.verified(hash, count === place.size ? sha256(bytes) : undefined) ? bytes : undefined;
  }

  /** The file of a large content, for reading it in pieces. Whoever takes those checks the whole. */
  largeFile(hash: string): string | undefined {
    return this.placeOf(hash)?.pack === null ? join(this.large, hash) : undefined;
  }

  /** Copies a content to a new file. False, and no file, if there is no sound copy. */
  async copyTo(content: Content, file: fs.PathLike): Promise<boolean> {
    const large = this.largeFile(content.hash);
    if (!large) {
      const bytes = this.read(content);
      if (bytes) fs.writeFileSync(file, bytes, { flag: "wx", mode: 0o600 });
      return bytes !== undefined;
    }
    if (!lstatIfPresent(large)) return this.verified(content.hash, undefined);
    await copyFile(large, file, COPYFILE_EXCL | COPYFILE_FICLONE);
    if (this.verified(content.hash, (await digest(file)).hash)) return true;
    fs.rmSync(file);
    return false;
  }

  /** `hash` is that of the bytes, if the caller has worked it out. A damaged copy is replaced. */
  add(bytes: Uint8Array, hash = sha256(bytes)): Content {
    const content = { hash, size: bytes.length };
    if (this.read(content)) return content;
    if (bytes.length <= MAX_PACKED_BYTES) this.append(hash, bytes);
    else
      this.adopt(
        content,
        this.draft((file) => fs.writeFileSync(file, bytes, { mode: 0o600 })),
      );
    return content;
  }

  /** Stores what a regular file holds now. */
  async addFile(file: fs.PathLike): Promise<Content> {
    const descriptor = openToRead(file);
    try {
      return await this.addOpenFile(descriptor, file);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  /** Linux copies through the descriptor, which still works when the file has been deleted. */
  async addOpenFile(descriptor: number, file: fs.PathLike): Promise<Content> {
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) throw Object.assign(new Error(`${file} is not a regular file`), { code: "EINVAL" });
    if (stats.size <= MAX_PACKED_BYTES) return this.add(fs.readFileSync(descriptor));
    const draft = this.draft(() => {});
    try {
      await copyFile(process.platform === "linux" ? `/proc/self/fd/${descriptor}` : file, draft, COPYFILE_FICLONE);
      fs.chmodSync(draft, 0o600);
      const content = await digest(draft);
      if (content.size <= MAX_PACKED_BYTES) return this.add(fs.readFileSync(draft));
      this.adopt(content, draft);
      return content;
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }

  /** Moves in a file on this disk that is known to hold this large content. */
  adopt({ hash, size }: Content, file: string): void {
    if (!this.has({ hash })) this.added += size;
    fs.renameSync(file, join(this.large, hash));
    this.unsynced.add(join(this.large, hash)).add(this.large);
    this.unsaved.set(hash, { size, pack: null, offset: null });
  }

  /**
   * Syncs what has been added, and then lists it in one transaction with whatever `write` does to the database.
   * `isRepeatable`: recovery would make this commit again after a power cut, so its own sync is not waited for.
   */
  commit(write: () => void = () => {}, isRepeatable = false): void {
    for (const path of this.unsynced) flushSync(path);
    const insert = this.database.query("INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?)");
    this.database.transaction(() => {
      for (const [hash, { size, pack, offset }] of this.unsaved) insert.run(hash, size, pack, offset);
      write();
    })();
    this.unsaved.clear();
    this.unsynced.clear();
    if (isRepeatable) syncWalAsync(this.wal).catch(console.error);
    else syncWal(this.wal);
  }

  /** Unlists every content that is not `live`. `compact` then frees the space. */
  sweep(live: ReadonlySet<string>): void {
    for (const hash of this.unsaved.keys()) if (!live.has(hash)) this.unsaved.delete(hash);
    const listed = this.database.query<{ hash: string }, []>("SELECT hash FROM contents").all();
    const dead = listed.filter(({ hash }) => !live.has(hash));
    // Files go first, so that there is room for the transaction on a full disk.
    for (const name of fs.readdirSync(this.large)) if (!live.has(name)) fs.rmSync(join(this.large, name));
    this.commit(() => {
      for (const { hash } of dead) this.unlist(hash);
    });
    [this.added, this.sizeAtSweep] = [0, undefined];
  }

  /** Rewrites the packs that are mostly dead bytes or, with `isErasing`, that have any. Call it after `sweep`. */
  async compact(isErasing: boolean): Promise<void> {
    const query = this.database.query<Place & { hash: string }, []>("SELECT * FROM contents WHERE pack IS NOT NULL");
    const byPack = Map.groupBy(query.all(), ({ pack }) => pack);
    const packs = fs.readdirSync(this.packs).map(Number);
    this.closePack();
    this.openPack(Math.max(0, ...packs) + 1);
    for (const pack of packs.sort((a, b) => (byPack.get(a)?.length ?? 0) - (byPack.get(b)?.length ?? 0))) {
      if (isTimeToYield()) await yieldToLoop();
      const [file, contents] = [join(this.packs, `${pack}`), byPack.get(pack) ?? []];
      const live = contents.reduce((sum, { size }) => sum + size, 0);
      if (contents.length > 0 && fs.statSync(file).size <= (isErasing ? live : 2 * live)) continue;
      for (const content of contents) {
        const bytes = this.read(content);
        if (bytes) this.append(content.hash, bytes);
      }
      this.commit();
      fs.rmSync(file);
    }
    [this.added, this.sizeAtSweep] = [0, undefined];
  }

  private placeOf(hash: string): Place | undefined {
    const query = this.database.query<Place, [string]>("SELECT size, pack, offset FROM contents WHERE hash = ?");
    return this.unsaved.get(hash) ?? query.get(hash) ?? undefined;
  }

  private fileOf(hash: string, { pack }: Place): string {
    return pack === null ? join(this.large, hash) : `${this.packs}/${pack}`;
  }

  private verified(hash: string, found: string | undefined): boolean {
    if (found !== hash) this.unlist(hash);
    return found === hash;
  }

  private unlist(hash: string): void {
    this.unsaved.delete(hash);
    this.database.query("DELETE FROM contents WHERE hash = ?").run(hash);
  }

  private draft(write: (file: string) => void): string {
    const file = join(this.large, `${crypto.randomUUID()}.part`);
    try {
      write(file);
      return file;
    } catch (error) {
      fs.rmSync(file, { force: true });
      throw error;
    }
  }

  private append(hash: string, bytes: Uint8Array): void {
    let open = this.open ?? this.openPack(Math.max(1, ...fs.readdirSync(this.packs).map(Number)));
    if (open.size >= PACK_BYTES) open = this.openPack(open.pack + 1);
    const { pack, descriptor, size: offset } = open;
    for (let done = 0; done < bytes.length; )
      done += fs.writeSync(descriptor, bytes, done, bytes.length - done, offset + done);
    open.size += bytes.length;
    this.added += bytes.length;
    this.unsaved.set(hash, { size: bytes.length, pack, offset });
    this.unsynced.add(`${this.packs}/${pack}`);
  }

  private openPack(pack: number) {
    this.closePack();
    const descriptor = fs.openSync(`${this.packs}/${pack}`, O_WRONLY | O_CREAT, 0o600);
    this.unsynced.add(this.packs);
    this.open = { pack, descriptor, size: fs.fstatSync(descriptor).size };
    return this.open;
  }

  private closePack(): void {
    if (this.open) fs.closeSync(this.open.descriptor);
    this.open = undefined;
  }
}
