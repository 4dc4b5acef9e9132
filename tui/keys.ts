/** Turns what a terminal sends into keys. blessed's own decoder loses paste markers and misreads Shift+Enter. */

/** A name is like `left`, `ctrl+c` or `alt+enter`. */
export type Key = { name: "text" | "paste"; text: string } | { name: string; text?: undefined };

const ESC = "\x1b";
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;

const FINALS: Record<string, string> = { A: "up", B: "down", C: "right", D: "left", H: "home", F: "end" };
const TILDES: Record<string, string> = {
  1: "home",
  3: "delete",
  4: "end",
  5: "pageup",
  6: "pagedown",
  7: "home",
  8: "end",
};
const CONTROLS: Record<string, string> = { "\r": "enter", "\t": "tab", "\x7f": "backspace", "\b": "backspace" };

function characterName(character: string): string {
  if (character === ESC) return "escape";
  const code = character.charCodeAt(0);
  return CONTROLS[character] ?? (code < 32 ? `ctrl+${String.fromCharCode(code + 96)}` : character);
}

function sequenceName(parameters: string, final: string): string {
  if (final === "Z") return "shift+tab";
  const [first = "", modifiers = "1", third] = parameters.split(";");
  // Kitty's protocol and xterm's modifyOtherKeys both give a character code.
  const code = final === "u" ? first : first === "27" ? third : undefined;
  const base = code ? characterName(String.fromCharCode(Number(code))) : final === "~" ? TILDES[first] : FINALS[final];
  const held = Number(modifiers) - 1;
  return `${held & 4 ? "ctrl+" : ""}${held & 2 ? "alt+" : ""}${held & 1 ? "shift+" : ""}${base ?? "unknown"}`;
}

export class KeyDecoder {
  private held = "";

  /** A sequence that is cut short is held until the rest comes. */
  push(data: string): Key[] {
    this.held += data;
    const keys: Key[] = [];
    for (let next = this.next(); next; next = this.next()) {
      keys.push(next.key);
      this.held = this.held.slice(next.length);
    }
    return keys;
  }

  /** Call after a short silence: an escape that nothing followed was the Escape key. */
  settle(): Key[] {
    if (this.held !== ESC) return [];
    this.held = "";
    return [{ name: "escape" }];
  }

  private next(): { key: Key; length: number } | undefined {
    const { held } = this;
    if (held === "" || held === ESC) return undefined;
    if (held.startsWith(PASTE_START)) {
      const end = held.indexOf(PASTE_END);
      if (end === -1) return undefined;
      return { key: { name: "paste", text: held.slice(PASTE_START.length, end) }, length: end + PASTE_END.length };
    }
    const text = /^\P{Cc}+/u.exec(held)?.[0];
    if (text) return { key: { name: "text", text }, length: text.length };
    if (!held.startsWith(ESC)) return { key: { name: characterName(held.charAt(0)) }, length: 1 };

    const after = held.slice(1, 40);
    if (after.startsWith(ESC)) return { key: { name: "escape" }, length: 1 };
    if (/^[[O][0-?]*$/.test(after)) return undefined;
    const [sequence, parameters = "", final = ""] = /^[[O]([0-?]*)([@-~])/.exec(after) ?? [];
    if (sequence) return { key: { name: sequenceName(parameters, final) }, length: 1 + sequence.length };
    return { key: { name: `alt+${characterName(after.charAt(0))}` }, length: 2 };
  }
}
