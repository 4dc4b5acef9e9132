/** Downloads contents from the owner into the store, checking each by its hash and resuming large ones. */
import { mkdirSync, type PathLike, rmSync, writeFileSync } from "node:fs";
import * as z from "zod/mini";
import type { Link } from "../../../../sync/link";
import { Count } from "../../../../sync/record";
import type { Content } from "../../../agent/history/version";
import { CALL_BYTES, CALL_PIECES, COMPARED_BYTES, type OfList, type Piece } from "../../../agent/transfer/calls";
import type { Named, Root } from "../../../agent/transfer/manifest";
import { Remote } from "../../../agent/transfer/source";
import { MAX_PACKED_BYTES } from "../../history/store/content-store";
import { requireRoom } from "../../history/store/space";
import type { Storage } from "../../history/store/storage";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { Writeback } from "../../os/flush";
import { hasCode, ifPresent, lstatIfPresent, readInto } from "../../os/fs";
import { fingerprint, hashInto, sha256 } from "../../workspace/version";
import { expanded, levelFor, measure } from "../compression";
import { stagingOf } from "../staging";

export interface Wanted extends Named {
  /** A file here that probably has this very content. */
  localCopy?: PathLike;
  /** An earlier version here. The pieces that are still the same, at the same place, do not travel. */
  earlier?: PathLike;
}

interface Arriving extends Wanted {
  /** How much of it is here. */
  offset: number;
  hasher?: Bun.CryptoHasher;
}

export class Source extends Remote {
  private readonly partial: string;

  constructor(
    owner: Link,
    of: OfList,
    private readonly storage: Storage,
  ) {
    super(owner, of);
    this.partial = stagingOf(storage.home, of.task).partial;
  }

  readonly isCompared = ({ size }: Content): boolean => size >= COMPARED_BYTES;

  /** `pin` must keep the manifest from being collected. `since` is an earlier one whose files are here. */
  fetchManifest({ hash, size }: Content, pin: () => void, since?: string): Promise<Root> {
    const { store } = this.storage;
    return this.storage.using(async () => {
      if (!store.has({ hash }) && this.owner.peer.kind !== "phone") {
        measure(this.owner);
        if (since) await this.fetchNews(since);
      }
      const root = await this.manifest(size, {
        fetch: (files) => this.download(files),
        read: (part) => store.read(part),
      });
      pin();
      return root;
    });
  }

  /** Makes the store hold a repository's objects beyond `haves`. `pin` must keep them from being collected. */
  async fetchObjects(module: string, haves: string[], pin: (pack: Content, large: Content[]) => void) {
    const { pack, large, bytes } = await this.commits(module, haves);
    const plain = ({ hash, size }: Content) => ({ hash, size });
    const objects = { pack: plain(pack), large: large.map(plain) };
    pin(objects.pack, objects.large);
    if (bytes.length > 0 && sha256(bytes) === pack.hash) this.storage.store.add(bytes, pack.hash);
    await this.download([pack, ...large], true);
    return objects;
  }

  /**
   * Makes the store hold each file. They must be pinned, and are durable only after the next commit. With `isChecked`,
   * what the store has already is read back first.
   */
  async download(wanted: Wanted[], isChecked = false): Promise<void> {
    const missing = await this.findMissing(wanted, isChecked);
    const { snapshots } = this.storage.home;
    requireRoom(
      snapshots,
      missing.reduce((sum, { size, offset }) => sum + size - offset, 0),
    );
    const writeback = new Writeback(snapshots);
    const take = (arriving: Arriving, piece: Piece, bytes: Uint8Array) => {
      if (piece.length !== arriving.size) this.append(arriving, piece, bytes);
      else if (sha256(bytes) === arriving.hash) this.storage.store.add(bytes, arriving.hash);
      else throw this.changed(arriving);
      writeback.wrote(bytes.length);
    };
    const own = ({ earlier, ...file }: Arriving, offset: number, length: number) => {
      if (!earlier || !this.isCompared(file)) return undefined;
      const bytes = new Uint8Array(length);
      return ifPresent(() => readInto(bytes, earlier, offset)) === length
        ? { bytes, hash: fingerprint(bytes) }
        : undefined;
    };
    await this.pull(missing, { take, own });
    await writeback.end();
  }

  protected override level(): number {
    return levelFor(this.owner);
  }

  protected override expanded(bytes: Uint8Array, length: number): Uint8Array {
    return expanded(bytes, length);
  }

  /** Each content is stored under its own hash, so one that has changed on the owner is only of no use. */
  private async fetchNews(since: string): Promise<void> {
    const answer = await this.call("news", { since, zstd: this.level() });
    const sizes = z.array(Count).check(z.maxLength(CALL_PIECES)).parse(answer.value);
    const length = sizes.reduce((sum, size) => sum + size, 0);
    const bytes = expanded(answer.bytes, Math.min(length, CALL_BYTES));
    requireRoom(this.storage.home.snapshots, bytes.length);
    let end = 0;
    for (const size of sizes) {
      this.storage.store.add(bytes.subarray(end, end + size));
      end += size;
    }
  }

  private append(arriving: Arriving, { offset, length }: Piece, bytes: Uint8Array): void {
    const { size, hash } = arriving;
    const file = `${this.partial}/${hash}`;
    if (offset === 0) mkdirSync(this.partial, { recursive: true, mode: 0o700 });
    writeFileSync(file, bytes, { flag: offset === 0 ? "w" : "a", mode: 0o600 });
    arriving.hasher = (arriving.hasher ?? new Bun.CryptoHasher("sha256")).update(bytes);
    if (offset + length < size) return;
    if (hash === arriving.hasher.digest("hex")) return this.storage.store.adopt(arriving, file);
    rmSync(file);
    throw this.changed(arriving);
  }

  /** A large file that has partly arrived counts only after it has been read, since a crash may have cut it anywhere. */
  private async findMissing(wanted: Wanted[], isChecked: boolean): Promise<Arriving[]> {
    const { store } = this.storage;
    const missing: Arriving[] = [];
    for (const one of new Map(wanted.map((one) => [one.hash, one])).values()) {
      if (isTimeToYield()) await yieldToLoop();
      if ((store.has(one) && (!isChecked || (await store.check(one)))) || (await this.copyLocal(one))) continue;
      const file = `${this.partial}/${one.hash}`;
      const size = (one.size > MAX_PACKED_BYTES && lstatIfPresent(file)?.size) || 0;
      const hasher = size > 0 && size < one.size ? new Bun.CryptoHasher("sha256") : undefined;
      missing.push({ ...one, hasher, offset: hasher ? await hashInto(hasher, file) : 0 });
    }
    return missing;
  }

  private async copyLocal({ localCopy, size, hash }: Wanted): Promise<boolean> {
    const stats = localCopy ? lstatIfPresent(localCopy) : undefined;
    if (!localCopy || !stats?.isFile() || stats.size !== size || size > this.storage.room(true)) return false;
    const copy = await this.storage.store
      .addFile(localCopy)
      .catch((error) => (hasCode(error, "ENOENT", "EACCES") ? undefined : Promise.reject(error)));
    return copy?.hash === hash;
  }
}
