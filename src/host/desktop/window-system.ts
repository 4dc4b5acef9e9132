/**
 * The interface to what differs between X11, macOS and Windows. The mouse, chords and capture are nut-js's on all
 * three.
 */
import type { Point } from "./actions";

export interface Window {
  id: number;
  title: string;
  /** Left, top, width and height, in screen pixels. */
  box: [number, number, number, number];
}

export interface WindowSystem {
  /** What the user must do before the desktop can be used, if anything. */
  whyUnavailable(): Promise<string | undefined>;
  windows(): Promise<Window[]>;
  /** The window that takes keys, or 0. */
  focused(): Promise<number>;
  focus(window: number): Promise<void>;
  /** Calls `proceed` before each character, and stops if that throws. Leaves no key down. */
  type(text: string, proceed: () => Promise<void>, signal: AbortSignal): Promise<void>;
  /** Called with the pointer in place for a click. */
  beforeClick?(at: Point): void;
  /** Resolves when the focused app has taken the input sent so far. */
  drain?(signal: AbortSignal): Promise<void>;
  /** Takes a terminal's window off the screen, if it can be found, and returns how to bring it back. */
  hide?(terminal: Terminal): Promise<(() => Promise<void>) | undefined>;
}

export interface Terminal {
  pid: number;
  /** WINDOWID, which some terminals set. */
  window?: number;
}

export const LOCKED = "The screen is locked. Unlock it.";

const POLL_MS = 5;

/** Whether `check` came true in time. */
export async function pollUntil(ms: number, check: () => boolean | Promise<boolean>, signal?: AbortSignal) {
  for (const deadline = Date.now() + ms; !(await check()); await Bun.sleep(POLL_MS)) {
    signal?.throwIfAborted();
    if (Date.now() > deadline) return false;
  }
  return true;
}
