/**
 * Exact typing under X11, where nut-js's own types the wrong characters. A character that the layout lacks is put on
 * an unused key for a moment, so the clipboard is never touched.
 */
import { Refusal } from "../../../sync/refusal";
import { type Connection, longsIn, take, x, xtest } from "./xlib";

const CORE_KEYBOARD = 0x100;
const CAPS_LOCK = 2;
const UNICODE = 0x100_0000;
const [SHIFT, RETURN, TAB] = [0xffe1, 0xff0d, 0xff09];
/** How far typing may run ahead of the app. A stop cannot call back what has been sent. */
const BATCH_CHARS = 32;
/** Chromium ignores the lowest key code. */
const FIRST_USABLE_CODE = 9;

function symbolOf(character: string): number {
  const point = character.codePointAt(0) ?? 0;
  if (character === "\n") return RETURN;
  if (character === "\t") return TAB;
  return point < 0x100 ? point : UNICODE + point;
}

interface Stroke {
  code: number;
  shifted: boolean;
}

function readLayout({ display }: Connection): { strokes: Map<number, Stroke>; spare: number[] } {
  const [low, high, width] = [new Int32Array(1), new Int32Array(1), new Int32Array(1)];
  x.XDisplayKeycodes(display, low, high);
  const first = Math.max(low[0] ?? 0, FIRST_USABLE_CODE);
  const count = (high[0] ?? 0) - first + 1;
  const address = x.XGetKeyboardMapping(display, first, count, width);
  const columns = width[0] ?? 0;
  const table = longsIn(take(address, count * columns * 8));
  const strokes = new Map<number, Stroke>();
  const spare: number[] = [];
  for (let row = 0; row < count; row++) {
    const symbols = table.slice(row * columns, (row + 1) * columns);
    const [plain = 0, shifted = 0] = symbols;
    const code = first + row;
    // One character on every level was left by a baton that was killed while it typed.
    const isLeftOver = plain >> 24 === 1 && symbols.every((symbol) => symbol === plain || symbol === 0) && shifted;
    if (isLeftOver || symbols.every((symbol) => symbol === 0)) spare.push(code);
    else {
      if (!strokes.has(plain)) strokes.set(plain, { code, shifted: false });
      if (!strokes.has(shifted)) strokes.set(shifted, { code, shifted: true });
    }
  }
  return { strokes, spare };
}

/** `drain` resolves when the app has read all that was sent: only then may a lent key change its meaning. */
export async function typeText(
  connection: Connection,
  text: string,
  proceed: () => Promise<void>,
  drain: (hasLentKeys: boolean) => Promise<void>,
): Promise<void> {
  const { display } = connection;
  const { strokes, spare } = readLayout(connection);
  const shift = strokes.get(SHIFT)?.code;
  const used = new Set<number>();
  const assign = (code: number, symbol: number) =>
    x.XChangeKeyboardMapping(display, code, 2, BigUint64Array.of(BigInt(symbol), BigInt(symbol)), 1);

  /** Takes as many of the symbols as there are keys to lend for. */
  function prepare(symbols: number[]): Stroke[] {
    const lent = new Map<number, Stroke>();
    const batch: Stroke[] = [];
    for (const symbol of symbols) {
      let stroke = strokes.get(symbol);
      if (!stroke || (stroke.shifted && !shift)) stroke = lent.get(symbol);
      if (!stroke) {
        const code = spare[lent.size];
        if (code === undefined) break;
        stroke = { code, shifted: false };
        lent.set(symbol, stroke);
        used.add(code);
        assign(code, symbol);
      }
      batch.push(stroke);
    }
    if (batch.length === 0) throw new Refusal("The keyboard layout lacks a character, and has no unused key for it.");
    return batch;
  }

  /** Down and up travel in one write, so not even a kill leaves a key held. */
  function strike({ code, shifted }: Stroke): void {
    const codes = shifted && shift ? [shift, code] : [code];
    for (const down of codes) xtest.XTestFakeKeyEvent(display, down, 1, 0);
    for (const up of codes.reverse()) xtest.XTestFakeKeyEvent(display, up, 0, 0);
    connection.sync();
  }

  const state = new Uint8Array(32);
  x.XkbGetState(display, CORE_KEYBOARD, state);
  const [group = 0, locks = 0] = [state[1], state[9]];
  x.XkbLockGroup(display, CORE_KEYBOARD, 0);
  x.XkbLockModifiers(display, CORE_KEYBOARD, CAPS_LOCK, 0);
  try {
    const symbols = [...text].map(symbolOf);
    for (let done = 0; done < symbols.length; ) {
      const batch = prepare(symbols.slice(done, done + BATCH_CHARS));
      try {
        for (const stroke of batch) {
          await proceed();
          strike(stroke);
        }
      } finally {
        await drain(batch.some(({ code }) => used.has(code)));
      }
      done += batch.length;
    }
  } finally {
    for (const code of used) assign(code, 0);
    x.XkbLockModifiers(display, CORE_KEYBOARD, CAPS_LOCK, locks & CAPS_LOCK);
    x.XkbLockGroup(display, CORE_KEYBOARD, group);
    connection.sync();
  }
}
