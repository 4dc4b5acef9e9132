/**
 * File-system calls on paths that another process may remove, replace or lock at any moment. Each follows one of two
 * error policies. `ifPresent` tolerates only absence: undo and handoff must not take an unreadable file for a deleted
 * one. `ifAccessible`, behind each `try…` function, also tolerates a forbidden path.
 */
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  type PathLike,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  renameSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

const ABSENT = ["ENOENT", "ENOTDIR", "ELOOP"];
/** ESRCH is what /proc answers for a process that has just ended. */
const ABSENT_OR_FORBIDDEN = [...ABSENT, "EACCES", "EPERM", "ESRCH", "ENAMETOOLONG"];

/** The errno name, or a library's own code. */
export const codeOf = (error: unknown): unknown => (error instanceof Error && "code" in error ? error.code : undefined);
export const hasCode = (error: unknown, ...codes: string[]): boolean => codes.includes(String(codeOf(error)));
export const isMissing = (error: unknown): boolean => hasCode(error, "ENOENT");

function tolerating<T>(codes: string[], call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

/** Undefined if the path is absent. */
export const ifPresent = <T>(call: () => T): T | undefined => tolerating(ABSENT, call);

/** Undefined if the path is absent or forbidden, or for one of the errors in `also`. */
export const ifAccessible = <T>(call: () => T, ...also: string[]): T | undefined =>
  tolerating(also.length > 0 ? [...ABSENT_OR_FORBIDDEN, ...also] : ABSENT_OR_FORBIDDEN, call);

export const lstatIfPresent = (file: PathLike): Stats | undefined =>
  ifPresent(() => lstatSync(file, { throwIfNoEntry: false }));

/** The text of a regular file, or "" if there is none. It does not follow a symbolic link. */
export const textIfPresent = (file: PathLike): string =>
  ifPresent(() => withFile(file, (open) => (fstatSync(open).isFile() ? readFileSync(open, "utf8") : ""))) ?? "";

export const tryLstat = (path: string) => ifAccessible(() => lstatSync(path, { throwIfNoEntry: false }));
export const tryRealpath = (path: string) => (tryLstat(path) ? ifAccessible(() => realpathSync(path)) : undefined);
export const tryReaddir = (folder: string) => ifAccessible(() => readdirSync(folder)) ?? [];
export const tryReadlink = (path: string) =>
  tryLstat(path)?.isSymbolicLink() ? ifAccessible(() => readlinkSync(path)) : undefined;

/** Follows symbolic links, and reads only a regular file: a FIFO in its place would block the daemon. */
export function tryReadText(path: string): string | undefined {
  const real = tryRealpath(path);
  return real && tryLstat(real)?.isFile() ? ifAccessible(() => readFileSync(real, "utf8")) : undefined;
}

/** By default, whether it may be executed. */
export const canAccess = (path: string | Buffer, mode = constants.X_OK): boolean =>
  ifAccessible(() => {
    accessSync(path, mode);
    return true;
  }) ?? false;

/** Never follows a symbolic link, and never blocks on a FIFO that has taken the file's place. */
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

/** Writes a temporary file and renames it, so that a killed process leaves the old content or the new. */
export function writeAtomically(file: string, content: string | Uint8Array): void {
  writeFileSync(`${file}.part`, content, { mode: 0o600 });
  renameSync(`${file}.part`, file);
}

/** Resolves the symbolic links in an absolute path whose last names may not exist yet. */
export const realPathOf = (path: string): string =>
  ifPresent(() => realpathSync(path)) ?? join(realPathOf(dirname(path)), basename(path));

/** The path if it exists, or else the innermost folder above it that does. */
export const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

/** The path itself, then each folder above it, short of the root. */
export const pathAndParents = (path: string): string[] =>
  path === dirname(path) ? [] : [path, ...pathAndParents(dirname(path))];
