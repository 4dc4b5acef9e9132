/** Markdown as styled lines. */
import type { MarkedToken, Token, Tokens } from "marked";
import { plain } from "../../src/task/plain";
import { markdownTokens, prose } from "../../src/task/view/markdown";
import { clip, fit, type Line, prefixed, rule, spaces, span, styled, textIn, widthOf, wrap } from "../text";
import { codeLines } from "./code";

/** Quotes and lists nest no further once this little room is left. */
const MIN_NESTED_CELLS = 12;
const MIN_COLUMN_CELLS = 6;

/** With no extensions, the lexer makes only its own kinds of token. */
const known = (tokens: Token[] = []) => tokens as MarkedToken[];

const inline = (tokens: Token[] | undefined): Line => known(tokens).flatMap(spansOf);

function spansOf(token: MarkedToken): Line {
  switch (token.type) {
    case "strong":
    case "em":
      return styled(inline(token.tokens), token.type === "em" ? { italic: true } : { bold: true });
    case "codespan":
      return [span(token.text, "accent")];
    case "br":
      return [span("\n")];
    case "link":
    case "image": {
      const label = styled(inline(token.tokens), { underline: true });
      return token.href.endsWith(token.text) && token.text ? label : [...label, span(` (${token.href})`, "faint")];
    }
    case "checkbox":
      return [token.checked ? span("[x] ", "good") : span("[ ] ", "faint")];
    case "text":
      return token.tokens ? inline(token.tokens) : [span(prose(token.text))];
    case "escape":
      return [span(token.text)];
    default:
      return [span(token.raw)];
  }
}

function blockLines(token: MarkedToken, width: number): Line[] {
  if (width < MIN_NESTED_CELLS) return wrap([span(token.raw.trimEnd())], width);
  switch (token.type) {
    case "space":
      return [];
    case "heading":
      return wrap(styled(inline(token.tokens), { bold: true, ...(token.depth < 3 && { style: "accent" }) }), width);
    case "paragraph":
      return wrap(inline(token.tokens), width);
    case "code": {
      const language = token.lang?.split(/\s/)[0] ?? "";
      // The rules are above and below, and not beside it, so that a selection holds only the code.
      const fence = (label: string) => clip([span(`─── ${label}`.trim(), "border")], width);
      const lines = codeLines(token.text, language).flatMap((line) => wrap(line, width, { exact: true }));
      return [fence(language), ...lines, fence("")];
    }
    case "blockquote": {
      const bar = span("▎ ", "border");
      const quoted = blocks(token.tokens, width - 2).map((line) => styled(line, { italic: true }));
      return prefixed(quoted, bar, bar);
    }
    case "list":
      return token.items.flatMap((item, index) => {
        const marker = span(token.ordered ? `${Number(token.start) + index}. ` : "• ", "accent");
        const [box, ...others] = known(item.tokens);
        const tick = box?.type === "checkbox" ? spansOf(box)[0] : undefined;
        const indent = widthOf(tick ? [marker, tick] : [marker]);
        const lines = blocks(tick ? others : item.tokens, width - indent, token.loose);
        const shown = prefixed(tick ? prefixed(lines, tick) : lines.length > 0 ? lines : [[]], marker);
        return token.loose && index > 0 ? [[], ...shown] : shown;
      });
    case "table":
      return tableLines(token, width);
    case "hr":
      return [rule(width)];
    case "text":
      return wrap(spansOf(token), width);
    default:
      return wrap([span(token.raw.trimEnd())], width);
  }
}

function blocks(tokens: Token[], width: number, isSpaced = true): Line[] {
  const parts = known(tokens).map((token) => blockLines(token, width));
  return parts
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (isSpaced && index > 0 ? [[], ...lines] : lines));
}

function tableLines({ header, rows, align }: Tokens.Table, width: number): Line[] {
  const head = header.map((cell) => styled(inline(cell.tokens), { bold: true }));
  const body = rows.map((row) => row.map((cell) => inline(cell.tokens)));
  const room = width - 3 * head.length - 1;
  if (room < MIN_COLUMN_CELLS * head.length)
    return body.flatMap((row, index) => [
      ...(index > 0 ? [[]] : []),
      ...row.flatMap((cell, column) => wrap([span(`${textIn(head[column] ?? [])}: `, "bold"), ...cell], width)),
    ]);
  const widths = head.map((_, column) =>
    Math.min(room, Math.max(2, ...[head, ...body].map((row) => widthOf(row[column] ?? [])))),
  );
  for (let over = widths.reduce((sum, each) => sum + each) - room; over > 0; over--) {
    const widest = Math.max(...widths);
    widths[widths.indexOf(widest)] = widest - 1;
  }
  const edge = ([left, middle, right]: string) => [
    span(`${left}${widths.map((cells) => "─".repeat(cells + 2)).join(middle)}${right}`, "border"),
  ];
  const rowLines = (row: Line[]): Line[] => {
    const cells = widths.map((cellWidth, column) => wrap(row[column] ?? [], cellWidth));
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, at) => [
      span("│", "border"),
      ...widths.flatMap((cellWidth, column) => {
        const text = cells[column]?.[at] ?? [];
        const lead = align[column] === "right" ? [spaces(cellWidth - widthOf(text))] : [];
        return [span(" "), ...fit([...lead, ...text], cellWidth), span(" │", "border")];
      }),
    ]);
  };
  return [edge("┌┬┐"), ...rowLines(head), edge("├┼┤"), ...body.flatMap(rowLines), edge("└┴┘")];
}

const verbatim = (text: string, width: number): Line[] => text.split("\n").flatMap((line) => wrap([span(line)], width));

export function markdownLines(text: string, width: number): Line[] {
  const clean = plain(text).trim();
  const tokens = markdownTokens(clean);
  return tokens ? blocks(tokens, width) : verbatim(clean, width);
}

/** A reply as it arrives. Only its last blocks can still change, so only they are laid out again. */
export class GrowingMarkdown {
  text = "";
  private settled = { chars: 0, width: 0, lines: [] as Line[] };
  private last = { chars: -1, lines: [] as Line[] };

  add(piece: string): void {
    this.text += plain(piece);
  }

  lines(width: number): Line[] {
    if (width !== this.settled.width) this.settled = { chars: 0, width, lines: [] };
    else if (this.last.chars === this.text.length) return this.last.lines;
    const { settled } = this;
    const rest = this.text.slice(settled.chars);
    const tokens = markdownTokens(rest);
    const after = (lines: Line[]) => (settled.lines.length > 0 && lines.length > 0 ? [[], ...lines] : lines);
    const done = tokens?.slice(0, -3) ?? [];
    const raw = done.map((token) => token.raw).join("");
    const isExact = rest.startsWith(raw);
    if (isExact) {
      settled.lines.push(...after(blocks(done, width)));
      settled.chars += raw.length;
    }
    const open = tokens ? blocks(tokens.slice(isExact ? done.length : 0), width) : verbatim(rest, width);
    this.last = { chars: this.text.length, lines: settled.lines.concat(after(open)) };
    return this.last.lines;
  }
}
