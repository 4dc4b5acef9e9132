/** Key bindings: maps a key's name to an action of the UI or to an edit of the input line. */
import type { Edit } from "./editor";

const KEY_ACTIONS = {
  submit: ["enter"],
  back: ["escape"],
  up: ["up"],
  down: ["down"],
  rowUp: ["shift+up", "ctrl+up", "alt+up"],
  rowDown: ["shift+down", "ctrl+down", "alt+down"],
  wheelUp: ["wheelup"],
  wheelDown: ["wheeldown"],
  pageUp: ["pageup"],
  pageDown: ["pagedown"],
  top: ["ctrl+home", "alt+<"],
  bottom: ["ctrl+end", "alt+>"],
  click: ["click"],
  next: ["tab"],
  mode: ["shift+tab"],
  older: ["ctrl+p"],
  newer: ["ctrl+n"],
  recall: ["ctrl+r"],
  search: ["ctrl+f"],
  compose: ["ctrl+g"],
  pasteImage: ["ctrl+v"],
  nextAsk: ["alt+n"],
  useAsReply: ["alt+a"],
  bringBack: ["alt+h"],
  interrupt: ["ctrl+c"],
  quit: ["ctrl+d"],
  suspend: ["ctrl+z"],
  stop: ["ctrl+x"],
  details: ["ctrl+o"],
  peek: ["ctrl+t"],
  redraw: ["ctrl+l"],
  screen: ["ctrl+s"],
};
export type KeyAction = keyof typeof KEY_ACTIONS;

const EDITS: Record<Edit, string[]> = {
  left: ["left", "ctrl+b"],
  right: ["right"],
  wordLeft: ["ctrl+left", "alt+left", "alt+b"],
  wordRight: ["ctrl+right", "alt+right", "alt+f"],
  home: ["home", "ctrl+a"],
  end: ["end", "ctrl+e"],
  backspace: ["backspace", "shift+backspace", "ctrl+h"],
  delete: ["delete", "ctrl+d"],
  deleteWord: ["ctrl+w", "alt+backspace", "ctrl+backspace"],
  deleteNextWord: ["alt+d", "ctrl+delete"],
  deleteToStart: ["ctrl+u"],
  deleteToEnd: ["ctrl+k"],
  yank: ["ctrl+y"],
  undo: ["ctrl+_", "ctrl+-", "ctrl+/", "ctrl+shift+-"],
  newline: ["shift+enter", "alt+enter", "ctrl+enter", "ctrl+j"],
};

function lookUp<Meaning extends string>(table: Record<Meaning, string[]>, key: string): Meaning | undefined {
  for (const meaning in table) if (table[meaning].includes(key)) return meaning;
  return undefined;
}

export const keyActionOf = (key: string): KeyAction | undefined => lookUp(KEY_ACTIONS, key);
export const editOf = (key: string): Edit | undefined => lookUp(EDITS, key);

const WHEEL_ROWS = 3;

/** How many rows an action scrolls a window of this height by, if it is one that always scrolls. */
export function distanceOf(act: KeyAction | undefined, height: number): number | undefined {
  const page = Math.max(1, height - 1);
  const distances: Partial<Record<KeyAction, number>> = {
    rowUp: -1,
    rowDown: 1,
    wheelUp: -WHEEL_ROWS,
    wheelDown: WHEEL_ROWS,
    pageUp: -page,
    pageDown: page,
    top: -Infinity,
    bottom: Infinity,
  };
  return act && distances[act];
}

export const arrowOf = (act: KeyAction | undefined): number | undefined =>
  act === "up" ? -1 : act === "down" ? 1 : undefined;
