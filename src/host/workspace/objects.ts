/** Object folders: file contents named by their SHA-256, as undo, a handoff's staging and a standby keep them. */
import { constants, copyFileSync, type PathLike, rmSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { lstatIfPresent } from "../os/fs";
import { digest, type Version } from "./version";

/** A larger file is copied off the main thread. */
const BLOCKING_COPY_BYTES = 1024 * 1024;

interface Content {
  hash: string;
  size: number;
}

/** Objects are not fsynced one by one, so a power cut can leave one short. That counts as missing. */
export const hasObject = (objects: string, { hash, size }: Content): boolean =>
  lstatIfPresent(join(objects, hash))?.size === size;

/** Whether this version is a file whose content is not there. */
export const lacksObject = (objects: string, version: Version): boolean =>
  version?.kind === "file" && !hasObject(objects, version);

/** Copies to a new file, and keeps the copy only if it has this hash. Returns whether it does. */
async function copyVerified(from: PathLike, to: PathLike, { hash, size }: Content): Promise<boolean> {
  const flags = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE;
  if (size > BLOCKING_COPY_BYTES) await copyFile(from, to, flags);
  else copyFileSync(from, to, flags);
  if ((await digest(to)).hash === hash) return true;
  rmSync(to);
  return false;
}

/** Copies an object to a new file. False if the object is missing, or is damaged, in which case it is deleted. */
export async function copyObject(objects: string, content: Content, to: PathLike): Promise<boolean> {
  const object = join(objects, content.hash);
  if (hasObject(objects, content) && (await copyVerified(object, to, content))) return true;
  rmSync(object, { force: true });
  return false;
}

/** Stores a file's content as an object, unless that is there already. False if the file has another hash by now. */
export async function addObject(objects: string, content: Content, from: PathLike): Promise<boolean> {
  if (hasObject(objects, content)) return true;
  const object = join(objects, content.hash);
  rmSync(object, { force: true });
  return copyVerified(from, object, content);
}
