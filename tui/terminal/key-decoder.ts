/** Turns what a terminal sends into keys. blessed's own decoder loses paste markers and misreads Shift+Enter. */

import { characterName, FINALS, type Key, keypadKey, sequenceKey } from "./key-sequences";

export type { Key };

const ESC = "\x1b";
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;
const MAX_SEQUENCE_CHARS = 256;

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
    const pad = sequence?.startsWith("O") ? keypadKey(final) : undefined;
    if (sequence) return { key: pad ?? sequenceKey(parameters, final), length: 1 + sequence.length };
    // No shortcut is Alt and a syllable: that is Escape, and then typing.
    if (after.charCodeAt(0) > 0x7f) return { key: { name: "escape" }, length: 1 };
    return { key: { name: `alt+${characterName(after.charAt(0))}` }, length: 2 };
  }
}
