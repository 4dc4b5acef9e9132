/**
 * A bare input line for the moment that the rest of the UI takes to load. It shows what is typed, and keeps all of it
 * for the real one. It imports next to nothing, which is its point.
 */
import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { seemsSetUp } from "../src/client/first-run";
import { takeKeys } from "./input/raw";

const CLEAR_LINE = "\r\x1b[K";
const SHOWN_CHARS = 16;

/** Takes the line away, and returns what the terminal has sent. */
export type Greeting = () => string;

/** Lets waiting keys be shown, between one piece of loading and the next. */
export const breathe = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 0));

/** Undefined where the UI is not the next thing to open. */
export async function greet(): Promise<Greeting | undefined> {
  if (!isatty(0) || !isatty(1) || !seemsSetUp(process.env)) return undefined;
  let sent = "";
  const show = (data: string) => {
    sent += data;
    const text = /^[ -~\xa0-\uffff]*/.exec(sent)?.[0] ?? "";
    writeSync(1, `${CLEAR_LINE}› ${text.slice(-SHOWN_CHARS)}`);
  };
  // Bun restores the terminal at any exit, but not at a death by these. Once the UI listens too, it sees to them.
  for (const signal of ["SIGHUP", "SIGQUIT"])
    process.on(signal, () => process.listenerCount(signal) === 1 && process.exit(1));
  takeKeys();
  process.stdin.on("data", show);
  show("");
  await breathe();
  return () => {
    process.stdin.off("data", show);
    writeSync(1, CLEAR_LINE);
    return sent;
  };
}
