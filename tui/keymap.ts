/** What each key means. */
import type { Edit } from "./editor";

export type Act = "submit" | "back" | "up" | "down" | "pageUp" | "pageDown" | "next" | "previous" | Shortcut;
type Shortcut = "interrupt" | "quit" | "stop" | "details" | "peek" | "redraw" | "screen";

const ACTS: Record<Act, string[]> = {
  submit: ["enter"],
  back: ["escape"],
  up: ["up"],
  down: ["down"],
  pageUp: ["pageup"],
  pageDown: ["pagedown"],
  next: ["tab"],
  previous: ["shift+tab"],
  interrupt: ["ctrl+c"],
  quit: ["ctrl+d"],
  stop: ["ctrl+x"],
  details: ["ctrl+o"],
  peek: ["ctrl+t"],
  redraw: ["ctrl+l"],
  screen: ["ctrl+s"],
};

const EDITS: Record<Edit, string[]> = {
  left: ["left", "ctrl+b"],
  right: ["right", "ctrl+f"],
  wordLeft: ["ctrl+left", "alt+left", "alt+b"],
  wordRight: ["ctrl+right", "alt+right", "alt+f"],
  lineUp: ["up"],
  lineDown: ["down"],
  home: ["home", "ctrl+a"],
  end: ["end", "ctrl+e"],
  backspace: ["backspace", "shift+backspace"],
  delete: ["delete", "ctrl+d"],
  deleteWord: ["ctrl+w", "alt+backspace"],
  deleteToStart: ["ctrl+u"],
  deleteToEnd: ["ctrl+k"],
  newline: ["shift+enter", "alt+enter", "ctrl+j"],
  older: ["ctrl+p"],
  newer: ["ctrl+n"],
};

function lookUp<Meaning extends string>(table: Record<Meaning, string[]>, key: string): Meaning | undefined {
  for (const meaning in table) if (table[meaning].includes(key)) return meaning;
  return undefined;
}

export const actOf = (key: string): Act | undefined => lookUp(ACTS, key);
export const editOf = (key: string): Edit | undefined => lookUp(EDITS, key);
