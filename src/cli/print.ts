/** Formats a command's output: lines, JSON, colours and tables. */
import { write } from "../client/stdio";

export interface Output {
  json?: boolean;
}

export const print = (text: string): void => void write(`${text}\n`);

/** Prints `value` under --json, and otherwise `text`. */
export function report({ json }: Output, value: unknown, text: () => string): void {
  print(json ? JSON.stringify(value) : text());
}

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export const paint = (colour: keyof typeof COLOURS, text: string, to: "stdout" | "stderr" = "stdout"): string =>
  process[to].isTTY && !process.env.NO_COLOR ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;

/** Rows with their columns lined up. A cell of several lines continues under its own column. */
export function table(rows: string[][]): string {
  const widths = (rows[0] ?? [])
    .slice(0, -1)
    .map((_, column) => rows.reduce((most, row) => Math.max(most, Bun.stringWidth(row[column] ?? "")), 0) + 2);
  const lines = rows.map((row) => {
    let start = "";
    for (const [column, cell] of row.slice(0, -1).entries())
      start += cell + " ".repeat((widths[column] ?? 0) - Bun.stringWidth(cell));
    const last = row.at(-1) ?? "";
    return (start + last.replaceAll("\n", () => `\n${" ".repeat(Bun.stringWidth(start))}`)).trimEnd();
  });
  return lines.join("\n");
}
