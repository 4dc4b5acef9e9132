/** Just enough Markdown for a reply to read well: headings, code and bold. All else shows as written. */
import { type Line, span, wrap } from "../text";

export function markdownLines(text: string, width: number): Line[] {
  let inCode = false;
  return span(text.trim())
    .text.split("\n")
    .flatMap((line) => {
      if (/^\s*```/.test(line)) {
        inCode = !inCode;
        return [[span(line, "faint")]];
      }
      if (inCode) return wrap([span(line, "accent")], width, { exact: true });
      if (/^#{1,6} /.test(line)) return wrap([span(line, "bold")], width);
      const marker = /^ {0,12}([-*]|\d+\.) /.exec(line)?.[0] ?? "";
      return wrap(inline(line.slice(marker.length)), width, { first: span(marker) });
    });
}

const inline = (line: string): Line =>
  line.split(/(`[^`]+`|(?<![\w/])\*\*\p{L}[^*`]*\*\*(?![\w/]))/u).map((part, index) => {
    if (index % 2 === 0) return span(part);
    return part.startsWith("`") ? span(part.slice(1, -1), "accent") : span(part.slice(2, -2), "bold");
  });
