/**
 * Ollama's own API. Its Chat Completions endpoint cannot set the window, which is then as small as 4,096 tokens, and
 * drops what does not fit. pi-ai speaks only that one, so its requests and their replies are translated here.
 */
import * as z from "zod/mini";
import { utf8 } from "../../../sync/bytes";
import { probe } from "./http";
import type { Fetch } from "./transport";

/** What is asked for, if the model was trained for as much. Memory grows with it. */
const WANTED_WINDOW_TOKENS = 32_768;
/** What Ollama gives a model when it is not told. */
export const DEFAULT_WINDOW_TOKENS = 4096;
/** The newest models are asked what they can do. */
const MAX_MODELS = 32;

const maybe = z.optional;
const Tags = z.object({ models: z.array(z.object({ name: z.string(), remote_host: maybe(z.string()) })) });
const Loaded = z.object({ models: z.array(z.object({ name: z.string(), context_length: maybe(z.number()) })) });
const Shown = z.object({
  error: maybe(z.never()),
  capabilities: maybe(z.array(z.string())),
  parameters: maybe(z.string()),
  model_info: z.nullish(z.record(z.string(), z.unknown())),
});

const rootOf = (url: string): string => url.replace(/(\/v1)?\/*([?#].*)?$/, "");

/** The models that can call tools, the newest first. Undefined if no Ollama answers. */
export async function ollamaModels(fetch: Fetch, url: string): Promise<string[] | undefined> {
  const root = rootOf(url);
  // Ollama also lists models that run in its cloud, where nothing may go unless the user names them.
  const local = (await probe(fetch, Tags, `${root}/api/tags`))?.models.filter(({ remote_host }) => !remote_host);
  const names = local?.slice(0, MAX_MODELS).map(({ name }) => name);
  const shown = await Promise.all((names ?? []).map((model) => probe(fetch, Shown, `${root}/api/show`, { model })));
  // An Ollama from before 2025 does not say what its models can do.
  return names?.filter((_, at) => shown[at]?.capabilities?.includes("tools") ?? true);
}

export interface OllamaModel {
  /** The window to ask for: the Modelfile's, or else as much as is wanted or already loaded, within the trained one. */
  window: number;
  /** The window that it runs with now. */
  loaded: number | undefined;
  canThink: boolean;
}

/** Undefined if the server does not answer as Ollama does, or lacks the model. */
export async function ollamaModel(fetch: Fetch, url: string, model: string): Promise<OllamaModel | undefined> {
  const root = rootOf(url);
  const [shown, running] = await Promise.all([
    probe(fetch, Shown, `${root}/api/show`, { model }),
    probe(fetch, Loaded, `${root}/api/ps`),
  ]);
  if (!shown) return undefined;
  const loaded = running?.models.find(({ name }) => name === model || name === `${model}:latest`)?.context_length;
  const trained = Object.entries(shown.model_info ?? {}).find(([name]) => /^[^.]+\.context_length$/.test(name))?.[1];
  const wanted =
    Number(shown.parameters?.match(/^num_ctx\s+(\d+)/m)?.[1]) || Math.max(WANTED_WINDOW_TOKENS, loaded ?? 0);
  const canThink = shown.capabilities?.includes("thinking") ?? false;
  return { window: Math.min(wanted, Number(trained) || Infinity), loaded, canThink };
}

const Part = z.object({ text: maybe(z.string()), image_url: maybe(z.object({ url: z.string() })) });
const ChatMessage = z.object({
  role: z.string(),
  content: z.nullish(z.union([z.string(), z.array(Part)])),
  reasoning: maybe(z.string()),
  tool_call_id: maybe(z.string()),
  tool_calls: maybe(
    z.array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) })),
  ),
});
const ChatRequest = z.object({
  model: z.string(),
  messages: z.array(ChatMessage),
  tools: maybe(z.unknown()),
  max_completion_tokens: maybe(z.number()),
  reasoning_effort: maybe(z.string()),
});

