/** The fetching end of a transfer: small files share a call, large ones take many, and each is checked by its hash. */
import { constants, mkdirSync, type PathLike, readdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import * as z from "zod/mini";
import { text } from "../../../sync/bytes";
import type { Link } from "../../../sync/link";
import type { BlobRef } from "../../../sync/ports";
import { Count, Hash } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { FILES_CHANGED } from "../../agent/ports";
import { hasCode, ifPresent, readInto } from "./disk";
import type { List, Lists } from "./lists";
import { MAX_WORKSPACE_BYTES } from "./manifest";
import { CALL_BYTES, CALL_PIECES, type OfList, type Piece } from "./serve";
import { feed, sha256, statsOf } from "./version";

const CALLS_IN_FLIGHT = 6;
/** A smaller file costs less to send than to compare with its earlier version. */
const COMPARED_BYTES = 256 * 1024;

export interface Wanted extends BlobRef {
  name: string;
  /** A file here that probably has this very content. */
  twin?: PathLike;
  /** An earlier version here. The pieces that are still the same, at the same place, do not travel. */
  earlier?: PathLike;
}

interface Arriving extends Wanted {
  file: string;
  /** How much of it is here. */
  offset: number;
  hasher?: Bun.CryptoHasher;
}

export class Source {
  /** Whether it failed for a cause on the owner or on the way, so that a later try can use what has arrived. */
  isInterrupted = false;

  constructor(
    private readonly owner: Link,
    private readonly of: OfList,
  ) {}

  /** Fetches the manifest, or as much of it as differs from an earlier one. */
  async list(into: Lists, earlier: List | undefined): Promise<List> {
    const known = into.get(this.of.manifest);
    if (known) return known;
    const { bytes } = await this.call("list", { since: earlier?.hash });
    return into.receive(this.of.manifest, text(bytes), earlier);
  }

  /** Has the owner pack the commits that `haves` do not lead to. */
  async commits(haves: string[]): Promise<Wanted> {
    const { value } = await this.call("commits", { haves });
    const pack = z.object({ hash: Hash, size: Count }).parse(value);
    if (pack.size > MAX_WORKSPACE_BYTES)
      throw new Refusal(
        `The git history is over the limit of ${MAX_WORKSPACE_BYTES / 2 ** 30} GB. Use --dir with a clone.`,
      );
    return { ...pack, name: "The git history" };
  }

  /** Makes `objects` hold each file, named by its hash. It goes on from whatever an earlier call left there. */
  async download(wanted: Wanted[], objects: string): Promise<void> {
    const missing = await findMissing(wanted, objects);
    const total = missing.reduce((sum, { size }) => sum + size, 0);
    let done = missing.reduce((sum, { offset }) => sum + offset, 0);
    refuseIfFull(objects, total - done);
    const flying: (() => Promise<void>)[] = [];
    for (const parts of callsFor(missing)) {
      const pieces = parts.map(({ piece }) => piece);
      const answer = this.call("files", { pieces, done, total });
      // Its failure is met when its turn comes, unless an earlier one has ended the download.
      answer.catch(() => {});
      const land = async () => {
        const { value, bytes } = await answer;
        const held = z.array(Count).parse(value);
        let end = 0;
        for (const [at, { file, piece, own }] of parts.entries()) {
          const isHeld = own && held.includes(at);
          if (!isHeld) end += piece.length;
          this.append(file, piece, isHeld ? own : bytes.subarray(end - piece.length, end));
          done += piece.length;
        }
      };
      if (flying.push(land) >= CALLS_IN_FLIGHT) await flying.shift()?.();
    }
    for (const land of flying) await land();
  }

  private call(topic: string, params: object) {
    return this.owner.call(topic, { value: { ...this.of, ...params } }).catch((error) => {
      this.isInterrupted = true;
      throw error;
    });
  }

  private append(arriving: Arriving, { offset, length }: Piece, bytes: Uint8Array): void {
    const { file, size, name, hash } = arriving;
    writeFileSync(file, bytes, { flag: offset === 0 ? "w" : "a", mode: 0o600 });
    if (length < size) arriving.hasher = (arriving.hasher ?? new Bun.CryptoHasher("sha256")).update(bytes);
    if (offset + length < size || hash === (arriving.hasher?.digest("hex") ?? sha256(bytes))) return;
    rmSync(file);
    this.isInterrupted = true;
    throw new Refusal(`${name} changed on ${this.owner.peer.name} while it was being sent.`, FILES_CHANGED);
  }
}

/** What is already here counts only after it has been read, since a crash may have cut it short. */
async function findMissing(wanted: Wanted[], objects: string): Promise<Arriving[]> {
  mkdirSync(objects, { recursive: true, mode: 0o700 });
  const present = new Set(wanted.length > 0 ? readdirSync(objects) : []);
  const missing: Arriving[] = [];
  for (const one of new Map(wanted.map((each) => [each.hash, each])).values()) {
    const file = `${objects}/${one.hash}`;
    const isBegun = present.has(one.hash);
    if (isBegun || (await copyTwin(one, file))) {
      const hasher = new Bun.CryptoHasher("sha256");
      const offset = await feed(hasher, file);
      if (offset === one.size && hasher.digest("hex") === one.hash) continue;
      if (isBegun && offset > 0 && offset < one.size) {
        missing.push({ ...one, file, offset, hasher });
        continue;
      }
      rmSync(file);
    }
    missing.push({ ...one, file, offset: 0 });
  }
  return missing;
}

async function copyTwin({ twin, size }: Wanted, file: string): Promise<boolean> {
  const stats = twin ? statsOf(twin) : undefined;
  if (!twin || !stats?.isFile() || stats.size !== size) return false;
  try {
    await copyFile(twin, file, constants.COPYFILE_FICLONE);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOENT", "EACCES")) return false;
    throw error;
  }
}

/** A file is written twice where it cannot be moved from its staging into place. */
function refuseIfFull(folder: string, bytes: number): void {
  const { bavail, bsize } = statfsSync(folder);
  const short = 2 * bytes - bavail * bsize;
  if (short > 0)
    throw new Refusal(`The disk is too full for the files. Free ${Math.ceil(short / 2 ** 20)} MB and retry.`);
}

interface Part {
  file: Arriving;
  piece: Piece;
  /** What the earlier version has there. */
  own?: Uint8Array;
}

function* callsFor(files: Arriving[]): Generator<Part[]> {
  let parts: Part[] = [];
  let room = CALL_BYTES;
  for (const file of files) {
    let { offset } = file;
    do {
      const length = Math.min(file.size - offset, room);
      const own = file.size >= COMPARED_BYTES && file.earlier ? rangeOf(file.earlier, offset, length) : undefined;
      parts.push({ file, own, piece: { hash: file.hash, offset, length, held: own && sha256(own) } });
      offset += length;
      room -= length;
      if (room > 0 && parts.length < CALL_PIECES) continue;
      yield parts;
      [parts, room] = [[], CALL_BYTES];
    } while (offset < file.size);
  }
  if (parts.length > 0) yield parts;
}

function rangeOf(file: PathLike, offset: number, length: number): Uint8Array | undefined {
  const bytes = new Uint8Array(length);
  return ifPresent(() => readInto(bytes, file, offset)) === length ? bytes : undefined;
}
