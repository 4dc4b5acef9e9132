/** Reading a folder that others may be changing. */
import { closeSync, constants, fstatSync, openSync, type PathLike, readFileSync } from "node:fs";

const BUSY_MS = 20;

export const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof Error && "code" in error && codes.includes(String(error.code));

/** Undefined where there is no such file. */
export function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "ELOOP")) return undefined;
    throw error;
  }
}

/** Never follows a link, and never waits on a pipe that has taken the file's place. */
export const openToRead = (file: PathLike): number =>
  openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);

/** The text of a regular file, or "" if there is none. */
export function textIn(file: PathLike): string {
  const descriptor = ifPresent(() => openToRead(file));
  if (descriptor === undefined) return "";
  try {
    return fstatSync(descriptor).isFile() ? readFileSync(descriptor, "utf8") : "";
  } finally {
    closeSync(descriptor);
  }
}

let restedAt = 0;

/** Blocking file calls are several times faster, so long runs of them stop here to let links and other tasks work. */
export const isTimeToRest = (): boolean => performance.now() - restedAt > BUSY_MS;

export async function rest(): Promise<void> {
  await new Promise(setImmediate);
  restedAt = performance.now();
}
