/** Rewrites the chunks of servers that depart from Chat Completions, in place, before pi-ai reads them. */
import { isObject, type Schema } from "../request/schemas";

/** Other servers' words for OpenAI's finish reasons. Any that is left is treated as a failure. */
const FINISH_REASONS: [RegExp, string][] = [
  [/^(stop|stop_sequence|end_turn|eos|eos_token|complete)$/i, "stop"],
  [/^(tool_calls?|tool_use)$/i, "tool_calls"],
  [/^(length|max_tokens|model_length)$/i, "length"],
];

/** The text of a string, or of a list of parts such as Mistral sends. */
const textIn = (content: unknown): string =>
  Array.isArray(content)
    ? content.map((part) => textIn(isObject(part) ? part.text : part)).join("")
    : typeof content === "string"
      ? content
      : "";

export class ChatChunks {
  /** Gemini's thought signatures, by the call's place in the reply. */
  readonly signatures = new Map<number, string>();
  private readonly latest = new Map<unknown, { place: number; id: unknown; name: unknown }>();
  private calls = 0;

  repair(chunk: unknown): void {
    const choice = isObject(chunk) && Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
    if (!isObject(choice)) return;
    const { delta, finish_reason: reason } = choice;
    if (reason) choice.finish_reason = FINISH_REASONS.find(([words]) => words.test(String(reason)))?.[1] ?? reason;
    if (!isObject(delta)) return;
    if (Array.isArray(delta.content)) {
      delta.reasoning_content ||= delta.content.map((part) => textIn(isObject(part) && part.thinking)).join("");
      delta.content = textIn(delta.content);
    }
    if (delta.refusal) delta.content = textIn([delta.content, delta.refusal]);
    if (Array.isArray(delta.tool_calls)) for (const call of delta.tool_calls.filter(isObject)) this.number(call);
  }

  /** Gemini and some local servers send each call whole, all under one index or none, and with one id or none. */
  private number(delta: Schema): void {
    const { index = 0, id, extra_content: extra } = delta;
    const called = isObject(delta.function) ? delta.function : {};
    let call = this.latest.get(index);
    if (!call || (called.name && (id ? id !== call.id : call.name))) {
      const isRepeated = [...this.latest.values()].some((earlier) => earlier.id === id);
      call = { place: this.calls++, id, name: called.name };
      this.latest.set(index, call);
      if (isRepeated) delta.id = undefined;
    } else if (call.id) delta.id = undefined;
    delta.index = call.place;
    if (isObject(called.arguments)) called.arguments = JSON.stringify(called.arguments);
    const signature = isObject(extra) && isObject(extra.google) && extra.google.thought_signature;
    if (typeof signature === "string") this.signatures.set(call.place, signature);
  }
}
