/**
 * A program's output as a terminal would end up showing it: no colours, and of a progress bar only the last state.
 * It keeps a bounded window of rows, so its time is linear in the output and its memory constant.
 */

/** How far back a cursor movement can reach. */
const WINDOW_CHARS = 32_768;
/** A longer row has wrapped, and no carriage return goes back to its start. */
const MAX_ROW_CHARS = 4096;
const MAX_MOVE = 300;
const MAX_SEQUENCE_CHARS = 4096;
const MAX_REMEMBERED = 1000;

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these are the terminal's controls
const HAS_CONTROL = /[\r\b\x1b]/;
/** A line end, a single control, CSI, a string such as OSC, another escape, the start of one of those, or text. */
const TOKEN =
  /[\n\r\b]|\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)|(\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b\n]*\x1b?|[ -/]*)$)|\x1b[ -/]*[0-~]?|[^\n\r\b\x1b]+/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above
const ALARM = /(warn(ing)?|error|fatal|failed|failure|deprecated)(?![\w-])|警告|错误|경고|오류/i;

/** What is the same in every frame of one progress bar. */
const wordsOf = (row: string): string => row.replace(/\P{L}+/gu, "");

/** One stream's place on the screen. Each has its own, so a bar on stderr cannot erase half a line of stdout. */
interface Cursor {
  row: string;
  column: number;
  /** The rows under it, the nearest last. */
  below: string[];
  /** How many rows it has gone down, for saving and restoring its place. */
  depth: number;
  saved?: { depth: number; column: number };
  /** An escape sequence that the next piece completes. */
  partial: string;
  /** The row has been written since the cursor last moved back. */
  isWritten: boolean;
}

export class TerminalText {
  /** Whether any control has been applied. If so, text that was apart may now be joined. */
  hasRedrawn = false;
  private settled = "";
  /** Whole rows, from the oldest: first as one text, then those that were handled singly. */
  private above = "";
  private rows: string[] = [];
  private rowChars = 0;
  private readonly cursors = new Map<string, Cursor>();
  private overwritten = 0;
  /** Rows that read as warnings and were drawn over, by their words. */
  private readonly alarms = new Map<string, string>();

  /** Returns the text that can no longer change. */
  push(piece: string, source = "stdout"): string {
    const cursor = this.cursors.get(source) ?? {
      row: "",
      column: 0,
      below: [],
      depth: 0,
      partial: "",
      isWritten: true,
    };
    this.cursors.set(source, cursor);
    const text = cursor.partial + piece;
    cursor.partial = "";
    const isPlain = cursor.below.length === 0 && cursor.column === cursor.row.length && !HAS_CONTROL.test(text);
    if (isPlain) this.append(cursor, text);
    else for (const token of text.matchAll(TOKEN)) this.apply(cursor, token);
    if (this.above.length + this.rowChars > 2 * WINDOW_CHARS) this.settle(WINDOW_CHARS);
    const { settled } = this;
    this.settled = "";
    return settled;
  }

  /** Returns the rest, and starts an empty screen. */
  end(): string {
    this.settle(0);
    const open = [...this.cursors.values()].map(({ row, below }) => [row, ...below.toReversed()].join("\n"));
    const screen = this.settled + open.filter(Boolean).join(this.overwritten > 0 ? "\n" : "");
    const shown = new Set(this.alarms.size > 0 ? screen.split("\n").map(wordsOf) : []);
    const lost = [...this.alarms].flatMap(([words, row]) => (shown.has(words) ? [] : `\n${row}`)).join("");
    const count = `${this.overwritten} ${this.overwritten === 1 ? "line was" : "lines were"} drawn over`;
    const note = this.overwritten > 0 ? `[${count}, as in a terminal${lost ? `. Among them:${lost}` : "."}]\n` : "";
    [this.settled, this.overwritten] = ["", 0];
    this.cursors.clear();
    this.alarms.clear();
    return (note ? `${screen.trimEnd()}${screen.trim() && "\n"}${note}` : screen).toWellFormed();
  }

  private append(cursor: Cursor, text: string): void {
    const end = text.lastIndexOf("\n") + 1;
    if (end > 0) {
      this.joinRows();
      this.above += cursor.row + text.slice(0, end);
      cursor.row = "";
      if (cursor.saved) cursor.depth += text.split("\n").length - 1;
    }
    cursor.column = cursor.row.length;
    if (end < text.length) this.write(cursor, text.slice(end));
  }

  private apply(cursor: Cursor, [token, parameter = "", command, partial]: RegExpExecArray): void {
    if (token === "\n") this.down(cursor, 1, 0, true);
    else if (!HAS_CONTROL.test(token.charAt(0))) this.write(cursor, token);
    else {
      this.hasRedrawn = true;
      if (partial) cursor.partial = partial.length > MAX_SEQUENCE_CHARS ? "" : partial;
      else if (token === "\r") cursor.column = 0;
      else if (token === "\b") cursor.column = Math.max(0, cursor.column - 1);
      else if (command && /^[\d;]*$/.test(parameter))
        this.control(cursor, command, Number.parseInt(parameter, 10) || 0);
      else if (token.length === 2) this.control(cursor, { 7: "s", 8: "u", M: "A", c: "H" }[token.charAt(1)], 0);
    }
  }

