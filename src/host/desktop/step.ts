/** One desktop action, in the driver: checks that the focus and pointer are as the last one left them, then acts. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Button, DesktopAction, Point } from "./actions";
import { parseChords } from "./chords";
import { encode, pictureSize, type Screenshot, stillFrame, tileAt, tileChecksums } from "./screenshot";
import { type Devices, pollUntil, type Size, type Window, type WindowSystem } from "./window-system";

/** A hand resting on the desk moves the mouse this much. */
const JITTER_PIXELS = 3;
/** For the window manager to act on a click or a chord. */
const SETTLE_MS = 40;
const FOCUS_MS = 2000;
const LAUNCH_MS = 15_000;
/** A launcher that has exited may have asked a running app for the window. */
const HANDED_OVER_MS = 2000;
/** Apps take a jump for a click, so a drag moves in steps. */
const [DRAG_STEPS, DRAG_STEP_MS] = [20, 12];

const NO_WINDOWS = "Wayland does not list or focus windows for a program. Take a screenshot, and click the window.";
const UNCHECKED =
  "Sent. Wayland does not tell which window took the keys, or whether Caps Lock is on: check the screen.";
const FOCUS_UNKNOWN =
  "Not done: the user may have moved the focus to approve this, and Wayland does not tell. Typing needs the desktop " +
  "allowed for the whole task, and a click on the field first.";

/** The desktop as a run last knew it. */
export interface DesktopState {
  pointer: Point;
  focus: number;
  /** The screen's size and the focused window's bounds. */
  layout: string;
  /** When this was so. */
  at: number;
  /** Under isolation, the last screenshot's `tileChecksums`. */
  tiles?: Record<string, number>;
}

export interface StepRequest {
  act: DesktopAction;
  /** "lost": the model has seen the screen, but not through this daemon, or another task has used it since. */
  desktopState: DesktopState | "lost" | undefined;
  /** Coordinates are a screenshot's, not the screen's. */
  isScaled: boolean;
  /** The user has just approved this step, and may have used the mouse and another window to do it. */
  isApproved: boolean;
  launch: { cwd: string; env: Record<string, string> };
}

export interface StepReport {
  ok: boolean;
  text: string;
  desktopState?: DesktopState;
  picture?: Screenshot;
}

const isNear = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y) <= JITTER_PIXELS;

class UserInterference extends Error {}

export class DesktopStep {
  private screen: Size = { width: 0, height: 0 };
  /** Where this step has put the pointer. If it ends up elsewhere, the person moved it. */
  private pointer: Point = { x: 0, y: 0 };

