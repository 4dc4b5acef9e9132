/**
 * Paths inside a workspace: relative, with `/` between names. A Linux name may be any bytes, so one that is not UTF-8
 * is held with each high byte as a lone surrogate, which survives JSON and which no valid name contains.
 */
import { isUtf8 } from "node:buffer";
import { parentOf, parentsOf } from "../../agent/history/names";

export * from "../../agent/history/names";

const SURROGATE = 0xdc00;

export function nameOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...[...bytes].map((byte) => (byte < 0x80 ? byte : SURROGATE + byte)));
}

/** What to pass to `node:fs` for a path: its original bytes if it is not UTF-8. */
export function rawPath(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  return Buffer.concat(
    [...path].map((letter) => (letter.isWellFormed() ? Buffer.from(letter) : Buffer.of(letter.charCodeAt(0)))),
  );
}

export const onDisk = (root: string, path: string): string | Buffer => rawPath(`${root}/${path}`);

/** For each folder, the names in it that are one of the paths or lead to one. */
export function namesOnTheWayTo(paths: Iterable<string>): (folder: string) => Iterable<string> {
  const names = new Map<string, Set<string>>();
  for (const path of paths)
    for (const step of [...parentsOf(path), path]) {
      const parent = parentOf(step);
      names.set(parent, (names.get(parent) ?? new Set<string>()).add(step.slice(parent ? parent.length + 1 : 0)));
    }
  return (folder) => names.get(folder) ?? [];
}
