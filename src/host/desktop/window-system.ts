/** The interface to what differs between X11, Wayland, macOS and Windows. */
import type { Button, Point } from "./actions";
import type { KeyName } from "./chords";

export interface Size {
  width: number;
  height: number;
}

/** Rows of 32-bit pixels from the top, blue first, each row `byteWidth` long. */
export interface Frame extends Size {
  data: Buffer;
  byteWidth: number;
}

/** The screen, the mouse and chords: nut-js's, or under Wayland the desktop portal's. */
export interface Devices {
  screenSize(): Promise<Size>;
  grab(signal: AbortSignal): Promise<Frame>;
  pointer(): Promise<Point>;
  move(to: Point): Promise<void>;
  setButton(button: Button, isDown: boolean): Promise<void>;
  click(button: Button, count: number): Promise<void>;
  /** In notches of a wheel. */
  scroll(dx: number, dy: number): Promise<void>;
  /** Leaves no key down. */
  press(chord: KeyName[]): Promise<void>;
}

export interface Window {
  id: number;
  title: string;
  /** Left, top, width and height, in screen pixels. */
  box: [number, number, number, number];
}

export interface WindowSystem {
  /** What the user must do before the desktop can be used, if anything. */
  whyUnavailable(): Promise<string | undefined>;
  /** Called before the devices are used. It may wait for the user's consent. */
  devices(signal: AbortSignal): Promise<Devices>;
  /**
   * Set where a program is told nothing of other programs' windows, the focus or the pointer. `idleMs` is the time since
   * anyone's last input, if the desktop tells that.
   */
  isolation?: { idleMs(): Promise<number | undefined> };
  windows(): Promise<Window[]>;
  /** The window that takes keys, or 0. */
  focused(): Promise<number>;
  focus?(window: number): Promise<void>;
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

/** GNOME draws its lock screen with no window, and tells logind. */
export async function isSessionLocked(type: "x11" | "wayland"): Promise<boolean> {
  const { XDG_SESSION_TYPE, XDG_SESSION_ID = "auto" } = process.env;
  if (XDG_SESSION_TYPE !== type || !Bun.which("loginctl")) return false;
  const asked = Bun.spawn(["loginctl", "show-session", XDG_SESSION_ID, "--property=LockedHint"], { stderr: "ignore" });
  return (await new Response(asked.stdout).text()).includes("LockedHint=yes");
}

const POLL_MS = 5;

/** Whether `check` came true in time. */
export async function pollUntil(ms: number, check: () => boolean | Promise<boolean>, signal?: AbortSignal) {
  for (const deadline = Date.now() + ms; !(await check()); await Bun.sleep(POLL_MS)) {
    signal?.throwIfAborted();
    if (Date.now() > deadline) return false;
  }
  return true;
}
