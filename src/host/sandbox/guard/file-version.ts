/** A protected file as the guard remembers it, and putting it back. */
import { lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { ifAccessible, pathAndParents, tryLstat, tryReadlink, withFile } from "../../os/fs";
import type { Quarantine } from "./protected-paths";

export const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** A link's content is its target, as in git. Unset for what git cannot hold, or what is too large to check. */
export type Version = { content?: Buffer; mode: number; isLink: boolean };

export function versionOf(path: string): Version {
  const stats = lstatSync(path);
  const link = tryReadlink(path);
  const isSmall = stats.isFile() && stats.size <= MAX_FILE_BYTES;
  const content = link
    ? Buffer.from(link)
    : isSmall
      ? ifAccessible(() => withFile(path, (file) => readFileSync(file)))
      : undefined;
  return { content, mode: stats.mode & 0o777, isLink: !!link };
}

/** The first link on the way to a path. Through it, a read or a write would reach some other file. */
export const linkAbove = (path: string): string | undefined => pathAndParents(dirname(path)).findLast(tryReadlink);

/** Sets aside what is there. With no `version`, nothing takes its place. */
export function putBack(path: string, version: Version | undefined, quarantine: Quarantine): void {
  const blocker = linkAbove(path) ?? pathAndParents(dirname(path)).find((outer) => tryLstat(outer)?.isFile());
  quarantine(blocker ?? path);
  if (!version?.content) return;
  mkdirSync(dirname(path), { recursive: true });
  if (version.isLink) symlinkSync(version.content, path);
  else writeFileSync(path, version.content, { flag: "wx", mode: version.mode });
}
