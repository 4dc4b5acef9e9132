/**
 * The start of a history as it was last sent in a Chat Completions request. pi-ai converts and serialises every message
 * that it is given, so it gets only the rest, and the start's JSON is put into the body in front of that.
 */
import type { Message as Sent } from "@earendil-works/pi-ai";
import { estimateMessageTokens } from "@earendil-works/pi-ai/utils/estimate";
import { isObject } from "./schemas";

/** Stands for the prefix in a payload. A text in JSON has its quotes escaped, so none can be taken for it. */
const MARKER = { baton: "prefix" };

const tokensOf = (messages: Sent[]): number => messages.reduce((sum, one) => sum + estimateMessageTokens(one), 0);

const firstCallOf = (message?: Sent): string | undefined =>
  message?.role === "assistant" ? message.content.find((block) => block.type === "toolCall")?.id : undefined;

const startsWithCall = (item: unknown, id: string): boolean =>
  isObject(item) && Array.isArray(item.tool_calls) && item.tool_calls[0]?.id === id;

const isInstruction = (item: unknown): boolean =>
  isObject(item) && (item.role === "system" || item.role === "developer");

/** It serves one `History`, in which what comes before a reply never changes. */
export class SentPrefix {
  private known = { json: "", messages: 0, tokens: 0 };

  /**
   * Splits a history for one request. pi-ai fits the reply's limit to its estimate of the prompt, and takes a reply's
   * usage for all up to there. `head` is the system message, if that estimate matters.
   */
  split(history: Sent[], head: Sent[]) {
    let { json, messages, tokens } = this.known;
    const rest = history.slice(messages);
    const [first] = rest;
    if (json && first?.role === "assistant")
      rest[0] = { ...first, usage: { ...first.usage, totalTokens: tokens + tokensOf([...head, first]) } };
    return {
      rest,
      /** Moves what precedes the last reply with a call out of the payload that pi-ai has made of `rest`. */
      absorb: (payload: unknown): void => {
        const items: unknown[] = isObject(payload) && Array.isArray(payload.messages) ? payload.messages : [];
        const count = rest.findLastIndex(firstCallOf);
        const id = firstCallOf(rest[count]);
        const start = isInstruction(items[0]) ? 1 : 0;
        const end = id ? items.findLastIndex((item) => startsWithCall(item, id)) : -1;
        if (end > start) {
          json += `${json && ","}${JSON.stringify(items.splice(start, end - start)).slice(1, -1)}`;
          this.known = { json, messages: messages + count, tokens: tokens + tokensOf(rest.slice(0, count)) };
        }
        if (json) items.splice(start, 0, MARKER);
      },
      restore: ({ body, ...init }: RequestInit): RequestInit => ({
        ...init,
        body: json && typeof body === "string" ? body.replace(JSON.stringify(MARKER), () => json) : body,
      }),
    };
  }
}
