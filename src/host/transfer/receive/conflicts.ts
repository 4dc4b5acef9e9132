/** Paths that both sides changed: showing them, and merging those that are text. */
import type { Edit } from "../../../agent/history/edits";
import { bytesAsText, MAX_TEXT_BYTES, merge, textAsBytes } from "../../../agent/history/merge";
import type { TaskFiles } from "../../../agent/history/task-files";
import { type FileVersion, isExecutable, isFile, type Version } from "../../../agent/history/version";
import type { ContentStore } from "../../history/store/content-store";
import type { Conflict } from "./reconcile";

export const SHOWN_CONFLICTS = 10;
export const MERGEABLE = "different lines changed, so it can be merged";
const SHOWN_LINES = 12;
const SHOWN_LINE_CHARS = 160;

export const isSmallFile = (version: Version): version is FileVersion =>
  isFile(version) && version.size <= MAX_TEXT_BYTES;

export interface MergeAttempt {
  /** What stands in the way, for the user to read. Unset if the merge is clean. */
  obstacle?: string;
  /** Stores the merged text, with markers if it is not clean. Unset if the path cannot be merged at all. */
  stage?(store: ContentStore): Edit;
}

/** Without the version that both sides started from, all differences clash. */
export async function tryMerge(
  { path, before, after, base }: Conflict,
  files: Pick<TaskFiles, "read">,
): Promise<MergeAttempt> {
  if (!before) return { obstacle: "deleted in that folder, and changed by the task" };
  if (!after) return { obstacle: "changed in that folder, and deleted by the task" };
  const textOf = async (version: Version) =>
    isSmallFile(version) ? bytesAsText(await files.read(version, path)) : undefined;
  const [ours, theirs] = [await textOf(before), await textOf(after)];
  if (ours === undefined || theirs === undefined || !isFile(before) || !isFile(after))
    return { obstacle: `not text of at most ${MAX_TEXT_BYTES >> 20} MB on both sides, so it cannot be merged` };

  const { text, clashes } = merge((await textOf(base)) ?? "\0", ours, theirs);
  const lines = Buffer.from(clashes.join(""), "latin1").toString().trimEnd().split(/\r?\n/);
  const shown = lines.slice(0, SHOWN_LINES).map((line) => `\n    ${line.slice(0, SHOWN_LINE_CHARS)}`);
  const more = lines.length > SHOWN_LINES ? `\n    and ${lines.length - SHOWN_LINES} more lines` : "";
  const keepsMode = isFile(base) && isExecutable(base.mode) === isExecutable(after.mode);
  return {
    obstacle: clashes.length > 0 ? `both changed the same lines${shown.join("")}${more}` : undefined,
    stage: (store) => ({ path, before, after: { ...(keepsMode ? before : after), ...store.add(textAsBytes(text)) } }),
  };
}
