/** The text being typed, and its caret, which moves by whole characters as a reader sees them. */
import { Signal } from "../../sync/signal";
import { cellsOf, graphemes, type Line, type Span, spaces, span, widthOf } from "../text";

export type Edit =
  | "left"
  | "right"
  | "wordLeft"
  | "wordRight"
  | "home"
  | "end"
  | "backspace"
  | "delete"
  | "deleteWord"
  | "deleteNextWord"
  | "deleteToStart"
  | "deleteToEnd"
  | "yank"
  | "undo"
  | "newline";

/** How much text on each side of the caret is looked at, so that a huge paste does not slow each key. */
const NEARBY_CHARS = 2000;
const MAX_UNDOS = 100;
/** A run of one script counts as a word, since Chinese and Japanese have no spaces. */
const WORD =
  /\p{sc=Han}+|\p{sc=Hira}+|[\p{sc=Kana}ー]+|(?:(?![\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])[\p{L}\p{M}\p{N}_])+/gu;

interface Cell {
  shown: string;
  cells: number;
  /** Where it starts, counted from the caret. */
  at: number;
}

export class Editor {
  /** Fires for each change to the text but `replace`. */
  readonly edited = new Signal();
  /** Whether the last change was made here. */
  isTyped = false;
  before = "";
  private after = "";
  private cut = "";
  private undos: [before: string, after: string][] = [];
  private isInWord = false;
  /** As last drawn. */
  private room = 80;

  get text(): string {
    return this.before + this.after;
  }

  set(text: string): void {
    this.change(text, "");
  }

  /** Takes another device's edit. Undo starts afresh, or it would take that edit back too. */
  replace(text: string, caret: number): void {
    [this.before, this.after] = [text.slice(0, caret), text.slice(caret)];
    [this.undos, this.isInWord, this.isTyped] = [[], false, false];
  }

  /** Replaces the `back` characters behind the caret. */
  insert(text: string, back = 0): void {
    const isLetter = text.length === 1 && text !== " " && back === 0;
    const before = this.before.slice(0, this.before.length - back) + text.replace(/\r\n?/g, "\n");
    if (isLetter && this.isInWord) this.store(before, this.after);
    else this.change(before, this.after);
    this.isInWord = isLetter;
  }

  take(): string {
    const { text } = this;
    this.set("");
    return text;
  }

  apply(edit: Edit): void {
    const { before, after } = this;
    const [behind, ahead] = [before.slice(-NEARBY_CHARS), after.slice(0, NEARBY_CHARS)];
    const back = () => graphemes(behind).at(-1)?.length ?? 0;
    const forth = () => graphemes(ahead)[0]?.length ?? 0;
    const wordBack = () => behind.length - ([...behind.matchAll(WORD)].at(-1)?.index ?? 0);
    const wordForth = () => {
      const [word] = ahead.matchAll(WORD);
      return word ? word.index + word[0].length : ahead.length;
    };
    const toStart = before.length - before.lastIndexOf("\n") - 1;
    const toEnd = `${after}\n`.indexOf("\n");
    const edits: Record<Edit, () => void> = {
      left: () => this.move(-back()),
      right: () => this.move(forth()),
      wordLeft: () => this.move(-wordBack()),
      wordRight: () => this.move(wordForth()),
      home: () => this.move(-toStart),
      end: () => this.move(toEnd),
      backspace: () => this.insert("", back()),
      delete: () => this.change(before, after.slice(forth())),
      deleteWord: () => this.kill(behind.length - behind.trimEnd().search(/(?<!\S)\S*$/), 0),
      deleteNextWord: () => this.kill(0, wordForth()),
      deleteToStart: () => this.kill(toStart || back(), 0),
      deleteToEnd: () => this.kill(0, toEnd || forth()),
      yank: () => this.insert(this.cut),
      undo: () => this.store(...(this.undos.pop() ?? [before, after])),
      newline: () => this.insert("\n"),
    };
    edits[edit]();
    this.isInWord = false;
  }

  /** Moves the caret a row up or down, as drawn. Returns false if there is no such row. */
  moveRow(by: number): boolean {
    const { rows, row, column } = this.layout();
    let used = 0;
    const cells = rows[row + by] ?? [];
    const target =
      cells.find((cell) => {
        used += cell.cells;
        return used > column;
      }) ?? cells.at(-1);
    if (target) this.move(target.at);
    return target !== undefined;
  }

  /** At most `most` rows, among them the caret's. */
  view(prompt: Span, width: number, most: number): { lines: Line[]; row: number; column: number } {
    const indent = widthOf([prompt]);
    this.room = Math.max(2, width - indent - 1);
    const { rows, row, column } = this.layout();
    const top = Math.max(0, row - most + 1);
    const margin = (index: number) =>
      index > 0 ? spaces(indent) : top > 0 ? span("…".padEnd(indent), "faint") : prompt;
    const lines = rows
      .slice(top, top + most)
      .map((cells, index) => [margin(index), span(cells.map(({ shown }) => shown).join(""))]);
    return { lines, row: row - top, column: indent + column };
  }

  /** Wraps between words. Each line ends in a cell of no width, for the caret to stand on. */
  private layout(): { rows: Cell[][]; row: number; column: number } {
    const behind = this.before.slice(-NEARBY_CHARS);
    const rows: Cell[][] = [];
    let row: Cell[] = [];
    let used = 0;
    let at = -behind.length;
    for (const grapheme of [...graphemes(behind), ...graphemes(this.after.slice(0, NEARBY_CHARS)), "\n"]) {
      const shown = grapheme === "\n" ? "" : span(grapheme).text;
      const cells = shown.length > 1 ? widthOf([{ text: shown, style: "plain" }]) : cellsOf(shown);
      if (used + cells > this.room) {
        const space = row.findLastIndex((cell) => cell.shown === " ");
        const carried = shown !== " " && space > row.length / 2 ? row.splice(space + 1) : [];
        rows.push(row);
        [row, used] = [carried, carried.reduce((sum, each) => sum + each.cells, 0)];
      }
      row.push({ shown, cells, at });
      used += cells;
      at += grapheme.length;
      if (grapheme !== "\n") continue;
      rows.push(row);
      [row, used] = [[], 0];
    }
    const caretRow = rows.findIndex((cells) => cells.some((cell) => cell.at === 0));
    const column = (rows[caretRow] ?? []).reduce((sum, cell) => sum + (cell.at < 0 ? cell.cells : 0), 0);
    return { rows, row: caretRow, column };
  }

  private change(before: string, after: string): void {
    this.undos = [...this.undos.slice(1 - MAX_UNDOS), [this.before, this.after]];
    this.isInWord = false;
    this.store(before, after);
  }

  private store(before: string, after: string): void {
    [this.before, this.after, this.isTyped] = [before, after, true];
    this.edited.emit();
  }

  private move(by: number): void {
    const { text } = this;
    const caret = this.before.length + by;
    [this.before, this.after] = [text.slice(0, caret), text.slice(caret)];
  }

  private kill(back: number, forth: number): void {
    const kept = this.before.length - back;
    this.cut = this.before.slice(kept) + this.after.slice(0, forth) || this.cut;
    this.change(this.before.slice(0, kept), this.after.slice(forth));
  }
}
