/** One request for a reply, through pi-ai. It throws a `Failure`, and retries nothing. */
import type { Message as Sent, SimpleStreamOptions } from "@earendil-works/pi-ai";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { Refusal } from "../../../sync/refusal";
import type { Prompt, Reply, ReplyListener } from "../ports";
import { Failure } from "./failure";
import { ObservedRequest } from "./http";
import type { Limits } from "./limits";
import type { Endpoint } from "./providers";
import { ChatChunks } from "./reply/chat-chunks";
import { failureIn, replyIn, type Seen } from "./reply/outcome";
import { ThinkTags } from "./reply/think-tags";
import type { Described } from "./request/describe";
import { amendPayload } from "./request/payload";
import type { Quirks } from "./request/quirks";
import { isObject, portableTool } from "./request/schemas";
import type { SentPrefix } from "./request/sent-prefix";
import type { Fetch, Transport } from "./transport";

export interface Attempt {
  endpoint: Endpoint;
  transport: Transport;
  fetch: Fetch;
  described: Described;
  quirks: Quirks;
  prompt: Prompt;
  /** The prompt's messages, translated. */
  history: Sent[];
  prefix: SentPrefix;
  limits: Limits;
}

/** `onProgress` is called for each piece of the reply, a call's arguments included. */
export type AttemptListener = Pick<ReplyListener, "signal" | "onText" | "onReasoning"> & { onProgress(): void };

function optionsFor({ endpoint, transport, described, quirks, prompt, limits }: Attempt): SimpleStreamOptions {
  const { key, url, source, settings } = endpoint;
  const { api } = quirks;
  const isChatGpt = api === "responses" && source === "vendor";
  return {
    // `send` puts the key in the headers. pi-ai needs it only to tell a sign-in from a key, and for the clouds' SDKs.
    apiKey: api === "bedrock" || api === "vertex" || isChatGpt ? key : "sk-unused",
    env: { ...settings, ...transport.settingsFor?.(url), AZURE_OPENAI_BASE_URL: described.model.baseUrl },
    identity: { userAgent: { custom: transport.userAgent ?? "baton" } },
    headers: api === "anthropic" && source !== "vendor" ? { "anthropic-beta": null } : undefined,
    reasoning: described.reasoning,
    sessionId: prompt.cacheKey,
    // A prompt without a key is sent once, so writing it to a cache would only cost.
    cacheRetention: prompt.cacheKey ? "short" : "none",
    disableContinuation: true,
    maxRetries: 0,
    timeoutMs: 2 * limits.silenceMs,
  };
}

function isRefusalEvent(event: unknown): boolean {
  const choice = isObject(event) && Array.isArray(event.choices) ? event.choices[0] : undefined;
  if (isObject(choice)) return isObject(choice.delta) && !!choice.delta.refusal;
  return isObject(event) && event.type === "response.refusal.delta";
}

export async function attempt(given: Attempt, listener: AttemptListener): Promise<Reply> {
  const { endpoint, transport, described, quirks, prompt, limits } = given;
  const adapter = await transport.adapters[quirks.api]?.();
  if (!adapter)
    throw new Refusal(`This device cannot call ${endpoint.name}. Hand the task to a computer.`, "modelless");
  const { signal } = listener;
  signal.throwIfAborted();

  const controller = new AbortController();
  const abort = () => controller.abort(signal.reason);
  let heardAt = performance.now();
  const watch = () => {
    const leftMs = heardAt + limits.silenceMs - performance.now();
    if (leftMs > 0) watchdog = setTimeout(watch, leftMs);
    else controller.abort(new Failure("silence", `it was silent for ${limits.silenceMs / 1000} s`));
  };
  let watchdog = setTimeout(watch, limits.silenceMs);
  signal.addEventListener("abort", abort);

  const tools = prompt.tools.map((tool) => portableTool(tool, quirks.bareTools.has(tool.name)));
  const contextOf = (messages: Sent[]) => normalizeContext({ systemPrompt: prompt.system, messages, tools });
  const head = described.model.contextWindow > 0 ? contextOf([]).messages : [];
  const { rest, absorb, restore } = given.prefix.split(given.history, head);
  const request = new ObservedRequest((url, init) => given.fetch(url, restore(init)), limits.streamBytes);
  const seen: Seen = { request, hasBegun: false, isDeclined: false, rawArguments: new Map() };
  const isChat = described.model.api === "openai-completions";
  const chunks = isChat ? new ChatChunks() : undefined;
  const tags = new ThinkTags();
  try {
    const stream = adapter.streamSimple(described.model, contextOf(rest), {
      ...optionsFor(given),
      signal: controller.signal,
      // The AWS SDK opens its own connections.
      fetch: quirks.api === "bedrock" ? undefined : Object.assign(request.fetch, { preconnect() {} }),
      onPayload(payload) {
        amendPayload(payload, described, quirks, rest);
        if (isChat) absorb(payload);
      },
      onProviderStreamEvent(event) {
        heardAt = performance.now();
        seen.hasBegun = true;
        seen.isDeclined ||= isRefusalEvent(event);
        chunks?.repair(event);
      },
    });
    let calls = 0;
    for await (const event of stream) {
      if (event.type === "toolcall_start" && ++calls > limits.calls)
        controller.abort(new Failure("endless", `over ${limits.calls} calls`));
      if (!("delta" in event) || !event.delta || controller.signal.aborted) continue;
      listener.onProgress();
      if (event.type === "toolcall_delta")
        seen.rawArguments.set(event.contentIndex, (seen.rawArguments.get(event.contentIndex) ?? "") + event.delta);
      else {
        const split = event.type === "text_delta" ? tags.push(event.delta) : { reasoning: event.delta, text: "" };
        if (split.reasoning) listener.onReasoning?.(split.reasoning);
        if (split.text) listener.onText(split.text);
      }
    }
    // The first reason stands, so a stall or a stop is not reported as the broken read that it caused.
    controller.signal.throwIfAborted();
    const message = await stream.result();
    const failure = failureIn(message, seen);
    if (failure) throw failure;
    for (const [place, call] of message.content.filter((block) => block.type === "toolCall").entries())
      call.thoughtSignature ??= chunks?.signatures.get(place);
    return replyIn(message, seen, endpoint.name, prompt.tools);
  } catch (error) {
    controller.abort(error);
    throw error;
  } finally {
    clearTimeout(watchdog);
    signal.removeEventListener("abort", abort);
  }
}
