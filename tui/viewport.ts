/** Scrolls and searches a long list of blocks. Only those in view are laid out, so the list's length costs nothing. */
import { type Line, marked, textIn } from "./text";

export interface Blocks {
  count: number;
  at(index: number): Line[];
  /** All that a block holds, folded or not, without laying it out. */
  text?(index: number): string;
}

export interface Position {
  block: number;
  line: number;
}

type Row = Position & { spans: Line };

const START: Position = { block: 0, line: 0 };

function rowsFrom(blocks: Blocks, { block, line }: Position, most: number): Row[] {
  const rows: Row[] = [];
  for (; block < blocks.count && rows.length < most; block++, line = 0)
    for (const [index, spans] of blocks
      .at(block)
      .slice(line, line + most - rows.length)
      .entries())
      rows.push({ block, line: line + index, spans });
  return rows;
}

function above(blocks: Blocks, { block, line }: Position, rows: number): Position {
  for (line -= rows; line < 0 && block > 0; ) line += blocks.at(--block).length;
  return { block, line: Math.max(0, line) };
}

export class Viewport {
  /** What is being searched for, and where it was last found. */
  search: { pattern: RegExp; found?: Position } | undefined;
  isSearching = false;
  /** These two are as last drawn. */
  height = 1;
  hasMore = false;
  /** The first row. Unset: the window follows the end. */
  private top: Position | undefined;
  private rows: Row[] = [];

  /** A transcript `follows` its end whenever it is scrolled there. */
  constructor(
    private readonly blocks: () => Blocks,
    private readonly follows = true,
  ) {
    this.top = follows ? undefined : START;
  }

  /** A transcript is searched from its end, and all else from its start. */
  get direction(): number {
    return this.follows ? -1 : 1;
  }

  lines(height: number): Line[] {
    this.height = height;
    this.settle();
    const { search } = this;
    if (!search) return this.rows.map(({ spans }) => spans);
    return this.rows.map(({ spans, block, line }) => {
      const isFound = search.found?.block === block && search.found.line === line;
      return marked(spans, search.pattern, { style: isFound ? "chosen" : "found" });
    });
  }

  blockAt(row: number): number | undefined {
    return this.rows[row]?.block;
  }

  /** Keeps the first row where it is, while what is below it changes. */
  pin(): void {
    this.top = this.rows[0];
  }

  scroll(by: number): void {
    const blocks = this.blocks();
    this.settle();
    const [first = START] = this.rows;
    if (by === -Infinity) this.top = START;
    else if (by === Infinity) this.top = undefined;
    else this.top = by < 0 ? above(blocks, first, -by) : rowsFrom(blocks, first, by + 1).at(-1);
    this.settle();
  }

  /** Scrolls no further than it takes to show a block. */
  reveal(block: number): void {
    const blocks = this.blocks();
    const [first = START] = this.rows;
    const start = { block, line: 0 };
    const fromBelow = above(blocks, { block: block + 1, line: 0 }, this.height);
    const isBelow = fromBelow.block > first.block || (fromBelow.block === first.block && fromBelow.line > first.line);
    if (block <= first.block) this.top = start;
    else if (isBelow) this.top = fromBelow.block < block ? fromBelow : start;
  }

  /** Returns whether it found any. */
  find(text: string): boolean {
    this.search = text === "" ? undefined : { pattern: new RegExp(RegExp.escape(text.normalize()), "giu") };
    return text === "" || this.findNext(this.direction);
  }

  /** Goes round at either end. A block that holds the match is asked for while it is `found`, so that it can unfold. */
  findNext(direction: number): boolean {
    const { search } = this;
    if (!search) return false;
    const { count, text, at } = this.blocks();
    const has = (words: string) => words.search(search.pattern) >= 0;
    const from = search.found ?? { block: direction < 0 ? count - 1 : 0, line: -direction * Infinity };
    for (let step = 0; step <= count && count > 0; step++) {
      const block = (from.block + direction * step + count) % count;
      if (text && !has(text(block).normalize())) continue;
      search.found = { block, line: 0 };
      const lines = at(block).map(textIn);
      const matches = lines.flatMap((words, line) => (has(words) ? [line] : []));
      // A match that is wrapped is in no one line.
      if (text && matches.length === 0 && lines.length > 0) matches.push(0);
      const ahead = matches.filter((line) => step > 0 || (line - from.line) * direction > 0);
      const line = ahead.at(direction < 0 ? -1 : 0);
      if (line === undefined) continue;
      search.found = { block, line };
      this.top = above(this.blocks(), search.found, this.height >> 1);
      return true;
    }
    search.found = undefined;
    return false;
  }

  private settle(): void {
    const blocks = this.blocks();
    const rows = this.top ? rowsFrom(blocks, this.top, this.height + 1) : [];
    this.hasMore = rows.length > this.height;
    if (this.hasMore) {
      this.rows = rows.slice(0, this.height);
      return;
    }
    const top = above(blocks, { block: blocks.count, line: 0 }, this.height);
    this.rows = rowsFrom(blocks, top, this.height);
    this.top = this.follows ? undefined : top;
  }
}
