/** Which of a folder's files travel in a handoff, and which stay behind. */

import { readlinkSync } from "node:fs";
import ignore from "ignore";
import type { Edit } from "../../../agent/history/edits";
import { MAX_FILES } from "../../../agent/history/version";
import { isAlwaysSecret, isSecretPath } from "../../../task/policy/paths";
import { trackedIn } from "../../git/run-git";
import type { FolderIndex } from "../../history/watch/folder-index";
import { isDirectory, isLink, isRegular, type Seen, seenOf } from "../../history/watch/seen";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { covers, nameOf, onDisk, withParents } from "../../os/file-names";
import { ifAccessible, lstatIfPresent } from "../../os/fs";
import { isSecretFile } from "../../workspace/secret-files";
import { lstatWithin } from "../../workspace/version";
import { type Omission, walk } from "../../workspace/walk";

export type Listing = Pick<FolderIndex, "workspace" | "files" | "omitted" | "trackedButIgnored" | "isPrivate">;
export type Stays = Omission | "secret" | "excluded";

export function excluder(patterns: string[] = []): (path: string, isFolder?: boolean) => boolean {
  const excluded =
    patterns.length > 0 ? ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns) : undefined;
  return (path, isFolder) => excluded?.ignores(isFolder ? `${path}/` : path) ?? false;
}

/** For a folder with too many files to index, which `--exclude` may bring under the limit. It stops just past that. */
export async function listOnce(
  workspace: string,
  isPrivate: Listing["isPrivate"],
  isExcluded: ReturnType<typeof excluder>,
): Promise<Listing> {
  const [files, omitted] = [new Map<string, Seen>(), new Map<string, Omission>()];
  const add = (path: string, stats = lstatIfPresent(onDisk(workspace, path))) => {
    const value = stats?.isSymbolicLink() ? nameOf(readlinkSync(onDisk(workspace, path), "buffer")) : undefined;
    if (stats) files.set(path, { ...seenOf(stats, undefined), value });
  };
  const skip = ({ path, kind }: { path: string; kind: string }) => {
    if (isPrivate(path)) omitted.set(path, "private");
    else if (kind === "folder" && isExcluded(path, true)) add(path);
    return omitted.has(path) || files.has(path) || isExcluded(path);
  };
  for (const { path } of walk(workspace, { skip, onOmitted: (path, why) => omitted.set(path, why) })) {
    if (isTimeToYield()) await yieldToLoop();
    add(path);
    if (files.size > 1.1 * MAX_FILES) break;
  }
  const tracked = (await trackedIn(workspace)).filter((path) => covers(omitted, path) && !isPrivate(path));
  for (const path of withParents(tracked)) if (!files.has(path) && lstatWithin(workspace, path)) add(path);
  return { workspace, files, omitted, isPrivate, trackedButIgnored: new Set(tracked) };
}

export class Travelling {
  private readonly tracked: Set<string>;

  constructor(
    readonly listing: Listing,
    readonly isExcluded = excluder(),
  ) {
    this.tracked = withParents(listing.trackedButIgnored);
  }

  /** Why a path that the listing has stays behind, if it does. */
  whyStays(path: string, seen: Seen): Stays | undefined {
    if (isSecretFile(this.listing.workspace, isDirectory(seen) ? `${path}/` : path)) return "secret";
    if (this.isExcluded(path, isDirectory(seen))) return "excluded";
    if (this.isLeftOut(path)) return "ignored";
    return isRegular(seen) || isDirectory(seen) || isLink(seen) ? undefined : "special";
  }

  /** A file that is ignored by now takes its edits with it, but for a deletion of one that was tracked. */
  carries({ path, before, after, isLocal }: Edit): boolean {
    if (path === ".") return true;
    // A history holds the bytes of a file that is named like a key only if they are public.
    const isSecret =
      isAlwaysSecret(path) || (isSecretPath(path) && [before, after].some((one) => one?.kind === "unkept"));
    if (isLocal || isSecret || this.listing.isPrivate(path) || this.isExcluded(path)) return false;
    return !this.isLeftOut(path) || (!!before && !ifAccessible(() => lstatWithin(this.listing.workspace, path)));
  }

  /** Whether it stays behind whatever git says of it. */
  isClosed(path: string, isFolder = false): boolean {
    return this.isExcluded(path, isFolder) || this.listing.isPrivate(path);
  }

  /** Every path that travels, with its size. */
  sizes(): [string, number][] {
    const all = [...this.listing.files].filter(([path, seen]) => !this.whyStays(path, seen));
    return all.map(([path, seen]) => [path, isRegular(seen) ? seen.size : 0]);
  }

  private isLeftOut(path: string): boolean {
    return this.listing.omitted.size > 0 && covers(this.listing.omitted, path) && !this.tracked.has(path);
  }
}
