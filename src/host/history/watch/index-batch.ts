/**
 * The stored form of some of an index's paths: five doubles for each (inode, size, mode, mtime and ctime), after their
 * count and before the rest as JSON. Printing the numbers too would take most of the time of a save.
 */
import type { Unkept } from "../../../agent/history/version";
import type { Seen } from "./seen";

const NUMBERS = 5;

type Details = [value: string | null, access: string | null, why: Unkept | null, isRacy: boolean];
/** The paths, where each one's copy is, and by position the details of those that have any. */
type Texts = [string[], (string | null)[], Record<number, Details>];

/** A path that `files` lacks is stored as gone, with mode 0. */
export function encodeBatch(paths: string[], files: ReadonlyMap<string, Seen>): Buffer {
  const numbers = new Float64Array(1 + paths.length * NUMBERS);
  const details: Texts[2] = {};
  numbers[0] = paths.length;
  const copies = paths.map((path, row) => {
    const seen = files.get(path);
    if (!seen) return null;
    const { value, access, why, isRacy } = seen;
    const at = 1 + row * NUMBERS;
    numbers[at] = seen.ino;
    numbers[at + 1] = seen.size;
    numbers[at + 2] = seen.mode;
    numbers[at + 3] = seen.mtimeMs;
    numbers[at + 4] = seen.ctimeMs;
    if (value || access || why || isRacy) details[row] = [value ?? null, access ?? null, why ?? null, isRacy];
    return seen.copy ?? null;
  });
  const texts: Texts = [paths, copies, details];
  return Buffer.concat([Buffer.from(numbers.buffer), Buffer.from(JSON.stringify(texts))]);
}

/** False if the bytes are not a batch. */
export function applyBatch(bytes: Buffer, files: Map<string, Seen>): boolean {
  const end = 8 * (1 + (bytes.length < 8 ? Infinity : bytes.readDoubleLE(0)) * NUMBERS);
  if (!Number.isInteger(end) || bytes.toString("latin1", end, end + 2) !== "[[") return false;
  const [paths, copies, details]: Texts = JSON.parse(bytes.toString("utf8", end));
  for (const [row, path] of paths.entries()) {
    const number = (at: number) => bytes.readDoubleLE(8 * (1 + row * NUMBERS + at));
    const [value, access, why, isRacy = false] = details[row] ?? [];
    if (number(2) === 0) files.delete(path);
    else
      files.set(path, {
        ino: number(0),
        size: number(1),
        mode: number(2),
        mtimeMs: number(3),
        ctimeMs: number(4),
        access: access ?? undefined,
        value: value ?? undefined,
        copy: copies[row] ?? undefined,
        why: why ?? undefined,
        isRacy,
      });
  }
  return true;
}
