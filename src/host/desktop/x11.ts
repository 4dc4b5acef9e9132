/**
 * The `WindowSystem` for X11, with or without a window manager. nut-js sees only a manager's frames, which have no
 * titles.
 */
import { readFileSync } from "node:fs";
import { Refusal } from "../../../sync/refusal";
import type { Point } from "./actions";
import { nutDevices } from "./nut-devices";
import { isSessionLocked, LOCKED, pollUntil, type Terminal, type Window, type WindowSystem } from "./window-system";
import { typeText } from "./x11-typing";
import { SUBSTRUCTURE_NOTIFY, SUBSTRUCTURE_REDIRECT, type XConnection, x } from "./xlib";

const ANSWER_MS = 10_000;
/** For an app that cannot say when it has caught up. */
const CATCH_UP_MS = 200;
const ROUND_MS = 10;
const MANAGER_MS = 5000;
const MAX_CLICKS = 3;
const TO_MANAGER = SUBSTRUCTURE_NOTIFY | SUBSTRUCTURE_REDIRECT;
const HIDE_MS = 1000;
/** For the manager's animation, and for the windows beneath to draw. */
const REDRAW_MS = 300;
const [POINTER_ROOT, FROZEN, ASYNC, ALREADY_GRABBED, FROM_PAGER] = [1, 0, 1, 1, 2];

export class X11 implements WindowSystem {
  readonly devices = nutDevices;
  private pings = 0;

  constructor(private readonly server: XConnection) {}

  async whyUnavailable(): Promise<string | undefined> {
    this.server.messages();
    if (!this.server.has("XTEST")) return "This X server takes no input from programs. Turn on its XTEST extension.";
    return this.isCovered() || (await isSessionLocked("x11")) ? LOCKED : undefined;
  }

  async windows(): Promise<Window[]> {
    const { server } = this;
    const ids = this.isManaged()
      ? server.numbers(server.root, "_NET_CLIENT_LIST")
      : server.tree(server.root).children.filter((id) => this.isApp(id));
    return ids.map((id) => {
      const [{ left, top }, { width, height }] = [server.locate(id), server.shape(id)];
      const title = server.text(id, "_NET_WM_NAME") || server.text(id, "WM_NAME");
      return { id, title, box: [left, top, width, height] };
    });
  }

  async focused(): Promise<number> {
    const { server } = this;
    let window = server.inputFocus();
    if (window === POINTER_ROOT) {
      const { x: left, y: top } = await (await this.devices()).pointer();
      return server.locate(server.root, left, top).child;
    }
    // The focus is often on a child of the app's window, which is the one with a WM_STATE.
    while (window && window !== server.root && server.numbers(window, "WM_STATE").length === 0) {
      const { parent } = server.tree(window);
      if (parent === server.root) break;
      window = parent;
    }
    return window;
  }

  async focus(window: number): Promise<void> {
    const { server } = this;
    if (this.isManaged()) {
      return server.message(server.root, TO_MANAGER, window, "_NET_ACTIVE_WINDOW", [FROM_PAGER]);
    }
    x.XMapRaised(server.display, window);
    x.XSetInputFocus(server.display, window, POINTER_ROOT, 0);
    server.sync();
  }

  /** With no window manager, nothing else gives the focus to a window that is clicked. */
  beforeClick(at: Point): void {
    const { server } = this;
    const { child } = server.locate(server.root, at.x, at.y);
    if (this.isManaged() || !child || !this.isApp(child)) return;
    x.XSetInputFocus(server.display, child, POINTER_ROOT, 0);
    server.sync();
  }

  type(text: string, proceed: () => Promise<void>, signal: AbortSignal): Promise<void> {
    return typeText(this.server, text, proceed, async (hasRemappedKeys) => {
      const isCaughtUp = await this.ping(signal);
      if (!hasRemappedKeys) return;
      // The second round gives the app's other connections, and its input method, their turn.
      await pollUntil(isCaughtUp ? ROUND_MS : CATCH_UP_MS, () => false, signal);
      await this.ping(signal);
    });
  }

