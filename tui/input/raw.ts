/** Switches the terminal to single keys, and mends what was typed before that. */
import { closeSync, constants, openSync, readSync } from "node:fs";

/** No terminal's driver holds more. */
const TYPE_AHEAD_BYTES = 4096;
/** Until now the driver has stored Enter as a line feed, which would mean Ctrl+J, and Ctrl+D as a zero. */
const AS_TYPED: Record<number, number> = { 10: 13, 0: 4 };

function waiting(): Uint8Array {
  const bytes = new Uint8Array(TYPE_AHEAD_BYTES);
  let file: number | undefined;
  try {
    // Opened anew, since standard input must stay blocking for the shell.
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
    file = openSync(process.platform === "linux" ? "/dev/stdin" : "/dev/tty", flags);
    return bytes.subarray(0, readSync(file, bytes));
  } catch {
    // Nothing waits. Or the terminal cannot be opened, and then what waits arrives as it is.
    return new Uint8Array();
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export function takeKeys(): void {
  const { stdin } = process;
  if (!stdin.readableEncoding) stdin.setEncoding("utf8");
  if (stdin.isRaw) return;
  stdin.setRawMode(true);
  const early = waiting();
  if (early.length > 0) stdin.push(early.map((byte) => AS_TYPED[byte] ?? byte));
}
