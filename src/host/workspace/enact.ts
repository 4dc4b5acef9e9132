/** The one place where a handoff or an undo writes to a workspace. */
import { chmodSync, constants, mkdirSync, renameSync, rmdirSync, symlinkSync, unlinkSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode, ifPresent, isTimeToRest, rest } from "./disk";
import { byPath, onDisk, parentsOf, rawPath } from "./names";
import { type Copyable, type Edit, isExecutable, isFolder, look, same, stampOf, statsIn, statsOf } from "./version";

/**
 * Takes each path from `before` to `after`, and returns the edits that it left undone because the path held something
 * else. It never writes through a link, and may be repeated. `objects` holds the files' bytes, named by hash.
 */
export async function enact(root: string, edits: Edit[], objects: string): Promise<Set<Edit>> {
  const ordered = edits.toSorted(byPath);
  const undone = new Set<Edit>();
  for (const edit of ordered.toReversed())
    if (needsClearing(edit) && same(await look(root, edit.path), edit.before)) remove(root, edit);

  for (const edit of ordered) {
    if (isTimeToRest()) await rest();
    const { path, before, after } = edit;
    const stamp = stampOf(statsIn(root, path));
    const now = await look(root, path);
    if (same(now, after)) continue;
    const isFree = same(now, needsClearing(edit) ? null : before);
    const isDone =
      isFree && after && after.kind !== "unkept" && makeParents(root, path) && (await put(path, after, stamp));
    if (!isDone) undone.add(edit);
  }
  return undone;

  async function put(path: string, version: Copyable, stamp: string): Promise<boolean> {
    const file = onDisk(root, path);
    if (version.kind === "folder") {
      mkdirSync(file);
      return true;
    }
    // A fixed name, so that a repeat clears what a crash left.
    const draft = onDisk(root, join(dirname(path), `.baton-${Bun.hash(path).toString(36)}.part`));
    ifPresent(() => unlinkSync(draft));
    if (version.kind === "link") symlinkSync(rawPath(version.target), draft);
    else {
      await copyFile(join(objects, version.hash), draft, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      const old = statsOf(file);
      chmodSync(draft, old?.isFile() ? withExecutable(old.mode, version.mode) : version.mode & ~process.umask());
    }
    const isUntouched = stampOf(statsOf(file)) === stamp;
    if (isUntouched) renameSync(draft, file);
    else unlinkSync(draft);
    return isUntouched;
  }
}

/** Copies files that are about to be replaced at the user's word into a new folder under `attic`, and returns it. */
export async function setAside(root: string, paths: string[], attic: string): Promise<string | undefined> {
  const files = paths.filter((path) => statsIn(root, path)?.isFile());
  const folder = join(attic, new Date().toISOString().replaceAll(":", "-"));
  for (const path of files) {
    mkdirSync(onDisk(folder, dirname(path)), { recursive: true, mode: 0o700 });
    await copyFile(onDisk(root, path), onDisk(folder, path), constants.COPYFILE_FICLONE);
  }
  return files.length > 0 ? folder : undefined;
}

/** A rename replaces a file or a link, but neither removes one nor swaps it with a folder. */
const needsClearing = ({ before, after }: Edit): boolean =>
  before !== null && (after === null || isFolder(before) !== isFolder(after));

function withExecutable(old: number, wanted: number): number {
  if (isExecutable(old) === isExecutable(wanted)) return old & 0o777;
  return isExecutable(wanted) ? (old & 0o777) | ((old & 0o444) >> 2) : old & 0o666;
}

/** A folder that still holds something stays. */
function remove(root: string, { path, before }: Edit): void {
  try {
    (isFolder(before) ? rmdirSync : unlinkSync)(onDisk(root, path));
  } catch (error) {
    if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
  }
}

function makeParents(root: string, path: string): boolean {
  for (const parent of parentsOf(path)) {
    const stats = statsOf(onDisk(root, parent));
    if (!stats) mkdirSync(onDisk(root, parent));
    else if (!stats.isDirectory()) return false;
  }
  return true;
}
