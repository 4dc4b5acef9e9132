/** Last changes to the request that pi-ai has built, for what it has no option for. */
import type { Message as Sent } from "@earendil-works/pi-ai";
import type { Described } from "./describe";
import type { Quirks } from "./quirks";
import { isObject, type Schema } from "./schemas";

/** Gemini refuses a call with no signature. This is its documented value for calls that another model made. */
const UNSIGNED = "skip_thought_signature_validator";

const objectsIn = (list: unknown): Schema[] => (Array.isArray(list) ? list.filter(isObject) : []);

function signChatCalls(messages: unknown, history: Sent[]): void {
  const calls = history.flatMap((message) =>
    message.role === "assistant" ? message.content.filter((block) => block.type === "toolCall") : [],
  );
  const signatures = new Map(calls.map(({ id, thoughtSignature }) => [id, thoughtSignature]));
  for (const message of objectsIn(messages))
    for (const [index, call] of objectsIn(message.tool_calls).entries()) {
      const signature = signatures.get(String(call.id)) ?? (index === 0 ? UNSIGNED : undefined);
      if (signature) call.extra_content = { google: { thought_signature: signature } };
    }
}

function signGeminiCalls(contents: unknown): void {
  for (const { parts } of objectsIn(contents)) {
    const first = objectsIn(parts).find((part) => part.functionCall);
    if (first) first.thoughtSignature ??= UNSIGNED;
  }
}

export function amendPayload(payload: unknown, described: Described, quirks: Quirks, history: Sent[]): undefined {
  if (!isObject(payload)) return;
  const { api } = quirks;
  if (!described.limitsReply) {
    for (const field of ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxTokens"])
      delete payload[field];
    if (isObject(payload.config)) delete payload.config.maxOutputTokens;
    if (isObject(payload.inferenceConfig)) delete payload.inferenceConfig.maxTokens;
  }
  // Nothing is stored at the vendor, so a model that reasons unasked can get its reasoning back only in this form.
  if (api === "responses" || api === "azure") payload.include ??= ["reasoning.encrypted_content"];
  if (api === "openai" && quirks.needsThoughtSignatures) signChatCalls(payload.messages, history);
  if (api === "gemini" || api === "vertex") signGeminiCalls(payload.contents);
}
