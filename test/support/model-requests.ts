/** Checks a request as strictly as its vendor documents, and gives a view of it that is the same for both. */
import * as z from "zod/mini";
import { signatureOf } from "./model-streams";

export type Api = "anthropic" | "openai" | "responses";

export interface SeenMessage {
  role: "user" | "assistant" | "tool";
  text: string;
  /** The media types of its images. */
  images: string[];
  calls: { id: string; name: string; args: unknown }[];
  /** For a tool result: the call that it answers. */
  call?: string;
  /** For a tool result, and only from Anthropic: Chat Completions has no such flag. */
  failed?: boolean;
  thinking?: string;
}

export interface ModelRequest {
  api: Api;
  model: string;
  key: string | undefined;
  system: string;
  messages: SeenMessage[];
  tools: { name: string; description?: string; parameters: Record<string, unknown> }[];
  /** The number of assistant messages. */
  turn: number;
  /** The text of the first user message. */
  goal: string;
  /** The text of the last message: the newest tool result, or what the user just said. */
  last: string;
  /** The text of every tool result, in order. */
  results: string[];
  headers: Headers;
  /** The body as it was sent. */
  raw: string;
}

export class Violation extends Error {}

function must(holds: unknown, rule: string): asserts holds {
  if (!holds) throw new Violation(rule);
}

const maybe = z.optional;
const some = <T extends z.ZodMiniType>(item: T) => z.array(item).check(z.minLength(1));
const Words = z.string().check(z.regex(/\S/, "must not be empty or only white space"));
const Name = z.string().check(z.regex(/^[a-zA-Z0-9_-]{1,64}$/));
const Schema = z
  .looseObject({ type: z.literal("object") })
  .check(
    z.refine((schema) => !["oneOf", "anyOf", "allOf"].some((word) => word in schema), "has a union at the top level"),
  );
const cached = { cache_control: maybe(z.strictObject({ type: z.literal("ephemeral") })) };

const Text = z.strictObject({ type: z.literal("text"), text: Words, ...cached });
const Image = z.strictObject({
  type: z.literal("image"),
  source: z.strictObject({
    type: z.literal("base64"),
    media_type: z.enum(["image/jpeg", "image/png", "image/gif", "image/webp"]),
    data: Words,
  }),
  ...cached,
});
const ToolResult = z.strictObject({
  type: z.literal("tool_result"),
  tool_use_id: Name,
  content: maybe(z.union([z.string(), some(z.discriminatedUnion("type", [Text, Image]))])),
  is_error: maybe(z.boolean()),
  ...cached,
});
const ToolUse = z.strictObject({
  type: z.literal("tool_use"),
  id: Name,
  name: Name,
  input: z.looseObject({}),
  ...cached,
});
const Thinking = z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() });

const Anthropic = z.strictObject({
  model: Words,
  max_tokens: z.int().check(z.positive()),
  stream: z.literal(true),
  system: maybe(z.union([z.string(), z.array(Text)])),
  tools: maybe(
    z.array(z.strictObject({ name: Name, description: maybe(z.string()), input_schema: Schema, ...cached })),
  ),
  thinking: maybe(z.looseObject({ type: z.enum(["adaptive", "enabled", "disabled"]) })),
  output_config: maybe(z.strictObject({ effort: z.string() })),
  messages: some(
    z.discriminatedUnion("role", [
      z.strictObject({
        role: z.literal("user"),
        content: z.union([Words, some(z.discriminatedUnion("type", [Text, Image, ToolResult]))]),
      }),
      z.strictObject({
        role: z.literal("assistant"),
        content: some(z.discriminatedUnion("type", [Text, ToolUse, Thinking])),
      }),
    ]),
  ),
  ...cached,
});

const CallId = z.string().check(z.minLength(1), z.maxLength(40));
const ImageData = z.string().check(z.regex(/^data:image\/(jpeg|png|gif|webp);base64,./));
const ImageUrl = z.strictObject({
  type: z.literal("image_url"),
  image_url: z.strictObject({ url: ImageData }),
});
const OpenAI = z.strictObject({
  model: Words,
  stream: z.literal(true),
  stream_options: maybe(z.strictObject({ include_usage: z.boolean() })),
  max_completion_tokens: maybe(z.int()),
  reasoning_effort: maybe(z.string()),
  tools: maybe(
    some(
      z.strictObject({
        type: z.literal("function"),
        function: z.strictObject({
          name: Name,
          description: maybe(z.string()),
          parameters: Schema,
          strict: maybe(z.literal(false)),
        }),
      }),
    ),
  ),
  messages: some(
    z.discriminatedUnion("role", [
      z.strictObject({ role: z.literal("system"), content: Words }),
      z.strictObject({ role: z.literal("user"), content: z.union([Words, some(z.union([Text, ImageUrl]))]) }),
      z.strictObject({ role: z.literal("tool"), tool_call_id: CallId, content: Words }),
      z.strictObject({
        role: z.literal("assistant"),
        content: z.nullish(z.string()),
        reasoning_content: maybe(z.string()),
        tool_calls: maybe(
          some(
            z.strictObject({
              id: CallId,
              type: z.literal("function"),
              function: z.strictObject({ name: Name, arguments: z.string() }),
            }),
          ),
        ),
      }),
    ]),
  ),
});

