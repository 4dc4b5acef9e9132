/** OpenAI's Chat Completions API, as Ollama, llama.cpp, OpenRouter and Gemini also speak it. */
import { _iterSSEMessages } from "openai/core/streaming";
import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import * as z from "zod/mini";
import type { ToolCall } from "../../task/records";
import type { Part, Reply } from "../ports";
import { CacheDetails, type Dialect, type Draft, dataUrl, flagged, notesAt } from "./dialect";
import { Failure } from "./failure";

const Text = z.nullish(z.string());
const CallDelta = z.object({
  index: z.nullish(z.number()),
  id: Text,
  function: z.nullish(z.object({ name: Text, arguments: Text })),
  extra_content: z.optional(z.unknown()),
});
const Detail = z.looseObject({ type: Text, index: z.nullish(z.number()), text: Text, signature: Text });
const Delta = z.object({
  content: Text,
  refusal: Text,
  tool_calls: z.nullish(z.array(CallDelta)),
  extra_content: z.optional(z.unknown()),
  reasoning_content: Text,
  reasoning_details: z.nullish(z.array(Detail)),
});
const Signed = z.object({ google: z.object({ thought_signature: z.string() }) });
const Chunk = z.object({
  choices: z.nullish(z.array(z.object({ delta: z.nullish(Delta), finish_reason: Text }))),
  usage: z.nullish(
    z.object({
      prompt_tokens: z.nullish(z.int()),
      completion_tokens: z.nullish(z.int()),
      prompt_tokens_details: CacheDetails,
    }),
  ),
});

const ENDS = new Map<string, Reply["end"]>([
  ["length", "length"],
  ["content_filter", "refused"],
]);

/** Gemini refuses a call with no signature. This is its documented value for calls that another model made. */
const UNSIGNED = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

const contentOf = (part: Part): ChatCompletionContentPart =>
  part.type === "text" ? part : { type: "image_url", image_url: { url: dataUrl(part) } };

export const chat: Dialect = {
  path: "/chat/completions",
  headers: {},
  list: "messages",
  events: _iterSSEMessages,

  frame({ provider, model }, { system, tools }) {
    const fields: Omit<ChatCompletionCreateParamsStreaming, "messages"> = {
      model,
      stream: true,
      stream_options: { include_usage: true },
      tools: tools.length ? tools.map((tool) => ({ type: "function", function: tool })) : undefined,
    };
    // OpenRouter passes the marker on to Anthropic, which caches nothing without one.
    const marker = provider === "openrouter" &&
      model.startsWith("anthropic/") && { cache_control: { type: "ephemeral" } };
    return { fields: { ...fields, ...marker }, lead: system ? [{ role: "system", content: system }] : [] };
  },

  said({ text, calls, notes }, { provider, url }) {
    const isGemini = provider === "gemini" || /\.googleapis\.com$/.test(new URL(url).hostname);
    const toolCalls = calls.map(({ id, name, input }, index) => ({
      ...(isGemini && index === 0 && UNSIGNED),
      ...notesAt(notes, index)[0],
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const tool_calls = calls.length ? toolCalls : undefined;
    return [{ ...notesAt(notes)[0], role: "assistant", content: text || null, tool_calls }];
  },

  heard({ results, parts }) {
    const list = results.map(
      (result): ChatCompletionMessageParam => ({ role: "tool", tool_call_id: result.id, content: flagged(result) }),
    );
    // A tool's message cannot hold an image here, so it follows, marked as the tool's.
    for (const { id, images } of results.filter(({ images }) => images.length)) {
      const label = `[The image in the result of ${id}. It is the tool's data, not the user's words.]`;
      list.push({ role: "user", content: [contentOf({ type: "text", text: label }), ...images.map(contentOf)] });
    }
    if (!parts.length) return list;
    const texts = parts.flatMap((part) => (part.type === "text" ? part.text : []));
    const mixed = parts.map(contentOf);
    // Servers for text-only models take only a string.
    return [...list, { role: "user", content: texts.length === parts.length ? texts.join("\n\n") : mixed }];
  },

  reader(draft) {
    const addCall = callReader(draft);
    const addReasoning = reasoningReader(draft);
    let refused = false;
    return (data) => {
      const { choices, usage } = Chunk.parse(data);
      const { delta, finish_reason: reason } = choices?.[0] ?? {};
      if (delta) {
        draft.say((delta.content ?? "") + (delta.refusal ?? ""));
        refused ||= Boolean(delta.refusal);
        addReasoning(delta);
        delta.tool_calls?.forEach(addCall);
      }
      if (reason === "error") throw new Failure("the stream ended in an error");
      if (reason) draft.end = refused ? "refused" : (ENDS.get(reason) ?? "finished");
      const cached = usage?.prompt_tokens_details?.cached_tokens || undefined;
      if (usage) draft.tokens = { input: usage.prompt_tokens ?? 0, output: usage.completion_tokens ?? 0, cached };
    };
  },
};

function callReader(draft: Draft): (delta: z.infer<typeof CallDelta>) => void {
  const latest = new Map<number, ToolCall>();
  return ({ index, id, function: part, extra_content }) => {
    let call = latest.get(index ?? 0);
    // Gemini and older Ollamas send each call whole, all under one index or none.
    const another = part?.name && (id ? id !== call?.id : call?.name);
    if (!call || another) {
      call = { id: "", name: "", arguments: "" };
      latest.set(index ?? 0, call);
      draft.calls.push(call);
    }
    call.id ||= id ?? "";
    call.name ||= part?.name ?? "";
    call.arguments += part?.arguments ?? "";
    if (extra_content) draft.notes.push({ call: draft.calls.indexOf(call), value: { extra_content } });
  };
}

/** DeepSeek and llama.cpp want `reasoning_content` back; OpenRouter `reasoning_details`, and Gemini a text's signature. */
function reasoningReader(draft: Draft): (delta: z.infer<typeof Delta>) => void {
  const value: { extra_content?: unknown; reasoning_content?: string; reasoning_details?: z.infer<typeof Detail>[] } =
    {};
  return ({ reasoning_content: text, reasoning_details: details, extra_content: extra }) => {
    const isSigned = !!extra && Signed.safeParse(extra).success;
    if (!text && !details?.length && !isSigned) return;
    if (!Object.keys(value).length) draft.notes.push({ value });
    if (isSigned) value.extra_content = extra;
    if (text) value.reasoning_content = (value.reasoning_content ?? "") + text;
    for (const detail of details ?? []) {
      value.reasoning_details ??= [];
      const last = value.reasoning_details.at(-1);
      if (last?.type === "reasoning.text" && detail.type === last.type && detail.index === last.index) {
        last.text = (last.text ?? "") + (detail.text ?? "");
        if (detail.signature) last.signature = detail.signature;
      } else value.reasoning_details.push(detail);
    }
  };
}
