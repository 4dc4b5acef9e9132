import { afterEach, beforeEach, describe, expect, test } from "bun:test";
import Anthropic from "@anthropic-ai/sdk";
import * as fc from "fast-check";
import OpenAI from "openai";
import { resolveModel } from "../src/agent/models";
import { messages as anthropic } from "../src/agent/models/anthropic";
import { chat } from "../src/agent/models/chat";
import { exchange, LIMITS } from "../src/agent/models/exchange";
import { MAX_IMAGE_BASE64_BYTES } from "../src/agent/models/history";
import { type Api, endpointFor } from "../src/agent/models/providers";
import { responses } from "../src/agent/models/responses";
import { type Message, type Reply, TooLong } from "../src/agent/ports";
import { Refusal } from "../sync/refusal";
import * as scripted from "./support/model";

const { call, cut, fail, hang, held, malformed, refusal, MODEL_KEY } = scripted;
const DIALECTS = { anthropic, openai: chat, responses };
const APIS = ["anthropic", "openai", "responses"] as const;
const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }];

let server: scripted.ScriptedModel;
beforeEach(() => {
  server = scripted.scriptedModel({ key: MODEL_KEY });
});
afterEach(() => {
  server.stop();
  expect(server.violations).toEqual([]);
});

const user = (text: string): Message => ({ role: "user", parts: [{ type: "text", text }] });
const after = (reply: Reply): Message[] => [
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
function ask(api: Api, messages: Message[] = [user("hello")], options: Options = {}) {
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

async function refused(reply: Promise<unknown>): Promise<string> {
  const error = await reply.catch((error: unknown) => error);
  expect(error).toBeInstanceOf(Refusal);
  return String(error);
}

describe.each([...APIS])("%s", (api) => {
  test("text streams before the reply ends, and calls arrive whole", async () => {
    const turn = held("안녕 👋", { text: "!", ...call("read", { path: "파일\r\n.txt" }) });
    server.script(turn);
    const reply = ask(api);
    await reply.seen.first.promise;
    turn.release();
    expect(await reply).toMatchObject({
      text: "안녕 👋!",
      calls: [{ name: "read", arguments: '{"path":"파일\\r\\n.txt"}' }],
      tokens: { input: 10, output: 5 },
      end: "finished",
    });
    expect(reply.seen.text).toBe("안녕 👋!");
    expect(server.requests).toMatchObject([{ api, model: "scripted", system: "Be brief.", tools: TOOLS }]);
  });

  test("overloads, limits, cut streams and empty replies are retried, and their text is void", async () => {
    server.script([fail(529), fail(429), cut("Hal"), { text: "Hm", end: "error" }, "", "Whole."]);
    const reply = ask(api);
    expect((await reply).text).toBe("Whole.");
    expect(reply.seen).toMatchObject({ text: "Whole.", retries: 5 });
  });

  test("a call in a cut stream is never returned", async () => {
    server.script({ ...call("read", { path: "a" }), end: "cut" });
    expect(await refused(ask(api))).toContain("the stream ended early");
    expect(server.requests).toHaveLength(LIMITS.retries + 1);
  });

  test("a stalled stream is given up, and says so", async () => {
    server.script(hang("Wai"));
    expect(await refused(ask(api, undefined, { limits: { silenceMs: 50, retries: 1 } }))).toContain("silent for");
  });

  test("a stop ends the stream and is not retried", async () => {
    server.script(hang("Wai"));
    const stop = new AbortController();
    const reply = ask(api, undefined, { signal: stop.signal });
    await reply.seen.first.promise;
    stop.abort(new Error("stopped"));
    await expect(reply).rejects.toThrow("stopped");
    expect(reply.seen.retries).toBe(0);
  });

  test("a bad key is refused at once, with where to correct it", async () => {
    const reply = ask(api, undefined, { key: "wrong-key" });
    expect(await refused(reply)).toMatch(/did not accept the API key.*Correct providers\.\w+\.api_key/);
    expect(reply.seen.retries).toBe(0);
  });

  test("a refusal keeps its words and drops its calls", async () => {
    server.script([{ ...refusal("No."), ...call("read") }, refusal()]);
    expect(await ask(api)).toMatchObject({ text: "No.", calls: [], end: "refused" });
    expect(await ask(api)).toMatchObject({ text: "", end: "refused" });
  });

  test("malformed and cut-off arguments are kept as sent, and the task goes on", async () => {
    server.script(malformed("read", '{"path": "a'), { ...malformed("read", ""), end: "length" }, "Done.");
    const history = [user("go")];
    const first = await ask(api, history);
    history.push(...after(first));
    const second = await ask(api, history);
    history.push(...after(second));
    expect(first.calls[0]?.arguments).toBe('{"path": "a');
    expect(second).toMatchObject({ end: "length", calls: [{ arguments: "" }] });
    expect((await ask(api, history)).text).toBe("Done.");
  });

  test("calls with one id, or none, each keep their own result", async () => {
    const calls = ["same", "same", null, null].map((id) => ({ name: "read", id, raw: "" }));
    server.script({ calls }, { calls }, "");
    const history = [user("go")];
    for (let turn = 0; turn < 2; turn++) {
      const reply = await ask(api, history);
      expect(new Set(reply.calls.map(({ id }) => id)).size).toBe(4);
      expect(reply.calls.map((made) => made.arguments)).toEqual(Array(4).fill("{}"));
      history.push(...after(reply));
    }
    expect(await ask(api, history)).toMatchObject({ text: "", end: "finished" });
    expect(server.requests[2]?.results).toEqual([0, 1, 2, 3, 0, 1, 2, 3].map((n) => `result ${n}`));
  });

  test("reasoning goes back to the model that wrote it, and to no other", async () => {
    server.script({ thinking: "Let me see.", ...call("read") }, "Done.");
    const history = [user("go")];
    history.push(...after(await ask(api, history)));
    for (const next of APIS) {
      await ask(next, history);
      expect(server.requests.at(-1)?.messages[1]?.thinking).toBe(next === api ? "Let me see." : undefined);
    }
  });

  test("reasoning that the vendor no longer accepts is left out from then on", async () => {
    const picky = ({ messages }: scripted.ModelRequest) =>
      messages[1]?.thinking ? fail(400, {}, "Invalid signature in thinking block") : call("read");
    server.script({ thinking: "Old.", ...call("read") }, picky, picky);
    const history = [user("go")];
    for (let turn = 0; turn < 3; turn++) history.push(...after(await ask(api, history)));
    expect(server.requests.map(({ turn }) => turn)).toEqual([0, 1, 1, 2]);
  });

  test("messages in a row become one, and an image that would be refused is left out", async () => {
    server.script("Seen.");
    const image = (mediaType: string, base64 = "AAAA") => ({ type: "image" as const, mediaType, base64 });
    const parts = [image("image/png"), image("image/heic"), image("image/gif", "A".repeat(MAX_IMAGE_BASE64_BYTES + 4))];
    await ask(api, [user("one"), user("two"), { role: "user", parts }]);
    expect(server.requests[0]?.messages).toMatchObject([{ images: ["image/png"] }]);
    expect(server.requests[0]?.goal).toMatch(/^one\n\ntwo(\n\n\[An image was left out.*\]){2}$/);
  });

  test("a tool's image is sent as an image, also with a result that failed", async () => {
    server.script("", "Seen.");
    const images = [{ type: "image" as const, mediaType: "image/png", base64: "AAAA" }];
    await ask(api, [
      user("look"),
      { role: "assistant", text: "", calls: [{ id: "a", name: "read", arguments: "{}" }] },
      { role: "tool", call: "a", text: "Look again.", failed: true, images },
    ]);
    expect(server.requests[0]?.results[0]).toContain("Look again.");
    expect(server.requests[0]?.raw).toMatch(/"data":"AAAA"|"data:image\/png;base64,AAAA"/);
  });

  test("images that the provider refuses are left out from then on, and the model is told", async () => {
    const blind = ({ raw }: scripted.ModelRequest) =>
      raw.includes("AAAA") ? fail(400, {}, "This model does not support image input") : call("read");
    server.script(blind, blind);
    const history: Message[] = [{ role: "user", parts: [{ type: "image", mediaType: "image/png", base64: "AAAA" }] }];
    for (let turn = 0; turn < 2; turn++) history.push(...after(await ask(api, history)));
    expect(server.requests.map(({ turn }) => turn)).toEqual([0, 0, 1]);
    expect(server.requests[2]?.goal).toContain("An image was left out");
  });

  test("tokens read from the cache are counted as part of the input", async () => {
    server.script({ text: "Hi.", usage: { input: 900, cached: 800 } });
    expect((await ask(api)).tokens).toEqual({ input: 900, output: 5, cached: 800 });
  });

  test("after a compaction, reasoning goes back unless it is bound to what came before it", async () => {
    server.script({ thinking: "Old.", ...call("read") }, "Done.");
    await ask(api, [user("go"), ...after(await ask(api)).map((message) => ({ ...message, moved: true }))]);
    expect(server.requests[1]?.messages[1]?.thinking).toBe(api === "anthropic" ? undefined : "Old.");
  });

  test("any history makes a valid request, the same one whether or not its start was sent before", async () => {
    const text = fc.constantFrom("", " \n", "words", "half \ud83d", "$& \0");
    const id = fc.constantFrom("", "a", "call_1", "functions.read:0", "x".repeat(80));
    const made = fc.record({
      id,
      name: fc.constantFrom("read", "", "no such.tool"),
      arguments: fc.constantFrom("{}", "", "[1]", "null", '{"a":"\\ud83d"}', '{"a'),
    });
    const message: fc.Arbitrary<Message> = fc.oneof(
      text.map(user),
      fc.record({
        role: fc.constant("assistant"),
        text,
        calls: fc.array(made, { maxLength: 3 }),
        echo: fc.jsonValue(),
      }),
      fc.record({ role: fc.constant("tool"), call: id, text, failed: fc.boolean() }),
    );
    server.script(...Array(12).fill("Fine."));
    const holds = fc.asyncProperty(fc.array(message, { maxLength: 10 }), fc.nat(10), async (history, sent) => {
      await ask(api, history.slice(0, sent));
      await ask(api, history);
      await ask(api, structuredClone(history));
      expect(server.requests.at(-1)?.raw).toBe(server.requests.at(-2)?.raw);
    });
    await fc.assert(holds, { seed: 7, numRuns: 100 });
  });
});

describe("failures", () => {
  test.each([
    [{ status: 429, code: "insufficient_quota" }, "out of credit"],
    [fail(429, { "retry-after": "3600" }), "Resume in 3600 s"],
    [fail(503, { "x-should-retry": "false" }), "failing or overloaded"],
    [fail(404), "Check the model's name"],
    [fail(400, {}, "prompt is too long"), "grown too long"],
    [fail(400, {}, `API key not valid: ${MODEL_KEY}`), "API key not valid: [key]"],
    [fail(307, { location: "/v1/elsewhere" }), "Check the base URL"],
    [fail(200), "did not answer as a model server"],
  ])("%j is not retried", async (turn, advice) => {
    server.script(turn);
    expect(await refused(ask("openai"))).toContain(advice);
    expect(server.requests).toHaveLength(1);
  });

  test.each([
    [400, "prompt is too long: 213462 tokens > 200000 maximum", 200_000],
    [
      400,
      "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000, decrease input length",
      200_000,
    ],
    [400, "This model's maximum context length is 8192 tokens. However, you requested 10346 tokens", 8192],
    [400, "Your input exceeds the context window of this model.", undefined],
    [400, "Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 300,001", 272_000],
    [400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", 1_048_575],
    [400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens.", 131_072],
    [400, "Please reduce the length of the messages or completion.", undefined],
    [400, "Input is too long for requested model.", undefined],
    [400, "prompt token count of 140000 exceeds the limit of 128000", 128_000],
    [400, "Your request exceeded model token limit: 262144 (requested: 291351)", 262_144],
    [400, "Range of input length should be [1, 129024]", undefined],
    [500, "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it", 4096],
    [413, "Request exceeds the maximum size of 33554432 bytes", undefined],
  ])("%d %j means that the prompt does not fit", async (status, words, window) => {
    server.script(fail(status, {}, words));
    const error = await ask("openai").catch((error: unknown) => error);
    expect(error).toBeInstanceOf(TooLong);
    expect(error).toMatchObject({ window });
    expect(server.requests).toHaveLength(1);
  });

  test("a rate limit that speaks of too many tokens is waited out", async () => {
    server.script([fail(429, undefined, "Too many tokens, please wait before trying again."), "Fine."]);
    expect((await ask("openai")).text).toBe("Fine.");
  });

  test("a provider's word to retry is taken", async () => {
    server.script([fail(400, { "x-should-retry": "true" }), fail(408), fail(409), "Fine."]);
    expect((await ask("anthropic")).text).toBe("Fine.");
  });

  test("a stop ends the wait for a retry", async () => {
    server.script(fail(429, { "retry-after": new Date(Date.now() + 100_000).toUTCString() }));
    const stop = new AbortController();
    const reply = ask("anthropic", undefined, { signal: stop.signal });
    await reply.seen.first.promise;
    stop.abort(new Error("stopped"));
    await expect(reply).rejects.toThrow("stopped");
    expect(server.requests).toHaveLength(1);
  });

  test("a server that drops every connection is named", async () => {
    using dropper = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: (socket) => socket.terminate() } });
    const host = `127.0.0.1:${dropper.port}`;
    expect(await refused(ask("openai", undefined, { url: `http://${host}` }))).toContain(host);
  });

  test("a reply over a limit is dropped", async () => {
    server.script([{ calls: Array(3).fill({ name: "read" }) }, "long ".repeat(500)]);
    expect(await refused(ask("openai", undefined, { limits: { calls: 2 } }))).toContain("did not end");
    expect(await refused(ask("openai", undefined, { limits: { streamChars: 1000 } }))).toContain("did not end");
  });
});

test("a message is translated once, however long the task grows", async () => {
  let reads = 0;
  const first: Message = {
    role: "user",
    get parts() {
      reads++;
      return [{ type: "text" as const, text: "go" }];
    },
  };
  server.script(...Array(20).fill(call("read")));
  const history: Message[] = [first];
  for (let turn = 0; turn < 20; turn++) history.push(...after(await ask("anthropic", history)));
  // Once as the newest message, and once more when a reply settles it.
  expect(reads).toBe(2);
  await ask("anthropic", history.slice(0, 3).with(2, user("erased")));
  expect(server.requests.at(-1)?.last).toBe("erased");
});

test("Gemini's whole calls are told apart, and each signature goes back with its call", async () => {
  const signed = { google: { thought_signature: "c2ln" } };
  const bodies: { messages: { tool_calls?: object[] }[] }[] = [];
  const whole = (path: string) => ({ id: "", function: { name: "read", arguments: JSON.stringify({ path }) } });
  const delta = { tool_calls: [{ ...whole("a"), extra_content: signed }, whole("b")] };
  using gemini = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      bodies.push(await request.json());
      return new Response(
        `: wait\r\n\r\ndata: ${JSON.stringify({ choices: [{ delta, finish_reason: "stop" }] })}\r\n\r\n`,
      );
    },
  });
  const options = { provider: "gemini", url: gemini.url.origin };
  server.script(call("read"));
  const history = [user("go"), ...after(await ask("anthropic"))];
  const reply = await ask("openai", history, options);
  await ask("openai", [...history, ...after(reply)], options);
  expect(reply.calls.map((made) => made.arguments)).toEqual(['{"path":"a"}', '{"path":"b"}']);
  expect(bodies[1]?.messages.flatMap(({ tool_calls = [] }) => tool_calls)).toMatchObject([
    { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } },
    { extra_content: signed },
    { function: { arguments: '{"path":"b"}' } },
  ]);
});

