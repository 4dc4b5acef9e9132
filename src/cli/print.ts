/** Standard output and standard error. */

export interface Output {
  json?: boolean;
}

export const print = (text: string): void => void process.stdout.write(`${text}\n`);

/** Prints `value` under --json, and otherwise `text`. */
export function report({ json }: Output, value: unknown, text: () => string): void {
  print(json ? JSON.stringify(value) : text());
}

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export const paint = (colour: keyof typeof COLOURS, text: string): string =>
  process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;

/** Rows with their columns lined up. A cell of several lines continues under its own column. */
export function table(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => Bun.stringWidth(row[column] ?? ""))));
  const lines = rows.map((row) => {
    const lead = row
      .slice(0, -1)
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - Bun.stringWidth(cell) + 2));
    const start = lead.join("");
    return (start + (row.at(-1) ?? "").replaceAll("\n", `\n${" ".repeat(Bun.stringWidth(start))}`)).trimEnd();
  });
  return lines.join("\n");
}