  constructor(
    private readonly system: WindowSystem,
    private readonly devices: Devices,
    private readonly request: StepRequest,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<StepReport> {
    const { act } = this.request;
    this.screen = await this.devices.screenSize();
    this.pointer = await this.devices.pointer();
    if (act.action === "screenshot") {
      await pollUntil(act.wait * 1000, () => false, this.signal);
      return this.screenshot(true, "");
    }
    if (this.system.isolation && (act.action === "windows" || act.action === "focus")) throw new Refusal(NO_WINDOWS);
    if (act.action === "windows") return { ok: true, text: await this.list() };
    try {
      if (act.action !== "focus" && act.action !== "launch") await this.check();
      this.signal.throwIfAborted();
      const text = await this.perform(act);
      await Bun.sleep(SETTLE_MS);
      const tiles = this.request.desktopState === "lost" ? undefined : this.request.desktopState?.tiles;
      return { ok: true, text, desktopState: { ...(await this.desktopState()), pointer: this.pointer, tiles } };
    } catch (error) {
      if (!(error instanceof UserInterference)) throw error;
      return this.screenshot(false, `${error.message} Look at the screen again, then decide what to do. `);
    }
  }

  private async screenshot(ok: boolean, why: string): Promise<StepReport> {
    const desktopState = await this.desktopState();
    const frame = await stillFrame(this.devices, this.signal);
    if (this.system.isolation) desktopState.tiles = tileChecksums(frame);
    const picture = await encode(frame, this.screen);
    const text = `${why}Screenshot, ${picture.width}x${picture.height}. Give coordinates in its pixels.`;
    return { ok, text, desktopState, picture };
  }

  private async desktopState(): Promise<DesktopState> {
    const focus = await this.system.focused();
    const box = (await this.system.windows()).find(({ id }) => id === focus)?.box;
    return { pointer: await this.devices.pointer(), focus, layout: JSON.stringify([this.screen, box]), at: Date.now() };
  }

  private async check(): Promise<void> {
    const { desktopState: known, isApproved } = this.request;
    if (!known) return;
    if (known === "lost") throw new UserInterference("Not done: the screen may have changed since you saw it.");
    if (this.system.isolation) return this.checkIsolated(known, await this.system.isolation.idleMs());
    if (isApproved && known.focus !== (await this.system.focused())) await this.raise(known.focus);
    const now = await this.desktopState();
    if (now.focus !== known.focus) throw new UserInterference("Not done: the focus has moved to another window.");
    if (now.layout !== known.layout) throw new UserInterference("Not done: the window has moved or changed size.");
    if (!isApproved && !isNear(now.pointer, known.pointer))
      throw new UserInterference("Not done: the user moved the mouse.");
  }

  /** With no word of the focus or the pointer, any input since counts. An approved click goes on if its target looks the same. */
  private async checkIsolated(known: DesktopState, idleMs: number | undefined): Promise<void> {
    const { act, isApproved } = this.request;
    const hadInput = idleMs === undefined ? isApproved : Date.now() - idleMs > known.at + SETTLE_MS;
    if (!hadInput) return;
    if (!isApproved) throw new UserInterference("Not done: the user used the mouse or the keyboard.");
    if (act.action === "type" || act.action === "key") throw new UserInterference(FOCUS_UNKNOWN);
    const tile = "at" in act && act.at && tileAt(this.onScreen(act.at));
    if (!tile || known.tiles?.[tile] !== tileChecksums(await this.devices.grab(this.signal))[tile])
      throw new UserInterference("Not done: that part of the screen may have changed since you saw it.");
  }

  private async perform(act: Exclude<DesktopAction, { action: "screenshot" | "windows" }>): Promise<string> {
    const { system, signal } = this;
    switch (act.action) {
      case "focus":
        return this.focus(act.window);
      case "launch":
        return this.launch(act.command);
      case "type":
        await this.type(act.text);
        break;
      case "move":
        await this.moveTo(act.at);
        break;
      case "click":
        await this.moveTo(act.at);
        system.beforeClick?.(this.pointer);
        await this.devices.click(act.button, act.count);
        break;
      case "drag": {
        const to = this.onScreen(act.to);
        await this.moveTo(act.at);
        system.beforeClick?.(this.pointer);
        await this.dragTo(to, act.button);
        break;
      }
      case "scroll":
        if (act.at) await this.moveTo(act.at);
        await this.devices.scroll(act.dx, act.dy);
        break;
      case "key":
        for (const chord of parseChords(act.keys)) {
          signal.throwIfAborted();
          if (!isNear(await this.devices.pointer(), this.pointer))
            throw new UserInterference("Cut short: the user moved the mouse.");
          await (typeof chord === "string" ? this.type(chord) : this.devices.press(chord));
        }
    }
    await system.drain?.(signal);
    return system.isolation && (act.action === "type" || act.action === "key") ? UNCHECKED : "Done.";
  }

  private get shown(): Size {
    return this.request.isScaled ? pictureSize(this.screen) : this.screen;
  }

  private onScreen({ x, y }: Point): Point {
    const { shown, screen } = this;
    if (x < 0 || y < 0 || x >= shown.width || y >= shown.height)
      throw new Refusal(`(${x}, ${y}) is off the screen, which is ${shown.width}x${shown.height}.`);
    const middle = (value: number, side: keyof Size) =>
      Math.floor(((Math.floor(value) + 0.5) * screen[side]) / shown[side]);
    return { x: middle(x, "width"), y: middle(y, "height") };
  }

  private async moveTo(at: Point): Promise<void> {
    this.pointer = this.onScreen(at);
    await this.devices.move(this.pointer);
  }

  private async dragTo(to: Point, button: Button): Promise<void> {
    const from = this.pointer;
    await this.devices.setButton(button, true);
    try {
      for (let step = 1; step <= DRAG_STEPS; step++) {
        this.signal.throwIfAborted();
        const along = (axis: keyof Point) => Math.round(from[axis] + ((to[axis] - from[axis]) * step) / DRAG_STEPS);
        await this.devices.move({ x: along("x"), y: along("y") });
        await Bun.sleep(DRAG_STEP_MS);
      }
    } finally {
      await this.devices.setButton(button, false);
    }
    this.pointer = to;
  }

  private async type(text: string): Promise<void> {
    const focus = await this.system.focused();
    let typed = 0;
    const proceed = async () => {
      // Lets a stop be heard between any two characters.
      await Bun.sleep(1);
      this.signal.throwIfAborted();
      if ((await this.system.focused()) !== focus || !isNear(await this.devices.pointer(), this.pointer))
        throw new UserInterference(`Only the first ${typed} characters were typed: the mouse or the focus moved.`);
      typed++;
    };
    await this.system.type(text, proceed, this.signal);
  }

  private async list(): Promise<string> {
    const focus = await this.system.focused();
    const line = ({ id, title, box }: Window) => {
      const [x, y, width, height] = box.map((value) => Math.round((value * this.shown.width) / this.screen.width));
      return `${id} ${JSON.stringify(title)} at (${x}, ${y}) ${width}x${height}${id === focus ? " focused" : ""}`;
    };
    return (await this.system.windows()).map(line).join("\n") || "No window is open.";
  }

  private async raise(window: number): Promise<boolean> {
    if (!(await this.system.windows()).some(({ id }) => id === window)) return false;
    await this.system.focus?.(window);
    return pollUntil(FOCUS_MS, async () => (await this.system.focused()) === window, this.signal);
  }

  private async focus(name: string): Promise<string> {
    const windows = await this.system.windows();
    const exact = windows.filter(({ id, title }) => String(id) === name || title === name);
    const partial = windows.filter(({ title }) => title.toLowerCase().includes(name.toLowerCase()));
    const [window, other] = exact.length > 0 ? exact : partial;
    if (!window || other)
      throw new Refusal(`${other ? "More than one" : "No"} window matches. Give an id:\n${await this.list()}`);
    if (!(await this.raise(window.id))) throw new Refusal(`That window did not take the focus:\n${await this.list()}`);
    return `Focused ${JSON.stringify(window.title)}.`;
  }

  private async launch([app = "", ...args]: string[]): Promise<string> {
    const { cwd, env } = this.request.launch;
    const isBundle = process.platform === "darwin" && !Bun.which(app, { PATH: env.PATH, cwd });
    const before = new Set((await this.system.windows()).map(({ id }) => id));
    let child: Bun.Subprocess;
    try {
      const command = isBundle ? ["open", "-a", app, ...args] : [app, ...args];
      child = Bun.spawn(command, { cwd, env, stdio: ["ignore", "ignore", "ignore"], detached: true });
    } catch (error) {
      throw new Refusal(`${messageOf(error)}. "app" is one program's name or path; its arguments go in "args".`);
    }
    child.unref();
    const fresh = async () => (await this.system.windows()).find(({ id }) => !before.has(id));
    const { isolation } = this.system;
    await pollUntil(
      isolation ? HANDED_OVER_MS : LAUNCH_MS,
      async () => child.exitCode !== null || !!(await fresh()),
      this.signal,
    );
    if (child.exitCode) throw new Refusal(`${app} exited with status ${child.exitCode}.`);
    if (isolation) return `Started process ${child.pid}. Take a screenshot to find its window.`;
    await pollUntil(HANDED_OVER_MS, async () => !!(await fresh()), this.signal);
    const window = await fresh();
    if (window) await this.raise(window.id);
    return `Started process ${child.pid}. ${window ? "" : "It has opened no window yet. "}Windows:\n${await this.list()}`;
  }
}
