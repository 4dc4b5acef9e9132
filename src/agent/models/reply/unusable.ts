/** Whole replies that must not be taken for an answer, since the task would end as done or go on without its goal. */
import { sum } from "../../../task/context/passage";
import type { Message, Prompt, Reply } from "../../ports";
import { Failure } from "../failure";

/** Only the end of a text is looked at, where a call would be. */
const CALL_CHARS = 64 * 1024;
/** No server is set up with a smaller window. */
const MIN_WINDOW_TOKENS = 2048;
/** A lower count is a placeholder: the system prompt and the tools alone take more. */
const MIN_TRUE_COUNT = 512;
/** A count below this share of the fewest tokens that a prompt can have shows a cut. */
const CUT_SHARE = 0.75;

/** The markers that chat templates put around a call, and a bare JSON call. */
const CALL_START =
  /<tool_call>|<function[=\s_>]|<invoke\b|\[TOOL_CALLS\]|<\|(?:python_tag|tool_call\w*|channel)\|>|<｜tool▁call|^\s*(?:```\w*\s*)?\[?\s*\{\s*"(?:name|type|tool|function)"\s*:/m;
const CALL_END = /(?:[}\]>]|```)\s*$/;
/** The place in a call where the tool is named, in JSON or after a marker. */
const CALLED =
  /(?:"(?:name|tool|function)"\s*:\s*"|<function=|<(?:function|invoke) name="|<tool_call>|\[TOOL_CALLS\]|[|｜]>|\bto=)\s*(?:functions\.)?([\w-]+)/g;
/** No answer ends with one of these outside a code block, so the call counts even if it names no known tool. */
const CLOSING_MARKER = /(?:<\/(?:tool_call|function|function_calls|invoke)>|<[|｜]tool[_▁]call[\w▁]*end[|｜]>)\s*$/;

function writesCallOut(text: string, { tools }: Prompt): boolean {
  const end = text.slice(-CALL_CHARS);
  if (tools.length === 0 || !CALL_END.test(end)) return false;
  const call = end.slice(end.match(CALL_START)?.index ?? end.length);
  if (CLOSING_MARKER.test(call)) return true;
  const hasArguments = call.trimStart()[0] === "<" || /"(arguments|parameters|input|args)"\s*:|TOOL_CALLS/.test(call);
  return hasArguments && [...call.matchAll(CALLED)].some(([, called]) => tools.some(({ name }) => name === called));
}

export function unusable({ text, calls, end }: Reply, prompt: Prompt): Failure | undefined {
  if (end !== "finished" || calls.length > 0) return undefined;
  if (!text.trim()) {
    const hint = "your last reply was empty. Go on with the task, or say what you have done.";
    return new Failure("unusable", "the reply was empty", { hint });
  }
  const hint =
    "your last reply wrote a tool call out as text, so nothing ran. Make it as a real call. " +
    "If it was only an example, end with a sentence.";
  return writesCallOut(text, prompt)
    ? new Failure("unusable", "it wrote a tool call out as text", { hint })
    : undefined;
}

/** As the coarsest tokenizers split a text before they merge: a word keeps its vowel marks and one sign before it. */
const PIECE = /[^\s\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}{1,3}|[^\s\p{L}\p{N}]+/gu;
const leastTokens = (text: string): number => text.match(PIECE)?.length ?? 0;

function textsIn(message: Message): string[] {
  if (message.role === "user") return message.parts.flatMap((part) => (part.type === "text" ? part.text : []));
  return message.role === "assistant" ? [message.text, ...message.calls.map((call) => call.arguments)] : [message.text];
}

const counts = new WeakMap<Message, number>();

function leastTokensOf(message: Message): number {
  const count = counts.get(message) ?? sum(textsIn(message), leastTokens);
  counts.set(message, count);
  return count;
}

/** Ollama and LM Studio can drop the oldest messages without a word, and report the count after that. */
export function cutShort({ tokens, end }: Reply, prompt: Prompt, window: number | undefined): Failure | undefined {
  const { input = 0, output = 0 } = tokens ?? {};
  if (end === "length" && window && input > window / 2 && input + output >= window * 0.99)
    return new Failure("cut", `the reply reached the end of its ${window} tokens`, { window });
  if (input < MIN_TRUE_COUNT) return undefined;
  const least = leastTokens(prompt.system) + sum(prompt.messages, leastTokensOf);
  if (least < MIN_WINDOW_TOKENS || input >= least * CUT_SHARE) return undefined;
  const likely = Math.max(2 * MIN_WINDOW_TOKENS, 2 ** Math.ceil(Math.log2(input)));
  return new Failure("cut", `it read ${input} of at least ${least} tokens`, { window: likely });
}
