/** Looking at files that a command may remove, replace or lock at any moment. */
import { accessSync, constants, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../os/errno";

const OUT_OF_REACH = new Set<unknown>(["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "ESRCH", "ENAMETOOLONG"]);

/** Undefined when the file is gone or closed to us. */
export function ifThere<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (OUT_OF_REACH.has(codeOf(error))) return undefined;
    throw error;
  }
}

export const statOf = (path: string) => ifThere(() => lstatSync(path, { throwIfNoEntry: false }));
export const realOf = (path: string) => (statOf(path) ? ifThere(() => realpathSync(path)) : undefined);
export const namesIn = (folder: string) => ifThere(() => readdirSync(folder)) ?? [];
export const linkOf = (path: string) =>
  statOf(path)?.isSymbolicLink() ? ifThere(() => readlinkSync(path)) : undefined;

/** Only regular files are read: a pipe in a file's place would block the daemon. */
export function textOf(path: string): string | undefined {
  const real = realOf(path);
  return real && statOf(real)?.isFile() ? ifThere(() => readFileSync(real, "utf8")) : undefined;
}

export const permits = (path: string | Buffer, mode = constants.X_OK): boolean =>
  ifThere(() => {
    accessSync(path, mode);
    return true;
  }) ?? false;

/** The path itself, then each folder above it, short of the root. */
export const lineage = (path: string): string[] => (path === dirname(path) ? [] : [path, ...lineage(dirname(path))]);
