/** OpenAI's Responses API, with nothing stored at OpenAI: each request carries the whole history. */
import { _iterSSEMessages } from "openai/core/streaming";
import type {
  ResponseCreateParamsStreaming,
  ResponseInputContent,
  ResponseInputItem,
} from "openai/resources/responses/responses";
import * as z from "zod/mini";
import type { Part } from "../ports";
import { CacheDetails, type Dialect, dataUrl, flagged, notesAt } from "./dialect";
import { Failure, Problem } from "./failure";

const Text = z.nullish(z.string());
const Kind = z.object({ type: z.string() });
const Delta = z.object({ delta: z.string() });
const Done = z.object({
  item: z.looseObject({
    type: z.string(),
    call_id: Text,
    name: Text,
    arguments: Text,
    phase: Text,
    encrypted_content: Text,
  }),
});
const Ended = z.object({
  response: z.object({
    error: z.nullish(Problem),
    incomplete_details: z.nullish(z.object({ reason: Text })),
    usage: z.nullish(z.object({ input_tokens: z.int(), output_tokens: z.int(), input_tokens_details: CacheDetails })),
  }),
});

/** The place of the note that says whether the text was commentary or the final answer. */
const OF_MESSAGE = -1;

const contentOf = (part: Part): ResponseInputContent =>
  part.type === "text"
    ? { type: "input_text", text: part.text }
    : { type: "input_image", image_url: dataUrl(part), detail: "auto" };

export const responses: Dialect = {
  path: "/responses",
  headers: {},
  list: "input",
  events: _iterSSEMessages,

  frame({ model }, { system, tools, cacheKey }) {
    const fields: ResponseCreateParamsStreaming = {
      model,
      stream: true,
      store: false,
      prompt_cache_key: cacheKey,
      include: ["reasoning.encrypted_content"],
      instructions: system || undefined,
      // Strict schemas allow no optional arguments.
      tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })),
    };
    return { fields, lead: [] };
  },

  said({ text, calls, notes }) {
    const items = calls.flatMap(({ id, name, input }, index) => [
      ...notesAt(notes, index),
      { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) } satisfies ResponseInputItem,
    ]);
    const message = { ...notesAt(notes, OF_MESSAGE)[0], type: "message", role: "assistant", content: text };
    return [...notesAt(notes), ...(text ? [message] : []), ...items];
  },

  heard({ results, parts }) {
    const items = results.map((result): ResponseInputItem => {
      const text = flagged(result);
      const output = result.images.length ? [{ type: "text", text } as const, ...result.images].map(contentOf) : text;
      return { type: "function_call_output", call_id: result.id, output };
    });
    const content = parts.map(contentOf);
    return parts.length ? [...items, { type: "message", role: "user", content }] : items;
  },

  reader(draft) {
    let begun = false;
    let refused = false;
    return (data) => {
      const { type } = Kind.parse(data);
      if (type === "error") throw Failure.inStream(Problem.parse(data));
      if (type === "response.output_text.delta" || type === "response.refusal.delta") {
        refused ||= type === "response.refusal.delta";
        draft.say(Delta.parse(data).delta);
      } else if (type === "response.output_item.done") {
        const { item } = Done.parse(data);
        if (item.type !== "reasoning") begun = true;
        else if (item.encrypted_content) {
          const value = {
            type: item.type,
            id: item.id,
            summary: item.summary,
            encrypted_content: item.encrypted_content,
          };
          draft.notes.push(begun ? { call: draft.calls.length, value } : { value });
        }
        if (item.phase) draft.notes.unshift({ call: OF_MESSAGE, value: { phase: item.phase } });
        if (item.type === "function_call") {
          draft.calls.push({ id: item.call_id ?? "", name: item.name ?? "", arguments: item.arguments ?? "" });
        }
      } else if (type === "response.completed" || type === "response.incomplete" || type === "response.failed") {
        const { error, incomplete_details: why, usage } = Ended.parse(data).response;
        if (type === "response.failed") throw Failure.inStream(error ?? "the response failed");
        if (refused || why?.reason === "content_filter") draft.end = "refused";
        else draft.end = type === "response.incomplete" ? "length" : "finished";
        const cached = usage?.input_tokens_details?.cached_tokens || undefined;
        if (usage) draft.tokens = { input: usage.input_tokens, output: usage.output_tokens, cached };
      }
    };
  },
};
