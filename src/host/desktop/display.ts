/**
 * Two files in /tmp that all daemons share for a display: its lock, and one whose mtime is the time of the last input.
 */
import { closeSync, constants, fchmodSync, futimesSync, openSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf, Refusal } from "../../../sync/refusal";
import { tryLock } from "../os/file-lock";
import type { Variables } from "../os/variables";

/** How long after the last input a window may still be acting on it. */
export const AFTER_INPUT_MS = 1500;

const isWindows = process.platform === "win32";

export const isWayland = ({ WAYLAND_DISPLAY, XDG_SESSION_TYPE }: Variables): boolean =>
  process.platform === "linux" && (!!WAYLAND_DISPLAY || XDG_SESSION_TYPE === "wayland");

/** One name for all the ways to spell a display: `:0`, `:0.0` and `unix:0` have one mouse. */
export function displayOf(variables: Variables): string | undefined {
  if (process.platform !== "linux") return "main";
  if (isWayland(variables))
    return resolve("/", variables.XDG_RUNTIME_DIR ?? "", variables.WAYLAND_DISPLAY || "wayland-0");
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

/** Returns the release, or undefined if the display is held. The system releases it when this process dies. */
export function lockDisplay(display: string): (() => void) | undefined {
  const path = sharedFile(display, "lock");
  try {
    let unlock = tryLock(path, () => openShared(path, constants.O_RDONLY));
    const release = () => {
      unlock?.();
      unlock = undefined;
    };
    return unlock && release;
  } catch (error) {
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
