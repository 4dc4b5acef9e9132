/** A lock between processes that the system releases when its holder dies. */
import { dlopen, read } from "bun:ffi";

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

/** Locks an open file until it is closed. Returns false, without waiting, if another has it. */
export function tryLock(file: number): boolean {
  flock ??= loadFlock();
  const errno = flock(file);
  if (errno !== 0 && errno !== WOULD_BLOCK) throw new Error(`locking failed with error ${errno}`);
  return errno === 0;
}
