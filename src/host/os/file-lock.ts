/** An exclusive lock between processes (flock, or an unshared handle on Windows), released when its holder dies. */
import { dlopen, read } from "bun:ffi";
import { closeSync, openSync } from "node:fs";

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

const [GENERIC_READ, OPEN_ALWAYS, SHARING_VIOLATION, NO_HANDLE] = [0x8000_0000, 4, 32, -1n];

/** Windows has no flock, but a file can be opened so that nobody else can open it. */
function openAlone(path: string): (() => void) | undefined {
  const { CreateFileW, CloseHandle, GetLastError } = dlopen("kernel32.dll", {
    CreateFileW: { args: ["ptr", "u32", "u32", "ptr", "u32", "u32", "ptr"], returns: "i64" },
    CloseHandle: { args: ["i64"], returns: "i32" },
    GetLastError: { returns: "u32" },
  }).symbols;
  const handle = CreateFileW(Buffer.from(`${path}\0`, "utf16le"), GENERIC_READ, 0, null, OPEN_ALWAYS, 0, null);
  const error = GetLastError();
  if (handle !== NO_HANDLE) return () => void CloseHandle(handle);
  if (error !== SHARING_VIOLATION) throw new Error(`locking failed with error ${error}`);
  return undefined;
}

/** Returns the release, to be called once at most. Undefined, without waiting, if another has the lock. */
export function tryLock(path: string, open = () => openSync(path, "a", 0o600)): (() => void) | undefined {
  if (process.platform === "win32") return openAlone(path);
  flock ??= loadFlock();
  const file = open();
  const errno = flock(file);
  if (errno === 0) return () => closeSync(file);
  closeSync(file);
  if (errno !== WOULD_BLOCK) throw new Error(`locking failed with error ${errno}`);
  return undefined;
}
