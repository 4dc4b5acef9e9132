/** How much more baton may store, on a disk that it must never be the one to fill. */
import { statfsSync } from "node:fs";
import { Refusal } from "../../../../sync/refusal";
import { nearestExisting } from "../../os/fs";

const [MB, GB] = [2 ** 20, 2 ** 30];

/** Copies that are made in advance, of whatever a command might destroy, stop at these. */
export const MAX_FILE_BYTES = 256 * MB;
export const MAX_FOLDER_BYTES = 2 * GB;
export const MAX_STORE_BYTES = 10 * GB;

/**
 * The free bytes on a path's disk, less a reserve for records and for the user. A copy made in advance leaves a tenth
 * of the disk or 1 GB. One that `isNeeded`, of a file that is about to be replaced, leaves a twentieth or 64 MB.
 */
export function roomOn(path: string, isNeeded = true): number {
  const { bavail, bsize, blocks } = statfsSync(nearestExisting(path));
  const reserve = isNeeded ? Math.min((blocks * bsize) / 20, 64 * MB) : Math.min((blocks * bsize) / 10, GB);
  return bavail * bsize - reserve;
}

export const diskFull = (path: string, short: number): Refusal =>
  new Refusal(`The disk of ${path} is too full for the files. Free ${Math.ceil(short / MB)} MB and retry.`, "full");

export function requireRoom(path: string, bytes: number): void {
  const short = bytes - roomOn(path);
  if (bytes > 0 && short > 0) throw diskFull(path, short);
}

/** The space that files of these sizes take, in blocks of the usual size. */
export const spaceFor = (sizes: number[]): number =>
  sizes.reduce((sum, size) => sum + Math.ceil(size / 4096) * 4096, 0);