const InputPart = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("input_text"), text: Words }),
  z.strictObject({ type: z.literal("input_image"), image_url: ImageData, detail: z.literal("auto") }),
]);
const MessageType = z._default(z.literal("message"), "message");
const replayed = { id: maybe(Words), status: maybe(z.literal("completed")) };
const Responses = z.strictObject({
  model: Words,
  stream: z.literal(true),
  store: z.literal(false),
  prompt_cache_key: maybe(z.string().check(z.maxLength(64))),
  include: maybe(z.array(z.literal("reasoning.encrypted_content"))),
  max_output_tokens: maybe(z.int()),
  reasoning: maybe(z.looseObject({ effort: z.string() })),
  tools: maybe(
    z.array(
      z.strictObject({
        type: z.literal("function"),
        name: Name,
        description: maybe(z.string()),
        parameters: Schema,
        strict: z.boolean(),
      }),
    ),
  ),
  input: some(
    z.union([
      z.strictObject({ type: MessageType, role: z.enum(["system", "developer"]), content: Words }),
      z.strictObject({ type: MessageType, role: z.literal("user"), content: some(InputPart) }),
      z.strictObject({
        type: MessageType,
        role: z.literal("assistant"),
        content: some(z.looseObject({ type: z.literal("output_text"), text: Words })),
        ...replayed,
      }),
      z.strictObject({
        type: z.literal("function_call"),
        ...replayed,
        call_id: CallId,
        name: Name,
        arguments: z.string(),
      }),
      z.strictObject({
        type: z.literal("function_call_output"),
        call_id: CallId,
        output: z.union([z.string(), some(InputPart)]),
      }),
      z.strictObject({
        type: z.literal("reasoning"),
        id: Words,
        summary: z.array(z.strictObject({ type: z.literal("summary_text"), text: z.string() })),
        encrypted_content: Words,
      }),
    ]),
  ),
});

const mediaTypeOf = (url: string): string => url.slice("data:".length, url.indexOf(";"));

type Contents = Pick<ModelRequest, "model" | "system" | "messages" | "tools">;

const seen = (role: SeenMessage["role"], fields: Partial<SeenMessage>): SeenMessage => ({
  role,
  text: "",
  images: [],
  calls: [],
  ...fields,
});

const textIn = (content: string | { type: string; text?: string }[]): string =>
  typeof content === "string" ? content : content.flatMap(({ text }) => text ?? []).join("\n\n");

function parsed<T>(schema: z.ZodMiniType<T>, body: unknown): T {
  const result = schema.safeParse(body);
  if (!result.success) throw new Violation(z.prettifyError(result.error));
  return result.data;
}

function fromAnthropic(body: unknown): Contents {
  const { model, system = "", tools = [], messages } = parsed(Anthropic, body);
  const view = messages.flatMap((message, index): SeenMessage[] => {
    // Anthropic joins messages of one role in a row.
    must(message.role === "user" || messages[index - 1]?.role === "user", `messages.${index}: roles must alternate`);
    if (typeof message.content === "string") return [seen("user", { text: message.content })];
    const text = textIn(message.content);
    if (message.role === "assistant") {
      const thought = message.content.find((block) => block.type === "thinking");
      must(!thought || thought.signature === signatureOf(thought.thinking), `messages.${index}: invalid signature`);
      const uses = message.content.filter((block) => block.type === "tool_use");
      const calls = uses.map(({ id, name, input }) => ({ id, name, args: input }));
      return [seen("assistant", { text, calls, thinking: thought?.thinking })];
    }
    const results = message.content.filter((block) => block.type === "tool_result");
    const rest = message.content.slice(results.length);
    must(!rest.some(({ type }) => type === "tool_result"), `messages.${index}: tool results must come first`);
    must(
      results.every(({ is_error, content }) => content || !is_error),
      `messages.${index}: an error needs content`,
    );
    const imagesIn = (blocks: typeof rest) =>
      blocks.flatMap((block) => (block.type === "image" ? block.source.media_type : []));
    const images = imagesIn(rest);
    return [
      ...results.map(({ tool_use_id, content = "", is_error = false }) =>
        seen("tool", {
          call: tool_use_id,
          text: textIn(content),
          failed: is_error,
          images: typeof content === "string" ? [] : imagesIn(content),
        }),
      ),
      ...(rest.length ? [seen("user", { text, images })] : []),
    ];
  });
  const specs = tools.map(({ input_schema, ...tool }) => ({ ...tool, parameters: input_schema }));
  return { model, system: textIn(system), messages: view, tools: specs };
}

