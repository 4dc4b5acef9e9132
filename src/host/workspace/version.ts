/**
 * Reads the version of a path on this disk (its kind, hash and mode), and the stat stamp that says when to read again.
 */
import { closeSync, type PathLike, readlinkSync, readSync, type Stats } from "node:fs";
import type { Content, Unkept, Version } from "../../agent/history/version";
import { accessOf } from "../os/attributes";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { nameOf, onDisk, parentsOf } from "../os/file-names";
import { hasCode, lstatIfPresent, openToRead } from "../os/fs";

const TICK_MS = 20;
const COARSE_TICK_MS = 2000;

export type Stamped = Pick<Stats, "ino" | "size" | "mode" | "mtimeMs" | "ctimeMs">;

/** Changes whenever the file does, but for two writes within one tick of the disk's clock. */
export const stampOf = (stats: Stamped | undefined): string =>
  stats ? `${stats.ino} ${stats.size} ${stats.mode} ${stats.mtimeMs} ${stats.ctimeMs}` : "";

/** Whether the file changed so recently that another write could leave its stamp the same, as in git's racy index. */
export const isRacy = ({ ctimeMs }: Pick<Stamped, "ctimeMs">): boolean =>
  Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS);

/** Also undefined if a parent is a symbolic link, so that nothing outside `root` is taken for a file of its own. */
export const lstatWithin = (root: string, path: string): Stats | undefined =>
  parentsOf(path).every((parent) => lstatIfPresent(onDisk(root, parent))?.isDirectory())
    ? lstatIfPresent(onDisk(root, path))
    : undefined;

export const unkept = (why: Unkept, stats?: Stamped): Version => ({
  kind: "unkept",
  why,
  stamp: stampOf(stats) || why,
});

const chunk = Buffer.allocUnsafe(1024 * 1024);

export const sha256 = (bytes: Uint8Array): string => Bun.CryptoHasher.hash("sha256", bytes, "hex");

/**
 * A quick hash (xxHash3) for comparing pieces of a file, padded to a SHA-256's length. A collision does no harm, since
 * the whole file is checked by its SHA-256.
 */
export const fingerprint = (bytes: Uint8Array): string => Bun.hash.xxHash3(bytes).toString(16).padStart(64, "0");

/** Gives a whole file to `hasher`, and returns its size. */
export async function hashInto(hasher: Bun.CryptoHasher, file: PathLike): Promise<number> {
  const descriptor = openToRead(file);
  let size = 0;
  try {
    for (let count = readSync(descriptor, chunk); count > 0; count = readSync(descriptor, chunk)) {
      hasher.update(chunk.subarray(0, count));
      size += count;
      if (isTimeToYield()) await yieldToLoop();
    }
  } finally {
    closeSync(descriptor);
  }
  return size;
}

export async function digest(file: PathLike): Promise<Content> {
  const hasher = new Bun.CryptoHasher("sha256");
  const size = await hashInto(hasher, file);
  return { hash: hasher.digest("hex"), size };
}

export async function versionFromStats(
  file: string | Buffer,
  stats: Stats | undefined,
  read = digest,
): Promise<Version> {
  if (!stats) return null;
  const access = stats.isSymbolicLink() ? undefined : accessOf(() => file, stats);
  const protection = { mode: stats.mode & 0o7777, ...(access && { access }) };
  if (stats.isDirectory()) return { kind: "folder", ...protection };
  try {
    if (stats.isSymbolicLink()) return { kind: "link", target: nameOf(readlinkSync(file, "buffer")) };
    if (!stats.isFile()) return unkept("special", stats);
    return { kind: "file", ...(await read(file)), ...protection };
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return null;
    // It has just been replaced by something of another kind.
    if (hasCode(error, "EISDIR", "ELOOP", "EINVAL") && stampOf(lstatIfPresent(file)) !== stampOf(stats))
      return versionFromStats(file, lstatIfPresent(file), read);
    if (hasCode(error, "EACCES", "EPERM")) return unkept("unreadable", stats);
    throw error;
  }
}

export const readVersion = (root: string, path: string): Promise<Version> =>
  versionFromStats(onDisk(root, path), lstatWithin(root, path));
