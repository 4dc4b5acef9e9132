/**
 * A minimal input line, shown while the rest of the UI loads. It echoes what is typed and buffers it for the real input
 * line. It must import next to nothing, or it would itself appear late.
 */
import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { seemsSetUp } from "../src/client/first-run";
import { enterRawMode } from "./terminal/raw-mode";

const CLEAR_LINE = "\r\x1b[K";
const SHOWN_CHARS = 16;

/** Erases the line, and returns the buffered input. */
export type EarlyInput = () => string;

/** Yields to the event loop between imports, so that typed keys are echoed. */
export const yieldToKeys = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 0));

/** Undefined where the UI is not the next thing to open. */
export async function showEarlyInput(): Promise<EarlyInput | undefined> {
  if (!isatty(0) || !isatty(1) || !seemsSetUp(process.env)) return undefined;
  let sent = "";
  const show = (data: string) => {
    sent += data;
    const text = /^[ -~\xa0-\uffff]*/.exec(sent)?.[0] ?? "";
    writeSync(1, `${CLEAR_LINE}› ${text.slice(-SHOWN_CHARS)}`);
  };
  // Bun restores the terminal on exit, but not when these signals kill it. Once the UI listens too, it handles them.
  for (const signal of ["SIGHUP", "SIGQUIT"])
    process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(1));
  enterRawMode();
  process.stdin.on("data", show);
  show("");
  await yieldToKeys();
  return () => {
    process.stdin.off("data", show);
    writeSync(1, CLEAR_LINE);
    return sent;
  };
}
