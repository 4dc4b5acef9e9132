/** Paths that both sides changed: showing them, and merging those that are text. */
import { type PathLike, readFileSync } from "node:fs";
import { join } from "node:path";
import { onDisk } from "../../os/file-names";
import { ifPresent, withFile, writeAtomically } from "../../os/fs";
import { type Edit, isExecutable, sha256, type Version } from "../../workspace/version";
import { merge } from "./merge";
import type { Conflict } from "./reconcile";

export const MAX_MERGED_BYTES = 4 * 1024 * 1024;
export const SHOWN_CONFLICTS = 10;
const SHOWN_LINES = 12;
const SHOWN_LINE_CHARS = 160;

export const isSmallFile = (version: Version): version is Version & { kind: "file" } =>
  version?.kind === "file" && version.size <= MAX_MERGED_BYTES;

/** Latin-1 keeps every byte, so that a merge changes no file's encoding. */
function textOf(version: Version, ...files: PathLike[]): string | undefined {
  if (!isSmallFile(version)) return undefined;
  for (const file of files) {
    const bytes = ifPresent(() => withFile(file, (open) => readFileSync(open)));
    if (bytes && sha256(bytes) === version.hash) return bytes.includes(0) ? undefined : bytes.toString("latin1");
  }
  return undefined;
}

export interface MergeAttempt {
  /** What stands in the way, for the user to read. Unset if the merge is clean. */
  obstacle?: string;
  /** Stages the merged text, with markers if it is not clean. Unset if the path cannot be merged at all. */
  stage?(): Edit;
}

/** `objects` has the task's version. The common one is there or in `journal`; without it, all differences clash. */
export function tryMerge(workspace: string, conflict: Conflict, objects: string, journal: string): MergeAttempt {
  const { path, before, after, base } = conflict;
  if (!before) return { obstacle: "deleted in that folder, and changed by the task" };
  if (!after) return { obstacle: "changed in that folder, and deleted by the task" };
  const stored = (version: Version) =>
    textOf(version, ...[objects, journal].map((folder) => join(folder, isSmallFile(version) ? version.hash : "")));
  const [ours, theirs] = [textOf(before, onDisk(workspace, path)), stored(after)];
  if (ours === undefined || theirs === undefined || !isSmallFile(before) || !isSmallFile(after))
    return { obstacle: `not text of at most ${MAX_MERGED_BYTES >> 20} MB on both sides, so it cannot be merged` };

  const common = isSmallFile(base) && [before, after].findIndex(({ hash }) => hash === base.hash);
  const original = common === 0 ? ours : common === 1 ? theirs : stored(base);
  const { text, clashes } = merge(original ?? "\0", ours, theirs);
  const lines = Buffer.from(clashes.join(""), "latin1").toString().trimEnd().split(/\r?\n/);
  const shown = lines.slice(0, SHOWN_LINES).map((line) => `\n    ${line.slice(0, SHOWN_LINE_CHARS)}`);
  const more = lines.length > SHOWN_LINES ? `\n    and ${lines.length - SHOWN_LINES} more lines` : "";
  const keepsMode = base?.kind === "file" && isExecutable(base.mode) === isExecutable(after.mode);
  return {
    obstacle: clashes.length > 0 ? `both changed the same lines${shown.join("")}${more}` : undefined,
    stage() {
      const bytes = Buffer.from(text, "latin1");
      const [hash, { mode }] = [sha256(bytes), keepsMode ? before : after];
      writeAtomically(join(objects, hash), bytes);
      return { path, before, after: { kind: "file", hash, size: bytes.length, mode } };
    },
  };
}
