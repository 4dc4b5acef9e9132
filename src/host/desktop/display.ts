/** What every baton on this computer shares about one display: who holds it, and when it last had input. */
import { dlopen, read } from "bun:ffi";
import { closeSync, constants, fchmodSync, futimesSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Variables } from "../home";

/** How long after the last input a window may still be acting on it. */
export const AFTER_INPUT_MS = 1500;

const isWindows = process.platform === "win32";
const [LOCK_EX, LOCK_NB] = [2, 4];
const WOULD_BLOCK = process.platform === "darwin" ? 35 : 11;
const WINDOWS_EXCLUSIVE = 0x1000_0000;

/** One name for all the ways to spell a display: `:0`, `:0.0` and `unix:0` have one mouse. */
export function displayOf(variables: Variables): string | undefined {
  if (process.platform !== "linux") return "main";
  return variables.DISPLAY?.replace(/^unix:/, ":").replace(/(:\d+)\.\d+$/, "$1") || undefined;
}

/** Not in TMPDIR, which two daemons may set differently. */
export const sharedFile = (display: string, kind: "lock" | "input"): string =>
  join(isWindows ? (process.env.TEMP ?? "") : "/tmp", `.baton-desktop${display.replace(/[^\w.]/g, "-")}.${kind}`);

function openShared(path: string, flags: number): number {
  const always = flags | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  // In /tmp, Linux refuses O_CREAT for another user's file even if it may be opened.
  if (statSync(path, { throwIfNoEntry: false })) return openSync(path, always);
  const file = openSync(path, always | constants.O_CREAT);
  fchmodSync(file, 0o644);
  return file;
}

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

/** Returns the release, or undefined if the display is held. The system releases it when this process dies. */
export function lockDisplay(display: string): (() => void) | undefined {
  const path = sharedFile(display, "lock");
  let file: number | undefined;
  const release = () => {
    if (file !== undefined) closeSync(file);
    file = undefined;
  };
  try {
    file = openShared(path, constants.O_RDONLY | (isWindows ? WINDOWS_EXCLUSIVE : 0));
    if (isWindows) return release;
    flock ??= loadFlock();
    const errno = flock(file);
    if (errno === 0) return release;
    if (errno !== WOULD_BLOCK) throw new Error(`error ${errno}`);
    return void release();
  } catch (error) {
    release();
    if (isWindows && messageOf(error).includes("EBUSY")) return undefined;
    throw new Refusal(`The desktop's lock cannot be taken (${messageOf(error)}). Remove ${path}, then try again.`);
  }
}

/** Those that this daemon's tasks have used. */
export const drivenDisplays = new Set<string | undefined>();

const inputFile = (display: string): string => sharedFile(`${display}-${process.getuid?.() ?? 0}`, "input");

export function markInput(display: string): void {
  const file = openShared(inputFile(display), constants.O_WRONLY);
  try {
    futimesSync(file, new Date(), new Date());
  } finally {
    closeSync(file);
  }
}

export const lastInput = (display: string): number =>
  statSync(inputFile(display), { throwIfNoEntry: false })?.mtimeMs ?? 0;

export const hadInput = (display: string): boolean => Math.abs(Date.now() - lastInput(display)) < AFTER_INPUT_MS;
