/** Asks the scripted model through baton's own client, with no daemon. */
import { afterEach, beforeEach, expect } from "bun:test";
import { modelAt } from "../../src/agent/models";
import type { Limits } from "../../src/agent/models/limits";
import { endpointFor, type Provider } from "../../src/agent/models/providers";
import type { Api } from "../../src/agent/models/vendors";
import type { Message, Model, Prompt, Reply } from "../../src/agent/ports";
import { transportFor } from "../../src/host/setup/transport";
import type { ModelWait } from "../../src/task/messages/model-wait";
import { Refusal } from "../../sync/refusal";
import * as scripted from "./model";

const { MODEL_KEY } = scripted;
// The build defines it.
Object.assign(globalThis, { VERSION: "0.0.0" });
export const APIS = ["anthropic", "openai", "responses"] as const;
export const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }];

/** A test keeps its models, as a task does, and with them what they have learnt of their servers. */
const models = new Map<string, Model>();
export let server: scripted.ScriptedModel;

/** Gives each test of the calling file a fresh `server`, which must refuse none of its requests. */
export function serveEachTest(): void {
  beforeEach(() => {
    server = scripted.scriptedModel({ key: MODEL_KEY });
    models.clear();
  });
  afterEach(() => {
    server.stop();
    expect(server.violations).toEqual([]);
  });
}

export const user = (text: string): Message => ({ role: "user", parts: [{ type: "text", text }] });
export const after = (reply: Reply): Message[] => [
  { role: "assistant", text: reply.text, calls: reply.calls, echo: JSON.parse(JSON.stringify(reply)).echo },
  ...reply.calls.map(({ id }, n): Message => ({ role: "tool", call: id, text: `result ${n}`, failed: false })),
];

interface Options {
  limits?: Partial<Limits>;
  key?: string;
  url?: string;
  provider?: string;
  model?: string;
  config?: Provider;
  prompt?: Partial<Prompt>;
  signal?: AbortSignal;
}

export const QUICK: Partial<Limits> = { firstWaitMs: 1, longestWaitMs: 4, patienceMs: 10_000, attendedPatienceMs: 50 };

export const connect = (name: string, variables: Record<string, string>, providers = {}) => ({
  endpoint: endpointFor(name, variables, providers),
  transport: transportFor(variables),
});

function modelFor(api: Api, options: Options): Model {
  const { key = MODEL_KEY, url = server.url, provider = api, model = "scripted", config, limits } = options;
  const base_url = api === "anthropic" ? url : `${url}/v1/`;
  const id = JSON.stringify([api, key, url, provider, model, config, limits]);
  const providers = { [provider]: { api, base_url, api_key: key, ...config } };
  if (!models.has(id))
    models.set(id, modelAt(connect(`${provider}/${model}`, {}, providers), { limits: { ...QUICK, ...limits } }));
  return models.get(id) as Model;
}

/** Asks for one reply. `seen` is what a view would show meanwhile. */
export function askOf(model: Model, messages: Message[] = [user("hello")], options: Options = {}) {
  const { signal = new AbortController().signal } = options;
  const seen = { text: "", reasoning: "", retries: 0, waits: [] as ModelWait[], first: Promise.withResolvers<void>() };
  const listener = {
    signal,
    onText(text: string) {
      seen.text += text;
      seen.first.resolve();
    },
    onReasoning(text: string) {
      seen.reasoning += text;
    },
    onRetry() {
      Object.assign(seen, { text: "", reasoning: "", retries: seen.retries + 1 });
    },
    onWait(wait: ModelWait | undefined) {
      if (wait && seen.waits.push(wait)) seen.first.resolve();
    },
  };
  const prompt = { system: "Be brief.", messages, tools: TOOLS, cacheKey: "test", ...options.prompt };
  return Object.assign(model.reply(prompt, listener), { seen });
}

export const ask = (api: Api, messages?: Message[], options: Options = {}) =>
  askOf(modelFor(api, options), messages, options);

type Answer = object[] | Response | ((request: Sent) => object[] | Response);
export interface Sent {
  url: URL;
  headers: Headers;
  // biome-ignore lint/suspicious/noExplicitAny: whatever was sent
  body: any;
}

/** A server that gives these answers in turn, and the last from then on. A list is a stream of events. */
export function replaying(...answers: Answer[]) {
  const sent: Sent[] = [];
  const replay = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (request.method === "GET") return new Response(null, { status: 404 });
      const received = { url: new URL(request.url), headers: request.headers, body: await request.json() };
      const next = answers[Math.min(sent.push(received), answers.length) - 1];
      const answer = typeof next === "function" ? next(received) : next;
      if (!Array.isArray(answer)) return answer?.clone() as Response;
      const name = (event: object) => ("type" in event ? `event: ${event.type}\n` : "");
      const events = answer.map((event) => `${name(event)}data: ${JSON.stringify(event)}\n\n`);
      return new Response(events.join(""), { headers: { "content-type": "text/event-stream" } });
    },
  });
  return { sent, url: replay.url.origin, [Symbol.dispose]: () => void replay.stop(true) };
}

/** A chunk of Chat Completions. */
export const chunk = (delta: object, finish_reason: string | null = null, more = {}) => ({
  choices: [{ delta, finish_reason }],
  ...more,
});
export const said = (content: string) => [chunk({ content }, "stop")];
export const rejection = (message: string, status = 400, more = {}) =>
  Response.json({ error: { message, ...more } }, { status });

export async function refused(reply: Promise<unknown>): Promise<string> {
  const error = await reply.catch((error: unknown) => error);
  expect(error).toBeInstanceOf(Refusal);
  return String(error);
}
