/** Reads a prompt, or the rest of one, from standard input. */
import { isatty } from "node:tty";
import { Refusal } from "../../sync/refusal";
import { MAX_INPUT_CHARS } from "../task/records";
import { stdinSource } from "./stdin-source";

/** After this long, the user is told what baton waits for. */
const NOTICE_MS = 3000;
/** How long to wait for the first byte, by source. A program that has input to give writes it at once. */
const FIRST_BYTE_WAIT_MS = { shell: undefined, program: 5, unknown: NOTICE_MS };

export interface Prompt {
  text: string;
  isPiped: boolean;
  /** What comes on standard input after the wait for it is over. */
  late?: Promise<string>;
}

/** With no other words, or with the word "-", it waits for as long as the input takes. */
export async function promptFrom(words: string[], mayBeEmpty: boolean): Promise<Prompt> {
  const typed = words.filter((word, at) => word !== "-" || (at > 0 && at < words.length - 1));
  const isWanted = typed.length < words.length || (words.length === 0 && !mayBeEmpty && !isatty(0));
  const source = isWanted ? "shell" : stdinSource();
  const { piped = "", late } = source ? await read(FIRST_BYTE_WAIT_MS[source]) : {};
  if (late && source === "unknown")
    console.error("baton: Starting without standard input, which is silent. To wait for it, end the prompt with: -");
  const text = [typed.join(" "), piped].filter(Boolean).join("\n\n");
  if (text.trim() === "" && !mayBeEmpty && (words.length === 0 || isWanted))
    throw new Refusal('Say what the task should do: baton run "PROMPT", or pipe the prompt in.', "usage");
  return { text, isPiped: piped !== "", late };
}

async function read(waitMs: number | undefined): Promise<{ piped?: string; late?: Promise<string> }> {
  const begun = Promise.withResolvers<true>();
  const whole = readAll(() => begun.resolve(true));
  // Starting to read takes a turn of the event loop, which on a busy computer can outlast the wait.
  const silence = (ms: number) => Bun.sleep(ms).then(() => Bun.sleep(1));
  if (waitMs && (await Promise.race([begun.promise, whole, silence(waitMs)])) === undefined) return { late: whole };
  const advice = "baton: Waiting for standard input to end. If it holds nothing for baton, add: </dev/null";
  const notice = setTimeout(() => isatty(0) || console.error(advice), NOTICE_MS);
  return { piped: await whole.finally(() => clearTimeout(notice)) };
}

async function readAll(onText: () => void): Promise<string> {
  let text = "";
  for await (const piece of Bun.stdin.stream().pipeThrough(new TextDecoderStream())) {
    onText();
    text += piece;
    if (piece.includes("\0"))
      throw new Refusal(
        "Standard input is not text. Give an image with --image, and name any other file in the prompt.",
      );
    if (text.length > MAX_INPUT_CHARS)
      throw new Refusal(
        `Standard input is over ${MAX_INPUT_CHARS} characters. Save it, and name the file in the prompt.`,
      );
  }
  return text.trimEnd();
}
