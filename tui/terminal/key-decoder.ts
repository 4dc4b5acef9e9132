/** Turns what a terminal sends into keys. blessed's own decoder loses paste markers and misreads Shift+Enter. */

export interface Key {
  /** Like `left`, `ctrl+c` or `alt+enter`; or `text`, `paste`, `click`, `wheelup`, `focus`, `report`. */
  name: string;
  /** Set for `text` and `paste`. */
  text?: string;
  /** Where the mouse was, from 0. */
  row?: number;
  /** The terminal's reply to an OSC query, such as for its background colour. */
  report?: string;
}

const ESC = "\x1b";
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;
const MAX_SEQUENCE_CHARS = 64;

const FINALS: Record<string, string> = {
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
  [ESC]: "escape",
  "\r": "enter",
  "\t": "tab",
  "\x7f": "backspace",
  "\b": "backspace",
  "\x1f": "ctrl+_",
  // Kitty's code for the keypad's Enter.
  "\ue046": "enter",
};

function characterName(character: string): string {
  const code = character.charCodeAt(0);
  return CONTROLS[character] ?? (code < 32 ? `ctrl+${String.fromCharCode(code + 96)}` : character);
}

function sequenceKey(parameters: string, final: string): Key {
  const [first = "", modifiers = "1", third] = parameters.split(";");
  if (first.startsWith("<"))
    return { name: (final === "M" && BUTTONS[first.slice(1)]) || "unknown", row: Number(third) - 1 };
  if (final === "Z") return { name: "shift+tab" };
  // Kitty's protocol and xterm's modifyOtherKeys both give a character code. Under a Korean layout Ctrl+C is Ctrl+ㅊ,
  // so kitty adds the key's Latin letter.
  const [own, , latin] = first.split(":");
  const code = Number(final === "u" ? latin || own : first === "27" ? third : 0);
  const character = code > 0 && code <= 0x10ffff ? String.fromCodePoint(code) : undefined;
  const held = (Number.parseInt(modifiers, 10) - 1) & 15;
  if (character && held <= 1 && !/\p{C}/u.test(character)) return { name: "text", text: character };
  const base = character ? characterName(character) : final === "~" ? TILDES[Number(first)] : FINALS[final];
  const prefix = `${held & 8 ? "super+" : ""}${held & 4 ? "ctrl+" : ""}${held & 2 ? "alt+" : ""}${held & 1 ? "shift+" : ""}`;
  return { name: prefix + (base ?? "unknown") };
}

export class KeyDecoder {
  private held = "";
  /** A paste's pieces so far, kept apart so that a long one is searched once. */
  private pasted: string[] | undefined;

  /** Whether the buffer holds an ambiguous escape, which `settle` resolves. */
  get isWaiting(): boolean {
    return !this.pasted && this.held.length > 0 && this.held.length <= 2;
  }

  /** A sequence that is cut short is held until the rest comes. */
  push(data: string): Key[] {
    this.held += data;
    const keys: Key[] = [];
    for (let next = this.next(); next; next = this.next()) {
      if (next.key) keys.push(next.key);
      this.held = this.held.slice(next.length);
    }
    return keys;
  }

  /** Call after a short silence: an escape that nothing followed was the Escape key. */
  settle(): Key[] {
    if (!this.isWaiting || this.held === `${ESC}[`) return [];
    const { held } = this;
    this.held = "";
    return held.endsWith(ESC) ? [...held].map(() => ({ name: "escape" })) : [{ name: `alt+${held.charAt(1)}` }];
  }

  private next(): { key?: Key; length: number } | undefined {
    const { held, pasted } = this;
    if (pasted) {
      const end = held.indexOf(PASTE_END);
      const length = end === -1 ? held.length - PASTE_END.length : end;
      if (length > 0) pasted.push(held.slice(0, length));
      if (end === -1) return length > 0 ? { length } : undefined;
      this.pasted = undefined;
      return { key: { name: "paste", text: pasted.join("") }, length: end + PASTE_END.length };
    }
    if (held === "" || held === ESC) return undefined;
    if (held.startsWith(PASTE_START)) {
      this.pasted = [];
      return { length: PASTE_START.length };
    }
    const text = /^\P{Cc}+/u.exec(held)?.[0];
    if (text) return { key: { name: "text", text }, length: text.length };
    if (!held.startsWith(ESC)) return { key: { name: characterName(held.charAt(0)) }, length: 1 };

    const after = held.slice(1, MAX_SEQUENCE_CHARS);
    const isCutShort = held.length < MAX_SEQUENCE_CHARS;
    if (after.startsWith(ESC)) {
      // Some terminals send Alt and an arrow as Escape and that arrow.
      if (after === ESC || after === `${ESC}[`) return undefined;
      const arrow = /^.\[([A-D])/s.exec(after)?.[1];
      return arrow ? { key: { name: `alt+${FINALS[arrow]}` }, length: 4 } : { key: { name: "escape" }, length: 1 };
    }
    const [answer, report = ""] = /^\]\d+;(\P{Cc}*)/u.exec(after) ?? [];
    const ending = answer && ["\x07", `${ESC}\\`].find((mark) => after.startsWith(mark, answer.length));
    if (answer && ending) return { key: { name: "report", report }, length: 1 + answer.length + ending.length };
    if (isCutShort && /^([[O][0-?]*|\](\d+(;\P{Cc}*\p{Cc}?)?)?)$/u.test(after)) return undefined;
    const [sequence, parameters = "", final = ""] = /^[[O]([0-?]*)([@-~])/.exec(after) ?? [];
    if (sequence) return { key: sequenceKey(parameters, final), length: 1 + sequence.length };
    // No shortcut is Alt and a syllable: that is Escape, and then typing.
    if (after.charCodeAt(0) > 0x7f) return { key: { name: "escape" }, length: 1 };
    return { key: { name: `alt+${characterName(after.charAt(0))}` }, length: 2 };
  }
}