  private control(cursor: Cursor, command: string | undefined, parameter: number): void {
    const count = Math.min(parameter || 1, MAX_MOVE);
    const { row, column, depth, saved } = cursor;
    if (command === "A" || command === "F") this.up(cursor, count, command === "A" ? column : 0);
    else if (command === "B" || command === "E") this.down(cursor, count, command === "B" ? column : 0);
    else if (command === "C") cursor.column = Math.min(column + count, Math.max(row.length, MAX_MOVE));
    else if (command === "D") cursor.column = Math.max(0, column - count);
    else if (command === "G") cursor.column = count - 1;
    else if (command === "s") cursor.saved = { depth, column };
    else if (command === "u" && saved && saved.depth <= depth)
      this.up(cursor, Math.min(depth - saved.depth, MAX_MOVE), saved.column);
    else if (command === "u" && saved) this.down(cursor, Math.min(saved.depth - depth, MAX_MOVE), saved.column);
    // A program that clears the screen, or draws at fixed places, goes on below what it had: that is the scrollback.
    else if (command === "H" || command === "f") this.down(cursor, cursor.below.length + (row ? 1 : 0), 0, true);
    else if (command === "K" || (command === "J" && parameter === 0)) {
      const kept = [row.slice(0, column), " ".repeat(Math.min(column + 1, row.length)) + row.slice(column + 1), ""];
      this.replace(cursor, kept[parameter] ?? row);
      if (command === "J") for (const erased of cursor.below.splice(0)) this.lose(erased);
    }
  }

  private write(cursor: Cursor, text: string): void {
    const { row, column } = cursor;
    if (column >= row.length) cursor.row = row.padEnd(column) + text;
    else this.replace(cursor, row.slice(0, column) + text + row.slice(column + text.length));
    cursor.column += text.length;
    cursor.isWritten = true;
    if (cursor.row.length <= MAX_ROW_CHARS) return;
    this.joinRows();
    this.above += cursor.row;
    [cursor.row, cursor.column] = ["", 0];
  }

  private replace(cursor: Cursor, row: string): void {
    if (row !== cursor.row && cursor.isWritten) this.lose(cursor.row);
    cursor.row = row;
    cursor.isWritten = false;
  }

  private lose(row: string): void {
    if (row.trim() === "") return;
    this.overwritten++;
    if (this.alarms.size < MAX_REMEMBERED && ALARM.test(row)) this.alarms.set(wordsOf(row), row.trim());
  }

  private down(cursor: Cursor, count: number, column: number, scrolls = false): void {
    for (let left = count; left > 0 && (scrolls || cursor.below.length > 0); left--) {
      this.rows.push(cursor.row);
      this.rowChars += cursor.row.length + 1;
      cursor.row = cursor.below.pop() ?? "";
      cursor.depth++;
    }
    [cursor.column, cursor.isWritten] = [column, true];
  }

  private up(cursor: Cursor, count: number, column: number): void {
    for (let left = count; left > 0 && cursor.below.length < MAX_MOVE; left--) {
      const row = this.rowAbove();
      if (row === undefined) break;
      cursor.below.push(cursor.row);
      cursor.row = row;
      cursor.depth--;
    }
    [cursor.column, cursor.isWritten] = [column, true];
  }

  private rowAbove(): string | undefined {
    const last = this.rows.at(-1);
    if (last !== undefined) {
      if (last.length > MAX_ROW_CHARS) return undefined;
      this.rowChars -= last.length + 1;
      return this.rows.pop();
    }
    const end = this.above.slice(-MAX_ROW_CHARS);
    const start = end.slice(0, -1).lastIndexOf("\n") + 1;
    if (!end.endsWith("\n") || (start === 0 && end.length < this.above.length)) return undefined;
    this.above = this.above.slice(0, start - end.length);
    return end.slice(start, -1);
  }

  private joinRows(): void {
    if (this.rows.length > 0) this.above += `${this.rows.join("\n")}\n`;
    [this.rows, this.rowChars] = [[], 0];
  }

  /** Lets go of all but about `kept` characters, at a line's end if there is one. */
  private settle(kept: number): void {
    this.joinRows();
    const most = this.above.length - kept;
    const end = (kept > 0 && this.above.lastIndexOf("\n", most) + 1) || most;
    const whole = this.above.slice(end - 1, end + 1).isWellFormed() && !this.above.charAt(end).isWellFormed();
    const cut = whole ? end - 1 : end;
    this.settled += this.above.slice(0, cut);
    this.above = this.above.slice(cut);
  }
}

export function terminalText(output: string): string {
  const terminal = new TerminalText();
  return terminal.push(output) + terminal.end();
}
