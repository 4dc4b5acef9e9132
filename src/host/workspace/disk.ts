/** Working in a folder that others may be changing. */
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  type PathLike,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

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

export function withFile<T>(file: PathLike, use: (descriptor: number) => T): T {
  const descriptor = openToRead(file);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Fills as much of `buffer` as the file has from `offset` on. */
export const readInto = (buffer: Uint8Array, file: PathLike, offset: number): number =>
  withFile(file, (descriptor) => readSync(descriptor, buffer, 0, buffer.length, offset));

/** After a crash the file is whole or as it was. */
export function writeWhole(file: string, content: string | Uint8Array): void {
  writeFileSync(`${file}.part`, content, { mode: 0o600 });
  renameSync(`${file}.part`, file);
}

/** Resolves the links in an absolute path whose last names may not exist yet. */
export const realPathOf = (path: string): string =>
  ifPresent(() => realpathSync(path)) ?? join(realPathOf(dirname(path)), basename(path));

/** The path if it exists, or else the innermost folder above it that does. */
export const nearestTo = (path: string): string => (existsSync(path) ? path : nearestTo(dirname(path)));

/** The text of a regular file, or "" if there is none. */
export const textIn = (file: PathLike): string =>
  ifPresent(() => withFile(file, (open) => (fstatSync(open).isFile() ? readFileSync(open, "utf8") : ""))) ?? "";

let restedAt = 0;

/** Blocking file calls are several times faster, so long runs of them stop here to let links and other tasks work. */
export const isTimeToYield = (): boolean => performance.now() - restedAt > BUSY_MS;

export async function yieldToLoop(): Promise<void> {
  await new Promise(setImmediate);
  restedAt = performance.now();
}
