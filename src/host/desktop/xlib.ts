/** The few Xlib calls that nut-js does not offer, from the libraries that it already needs. Layouts are for 64 bits. */
import { dlopen, JSCallback, type Pointer, ptr, read, toArrayBuffer } from "bun:ffi";

const [P, I, L] = ["ptr", "i32", "u64"] as const;

const XLIB = {
  XOpenDisplay: { args: [P], returns: P },
  XSetErrorHandler: { args: [P], returns: P },
  XDefaultRootWindow: { args: [P], returns: L },
  XDefaultScreen: { args: [P], returns: I },
  XQueryExtension: { args: [P, P, P, P, P], returns: I },
  XInternAtom: { args: [P, P, I], returns: L },
  XGetWindowProperty: { args: [P, L, L, L, L, I, L, P, P, P, P, P], returns: I },
  XGetWindowAttributes: { args: [P, L, P], returns: I },
  XTranslateCoordinates: { args: [P, L, L, I, I, P, P, P], returns: I },
  XQueryTree: { args: [P, L, P, P, P, P], returns: I },
  XGetInputFocus: { args: [P, P, P], returns: I },
  XSetInputFocus: { args: [P, L, I, L], returns: I },
  XCreateSimpleWindow: { args: [P, L, I, I, I, I, I, L, L], returns: L },
  XDestroyWindow: { args: [P, L], returns: I },
  XMapRaised: { args: [P, L], returns: I },
  XUnmapWindow: { args: [P, L], returns: I },
  XIconifyWindow: { args: [P, L, I], returns: I },
  XSendEvent: { args: [P, L, I, L, P], returns: I },
  XSelectInput: { args: [P, L, L], returns: I },
  XPending: { args: [P], returns: I },
  XNextEvent: { args: [P, P], returns: I },
  XGrabKeyboard: { args: [P, L, I, I, I, L], returns: I },
  XUngrabKeyboard: { args: [P, L], returns: I },
  XDisplayKeycodes: { args: [P, P, P], returns: I },
  XGetKeyboardMapping: { args: [P, "u8", I, P], returns: P },
  XkbKeycodeToKeysym: { args: [P, "u8", I, I], returns: L },
  XkbGetMap: { args: [P, I, I], returns: P },
  XkbChangeTypesOfKey: { args: [P, I, I, I, P, P], returns: I },
  XkbResizeKeySyms: { args: [P, I, I], returns: P },
  XkbChangeMap: { args: [P, P, P], returns: I },
  XkbFreeKeyboard: { args: [P, I, I] },
  XkbGetState: { args: [P, I, P], returns: I },
  XkbLockModifiers: { args: [P, I, I, I], returns: I },
  XkbLockGroup: { args: [P, I, I], returns: I },
  XSync: { args: [P, I], returns: I },
  XFree: { args: [P], returns: I },
} as const;

export const x = dlopen("libX11.so.6", XLIB).symbols;
export const xtest = dlopen("libXtst.so.6", { XTestFakeKeyEvent: { args: [P, I, I, L], returns: I } }).symbols;

export const SUBSTRUCTURE_NOTIFY = 1 << 19;
export const SUBSTRUCTURE_REDIRECT = 1 << 20;
const CLIENT_MESSAGE = 33;
const EVENT_LONGS = 24;
const MAX_PROPERTY_LONGS = 16_384;
const [VIEWABLE, INPUT_OUTPUT] = [2, 1];

const cString = (text: string) => Buffer.from(`${text}\0`);
const long = () => new BigUint64Array(1);
const pointerIn = (cell: BigUint64Array) => read.ptr(ptr(cell)) as Pointer;

/** Copies what Xlib allocated, and frees it. */
export function copyAndFree(address: Pointer | bigint | null, bytes: number): ArrayBuffer {
  if (!address) return new ArrayBuffer(0);
  const copy = bytes > 0 ? toArrayBuffer(address, 0, bytes).slice(0) : new ArrayBuffer(0);
  x.XFree(address);
  return copy;
}

