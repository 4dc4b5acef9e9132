/** What one scan of a workspace found. */
import { covers } from "../../os/file-names";
import type { Omission } from "../../workspace/walk";
import type { ChangedPaths } from "./inotify";

/** Why a scan does not look at a path. The last four are for ignored ones, and `worktree` is a linked worktree of git's. */
export const UNLISTED = [
  "git",
  "private",
  "special",
  "unreadable",
  "secret",
  "rebuilt",
  "crowded",
  "worktree",
] as const;
export type Unlisted = (typeof UNLISTED)[number] | "ignored";

export interface ScanResult {
  listed: Set<string>;
  /** Those of them that git ignores. */
  ignored: Set<string>;
  /** The outermost paths that are not the project's, and so do not travel. */
  omitted: Map<string, Omission>;
  unlisted: Map<string, Unlisted>;
  /** Set if only these were looked at. */
  changes?: ChangedPaths;
}

/** Whether a scan covered this path, so that its absence means that it is gone. */
export const isScanned = ({ changes }: ScanResult, path: string): boolean =>
  !changes || changes.paths.has(path) || (changes.folders.size > 0 && covers(changes.folders, path));
