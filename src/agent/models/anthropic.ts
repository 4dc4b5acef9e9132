/** Anthropic's Messages API. */
import { Stream } from "@anthropic-ai/sdk/core/streaming";
import type { MessageCreateParamsStreaming } from "@anthropic-ai/sdk/resources/messages";
import * as z from "zod/mini";
import type { ToolCall } from "../../task/records";
import type { Part, Reply } from "../ports";
import { type Dialect, notesAt } from "./dialect";
import { Failure } from "./failure";

const MAX_REPLY_TOKENS = 32_000;
const CACHED = { type: "ephemeral" } as const;
/** These think only when told that they may. Later models do so unasked, and earlier ones lack the setting. */
const THINKS_ON_REQUEST = /claude-(opus|sonnet)-4-[6-9]/;

const Text = z.nullish(z.string());
const Tokens = z.nullish(z.int());
const Usage = z.nullish(
  z.object({
    input_tokens: Tokens,
    cache_creation_input_tokens: Tokens,
    cache_read_input_tokens: Tokens,
    output_tokens: Tokens,
  }),
);

/** One shape for all events, so that kinds added later pass unread. */
const Event = z.object({
  message: z.optional(z.object({ usage: Usage })),
  index: z.optional(z.number()),
  content_block: z.optional(
    z.looseObject({
      type: z.string(),
      id: Text,
      name: Text,
      input: z.optional(z.unknown()),
      text: Text,
      thinking: Text,
      signature: Text,
    }),
  ),
  delta: z.optional(z.object({ text: Text, partial_json: Text, thinking: Text, signature: Text, stop_reason: Text })),
  usage: Usage,
});

const ENDS = new Map<string, Reply["end"]>([
  ["max_tokens", "length"],
  ["refusal", "refused"],
]);

const blockOf = (part: Part) =>
  part.type === "text"
    ? part
    : { type: "image", source: { type: "base64", media_type: part.mediaType, data: part.base64 } };

export const messages: Dialect = {
  path: "/v1/messages",
  // The second lets a phone call the API from its page, with the key that its user typed there.
  headers: { "anthropic-version": "2026-10-21", "anthropic-dangerous-direct-browser-access": "true" },
  list: "messages",
  bindsNotes: true,
  events: Stream.rawEvents,

  frame({ model }, { system, tools }) {
    const fields: Omit<MessageCreateParamsStreaming, "messages"> = {
      model,
      stream: true,
      max_tokens: MAX_REPLY_TOKENS,
      thinking: THINKS_ON_REQUEST.test(model) ? { type: "adaptive" } : undefined,
      // This marker moves with the end of the history. The second keeps the tools and the system prompt through a compaction.
      cache_control: CACHED,
      system: system ? [{ type: "text", text: system, cache_control: CACHED }] : undefined,
    };
    if (tools.length) {
      fields.tools = tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: "object" },
      }));
    }
    return { fields, lead: [] };
  },

  said({ text, calls, notes }) {
    const uses = calls.flatMap((call, index) => [...notesAt(notes, index), { type: "tool_use", ...call }]);
    return [{ role: "assistant", content: [...notesAt(notes), ...(text ? [{ type: "text", text }] : []), ...uses] }];
  },

  heard({ results, parts }) {
    const answers = results.map(({ id, text, failed, images }) => ({
      type: "tool_result",
      tool_use_id: id,
      content: images.length ? [{ type: "text", text }, ...images.map(blockOf)] : text,
      // A result that is marked as an error may hold only text.
      is_error: (failed && !images.length) || undefined,
    }));
    return [{ role: "user", content: [...answers, ...parts.map(blockOf)] }];
  },

  reader(draft) {
    const calls = new Map<number | undefined, ToolCall>();
    const thoughts = new Map<number | undefined, { thinking?: string | null; signature?: string | null }>();
    /** Calls whose arguments came whole at their start, as some gateways send them. Any deltas replace those. */
    const whole = new Set<ToolCall>();
    let begun = false;
    return (data) => {
      const { message, index, content_block: block, delta, usage = message?.usage } = Event.parse(data);
      if (block?.type === "thinking" || block?.type === "redacted_thinking") {
        thoughts.set(index, block);
        draft.notes.push(begun ? { call: draft.calls.length, value: block } : { value: block });
      } else if (block) {
        begun = true;
        if (block.type === "text") draft.say(block.text ?? "");
        if (block.type === "tool_use") {
          const input = JSON.stringify(block.input ?? {});
          const call = { id: block.id ?? "", name: block.name ?? "", arguments: input === "{}" ? "" : input };
          whole.add(call);
          calls.set(index, call);
          draft.calls.push(call);
        }
      }
      const call = calls.get(index);
      const thought = thoughts.get(index);
      if (delta?.text) draft.say(delta.text);
      if (call && delta?.partial_json) call.arguments = (whole.delete(call) ? "" : call.arguments) + delta.partial_json;
      if (thought && delta?.thinking) thought.thinking = (thought.thinking ?? "") + delta.thinking;
      if (thought && delta?.signature) thought.signature = delta.signature;
      if (delta?.stop_reason === "model_context_window_exceeded") throw new Failure(delta.stop_reason, 400);
      if (delta?.stop_reason) draft.end = ENDS.get(delta.stop_reason) ?? "finished";
      if (usage) {
        const cached = usage.cache_read_input_tokens || draft.tokens?.cached;
        const input = (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0) + (cached ?? 0);
        draft.tokens = { input: Math.max(input, draft.tokens?.input ?? 0), output: usage.output_tokens ?? 0, cached };
      }
    };
  },
};
