/**
 * Names the key in an escape sequence: the legacy forms, xterm's modifyOtherKeys, and kitty's keyboard protocol
 * (https://sw.kovidgoyal.net/kitty/keyboard-protocol/), whose full form is `CSI key:shifted:base ; modifiers:event ; text u`.
 */

export interface Key {
  /** Like `left`, `ctrl+c` or `alt+enter`; or `text`, `paste`, `click`, `wheelup`, `focus`, `report`, `unknown`. */
  name: string;
  /** Set for `text` and `paste`. */
  text?: string;
  /** Where the mouse was, from 0. */
  row?: number;
  /** The terminal's reply to an OSC query, such as for its background colour. */
  report?: string;
}

/** Also stands for what is no key press of use here: a release, a modifier alone, a function or a media key. */
const UNKNOWN: Key = { name: "unknown" };

const [SHIFT, CAPS_LOCK, NUM_LOCK] = [1, 64, 128];
const PREFIXES = { meta: 32, hyper: 16, super: 8, ctrl: 4, alt: 2, shift: SHIFT };
const RELEASE = 3;

export const FINALS: Record<string, string> = {
  A: "up",
  B: "down",
  C: "right",
  D: "left",
  H: "home",
  F: "end",
  M: "enter",
  I: "focus",
  O: "blur",
};
const TILDES = [undefined, "home", undefined, "delete", "end", "pageup", "pagedown", "home", "end"];
const BUTTONS: Record<string, string> = { 0: "click", 64: "wheelup", 65: "wheeldown" };
const CONTROLS: Record<string, string> = {
  "\x1b": "escape",
  "\r": "enter",
  "\t": "tab",
  "\x7f": "backspace",
  "\b": "backspace",
  "\x1f": "ctrl+_",
};
/** Other terminals send these as one byte, so hands have learnt them as one key. */
const SAME_AS: Record<string, string> = { "ctrl+[": "escape", "ctrl+m": "enter", "ctrl+i": "tab" };

/** kitty numbers the keys that have no character in the Private Use Area. The keypad's follow each other. */
const FUNCTIONAL = /\p{Co}/u;
const KEYPAD_START = 57399;
const KEYPAD = [
  ..."0123456789./*-+\r=,",
  ...["left", "right", "up", "down", "pageup", "pagedown", "home", "end", undefined, "delete"],
];

export function characterName(character: string): string {
  const code = character.charCodeAt(0);
  return CONTROLS[character] ?? (code < 32 ? `ctrl+${String.fromCharCode(code + 96)}` : character);
}

const characterOf = (code: number | undefined): string | undefined =>
  code && code <= 0x10ffff ? String.fromCodePoint(code) : undefined;

function named(base: string | undefined, held: number): Key {
  if (!base) return UNKNOWN;
  const prefixes = Object.entries(PREFIXES).flatMap(([prefix, bit]) => (held & bit ? prefix : []));
  const name = [...prefixes, base].join("+");
  return { name: SAME_AS[name] ?? name };
}

/** `shifted` is what the key types with Shift, and `base` what it would be on a US keyboard. */
function characterKey(own: string, modifiers: number, shifted?: string, base?: string): Key {
  const held = modifiers & ~(CAPS_LOCK | NUM_LOCK);
  if (/\p{Cc}/u.test(own)) return named(characterName(own), held);
  if (held <= SHIFT) {
    const typed = held ? (shifted ?? own.toUpperCase()) : own;
    const flipped = held ? typed.toLowerCase() : typed.toUpperCase();
    return { name: "text", text: modifiers & CAPS_LOCK ? flipped : typed };
  }
  // A Latin layout, such as Dvorak, has its shortcuts where its letters are. Any other has them where a US keyboard does.
  if (base && !/[\p{ASCII}\p{sc=Latin}]/u.test(own)) return named(base, held);
  // Alt+< is one shortcut, whichever key and Shift the layout needs for it.
  if (held & SHIFT && shifted && !/\p{L}/u.test(shifted)) return named(shifted, held & ~SHIFT);
  return named(own.toLowerCase(), held);
}

/** `ESC O` and a letter, as the keypad sends its characters in application mode. */
export const keypadKey = (final: string): Key | undefined =>
  /[j-yX]/.test(final)
    ? { name: "text", text: final === "X" ? "=" : String.fromCharCode(final.charCodeAt(0) - 64) }
    : undefined;

export function sequenceKey(parameters: string, final: string): Key {
  if (parameters.startsWith("<")) {
    const [button = "", , row] = parameters.slice(1).split(";");
    return { name: (final === "M" && BUTTONS[button]) || "unknown", row: Number(row) - 1 };
  }
  // A reply to a query starts with a mark, such as `?`.
  if (/[^\d:;]/.test(parameters)) return UNKNOWN;
  const fields = parameters.split(";").map((field) => field.split(":").map(Number));
  const [[code = 0, shifted, base] = [], [encoded = 1, event] = [], third = []] = fields;
  const modifiers = Math.max(0, encoded - 1);
  const held = modifiers & ~(CAPS_LOCK | NUM_LOCK);
  if (event === RELEASE) return UNKNOWN;
  if (final === "Z") return named("tab", held | SHIFT);
  const sent = final === "~" && code === 27 ? characterOf(third[0]) : undefined;
  // xterm gives the character as it is with Shift.
  if (sent) return characterKey(sent, held, sent);
  if (final !== "u") return named(final === "~" ? TILDES[code] : FINALS[final], held);

  const text = third.map(characterOf).join("");
  if (/^\P{Cc}+$/u.test(text) && (held <= SHIFT || code === 0)) return { name: "text", text };
  const own = characterOf(code);
  if (!own) return UNKNOWN;
  if (!FUNCTIONAL.test(own)) return characterKey(own, modifiers, characterOf(shifted), characterOf(base));
  const pad = KEYPAD[code - KEYPAD_START];
  return pad?.length === 1 ? characterKey(pad, held) : named(pad, held);
}
