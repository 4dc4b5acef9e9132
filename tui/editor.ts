/** The input line. The caret moves by whole characters as a reader sees them. */
import { cellsOf, graphemes, type Line, type Span, span, widthOf } from "./text";

export type Edit =
  | "left"
  | "right"
  | "wordLeft"
  | "wordRight"
  | "lineUp"
  | "lineDown"
  | "home"
  | "end"
  | "backspace"
  | "delete"
  | "deleteWord"
  | "deleteToStart"
  | "deleteToEnd"
  | "newline"
  | "older"
  | "newer";

/** How much text on each side of the caret is looked at, so that a huge paste does not slow each key. */
const NEARBY_CHARS = 2000;

export class Editor {
  private before = "";
  private after = "";
  private readonly history: string[] = [];
  /** Set while an earlier line is shown. */
  private recall: { index: number; draft: string } | undefined;

  get text(): string {
    return this.before + this.after;
  }

  set(text: string): void {
    this.before = text;
    this.after = "";
  }

  insert(text: string): void {
    this.before += text.replace(/\r\n?/g, "\n");
  }

  /** Empties the line into the history. */
  take(): string {
    const { text } = this;
    if (text !== "" && text !== this.history.at(-1)) this.history.push(text);
    this.recall = undefined;
    this.set("");
    return text;
  }

  apply(edit: Edit): void {
    const { before, after } = this;
    const [behind, ahead] = [before.slice(-NEARBY_CHARS), after.slice(0, NEARBY_CHARS)];
    const back = graphemes(behind).at(-1)?.length ?? 0;
    const forth = graphemes(ahead)[0]?.length ?? 0;
    const wordBack = behind.length - behind.trimEnd().search(/(?<!\S)\S*$/);
    const toStart = before.length - before.lastIndexOf("\n") - 1;
    const toEnd = `${after}\n`.indexOf("\n");
    const edits: Record<Edit, () => void> = {
      left: () => this.move(-back),
      right: () => this.move(forth),
      wordLeft: () => this.move(-wordBack),
      wordRight: () => this.move(/^\s*\S*/.exec(ahead)?.[0].length ?? 0),
      lineUp: () => toStart < before.length && this.toColumn(-toStart - 1, toStart),
      lineDown: () => toEnd < after.length && this.toColumn(toEnd + 1, toStart),
      home: () => this.move(-toStart),
      end: () => this.move(toEnd),
      backspace: () => this.remove(back, 0),
      delete: () => this.remove(0, forth),
      deleteWord: () => this.remove(wordBack, 0),
      deleteToStart: () => this.remove(toStart, 0),
      deleteToEnd: () => this.remove(0, toEnd),
      newline: () => this.insert("\n"),
      older: () => this.step(-1),
      newer: () => this.step(1),
    };
    edits[edit]();
  }

  /** At most `most` rows, among them the caret's. */
  view(prompt: Span, width: number, most: number): { lines: Line[]; row: number; column: number } {
    const indent = widthOf([prompt]);
    const room = Math.max(2, width - indent - 1);
    const rows: string[] = [];
    let row = "";
    let used = 0;
    const lay = (text: string) => {
      for (const grapheme of graphemes(span(text).text)) {
        const breaks = grapheme === "\n";
        if (breaks || used + cellsOf(grapheme) > room) {
          rows.push(row);
          [row, used] = ["", 0];
        }
        if (!breaks) [row, used] = [row + grapheme, used + cellsOf(grapheme)];
      }
    };
    lay(this.before.slice(-NEARBY_CHARS));
    const caret = { row: rows.length, column: indent + used };
    lay(this.after.slice(0, NEARBY_CHARS));
    rows.push(row);
    const top = Math.max(0, caret.row - most + 1);
    const margin = (index: number) =>
      index > 0 ? span(" ".repeat(indent)) : top > 0 ? span("…".padEnd(indent)) : prompt;
    const lines = rows.slice(top, top + most).map((text, index) => [margin(index), span(text)]);
    return { lines, row: caret.row - top, column: caret.column };
  }

  private move(by: number): void {
    const { text } = this;
    const caret = this.before.length + by;
    [this.before, this.after] = [text.slice(0, caret), text.slice(caret)];
  }

  private remove(back: number, forth: number): void {
    this.before = this.before.slice(0, this.before.length - back);
    this.after = this.after.slice(forth);
  }

  /** Moves to another line, as far along it as the `along` characters behind the caret reach. */
  private toColumn(by: number, along: number): void {
    const count = graphemes(this.before.slice(this.before.length - along)).length;
    this.move(by);
    this.apply("home");
    const [line = ""] = this.after.split("\n", 1);
    this.move(graphemes(line).slice(0, count).join("").length);
  }

  private step(by: number): void {
    const { index, draft } = this.recall ?? { index: this.history.length, draft: this.text };
    const next = Math.max(0, Math.min(this.history.length, index + by));
    this.recall = next < this.history.length ? { index: next, draft } : undefined;
    this.set(this.history[next] ?? draft);
  }
}
