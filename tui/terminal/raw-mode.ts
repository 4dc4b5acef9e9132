/** Puts the terminal in raw mode, and translates the type-ahead that was buffered in line mode. */
import { closeSync, constants, openSync, readSync } from "node:fs";

/** The most that a tty driver buffers. */
const TYPE_AHEAD_BYTES = 4096;
/** In line mode the driver stored Enter as a line feed, which would mean Ctrl+J, and Ctrl+D as a zero. */
const AS_TYPED: Record<number, number> = { 10: 13, 0: 4 };

function readTypeAhead(): Uint8Array {
  const bytes = new Uint8Array(TYPE_AHEAD_BYTES);
  let file: number | undefined;
  try {
    // Opened anew, since standard input must stay blocking for the shell.
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
    file = openSync(process.platform === "linux" ? "/dev/stdin" : "/dev/tty", flags);
    return bytes.subarray(0, readSync(file, bytes));
  } catch {
    // EAGAIN: there is no type-ahead. Or the terminal cannot be opened, and then type-ahead arrives untranslated.
    return new Uint8Array();
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export function enterRawMode(): void {
  const { stdin } = process;
  if (!stdin.readableEncoding) stdin.setEncoding("utf8");
  if (stdin.isRaw) return;
  stdin.setRawMode(true);
  const early = readTypeAhead();
  if (early.length > 0) stdin.push(early.map((byte) => AS_TYPED[byte] ?? byte));
}
