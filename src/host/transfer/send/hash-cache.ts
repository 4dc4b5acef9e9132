/** What each path held while it had a stamp. As in git's index, a file whose stamp is the same is not read again. */
import type { PathLike, Stats } from "node:fs";
import { onDisk } from "../../os/file-names";
import { lstatIfPresent } from "../../os/fs";
import { type Edit, isFresh, stampOf, type Version, versionOf } from "../../workspace/version";

const REMEMBERED_MS = 60 * 60_000;
/** A smaller file is read again about as quickly as it is followed into place. */
const FOLLOWED_BYTES = 1024 * 1024;

export interface Reading {
  /** Empty if the file must be read again. */
  stamp: string;
  version: Version;
}
export type Readings = Map<string, Reading>;

const remembered = new Map<string, { readings: Readings; expiry: Timer }>();

export const readingsOf = (workspace: string): Readings | undefined => remembered.get(workspace)?.readings;

export function remember(workspace: string, readings: Readings): void {
  clearTimeout(remembered.get(workspace)?.expiry);
  remembered.set(workspace, {
    readings,
    expiry: setTimeout(() => remembered.delete(workspace), REMEMBERED_MS).unref(),
  });
}

export async function read(file: PathLike, stats: Stats): Promise<Reading> {
  return { stamp: isFresh(stats) ? "" : stampOf(stats), version: await versionOf(file, stats) };
}

/**
 * A staged file has been hashed already. Call this before `edits` are made, and its result after: a file that is the
 * staged one, and was last written when that was, needs no reading.
 */
export function follow(edits: Edit[], objects: string): (workspace: string) => void {
  const staged = edits.flatMap(({ path, after }) => {
    if (after?.kind !== "file" || after.size < FOLLOWED_BYTES) return [];
    const was = lstatIfPresent(`${objects}/${after.hash}`);
    return was && !isFresh(was) ? { path, after, was } : [];
  });
  return (workspace) => {
    const readings = readingsOf(workspace) ?? new Map();
    for (const { path, after, was } of staged) {
      const now = lstatIfPresent(onDisk(workspace, path));
      if (now?.dev !== was.dev || now.ino !== was.ino || now.mtimeMs !== was.mtimeMs || now.size !== was.size) continue;
      readings.set(path, { stamp: stampOf(now), version: { ...after, mode: now.mode & 0o777 } });
    }
    remember(workspace, readings);
  };
}