function fromOpenAI(body: unknown): Contents {
  const { model, tools = [], messages } = parsed(OpenAI, body);
  const view = messages.flatMap((message, index): SeenMessage[] => {
    if (message.role === "system") {
      must(index === 0, `messages.${index}: the system message must come first`);
      return [];
    }
    if (message.role === "tool") return [seen("tool", { call: message.tool_call_id, text: message.content })];
    // OpenAI itself lets a role repeat, but the chat templates of many local models do not.
    must(message.role !== messages[index - 1]?.role, `messages.${index}: roles must alternate`);
    if (message.role === "user") {
      const parts = typeof message.content === "string" ? [] : message.content;
      const images = parts.flatMap((part) => ("image_url" in part ? mediaTypeOf(part.image_url.url) : []));
      return [seen("user", { text: textIn(message.content), images })];
    }
    must(
      message.content?.trim() || message.tool_calls,
      `messages.${index}: an assistant message needs content or calls`,
    );
    const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => ({
      id,
      name,
      args: parsed(z.looseObject({}), JSON.parse(text)),
    }));
    return [seen("assistant", { text: message.content ?? "", calls, thinking: message.reasoning_content })];
  });
  const system = messages[0]?.role === "system" ? messages[0].content : "";
  return { model, system, messages: view, tools: tools.map((tool) => tool.function) };
}

function fromResponses(body: unknown): Contents {
  const { model, tools = [], input } = parsed(Responses, body);
  let system = "";
  const messages: SeenMessage[] = [];
  for (const item of input) {
    if (item.type === "message" && typeof item.content === "string") system += item.content;
    else if (item.type === "function_call_output")
      messages.push(seen("tool", { call: item.call_id, text: textIn(item.output) }));
    else if (item.type === "message" && item.role === "user") {
      const images = item.content.flatMap((part) => ("image_url" in part ? mediaTypeOf(part.image_url) : []));
      messages.push(seen("user", { text: textIn(item.content), images }));
    } else {
      const last = messages.at(-1);
      const reply = last?.role === "assistant" ? last : seen("assistant", {});
      if (reply !== last) messages.push(reply);
      if (item.type === "message") reply.text += textIn(item.content);
      else if (item.type === "function_call") {
        reply.calls.push({ id: item.call_id, name: item.name, args: JSON.parse(item.arguments) });
      } else {
        reply.thinking = textIn(item.summary);
        must(item.encrypted_content === signatureOf(reply.thinking), "the encrypted content could not be verified");
      }
    }
  }
  return { model, system, messages, tools };
}

function checkOrder(messages: SeenMessage[]): void {
  must(messages[0]?.role === "user", "the first message must be the user's");
  must(messages.at(-1)?.role !== "assistant", "the last message must not be the assistant's");
  const used = new Set<string>();
  const open = new Set<string>();
  for (const message of messages) {
    if (message.role === "tool") must(open.delete(message.call ?? ""), `the result for ${message.call} has no call`);
    else must(!open.size, `the calls ${[...open]} have no results directly after them`);
    for (const { id } of message.calls) {
      must(!used.has(id), `the call id ${id} is used twice`);
      used.add(id);
      open.add(id);
    }
  }
  must(!open.size, `the calls ${[...open]} have no results`);
}

export function readRequest(api: Api, headers: Headers, raw: string): ModelRequest {
  must(headers.get("content-type")?.startsWith("application/json"), "the content type must be JSON");
  must(api !== "anthropic" || headers.has("anthropic-version"), "the anthropic-version header is required");
  const body: unknown = JSON.parse(raw, (_, value) => {
    must(typeof value !== "string" || value.isWellFormed(), "the body holds half of a surrogate pair");
    return value;
  });
  const contents = { anthropic: fromAnthropic, openai: fromOpenAI, responses: fromResponses }[api](body);
  const { messages, tools } = contents;
  checkOrder(messages);
  must(new Set(tools.map(({ name }) => name)).size === tools.length, "tool names must be unique");
  return {
    ...contents,
    api,
    key: headers.get("authorization")?.match(/^Bearer (.+)/)?.[1] ?? headers.get("x-api-key") ?? undefined,
    turn: messages.filter(({ role }) => role === "assistant").length,
    goal: messages[0]?.text ?? "",
    last: messages.at(-1)?.text ?? "",
    results: messages.filter(({ role }) => role === "tool").map(({ text }) => text),
    headers,
    raw,
  };
}
