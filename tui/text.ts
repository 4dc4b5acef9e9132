/** Styled text, measured in terminal cells. Nothing in a span is ever read as markup or as an escape sequence. */
import { plain } from "../src/task/plain";

export type Style =
  | "plain"
  | "faint"
  | "border"
  | "bold"
  | "accent"
  | "good"
  | "warn"
  | "bad"
  | "chosen"
  | "found"
  | "keyword"
  | "string"
  | "number"
  | "name"
  | "type"
  | "scannable";
/** A background colour. It is drawn only once the terminal's own background is known. */
export type Tint = "band" | "added" | "removed";

export interface TextStyle {
  style: Style;
  tint?: Tint;
  bold?: boolean;
  italic?: boolean;
  underline?: boolean;
}
export interface Span extends TextStyle {
  text: string;
}
export type Line = Span[];

const ASCII = /^[ -~]*$/;
/** Fast path: each of these characters is a grapheme by itself, and `Intl.Segmenter` is slow. */
const SEPARATE =
  /^[\n -~\u00a1-\u00ac\u2010-\u2027\u203a\u2190-\u2193\u2500-\u25cf\u2713\u2717\u2800-\u28ff\u4e00-\u9fff\uac00-\ud7a3]*$/;
let segmenter: Intl.Segmenter | undefined;

export function graphemes(text: string): string[] {
  if (SEPARATE.test(text)) return text.split("");
  segmenter ??= new Intl.Segmenter();
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

export const cellsOf = (grapheme: string): number =>
  grapheme.length === 1 && grapheme >= " " && grapheme <= "~" ? 1 : Math.min(2, Bun.stringWidth(grapheme));

const textWidth = (text: string): number =>
  ASCII.test(text) ? text.length : graphemes(text).reduce((sum, grapheme) => sum + cellsOf(grapheme), 0);

export const widthOf = (line: Line): number => line.reduce((sum, { text }) => sum + textWidth(text), 0);

export const textIn = (line: Line): string => line.map(({ text }) => text).join("");

/** Terminals disagree on decomposed Hangul and on tabs, so neither reaches one. */
export const span = (text: string, style: Style = "plain"): Span => ({
  text: ASCII.test(text) ? text : plain(text).normalize().replaceAll("\t", "    "),
  style,
});

export const spaces = (count: number): Span => span(" ".repeat(Math.max(0, count)));

export const styled = (line: Line, look: Partial<TextStyle>): Line => line.map((each) => ({ ...each, ...look }));

export const joined = (spans: Span[], between = " · "): Line =>
  spans.flatMap((each, index) => (index === 0 ? [each] : [span(between, "faint"), each]));

interface Cell {
  text: string;
  cells: number;
  of: Span;
}

const cellsIn = (line: Line): Cell[] =>
  line.flatMap((of) => graphemes(of.text).map((text) => ({ text, of, cells: cellsOf(text) })));

function lineOf(cells: Cell[]): Line {
  const line: Line = [];
  let source: Span | undefined;
  for (const { text, of } of cells) {
    const last = line.at(-1);
    if (last && of === source) last.text += text;
    else line.push({ ...of, text });
    source = of;
  }
  return line;
}

/** One row: what does not fit is replaced by an ellipsis. */
export function clip(line: Line, width: number): Line {
  const flat = line.map((each) => ({ ...each, text: each.text.slice(0, width * 8 + 8).replaceAll("\n", " ") }));
  if (widthOf(flat) <= width) return flat;
  let used = 0;
  const kept = cellsIn(flat).filter((each) => {
    used += each.cells;
    return used < width;
  });
  return width > 0 ? [...lineOf(kept), span("…", "faint")] : [];
}

export function fit(line: Line, width: number): Line {
  const clipped = clip(line, width);
  return [...clipped, spaces(width - widthOf(clipped))];
}

export const tinted = (line: Line, tint: Tint, width: number): Line =>
  styled([...line, spaces(width - widthOf(line))], { tint });

/** Aligns `right` to the right edge, and clips `left` to the room that remains. */
export const spread = (left: Line, right: Line, width: number): Line =>
  widthOf(right) === 0
    ? clip(left, width)
    : clip([...fit(left, Math.max(0, width - widthOf(right) - 1)), span(" "), ...right], width);

export function rule(width: number, label: Line = [], style: Style = "border"): Line {
  const start = label.length > 0 ? clip([span("── ", style), ...label, span(" ")], width) : [];
  return [...start, span("─".repeat(Math.max(0, width - widthOf(start))), style)];
}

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
  if (line.every(({ text }) => !text.includes("\n")) && widthOf(line) <= room) return [[first, ...line]];
  const isSimple = exact && line.every(({ text }) => ASCII.test(text));
  const hanging = rest ?? spaces(indent);
  const rows = isSimple ? cutRows(line, room) : brokenRows(line, room, exact);
  return rows.map((each, index) => [index === 0 ? first : hanging, ...each]);
}

/** For text of one cell a character, such as a minified file's one line, which is too long to take cell by cell. */
function cutRows(line: Line, room: number): Line[] {
  const rows: Line[] = [];
  let left = 0;
  for (const each of line)
    for (let at = 0; at < each.text.length; ) {
      if (left === 0) rows.push([]);
      const text = each.text.slice(at, at + (left || room));
      rows.at(-1)?.push({ ...each, text });
      left = (left || room) - text.length;
      at += text.length;
    }
  return rows;
}

function brokenRows(line: Line, room: number, exact?: boolean): Line[] {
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
  return rows;
}

/** Puts `first` before the first line, and as many spaces or `rest` before the others. */
export const prefixed = (lines: Line[], first: Span, rest = spaces(widthOf([first]))): Line[] =>
  lines.map((line, index) => [index === 0 ? first : rest, ...line]);

/** The line with each match of a global pattern in another look. */
export function marked(line: Line, pattern: RegExp, look: TextStyle): Line {
  const ranges = [...textIn(line).matchAll(pattern)].map(
    ({ index, 0: match }) => [index, index + match.length] as const,
  );
  if (ranges.length === 0) return line;
  let at = 0;
  return cellsIn(line).map(({ text, of }) => {
    const isIn = ranges.some(([from, to]) => at >= from && at < to);
    at += text.length;
    return isIn ? { ...look, text } : { ...of, text };
  });
}

/** Caches each subject's lines until its `key` changes, since most of a screen is the same in the next frame. */
export function memoizedLines<Subject>(most = 400) {
  const cache = new Map<Subject, { key: unknown[]; lines: Line[] }>();
  return (subject: Subject, key: unknown[], make: () => Line[]): Line[] => {
    const known = cache.get(subject);
    if (known?.key.every((part, index) => part === key[index])) return known.lines;
    const lines = make();
    if (cache.size >= most) cache.clear();
    cache.set(subject, { key, lines });
    return lines;
  };
}