/** A server that answers every request with these events. */
function replaying(...events: object[]) {
  const bodies: Record<string, unknown>[] = [];
  const replay = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      bodies.push(await request.json());
      return new Response(events.map((event) => `event: event\ndata: ${JSON.stringify(event)}\n\n`).join(""));
    },
  });
  return { bodies, url: replay.url.origin, [Symbol.dispose]: () => void replay.stop(true) };
}

test("Anthropic's arguments count when they come whole at a call's start, and deltas replace them", async () => {
  const start = (index: number) => ({ index, content_block: { type: "tool_use", name: "read", input: { path: "a" } } });
  const deltas = ['{"path":', '"b"}'].map((partial_json) => ({ index: 1, delta: { partial_json } }));
  using gateway = replaying(start(0), start(1), ...deltas, { delta: { stop_reason: "tool_use" } });
  const { calls } = await ask("anthropic", undefined, gateway);
  expect(calls.map((made) => made.arguments)).toEqual(['{"path":"a"}', '{"path":"b"}']);
  const cache_control = { type: "ephemeral" };
  expect(gateway.bodies[0]).toMatchObject({ cache_control, system: [{ text: "Be brief.", cache_control }] });
});

test("a reply that runs into the end of Anthropic's window counts as a prompt that does not fit", async () => {
  using full = replaying({ delta: { stop_reason: "model_context_window_exceeded" } });
  await expect(ask("anthropic", undefined, full)).rejects.toBeInstanceOf(TooLong);
});

