/** The one place where a handoff or an undo writes to a workspace. */
import { chmodSync, constants, mkdirSync, renameSync, rmdirSync, type Stats, symlinkSync, unlinkSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { byPath, onDisk, parentsOf, rawPath } from "../os/file-names";
import { hasCode, lstatIfPresent } from "../os/fs";
import { copyObject } from "./objects";
import { type Copyable, type Edit, isExecutable, isFolder, lstatWithin, readVersion, same, stampOf } from "./version";

const SET_GROUP = 0o2000;

/**
 * Takes each path from `before` to `after`, and returns the edits that it skipped, because the path held something else
 * or the object was damaged. It never writes through a symbolic link, and may be repeated. `objects` holds the files'
 * bytes, named by hash, and with `consume` they are renamed out of it where they can be.
 */
export async function applyEdits(root: string, edits: Edit[], objects: string, consume = false): Promise<Set<Edit>> {
  const ordered = edits.toSorted(byPath);
  const skipped = new Set<Edit>();
  const lastUses = new Map<string, string>();
  if (consume && mayMove(objects, root))
    for (const { path, after } of ordered) if (after?.kind === "file") lastUses.set(after.hash, path);
  const umask = process.umask();
  const modeFor = (mode: number, old?: Stats) => (old?.isFile() ? withExecutable(old.mode, mode) : mode & ~umask);
  for (const edit of ordered.toReversed())
    if (needsClearing(edit) && same(await readVersion(root, edit.path), edit.before)) remove(root, edit);

  for (const edit of ordered) {
    if (isTimeToYield()) await yieldToLoop();
    const { path, before, after } = edit;
    const stamp = stampOf(lstatWithin(root, path));
    const now = await readVersion(root, path);
    if (same(now, after)) continue;
    const isFree = same(now, needsClearing(edit) ? null : before);
    const isDone =
      isFree && after && after.kind !== "unkept" && makeParents(root, path) && (await write(path, after, stamp));
    if (!isDone) skipped.add(edit);
  }
  return skipped;

  async function write(path: string, version: Copyable, stamp: string): Promise<boolean> {
    const file = onDisk(root, path);
    if (version.kind === "folder") {
      mkdirSync(file);
      return true;
    }
    if (version.kind === "file" && lastUses.get(version.hash) === path) {
      const old = stamp ? lstatIfPresent(file) : undefined;
      if (stampOf(old) === stamp && move(`${objects}/${version.hash}`, file, modeFor(version.mode, old))) return true;
    }
    // A fixed name, so that a repeat clears what a crash left.
    const temporary = onDisk(root, join(dirname(path), `.baton-${Bun.hash(path).toString(36)}.part`));
    if (lstatIfPresent(temporary)) unlinkSync(temporary);
    if (version.kind === "link") symlinkSync(rawPath(version.target), temporary);
    else {
      // It is damaged; or it was moved into place before a crash, and the user has since undone that.
      if (!(await copyObject(objects, version, temporary))) return false;
      chmodSync(temporary, modeFor(version.mode, lstatIfPresent(file)));
    }
    const isUntouched = stampOf(lstatIfPresent(file)) === stamp;
    if (isUntouched) renameSync(temporary, file);
    else unlinkSync(temporary);
    return isUntouched;
  }
}

/** Copies files that the user chose to replace into a new folder under `backups`, and returns that folder. */
export async function backUp(root: string, paths: string[], backups: string): Promise<string | undefined> {
  const files = paths.filter((path) => lstatWithin(root, path)?.isFile());
  const folder = join(backups, new Date().toISOString().replaceAll(":", "-"));
  for (const path of files) {
    mkdirSync(onDisk(folder, dirname(path)), { recursive: true, mode: 0o700 });
    await copyFile(onDisk(root, path), onDisk(folder, path), constants.COPYFILE_FICLONE);
  }
  return files.length > 0 ? folder : undefined;
}

/** False if it is not there, or is on another mount. */
function move(object: string, file: string | Buffer, mode: number): boolean {
  try {
    chmodSync(object, mode);
    renameSync(object, file);
    return true;
  } catch (error) {
    if (hasCode(error, "ENOENT", "EXDEV")) return false;
    throw error;
  }
}

/** A rename needs one file system. It also keeps the file's group, which is wrong in a setgid folder. */
function mayMove(objects: string, root: string): boolean {
  const [from, to] = [lstatIfPresent(objects), lstatIfPresent(root)];
  return to !== undefined && from?.dev === to.dev && (to.mode & SET_GROUP) === 0;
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
    const stats = lstatIfPresent(onDisk(root, parent));
    if (!stats) mkdirSync(onDisk(root, parent));
    else if (!stats.isDirectory()) return false;
  }
  return true;
}
