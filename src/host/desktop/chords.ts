/** Key chords as models write them, such as "ctrl+shift+t" or "Tab Tab Enter", in nut-js's names. */
import type { Key } from "@nut-tree-fork/nut-js";
import { Refusal } from "../../../sync/refusal";

export type KeyName = keyof typeof Key;

const MAX_CHORDS = 100;

const SPELLINGS: [KeyName, string][] = [
  ["LeftControl", "ctrl control"],
  ["LeftShift", "shift"],
  ["LeftAlt", "alt option"],
  ["LeftSuper", "super meta cmd command win"],
  ["Return", "enter return"],
  ["Tab", "tab"],
  ["Escape", "esc escape"],
  ["Space", "space"],
  ["Backspace", "backspace"],
  ["Delete", "delete del"],
  ["Insert", "insert"],
  ["Home", "home"],
  ["End", "end"],
  ["PageUp", "pageup pgup"],
  ["PageDown", "pagedown pgdn"],
  ["Up", "up arrowup"],
  ["Down", "down arrowdown"],
  ["Left", "left arrowleft"],
  ["Right", "right arrowright"],
  ["Menu", "menu"],
  ["Print", "print printscreen"],
  ["CapsLock", "capslock"],
  ["Add", "+ plus"],
  ["Minus", "- minus"],
  ["Equal", "= equal"],
  ["Comma", ", comma"],
  ["Period", ". period"],
  ["Slash", "/ slash"],
  ["Backslash", "\\ backslash"],
  ["Semicolon", "; semicolon"],
  ["Quote", "' quote"],
  ["Grave", "` grave"],
  ["LeftBracket", "["],
  ["RightBracket", "]"],
];

const isPlain = (name: string): name is KeyName => /^([A-Z]|Num\d|F([1-9]|1\d|2[0-4]))$/.test(name);

function keyOf(word: string): KeyName {
  const spelling = word.toLowerCase().replace(/(?<=.)_/g, "");
  const named = SPELLINGS.find(([, spellings]) => spellings.split(" ").includes(spelling))?.[0];
  const name = named ?? word.toUpperCase().replace(/^\d$/, "Num$&");
  if (named) return named;
  if (isPlain(name)) return name;
  throw new Refusal(`There is no key "${word}". Write chords like ctrl+shift+t, and enter text with "type".`);
}

/** A character on its own is given as text, since which keys make it depends on the layout. */
export function parseChords(keys: string): (KeyName[] | string)[] {
  const chords = keys
    .trim()
    .replace(/\s+\+\s+/g, "+")
    .split(/\s+/);
  if (chords.length > MAX_CHORDS) throw new Refusal(`Press at most ${MAX_CHORDS} chords in one step.`);
  return chords.map((chord) => (/^\P{C}$/u.test(chord) ? chord : chord.split(/(?<=[^+])\+/).map(keyOf)));
}
