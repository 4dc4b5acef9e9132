/** A prompt, or the rest of one, from standard input. */
import { fstatSync } from "node:fs";
import { isatty } from "node:tty";
import { Refusal } from "../../sync/refusal";
import { MAX_INPUT_CHARS } from "../task/records";

/** A program that starts baton may leave its input open and never write to it, so silence has to end the wait. */
const PIPE_WAIT_MS = 3000;
/** No shell connects commands by a socket. A program that does, and has input to give, gives it at once. */
const SOCKET_WAIT_MS = 30;

export interface Prompt {
  text: string;
  isPiped: boolean;
}

/** With no other words, or with the word "-", it waits for as long as the input takes. */
export async function promptFrom(words: string[], mayBeEmpty: boolean): Promise<Prompt> {
  const typed = words.filter((word, at) => word !== "-" || (at > 0 && at < words.length - 1));
  const isWanted = typed.length < words.length || (words.length === 0 && !mayBeEmpty && !isatty(0));
  const piped = isWanted ? await read() : await readIfOffered();
  const text = [typed.join(" "), piped.trimEnd()].filter(Boolean).join("\n\n");
  if (text.trim() === "" && !mayBeEmpty && (words.length === 0 || isWanted))
    throw new Refusal('Say what the task should do: baton run "PROMPT", or pipe the prompt in.', "usage");
  return { text, isPiped: piped !== "" };
}

function readIfOffered(): Promise<string> | string {
  const input = fstatSync(0);
  if (input.isFile()) return read();
  if (input.isSocket()) return read(SOCKET_WAIT_MS);
  if (!input.isFIFO()) return "";
  const advice = `Nothing came on standard input in ${PIPE_WAIT_MS / 1000} s, so it is left out. To wait for it, end the prompt with: -`;
  return read(PIPE_WAIT_MS, advice);
}

async function read(waitMs?: number, advice?: string): Promise<string> {
  const reader = Bun.stdin.stream().pipeThrough(new TextDecoderStream()).getReader();
  const first = reader.read();
  let piece = await (waitMs ? Promise.race([first, Bun.sleep(waitMs)]) : first);
  if (!piece && advice) console.error(`baton: ${advice}`);
  let text = "";
  for (; piece && !piece.done; piece = await reader.read()) {
    text += piece.value;
    if (piece.value.includes("\0"))
      throw new Refusal(
        "Standard input is not text. Give an image with --image, and name any other file in the prompt.",
      );
    if (text.length > MAX_INPUT_CHARS)
      throw new Refusal(
        `Standard input is over ${MAX_INPUT_CHARS} characters. Save it, and name the file in the prompt.`,
      );
  }
  return text;
}
