/**
 * Exact typing under X11, where nut-js's own types the wrong characters. A character that the layout lacks is put on
 * an unused key for a moment, so the clipboard is never touched.
 */
import { toArrayBuffer } from "bun:ffi";
import { Refusal } from "../../../sync/refusal";
import { copyAndFree, longsIn, type XConnection, x, xtest } from "./xlib";

const CORE_KEYBOARD = 0x100;
const [KEY_TYPES, KEY_SYMBOLS, TWO_LEVELS] = [1, 2, 1];
const CAPS_LOCK = 2;
const UNICODE = 0x100_0000;
const [SHIFT, RETURN, TAB] = [0xffe1, 0xff0d, 0xff09];
/** How far typing may run ahead of the app. A stop cannot call back what has been sent. */
const BATCH_CHARS = 32;
/** Chromium ignores the lowest key code. */
const FIRST_USABLE_CODE = 9;
/** A character on a key beyond the letters was left there by a baton that was killed while it typed. */
const LAST_LETTER_CODE = 92;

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

function readLayout({ display }: XConnection): { strokes: Map<number, Stroke>; spare: number[] } {
  const [low, high, width] = [new Int32Array(1), new Int32Array(1), new Int32Array(1)];
  x.XDisplayKeycodes(display, low, high);
  const first = Math.max(low[0] ?? 0, FIRST_USABLE_CODE);
  const count = (high[0] ?? 0) - first + 1;
  const address = x.XGetKeyboardMapping(display, first, count, width);
  const columns = width[0] ?? 0;
  const table = longsIn(copyAndFree(address, count * columns * 8));
  const strokes = new Map<number, Stroke>();
  const spare: number[] = [];
  for (let row = 0; row < count; row++) {
    const symbols = table.slice(row * columns, (row + 1) * columns);
    const [plain = 0, shifted = 0] = symbols;
    const code = first + row;
    const isLeftOver = code > LAST_LETTER_CODE && plain >> 24 === 1 && plain === shifted;
    if (isLeftOver || symbols.every((symbol) => symbol === 0)) spare.push(code);
    else {
      if (!strokes.has(plain)) strokes.set(plain, { code, shifted: false });
      if (!strokes.has(shifted)) strokes.set(shifted, { code, shifted: true });
    }
  }
  return { strokes, spare };
}

/**
 * Puts the symbols on the spare keys, in order, and clears the rest. It is one request, because every app and the
 * window manager read the whole layout again after each.
 */
function remapSpareKeys(connection: XConnection, spare: number[], symbols: number[]): void {
  const { display } = connection;
  const map = x.XkbGetMap(display, KEY_TYPES | KEY_SYMBOLS, CORE_KEYBOARD);
  if (!map) throw new Refusal("The keyboard layout cannot be read. Turn on the X server's XKB extension.");
  for (const [index, code] of spare.entries()) {
    const symbol = symbols[index];
    x.XkbChangeTypesOfKey(map, code, symbol ? 1 : 0, 1, Int32Array.of(TWO_LEVELS, 0, 0, 0), null);
    const levels = symbol && x.XkbResizeKeySyms(map, code, 2);
    if (levels) new BigUint64Array(toArrayBuffer(levels, 0, 16)).fill(BigInt(symbol));
  }
  const [first, last] = [Math.min(...spare), Math.max(...spare)];
  const changes = new Uint8Array(32);
  changes.set([KEY_SYMBOLS, 0, 0, 0, 0, 0, first, last - first + 1]);
  x.XkbChangeMap(display, map, changes);
  x.XkbFreeKeyboard(map, 0, 1);
  connection.sync();
}

/** `drain` resolves when the app has read all that was sent: only then may a remapped key change its meaning. */
export async function typeText(
  connection: XConnection,
  text: string,
  proceed: () => Promise<void>,
  drain: (hasRemappedKeys: boolean) => Promise<void>,
): Promise<void> {
  const { display } = connection;
  const { strokes, spare } = readLayout(connection);
  const shift = strokes.get(SHIFT)?.code;
  let hasRemapped = false;

  /** Takes as many of the symbols as there are spare keys for. */
  function prepare(symbols: number[]): { batch: Stroke[]; remapped: Map<number, number> } {
    const remapped = new Map<number, number>();
    const batch: Stroke[] = [];
    for (const symbol of symbols) {
      const own = strokes.get(symbol);
      if (own && (shift || !own.shifted)) batch.push(own);
      else {
        const code = remapped.get(symbol) ?? spare[remapped.size];
        if (code === undefined) break;
        remapped.set(symbol, code);
        batch.push({ code, shifted: false });
      }
    }
    if (batch.length === 0) throw new Refusal("The keyboard layout lacks a character, and has no unused key for it.");
    return { batch, remapped };
  }

  /** Down and up travel in one write, so not even a kill leaves a key held. */
  function tap({ code, shifted }: Stroke): void {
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
      const { batch, remapped } = prepare(symbols.slice(done, done + BATCH_CHARS));
      if (remapped.size > 0) {
        hasRemapped = true;
        remapSpareKeys(connection, spare, [...remapped.keys()]);
        // Chromium reads the layout on a second connection, so a key sent at once can overtake its new meaning.
        await drain(true);
      }
      try {
        for (const stroke of batch) {
          await proceed();
          tap(stroke);
        }
      } finally {
        await drain(remapped.size > 0);
      }
      done += batch.length;
    }
  } finally {
    if (hasRemapped) remapSpareKeys(connection, spare, []);
    x.XkbLockModifiers(display, CORE_KEYBOARD, CAPS_LOCK, locks & CAPS_LOCK);
    x.XkbLockGroup(display, CORE_KEYBOARD, group);
    connection.sync();
  }
}