  async drain(signal: AbortSignal): Promise<void> {
    // A manager holds each click back until it has seen it. Keys sent meanwhile would overtake the click.
    for (let click = 0; click < MAX_CLICKS; click++) if (!(await this.syncWithManager(signal))) break;
    await this.ping(signal);
  }

  async hide({ pid, window }: Terminal): Promise<(() => Promise<void>) | undefined> {
    const { server } = this;
    const focused = await this.focused();
    const [owner = 0] = server.numbers(focused, "_NET_WM_PID");
    if (focused !== window && !ancestorsOf(pid).includes(owner)) return undefined;
    // The server keeps what the user types meanwhile, which would otherwise go to the window beneath.
    if (x.XGrabKeyboard(server.display, server.root, 0, ASYNC, FROZEN, 0) !== 0) return undefined;
    if (this.isManaged()) x.XIconifyWindow(server.display, focused, x.XDefaultScreen(server.display));
    else x.XUnmapWindow(server.display, focused);
    await pollUntil(HIDE_MS, () => !server.shape(focused).isShown);
    await Bun.sleep(REDRAW_MS);
    return async () => {
      await this.focus(focused);
      await pollUntil(MANAGER_MS, async () => (await this.focused()) === focused);
      x.XUngrabKeyboard(server.display, 0);
      server.sync();
    };
  }

  /** A round trip to the window manager. True once it has answered, and so has handled the events before. */
  private async syncWithManager(signal: AbortSignal): Promise<boolean> {
    const { server } = this;
    const { display, root } = server;
    const question = "_NET_REQUEST_FRAME_EXTENTS";
    if (!this.isManaged() || !server.numbers(root, "_NET_SUPPORTED").includes(server.atom(question))) return false;
    const window = Number(x.XCreateSimpleWindow(display, root, 0, 0, 1, 1, 0, 0, 0));
    try {
      server.message(root, TO_MANAGER, window, question, []);
      return await pollUntil(MANAGER_MS, () => server.numbers(window, "_NET_FRAME_EXTENTS").length > 0, signal);
    } finally {
      x.XDestroyWindow(display, window);
    }
  }

  /** An app answers a ping after the events that came before it. False if the focused app takes no pings. */
  private async ping(signal: AbortSignal): Promise<boolean> {
    const { server } = this;
    const window = await this.focused();
    const ping = server.atom("_NET_WM_PING");
    if (!server.numbers(window, "WM_PROTOCOLS").includes(ping)) return false;
    const stamp = ++this.pings;
    const isAnswered = () =>
      server.messages().some(([kind, echo]) => kind === ping && echo === stamp) || !server.shape(window).isShown;
    x.XSelectInput(server.display, server.root, SUBSTRUCTURE_NOTIFY);
    try {
      server.message(window, 0, window, "WM_PROTOCOLS", [ping, stamp, window]);
      if (await pollUntil(ANSWER_MS, isAnswered, signal)) return true;
      throw new Refusal("The focused app is not responding. Some of the input may still reach it.");
    } finally {
      x.XSelectInput(server.display, server.root, 0);
    }
  }

  private isManaged(): boolean {
    const [manager] = this.server.numbers(this.server.root, "_NET_SUPPORTING_WM_CHECK");
    return !!manager && this.server.shape(manager).exists;
  }

  private isApp(window: number): boolean {
    const { isShown, isUnmanaged } = this.server.shape(window);
    return isShown && !isUnmanaged;
  }

  /** A screen locker covers the screen and grabs the keyboard. A menu does only the second. */
  private isCovered(): boolean {
    const { server } = this;
    const screen = server.shape(server.root);
    const covers = server.tree(server.root).children.some((id) => {
      const { isShown, isUnmanaged, width, height } = server.shape(id);
      return isShown && isUnmanaged && width >= screen.width && height >= screen.height;
    });
    if (!covers) return false;
    const answer = x.XGrabKeyboard(server.display, server.root, 0, ASYNC, ASYNC, 0);
    x.XUngrabKeyboard(server.display, 0);
    server.sync();
    return answer === ALREADY_GRABBED;
  }
}

function ancestorsOf(pid: number): number[] {
  if (pid <= 1) return [];
  const parent = /^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  return [pid, ...ancestorsOf(Number(parent ?? 0))];
}
