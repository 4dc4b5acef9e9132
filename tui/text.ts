/** Styled text, measured in terminal cells. Nothing in a span is ever read as markup or as an escape sequence. */
import { plain } from "../src/task/plain";

export type Style = "plain" | "faint" | "bold" | "accent" | "good" | "warn" | "bad" | "chosen";
export interface Span {
  text: string;
  style: Style;
}
export type Line = Span[];

const segmenter = new Intl.Segmenter();

export const graphemes = (text: string): string[] =>
  /^[ -~]*$/.test(text) ? text.split("") : Array.from(segmenter.segment(text), ({ segment }) => segment);

export const cellsOf = (grapheme: string): number => Math.min(2, Bun.stringWidth(grapheme));

export const widthOf = (line: Line): number =>
  line.flatMap(({ text }) => graphemes(text)).reduce((sum, grapheme) => sum + cellsOf(grapheme), 0);

/** Terminals disagree on decomposed Hangul and on tabs, so neither reaches one. */
export const span = (text: string, style: Style = "plain"): Span => ({
  text: plain(text).normalize().replaceAll("\t", "    "),
  style,
});

export const joined = (spans: Span[], between = " · "): Line =>
  spans.flatMap((each, index) => (index === 0 ? [each] : [span(between, "faint"), each]));

interface Cell extends Span {
  cells: number;
}

const cellsIn = (line: Line): Cell[] =>
  line.flatMap(({ text, style }) => graphemes(text).map((each) => ({ text: each, style, cells: cellsOf(each) })));

function lineOf(cells: Cell[]): Line {
  const line: Line = [];
  for (const { text, style } of cells) {
    const last = line.at(-1);
    if (last?.style === style) last.text += text;
    else line.push({ text, style });
  }
  return line;
}

/** One row: what does not fit is replaced by an ellipsis. */
export function clip(line: Line, width: number): Line {
  const cells = cellsIn(
    line.map(({ text, style }) => ({ text: text.slice(0, width * 8).replaceAll("\n", " "), style })),
  );
  if (cells.reduce((sum, each) => sum + each.cells, 0) <= width) return lineOf(cells);
  let used = 0;
  const kept = cells.filter((each) => {
    used += each.cells;
    return used < width;
  });
  return width > 0 ? [...lineOf(kept), span("…", "faint")] : [];
}

export function fit(line: Line, width: number): Line {
  const clipped = clip(line, width);
  return [...clipped, span(" ".repeat(Math.max(0, width - widthOf(clipped))))];
}

/** `left` gives way to `right`. */
export const spread = (left: Line, right: Line, width: number): Line =>
  clip([...fit(left, width - widthOf(right) - 1), span(" "), ...right], width);

export const rule = (width: number, label: Line = [], style: Style = "faint"): Line => {
  const start = label.length > 0 ? clip([span("── ", style), ...label, span(" ")], width) : [];
  return [...start, span("─".repeat(Math.max(0, width - widthOf(start))), style)];
};

interface Wrapping {
  /** Goes before the first row. */
  first?: Span;
  /** Goes before the other rows. Unset: as many spaces as `first` is wide. */
  rest?: Span;
  /** Breaks at the edge and not between words, so that every space shows where it is. */
  exact?: boolean;
}

export function wrap(line: Line, width: number, { first = span(""), rest, exact }: Wrapping = {}): Line[] {
  const indent = widthOf([first]);
  const room = Math.max(2, width - indent);
  const rows: Line[] = [];
  let row: Cell[] = [];
  let used = 0;
  const end = (at: number) => {
    rows.push(lineOf(row.slice(0, at)));
    row = row.slice(at);
    used = row.reduce((sum, each) => sum + each.cells, 0);
  };
  for (const cell of cellsIn(line)) {
    const overflows = used + cell.cells > room;
    if (cell.text === "\n" || (overflows && !exact && cell.text === " ")) {
      end(row.length);
      continue;
    }
    if (overflows) {
      const space = exact ? -1 : row.findLastIndex(({ text }) => text === " ");
      end(space > row.length / 2 ? space + 1 : row.length);
    }
    row.push(cell);
    used += cell.cells;
  }
  end(row.length);
  const hanging = rest ?? span(" ".repeat(indent));
  return rows.map((each, index) => [index === 0 ? first : hanging, ...each]);
}

/** Remembers the lines last made for each subject, since most of a screen is the same from one frame to the next. */
export function remembered<Subject extends object>() {
  const cache = new WeakMap<Subject, { key: unknown[]; lines: Line[] }>();
  return (subject: Subject, key: unknown[], make: () => Line[]): Line[] => {
    const known = cache.get(subject);
    if (known?.key.every((part, index) => part === key[index])) return known.lines;
    const lines = make();
    cache.set(subject, { key, lines });
    return lines;
  };
}
