/** A lock between processes that the system releases when its holder dies. */
import { dlopen, read } from "bun:ffi";
import { closeSync, constants, openSync } from "node:fs";
import { messageOf } from "../../sync/refusal";

/** Windows has no flock, but a file can be opened so that nobody else can open it. */
export const EXCLUSIVE = process.platform === "win32" ? 0x1000_0000 : 0;
const [LOCK_EX, LOCK_NB] = [2, 4];
const WOULD_BLOCK = process.platform === "darwin" ? 35 : 11;

function loadFlock(): (file: number) => number {
  const isMac = process.platform === "darwin";
  const library = isMac ? "libSystem.B.dylib" : "libc.so.6";
  const { flock } = dlopen(library, { flock: { args: ["i32", "i32"], returns: "i32" } }).symbols;
  const [errno] = Object.values(
    dlopen(library, { [isMac ? "__error" : "__errno_location"]: { returns: "ptr" } }).symbols,
  );
  const address = errno?.();
  if (!address) throw new Error("the C library has no errno");
  return (file) => (flock(file, LOCK_EX | LOCK_NB) === 0 ? 0 : read.i32(address) || -1);
}
let flock: ReturnType<typeof loadFlock> | undefined;

/** `open` must add `EXCLUSIVE` to its flags. The lock lasts until the file is closed. Undefined if another has it. */
export function lockFile(open: () => number): number | undefined {
  let file: number;
  try {
    file = open();
  } catch (error) {
    if (EXCLUSIVE && messageOf(error).includes("EBUSY")) return undefined;
    throw error;
  }
  if (EXCLUSIVE) return file;
  flock ??= loadFlock();
  const errno = flock(file);
  if (errno === 0) return file;
  closeSync(file);
  if (errno !== WOULD_BLOCK) throw new Error(`locking failed with error ${errno}`);
  return undefined;
}

export const lockPath = (path: string): number | undefined =>
  lockFile(() => openSync(path, constants.O_RDWR | constants.O_CREAT | EXCLUSIVE, 0o600));
