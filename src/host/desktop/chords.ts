/** Key chords as models write them, such as "ctrl+shift+t" or "Tab Tab Enter", in nut-js's names. */
import type { Key } from "@nut-tree-fork/nut-js";
import { Refusal } from "../../../sync/refusal";

export type KeyName = keyof typeof Key;

const MAX_CHORDS = 100;

const SPELLINGS: [KeyName, string][] = [
  ["LeftControl", "ctrl control ctrll controll leftcontrol"],
  ["LeftShift", "shift shiftl leftshift"],
  ["LeftAlt", "alt option altl leftalt"],
  ["LeftSuper", "super meta cmd command win superl leftsuper"],
  ["Return", "enter return kpenter"],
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

export const MODIFIERS: KeyName[] = ["LeftControl", "LeftShift", "LeftAlt", "LeftSuper"];

const isPlain = (name: string): name is KeyName => /^([A-Z]|Num\d|F([1-9]|1\d|2[0-4]))$/.test(name);

function findKey(word: string): KeyName | undefined {
  const spelling = word.toLowerCase().replace(/(?<=.)_/g, "");
  const name = word.toUpperCase().replace(/^\d$/, "Num$&");
  return isPlain(name) ? name : SPELLINGS.find(([, spellings]) => spellings.split(" ").includes(spelling))?.[0];
}

function keyOf(word: string): KeyName {
  const key = findKey(word);
  if (key) return key;
  throw new Refusal(`There is no key "${word}". Write chords like ctrl+shift+t, and enter text with "type".`);
}

/** In a list, a modifier goes with what follows it: ["ctrl", "a", "Delete"] is "ctrl+a Delete". */
export function joinKeys(keys: string[]): string {
  const joiner = (word: string) => (MODIFIERS.some((key) => key === findKey(word)) ? "+" : " ");
  return keys
    .map((word) => (word === " " ? "Space" : word) + joiner(word))
    .join("")
    .slice(0, -1);
}

/** A character on its own is given as text, since which keys make it depends on the layout. */
export function parseChords(keys: string): (KeyName[] | string)[] {
  const chords = keys
    .trim()
    .replace(/\s+\+\s+/g, "+")
    .split(/\s+/);
  if (chords.length > MAX_CHORDS) throw new Refusal(`Press at most ${MAX_CHORDS} chords in one step.`);
  return chords.map((chord) => (/^\P{C}$/u.test(chord) ? chord : chord.split(/(?<=[^+-])[+-]/).map(keyOf)));
}