test("the signature of Gemini's text, and the phase of OpenAI's, go back with that text", async () => {
  const extra_content = { google: { thought_signature: "c2ln" } };
  using gemini = replaying({ choices: [{ delta: { content: "Hi.", extra_content }, finish_reason: "stop" }] });
  await ask("openai", [user("go"), ...after(await ask("openai", undefined, gemini))], gemini);
  expect(gemini.bodies[1]?.messages).toContainEqual({ role: "assistant", content: "Hi.", extra_content });
  using openai = replaying(
    { type: "response.output_text.delta", delta: "Hi." },
    { type: "response.output_item.done", item: { type: "message", phase: "commentary" } },
    { type: "response.completed", response: {} },
  );
  await ask("responses", [user("go"), ...after(await ask("responses", undefined, openai))], openai);
  expect(openai.bodies[1]?.input).toContainEqual(expect.objectContaining({ content: "Hi.", phase: "commentary" }));
});

describe("against the vendors' own clients", () => {
  const answer = { text: "Hello.", ...call("read", { path: "a" }) };

  test("baton sends the version and key as Anthropic's client does, and both read the same reply", async () => {
    server.script(answer);
    const theirs = await new Anthropic({ apiKey: MODEL_KEY, baseURL: server.url }).messages
      .stream({ model: "m", max_tokens: 9, messages: [{ role: "user", content: [{ type: "text", text: "hi" }] }] })
      .finalMessage();
    const model = await resolveModel("anthropic/m", server.variables(), {});
    const listener = { signal: new AbortController().signal, onText() {}, onRetry() {} };
    const ours = await model.reply({ system: "", messages: [user("hi")], tools: [] }, listener);
    expect(theirs.content).toMatchObject([{ text: ours.text }, { id: ours.calls[0]?.id, input: { path: "a" } }]);
    const [expected, sent] = server.requests.map(({ headers }) =>
      ["anthropic-version", "authorization", "x-api-key"].map((name) => headers.get(name)),
    );
    expect(sent).toEqual(expected);
  });

  test("OpenAI's client reads the scripted streams", async () => {
    server.script(answer);
    const client = new OpenAI({ apiKey: MODEL_KEY, baseURL: `${server.url}/v1` });
    const made = { name: "read", arguments: '{"path":"a"}' };
    const completion = client.chat.completions.stream({ model: "m", messages: [{ role: "user", content: "hi" }] });
    expect(await completion.finalMessage()).toMatchObject({ content: "Hello.", tool_calls: [{ function: made }] });
    const response = client.responses.stream({
      model: "m",
      store: false,
      tools: [],
      input: [{ type: "message", role: "user", content: [{ type: "input_text", text: "hi" }] }],
    });
    expect((await response.finalResponse()).output).toMatchObject([{ content: [{ text: "Hello." }] }, made]);
  });
});

test.each([
  [
    "no results",
    [
      { role: "assistant", tool_calls: [{ id: "a", type: "function", function: { name: "r", arguments: "{}" } }] },
      { role: "user", content: "b" },
    ],
  ],
  ["has no call", [{ role: "tool", tool_call_id: "a", content: "b" }]],
  ["must alternate", [{ role: "user", content: "b" }]],
  ["must not be the assistant's", [{ role: "assistant", content: "b" }]],
  ["must not be empty", [{ role: "assistant", content: " " }]],
])("the scripted model refuses a broken history: %s", async (rule, rest) => {
  const response = await fetch(`${server.url}/v1/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${MODEL_KEY}` },
    body: JSON.stringify({ model: "m", stream: true, messages: [{ role: "user", content: "a" }, ...rest] }),
  });
  expect(response.status).toBe(400);
  expect(server.violations.splice(0)).toEqual([expect.stringContaining(rule)]);
});