export const longsIn = (bytes: ArrayBuffer): number[] => [...new BigUint64Array(bytes)].map(Number);

/** A window can close between any two calls. Each call's result shows that; Xlib's own handler would exit. */
const ignoreErrors = new JSCallback(() => 0, { args: [P, P], returns: I });

export class XConnection {
  readonly root: number;

  private constructor(readonly display: NonNullable<ReturnType<typeof x.XOpenDisplay>>) {
    this.root = Number(x.XDefaultRootWindow(display));
    x.XSetErrorHandler(ignoreErrors.ptr);
  }

  static open(): XConnection | undefined {
    const display = x.XOpenDisplay(null);
    return display ? new XConnection(display) : undefined;
  }

  sync(): void {
    x.XSync(this.display, 0);
  }

  has(extension: string): boolean {
    return x.XQueryExtension(this.display, cString(extension), long(), long(), long()) !== 0;
  }

  atom(name: string): number {
    return Number(x.XInternAtom(this.display, cString(name), 0));
  }

  numbers(window: number, name: string): number[] {
    return longsIn(this.property(window, name, 32));
  }

  text(window: number, name: string): string {
    return new TextDecoder().decode(this.property(window, name, 8));
  }

  /** The children are in stacking order, the topmost last. */
  tree(window: number): { parent: number; children: number[] } {
    const [parent, children, count] = [long(), long(), long()];
    x.XQueryTree(this.display, window, long(), parent, children, count);
    return { parent: Number(parent[0]), children: longsIn(copyAndFree(pointerIn(children), Number(count[0]) * 8)) };
  }

  shape(window: number) {
    const fields = new Int32Array(34);
    const exists = x.XGetWindowAttributes(this.display, window, fields) !== 0;
    const [, , width = 0, height = 0] = fields;
    const isShown = fields[23] === VIEWABLE && fields[10] === INPUT_OUTPUT;
    return { exists, width, height, isShown, isUnmanaged: fields[30] !== 0 };
  }

  /** Where a point of a window is on the screen, and the root's child that is there. */
  locate(window: number, left = 0, top = 0): { left: number; top: number; child: number } {
    const [across, down, child] = [new Int32Array(1), new Int32Array(1), long()];
    x.XTranslateCoordinates(this.display, window, this.root, left, top, across, down, child);
    return { left: across[0] ?? 0, top: down[0] ?? 0, child: Number(child[0]) };
  }

  inputFocus(): number {
    const window = long();
    x.XGetInputFocus(this.display, window, long());
    return Number(window[0]);
  }

  message(to: number, mask: number, window: number, type: string, data: number[]): void {
    const event = new BigUint64Array(EVENT_LONGS);
    event.set([CLIENT_MESSAGE, 0, 0, 0, window, this.atom(type), 32, ...data].map(BigInt));
    x.XSendEvent(this.display, to, 0, mask, event);
    this.sync();
  }

  /** Empties the event queue, and returns the data of the client messages in it. */
  messages(): number[][] {
    const found: number[][] = [];
    const event = new BigUint64Array(EVENT_LONGS);
    while (x.XPending(this.display) > 0) {
      x.XNextEvent(this.display, event);
      if (new Int32Array(event.buffer)[0] === CLIENT_MESSAGE) found.push(longsIn(event.buffer).slice(7, 12));
    }
    return found;
  }

  private property(window: number, name: string, bits: 8 | 32): ArrayBuffer {
    const [format, count, data] = [new Int32Array(1), long(), long()];
    const atom = this.atom(name);
    x.XGetWindowProperty(this.display, window, atom, 0, MAX_PROPERTY_LONGS, 0, 0, long(), format, count, long(), data);
    return copyAndFree(pointerIn(data), format[0] === bits ? Number(count[0]) * (bits === 32 ? 8 : 1) : 0);
  }
}
