/** Standard output and standard error. */
import { Signal } from "../../sync/signal";

export interface Output {
  json?: boolean;
}

/** What a shell reports of a program whose reader has left, as `head` does. */
const BROKEN_PIPE = 141;
const DONE = Promise.resolve();

/** Fires when output can no longer be written. The process exits once the listeners have finished. */
export const broken = new Signal();
const latest = new Map<"stdout" | "stderr", Promise<void>>();
let unwritten = 0;
let isBroken = false;
let gathered: string[] | undefined;

async function giveUp(error: NodeJS.ErrnoException): Promise<void> {
  if (isBroken) return;
  isBroken = true;
  const hasLeft = error.code === "EPIPE" || error.code === "ECONNRESET";
  if (!hasLeft) console.error(`baton: Cannot write the output (${error.message}). Send it somewhere else.`);
  process.on("exit", () => {
    process.exitCode = hasLeft ? BROKEN_PIPE : 1;
  });
  await Promise.allSettled(broken.emit());
  process.exit();
}

/** Resolves when the reader has taken the data. */
export function write(data: string | Uint8Array, name: "stdout" | "stderr" = "stdout"): Promise<void> {
  if (isBroken) return DONE;
  if (gathered && name === "stdout" && typeof data === "string") {
    gathered.push(data);
    return DONE;
  }
  if (!latest.has(name)) process[name].on("error", giveUp);
  unwritten += data.length;
  const written = new Promise<void>((resolve) =>
    process[name].write(data, (error) => {
      unwritten -= data.length;
      if (error) void giveUp(error);
      resolve();
    }),
  );
  latest.set(name, written);
  return written;
}

/** How much the readers have yet to take. */
export const backlog = (): number => unwritten;

export const flushed = (): Promise<unknown> => Promise.all(latest.values());

/** Writes what `work` prints in one go, which for thousands of lines is many times as fast. */
export function atOnce(work: () => void): void {
  gathered = [];
  try {
    work();
  } finally {
    const text = gathered.join("");
    gathered = undefined;
    if (text !== "") void write(text);
  }
}

export const print = (text: string): void => void write(`${text}\n`);

/** Prints `value` under --json, and otherwise `text`. */
export function report({ json }: Output, value: unknown, text: () => string): void {
  print(json ? JSON.stringify(value) : text());
}

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export const paint = (colour: keyof typeof COLOURS, text: string): string =>
  process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;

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
