/** One file's unified diff, with line numbers, and the code in its own colours. */
import { visible } from "../../src/task/plain";
import { hung, type Line, spaces, span, type Tint, tinted, wrap } from "../text";
import { codeLines } from "./code";

const TINTS: Record<string, Tint> = { "+": "added", "-": "removed" };

/** The lines from the first hunk on. Before it, `---` and `+++` name the file; after it, they are changes. */
export function hunksOf(patch: string): string[] {
  const lines = visible(patch).replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  return lines.slice(Math.max(0, first));
}

export function tally(hunks: string[]): Line {
  const count = (sign: string) => hunks.filter((line) => line.startsWith(sign)).length;
  return [span(`+${count("+")}`, "good"), span(` -${count("-")}`, "bad")];
}

/** A bare `@@` starts lines whose place is unknown. Each row has a bar, which no text can pose as. */
export function diffLines(hunks: string[], path: string, width: number): Line[] {
  const code = codeLines(hunks.map((line) => (/^[@\\]/.test(line) ? "" : line.slice(1))).join("\n"), path);
  let [old, now] = [0, 0];
  const numbers = hunks.map((line) => {
    const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (from) [old, now] = [Number(from) - 1, Number(to) - 1];
    if (line === "@@") [old, now] = [Number.NaN, Number.NaN];
    if (/^[ -]/.test(line)) old++;
    if (/^[ +]/.test(line)) now++;
    return /^[ +]/.test(line) ? now : line.startsWith("-") ? old : 0;
  });
  const digits = String(numbers.reduce((most, number) => Math.max(most, number || 0), 10)).length;
  const room = width - digits - 3;
  return hunks.flatMap((line, index) => {
    const sign = line.charAt(0);
    if (line.startsWith("@@")) return index === 0 ? [] : [[spaces(digits), span(" ⋮", "border")]];
    const tint = TINTS[sign];
    const first = span(sign, sign === "+" ? "good" : "bad");
    const body = /^[ +-]/.test(line) ? [first, ...(code[index] ?? [])] : [span(line, "faint")];
    const rows = wrap(body, room, { exact: true }).map((row) => (tint ? tinted(row, tint, room) : row));
    const number = span(String(numbers[index] || "").padStart(digits), "faint");
    return hung(hung(rows, span(" │ ", "border"), span(" ┆ ", "border")), number);
  });
}
