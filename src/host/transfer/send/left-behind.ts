/** What stays behind in a handoff, and how the user is told of it. */

import { repositoryAround } from "../../git/repository";
import { isDirectory } from "../../history/watch/seen";
import { parentOf } from "../../os/file-names";
import { isSecretFile } from "../../workspace/secret-files";
import type { Reading } from "../repository/read";
import type { ExtraFiles } from "./extra-files";
import type { Listing, Stays } from "./travelling";

const MAX_LISTED = 200;

export type Staying = [path: string, why: Stays | "withheld"];

/** The outermost paths that stay, in order: those that the listing omits, and those of its own that `stayed` has. */
export function stayingPaths(listing: Listing, stayed: Map<string, Staying[1]>): Staying[] {
  const outermost = [...stayed].filter(([path, why]) => !stayed.has(parentOf(path)) && why !== "ignored");
  const omitted = [...listing.omitted].filter(
    ([path]) => !listing.trackedButIgnored.has(path) && !stayed.has(parentOf(path)),
  );
  return [...new Map<string, Staying[1]>([...omitted, ...outermost])].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** What the task may miss comes first. */
export function leftBehindLines(
  folder: string,
  behind: Staying[],
  { included, files }: Pick<ExtraFiles, "included" | "files">,
  repositories: Map<string, Reading>,
): string[] {
  const rank = ([path, why]: Staying) =>
    Number(why === "private" || (why === "ignored" && !isSecretFile(folder, path)));
  /** A file that its submodule tracks, though the workspace's rules ignore it. */
  const isTracked = (path: string, seen = files.get(path)) => !!seen && !isDirectory(seen);
  const goes = ([path, why]: Staying) =>
    why === "git" ? repositories.has(parentOf(path)) : included.includes(path) || isTracked(path);
  const listed = behind.filter((one) => !goes(one)).sort((a, b) => rank(a) - rank(b));
  const lines = listed
    .slice(0, MAX_LISTED)
    .map(([path, why]) => `${path.toWellFormed()}${why === "withheld" ? " (not this task's change)" : ""}`);
  if (listed.length > MAX_LISTED) lines.push(`and ${listed.length - MAX_LISTED} more`);
  return [...lines, ...gitLeftBehind(folder, repositories)];
}

function gitLeftBehind(folder: string, readings: Map<string, Reading>): string[] {
  const above = readings.size === 0 && repositoryAround(folder);
  if (readings.size === 0) return above ? [above.gitDir] : [];
  const each = [...readings].flatMap(([path, { leftBehind }]) =>
    leftBehind.map((what) => (path ? `${what} in ${path}` : what)),
  );
  return [...each, ".git/hooks", "the rest of .git/config"];
}