function requestOf(chat: z.infer<typeof ChatRequest>, { window, canThink }: OllamaModel): object {
  const { model, tools, max_completion_tokens, reasoning_effort: effort } = chat;
  const names = new Map(
    chat.messages.flatMap(({ tool_calls = [] }) => tool_calls.map((call) => [call.id, call.function.name])),
  );
  const messages = chat.messages.map(({ role, content, reasoning, tool_call_id, tool_calls }) => {
    const parts = Array.isArray(content) ? content : [{ text: content ?? "" }];
    const images = parts.flatMap(({ image_url }) => image_url?.url.slice(image_url.url.indexOf(",") + 1) ?? []);
    return {
      role,
      content: parts.flatMap(({ text }) => text ?? []).join("\n\n"),
      images: images.length > 0 ? images : undefined,
      thinking: reasoning,
      tool_call_id,
      tool_name: names.get(tool_call_id ?? ""),
      tool_calls: tool_calls?.map(({ id, function: { name, arguments: text } }) => ({
        id,
        function: { name, arguments: JSON.parse(text) },
      })),
    };
  });
  // Only gpt-oss takes a level. The others take yes or no, and one that cannot think refuses a yes.
  const level = model.includes("gpt-oss") && effort?.replace("minimal", "low");
  const think = effort && canThink ? effort !== "none" && (level || true) : undefined;
  const options = { num_ctx: window, num_predict: max_completion_tokens };
  // With `truncate` and `shift` off, a prompt that does not fit is refused and not cut.
  return { model, messages, tools, think, options, stream: true, truncate: false, shift: false };
}

const Line = z.object({
  error: maybe(z.string()),
  message: maybe(
    z.object({
      content: maybe(z.string()),
      thinking: maybe(z.string()),
      tool_calls: z.nullish(z.array(z.object({ id: maybe(z.string()), function: z.looseObject({}) }))),
    }),
  ),
  done: maybe(z.boolean()),
  done_reason: maybe(z.string()),
  prompt_eval_count: maybe(z.number()),
  eval_count: maybe(z.number()),
});

/** A line that is not Ollama's goes on as it is, and fails there as any unreadable event does. */
function eventOf(text: string): string {
  try {
    const { error, message, done, done_reason = "stop", ...counts } = Line.parse(JSON.parse(text));
    const delta = { content: message?.content, reasoning: message?.thinking, tool_calls: message?.tool_calls };
    const usage = done ? { prompt_tokens: counts.prompt_eval_count, completion_tokens: counts.eval_count } : undefined;
    return JSON.stringify(
      error ? { error } : { choices: [{ delta, finish_reason: done ? done_reason : null }], usage },
    );
  } catch {
    return text;
  }
}

/** From lines of JSON to server-sent events. */
function linesToEvents(): TransformStream<string, Uint8Array> {
  let partial = "";
  const encode = (lines: string[]) =>
    utf8(lines.map((line) => (line.trim() ? `data: ${eventOf(line)}\n\n` : "")).join(""));
  return new TransformStream({
    transform(text, controller) {
      const lines = (partial + text).split("\n");
      partial = lines.pop() ?? "";
      controller.enqueue(encode(lines));
    },
    flush: (controller) => controller.enqueue(encode([partial])),
  });
}

/** A `fetch` that takes a request for Chat Completions and sends it to /api/chat. */
export function throughOllama(fetch: Fetch, url: string, model: OllamaModel): Fetch {
  return async (_, init) => {
    const body = JSON.stringify(requestOf(ChatRequest.parse(JSON.parse(String(init.body))), model));
    const response = await fetch(`${rootOf(url)}/api/chat`, { ...init, body });
    if (!response.ok || !response.body) return response;
    const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(linesToEvents());
    return new Response(events, { headers: { "content-type": "text/event-stream" } });
  };
}
