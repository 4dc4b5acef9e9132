/** Downloads files from the owner into an object folder, checking each by its hash and resuming partial ones. */
import { constants, mkdirSync, type PathLike, readdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { Refusal } from "../../../../sync/refusal";
import type { Piece } from "../../../agent/transfer/calls";
import { type Named, Remote } from "../../../agent/transfer/source";
import type { StoredManifest } from "../../../agent/transfer/stored-manifest";
import { Writeback } from "../../os/flush";
import { hasCode, ifPresent, lstatIfPresent, readInto } from "../../os/fs";
import { fingerprint, hashInto, sha256 } from "../../workspace/version";
import type { ManifestStore } from "../manifest-store";

/** A smaller file costs less to send than to compare with its earlier version. */
const COMPARED_BYTES = 256 * 1024;

export interface Wanted extends Named {
  /** A file here that probably has this very content. */
  localCopy?: PathLike;
  /** An earlier version here. The pieces that are still the same, at the same place, do not travel. */
  earlier?: PathLike;
}

interface Arriving extends Wanted {
  file: string;
  /** How much of it is here. */
  offset: number;
  hasher?: Bun.CryptoHasher;
}

export class Source extends Remote {
  /** Fetches the manifest, or as much of it as differs from an earlier one. */
  async list(into: ManifestStore, earlier: StoredManifest | undefined): Promise<StoredManifest> {
    return into.get(this.of.manifest) ?? into.receive(this.of.manifest, await this.difference(earlier?.hash), earlier);
  }

  /** Makes `objects` hold each file, named by its hash. It goes on from whatever an earlier call left there. */
  async download(wanted: Wanted[], objects: string): Promise<void> {
    const missing = await findMissing(wanted, objects);
    refuseIfFull(
      objects,
      missing.reduce((sum, { size, offset }) => sum + size - offset, 0),
    );
    const writeback = new Writeback(objects);
    const take = (arriving: Arriving, piece: Piece, bytes: Uint8Array) => {
      if (piece.length === arriving.size) this.write(arriving, bytes);
      else this.append(arriving, piece, bytes);
      writeback.wrote(bytes.length);
    };
    await this.pull(missing, { take, own: rangeOf });
    await writeback.end();
  }

  private write(arriving: Arriving, bytes: Uint8Array): void {
    const { file, hash } = arriving;
    if (sha256(bytes) !== hash) throw this.changed(arriving);
    writeFileSync(file, bytes, { mode: 0o600 });
  }

  private append(arriving: Arriving, { offset, length }: Piece, bytes: Uint8Array): void {
    const { file, size, hash } = arriving;
    writeFileSync(file, bytes, { flag: offset === 0 ? "w" : "a", mode: 0o600 });
    arriving.hasher = (arriving.hasher ?? new Bun.CryptoHasher("sha256")).update(bytes);
    if (offset + length < size || hash === arriving.hasher.digest("hex")) return;
    rmSync(file);
    throw this.changed(arriving);
  }
}

/** What is already here counts only after it has been read, since a crash may have cut it short. */
async function findMissing(wanted: Wanted[], objects: string): Promise<Arriving[]> {
  mkdirSync(objects, { recursive: true, mode: 0o700 });
  const present = new Set(wanted.length > 0 ? readdirSync(objects) : []);
  const missing: Arriving[] = [];
  for (const one of new Map(wanted.map((one) => [one.hash, one])).values()) {
    const file = `${objects}/${one.hash}`;
    const isBegun = present.has(one.hash);
    if (isBegun || (one.localCopy && (await copyLocal(one.localCopy, one.size, file)))) {
      const hasher = new Bun.CryptoHasher("sha256");
      const offset = await hashInto(hasher, file);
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

async function copyLocal(localCopy: PathLike, size: number, file: string): Promise<boolean> {
  const stats = lstatIfPresent(localCopy);
  if (!stats?.isFile() || stats.size !== size) return false;
  try {
    await copyFile(localCopy, file, constants.COPYFILE_FICLONE);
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

function rangeOf({ size, earlier }: Arriving, offset: number, length: number) {
  if (size < COMPARED_BYTES || !earlier) return undefined;
  const bytes = new Uint8Array(length);
  return ifPresent(() => readInto(bytes, earlier, offset)) === length ? { bytes, hash: fingerprint(bytes) } : undefined;
}
