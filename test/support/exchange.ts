/** Asks the scripted model through baton's own client, with no daemon. */
import { afterEach, beforeEach, expect } from "bun:test";
import { messages as anthropic } from "../../src/agent/models/anthropic";
import { chat } from "../../src/agent/models/chat";
import { exchange, LIMITS } from "../../src/agent/models/exchange";
import { type Api, endpointFor } from "../../src/agent/models/providers";
import { responses } from "../../src/agent/models/responses";
import type { Message, Reply } from "../../src/agent/ports";
import { Refusal } from "../../sync/refusal";
import * as scripted from "./model";

const { MODEL_KEY } = scripted;
export const DIALECTS = { anthropic, openai: chat, responses };
export const APIS = ["anthropic", "openai", "responses"] as const;
export const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }];

export let server: scripted.ScriptedModel;

/** Gives each test of the calling file a fresh `server`, which must refuse none of its requests. */
export function serveEachTest(): void {
  beforeEach(() => {
    server = scripted.scriptedModel({ key: MODEL_KEY });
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
  limits?: Partial<typeof LIMITS>;
  key?: string;
  url?: string;
  provider?: string;
  signal?: AbortSignal;
}

/** Asks for one reply. `seen` is what a view would show meanwhile. */
export function ask(api: Api, messages: Message[] = [user("hello")], options: Options = {}) {
  const { key = MODEL_KEY, url = server.url, provider = api, signal = new AbortController().signal } = options;
  const base_url = api === "anthropic" ? url : `${url}/v1/`;
  const endpoint = endpointFor(`${provider}/scripted`, {}, { [provider]: { api, base_url, api_key: key } });
  const seen = { text: "", retries: 0, first: Promise.withResolvers<void>() };
  const listener = {
    signal,
    onText(text: string) {
      seen.text += text;
      seen.first.resolve();
    },
    onRetry() {
      seen.text = "";
      seen.retries++;
      seen.first.resolve();
    },
  };
  const prompt = { system: "Be brief.", messages, tools: TOOLS };
  const limits = { ...LIMITS, firstWaitMs: 1, ...options.limits };
  return Object.assign(exchange(endpoint, DIALECTS[api], prompt, listener, limits), { seen });
}

export async function refused(reply: Promise<unknown>): Promise<string> {
  const error = await reply.catch((error: unknown) => error);
  expect(error).toBeInstanceOf(Refusal);
  return String(error);
}
