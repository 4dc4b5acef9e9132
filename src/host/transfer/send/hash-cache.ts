/** Caches each file's hash by its stat stamp. As in git's index, a file whose stamp is the same is not read again. */
import type { PathLike, Stats } from "node:fs";
import { onDisk } from "../../os/file-names";
import { lstatIfPresent } from "../../os/fs";
import { type Edit, isRacy, stampOf, type Version, versionFromStats } from "../../workspace/version";

const REMEMBERED_MS = 60 * 60_000;
/** A smaller file is read again about as quickly as it is followed into place. */
const FOLLOWED_BYTES = 1024 * 1024;

export interface CachedVersion {
  /** Empty if the file must be read again. */
  stamp: string;
  version: Version;
}
export type HashCache = Map<string, CachedVersion>;

const remembered = new Map<string, { cache: HashCache; expiry: Timer }>();

export const hashCacheOf = (workspace: string): HashCache | undefined => remembered.get(workspace)?.cache;

export function saveHashCache(workspace: string, cache: HashCache): void {
  clearTimeout(remembered.get(workspace)?.expiry);
  remembered.set(workspace, {
    cache,
    expiry: setTimeout(() => remembered.delete(workspace), REMEMBERED_MS).unref(),
  });
}

export async function readForCache(file: PathLike, stats: Stats): Promise<CachedVersion> {
  return { stamp: isRacy(stats) ? "" : stampOf(stats), version: await versionFromStats(file, stats) };
}

/**
 * A staged file has been hashed already. Call this before `edits` are made, and its result after: a file that is the
 * staged one, and was last written when that was, needs no reading.
 */
export function cacheStagedHashes(edits: Edit[], objects: string): (workspace: string) => void {
  const staged = edits.flatMap(({ path, after }) => {
    if (after?.kind !== "file" || after.size < FOLLOWED_BYTES) return [];
    const was = lstatIfPresent(`${objects}/${after.hash}`);
    return was && !isRacy(was) ? { path, after, was } : [];
  });
  return (workspace) => {
    const cache = hashCacheOf(workspace) ?? new Map();
    for (const { path, after, was } of staged) {
      const now = lstatIfPresent(onDisk(workspace, path));
      if (now?.dev !== was.dev || now.ino !== was.ino || now.mtimeMs !== was.mtimeMs || now.size !== was.size) continue;
      cache.set(path, { stamp: stampOf(now), version: { ...after, mode: now.mode & 0o777 } });
    }
    saveHashCache(workspace, cache);
  };
}
