/** One file's unified diff, with line numbers, and the code in its own colours. */
import { visible } from "../../src/task/plain";
import { type Line, spaces, span, type Tint, tinted, wrap } from "../text";
import { codeLines } from "./code";

const TINTS: Record<string, Tint> = { "+": "added", "-": "removed" };

/** The lines from the first hunk on. Before it, `---` and `+++` name the file; after it, they are changes. */
export function hunksOf(patch: string): string[] {
  const lines = visible(patch).replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  return lines.slice(Math.max(0, first));
}

export function changeCounts(hunks: string[]): Line {
  const count = (sign: string) => hunks.filter((line) => line.startsWith(sign)).length;
  return [span(`+${count("+")}`, "good"), span(` -${count("-")}`, "bad")];
}

/** Each line's number, or 0. A bare `@@` starts lines whose place is unknown. */
export function numbersOf(hunks: string[]): { numbers: number[]; digits: number } {
  let [old, now] = [0, 0];
  const numbers = hunks.map((line) => {
    const sign = line.charAt(0);
    if (sign === "@") {
      const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
      [old, now] = [Number(from) - 1, Number(to) - 1];
    }
    if (sign === " " || sign === "-") old++;
    if (sign === " " || sign === "+") return ++now || 0;
    return (sign === "-" && old) || 0;
  });
  return { numbers, digits: String(numbers.reduce((most, number) => Math.max(most, number), 10)).length };
}

/** Lays out the lines from `from` up to `to`. Each row has a gutter bar, so that no text can pose as a row. */
export function diffLines(
  hunks: string[],
  path: string,
  width: number,
  { from, to, numbers, digits } = { from: 0, to: hunks.length, ...numbersOf(hunks) },
): Line[] {
  const shown = hunks.slice(from, to);
  const code = codeLines(shown.map((line) => (/^[@\\]/.test(line) ? "" : line.slice(1))).join("\n"), path);
  const room = width - digits - 3;
  const [bar, onward, margin] = [span(" │ ", "border"), span(" ┆ ", "border"), spaces(digits)];
  return shown.flatMap((line, index) => {
    const sign = line.charAt(0);
    if (line.startsWith("@@")) return from + index === 0 ? [] : [[margin, span(" ⋮", "border")]];
    const tint = TINTS[sign];
    const first = span(sign, sign === "+" ? "good" : "bad");
    const body = tint || sign === " " ? [first, ...(code[index] ?? [])] : [span(line, "faint")];
    const number = span(String(numbers[from + index] || "").padStart(digits), "faint");
    return wrap(body, room, { exact: true }).map((row, at) => [
      ...(at === 0 ? [number, bar] : [margin, onward]),
      ...(tint ? tinted(row, tint, room) : row),
    ]);
  });
}
