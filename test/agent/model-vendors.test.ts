import { describe, expect, test } from "bun:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { resolveModel } from "../../src/agent/models";
import { type Message, TooLong } from "../../src/agent/ports";
import { after, ask, serveEachTest, server, user } from "../support/exchange";
import * as scripted from "../support/model";

const { call, MODEL_KEY } = scripted;

serveEachTest();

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
