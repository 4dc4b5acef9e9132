import { describe, expect, test } from "bun:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { modelAt } from "../../src/agent/models";
import { ThinkTags } from "../../src/agent/models/reply/think-tags";
import { type Message, TooLong } from "../../src/agent/ports";
import {
  after,
  ask,
  askOf,
  chunk,
  connect,
  rejection,
  replaying,
  type Sent,
  said,
  serveEachTest,
  server,
  user,
} from "../support/exchange";
import * as scripted from "../support/model";

const { call, MODEL_KEY } = scripted;

serveEachTest();

const whole = (args: object, more = {}) => ({
  id: "",
  function: { name: "read", arguments: JSON.stringify(args) },
  ...more,
});
const denied: Message[] = [
  user("go"),
  { role: "assistant", text: "", calls: [{ id: "a", name: "read", arguments: "{}" }] },
  { role: "tool", call: "a", text: "Denied.", failed: true },
  user("Do it another way."),
];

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

describe("servers that depart from Chat Completions", () => {
  test("Gemini's whole calls are told apart, and each signature goes back with its call", async () => {
    const signed = { google: { thought_signature: "c2ln" } };
    using gemini = replaying([
      chunk({ tool_calls: [whole({ path: "a" }, { extra_content: signed }), whole({ path: "b" })] }, "stop"),
    ]);
    const options = { provider: "gemini", url: gemini.url };
    server.script(call("read"));
    const history = [user("go"), ...after(await ask("anthropic"))];
    const reply = await ask("openai", history, options);
    await ask("openai", [...history, ...after(reply)], options);
    expect(reply.calls.map((made) => made.arguments)).toEqual(['{"path":"a"}', '{"path":"b"}']);
    expect(gemini.sent[1]?.body.messages.flatMap(({ tool_calls = [] }) => tool_calls)).toMatchObject([
      { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } },
      { extra_content: signed },
      { function: { arguments: '{"path":"b"}' } },
    ]);
  });

  test("content may be a list of parts, with reasoning among them", async () => {
    const thinking = { type: "thinking", thinking: [{ type: "text", text: "Easy." }] };
    using mistral = replaying([
      chunk({ content: [thinking] }),
      chunk({ content: [{ type: "text", text: "4" }] }, "stop"),
    ]);
    expect(await ask("openai", undefined, mistral)).toMatchObject({ text: "4", reasoning: "Easy." });
  });

  test("reasoning in tags is no part of the answer, wherever the stream splits them", async () => {
    const text = "\n<think>\nIs 1 < 2?\n</think>\n\nYes, and </think> is a tag.";
    for (let at = 0; at <= text.length; at++) {
      const tags = new ThinkTags();
      const pieces = [text.slice(0, at), text.slice(at)].map((piece) => tags.push(piece));
      expect(pieces.map((piece) => piece.text).join("")).toBe("Yes, and </think> is a tag.");
      expect(pieces.map((piece) => piece.reasoning).join("")).toBe("\nIs 1 < 2?\n");
    }
    using tagged = replaying(said(text), said("Hm.\n</think>\n\nYes."), said("Write <think> and\n</think>\nso."));
    expect(await ask("openai", undefined, tagged)).toMatchObject({
      text: "Yes, and </think> is a tag.",
      reasoning: "Is 1 < 2?",
    });
    expect(await ask("openai", undefined, tagged)).toMatchObject({ text: "Yes.", reasoning: "Hm." });
    expect((await ask("openai", undefined, tagged)).text).toStartWith("Write");
  });

  test("a stream with no finish reason is whole if it ends with [DONE]", async () => {
    using small = replaying(new Response(`data: ${JSON.stringify(chunk({ content: "Hi." }))}\n\ndata: [DONE]\n\n`));
    expect(await ask("openai", undefined, small)).toMatchObject({ text: "Hi.", end: "finished" });
  });

  const roles = ({ body }: Sent): string => body.messages.map(({ role }: { role: string }) => role).join();
  const lacksReasoning = ({ body }: Sent) =>
    body.messages.some((message: object) => "tool_calls" in message && !("reasoning_content" in message));

  test.each([
    ["Unexpected role 'user' after role 'tool'", (sent: Sent) => roles(sent).includes("tool,user")],
    ["reasoning_content is missing in assistant tool call message at index 2", lacksReasoning],
  ])("a server that says %j is obeyed from then on", async (message, isRefused) => {
    using picky = replaying((sent) => (isRefused(sent) ? rejection(message) : said("Fine.")));
    for (let turn = 0; turn < 2; turn++) expect((await ask("openai", denied, picky)).text).toBe("Fine.");
    expect(picky.sent.map(isRefused)).toEqual([true, false, false]);
    expect(picky.sent[2]?.body.messages.at(-1)).toEqual({ role: "user", content: "Do it another way." });
  });

  test("OPENAI_BASE_URL moves to the Responses API when its model demands that", async () => {
    server.script([
      scripted.fail(400, {}, "Function tools are not supported here. Please use /v1/responses instead."),
      "Fine.",
    ]);
    const model = modelAt(connect("openai/scripted", server.variables("openai")));
    for (let turn = 0; turn < 2; turn++) expect((await askOf(model)).text).toBe("Fine.");
    expect(server.requests.map(({ api }) => api)).toEqual(["openai", "responses", "responses"]);
  });
});

describe("schemas", () => {
  const parameters = {
    $schema: "http://json-schema.org/draft-07/schema#",
    type: "object",
    properties: {
      line: { type: "integer", exclusiveMinimum: 0, maximum: Number.MAX_SAFE_INTEGER },
      clicks: { type: "number", enum: [1, 2] },
      point: { type: "array", items: [{ type: "number" }, { type: "string" }], additionalItems: false },
      all: { anyOf: [{ type: "boolean" }, { type: "null" }] },
      // A property with a keyword's name is no keyword.
      const: { type: "string" },
    },
  };
  const prompt = { tools: [{ name: "read", description: "Reads.", parameters }] };

  test("a schema is sent in a form that every vendor takes, and says in words what that leaves out", async () => {
    server.script("Fine.");
    await ask("anthropic", undefined, { prompt });
    expect(server.requests[0]?.tools[0]?.parameters.properties).toEqual({
      line: { type: "integer", minimum: 1 },
      clicks: { type: "number", description: "One of: 1, 2." },
      point: {
        type: "array",
        items: { anyOf: [{ type: "number" }, { type: "string" }] },
        description: "In order: number, string.",
      },
      all: parameters.properties.all,
      const: { type: "string" },
    });
  });

  test("a tool whose schema is refused all the same is still offered, and costs the others nothing", async () => {
    const other = { name: "other", description: "", parameters };
    server.script(({ tools }) =>
      "line" in Object(tools[1]?.parameters.properties)
        ? scripted.fail(400, {}, "tools.1.custom.input_schema: JSON schema is invalid")
        : "Fine.",
    );
    await ask("anthropic", undefined, { prompt: { tools: [...prompt.tools, other] } });
    const [kept, bare] = server.requests[1]?.tools ?? [];
    expect(kept?.parameters.properties).toHaveProperty("line");
    expect(bare?.description).toContain('"clicks"');
  });

  test("arguments in quotes are taken out of them only where the schema takes no string", async () => {
    server.script(call("read", { line: "12", clicks: "two", point: '["1", "2"]', all: "true", const: "7" }));
    const { calls } = await ask("openai", undefined, { prompt });
    expect(JSON.parse(calls[0]?.arguments ?? "")).toEqual({
      line: 12,
      clicks: "two",
      point: [1, "2"],
      all: true,
      const: "7",
    });
  });

  test("a text stays a text if any branch of a union takes one", async () => {
    const branch = (type: string) => ({ type: "object", properties: { value: { type } } });
    const tools = [{ name: "set", description: "Sets.", parameters: { anyOf: [branch("number"), branch("string")] } }];
    using replay = replaying([
      chunk({ tool_calls: [{ function: { name: "set", arguments: '{"value":"1.10"}' } }] }, "stop"),
    ]);
    expect((await ask("openai", undefined, { ...replay, prompt: { tools } })).calls[0]?.arguments).toBe(
      '{"value":"1.10"}',
    );
  });
});

describe("the vendors' own APIs", () => {
  test("Anthropic gets cache markers, adaptive thinking and the true output limit, and the reply has its price", async () => {
    server.script({ text: "Hi.", usage: { input: 1_000_000 } });
    const model = modelAt(connect("anthropic/claude-sonnet-5-6", server.variables()));
    expect((await askOf(model)).tokens?.cost).toBeCloseTo(2, 2);
    expect(await model.window?.()).toBe(1_000_000);
    const cache_control = { type: "ephemeral" };
    expect(JSON.parse(server.requests[0]?.raw ?? "")).toMatchObject({
      max_tokens: 128_000,
      thinking: { type: "adaptive" },
      system: [{ text: "Be brief.", cache_control }],
      messages: [{ content: [{ cache_control }] }],
    });
  });

  test("a window in the config that is larger than the catalog's leaves room for the reply", async () => {
    server.script("Hi.");
    const model = modelAt(
      connect("anthropic/claude-haiku-4-5", server.variables(), { anthropic: { context_window: 1e6 } }),
    );
    await askOf(model, [user("word ".repeat(200_000))]);
    expect(JSON.parse(server.requests[0]?.raw ?? "").max_tokens).toBe(64_000);
  });

  test("a model whose reply may fill its window is not asked for all of it", async () => {
    using kimi = replaying(said("네."));
    const model = modelAt(connect("kimi/kimi-k3.1-pro", { MOONSHOT_API_KEY: "k", KIMI_BASE_URL: kimi.url }));
    await askOf(model);
    expect(kimi.sent[0]?.body.max_tokens).toBeLessThanOrEqual(Number(await model.window?.()) / 5);
  });

  test("a reply that runs into the end of Anthropic's window counts as a prompt that does not fit", async () => {
    using full = replaying([{ type: "message_delta", delta: { stop_reason: "model_context_window_exceeded" } }]);
    await expect(ask("anthropic", undefined, full)).rejects.toBeInstanceOf(TooLong);
  });

  test("the phase of OpenAI's text goes back with that text", async () => {
    const item = { type: "message", id: "msg_1", phase: "commentary", content: [{ type: "output_text", text: "Hi." }] };
    using openai = replaying([
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { status: "completed" } },
    ]);
    await ask("responses", [user("go"), ...after(await ask("responses", undefined, openai))], openai);
    expect(openai.sent[1]?.body.input).toContainEqual(expect.objectContaining({ id: "msg_1", phase: "commentary" }));
  });

  const fromGemini = (parts: object[], finishReason = "STOP") => [
    { candidates: [{ content: { role: "model", parts }, finishReason }], usageMetadata: { promptTokenCount: 900 } },
  ];

  test("Gemini's thoughts are shown, its signatures go back, and another model's calls are marked", async () => {
    const signed = { functionCall: { name: "read", args: { path: "a" } }, thoughtSignature: "c2ln" };
    using google = replaying(
      fromGemini([], "MALFORMED_FUNCTION_CALL"),
      fromGemini([{ text: "Hm.", thought: true }, signed]),
    );
    const variables = { GEMINI_API_KEY: "g", GEMINI_BASE_URL: `${google.url}/v1beta` };
    const model = modelAt(connect("gemini/gemini-flash-latest", variables), { limits: { firstWaitMs: 1 } });
    const reply = await askOf(model, denied);
    await askOf(model, [...denied, ...after(reply)]);
    expect(reply).toMatchObject({ reasoning: "Hm.", calls: [{ name: "read", arguments: '{"path":"a"}' }] });
    const { url, headers, body } = google.sent[2] as Sent;
    expect([url.pathname, headers.get("x-goog-api-key")]).toEqual([
      "/v1beta/models/gemini-flash-latest:streamGenerateContent",
      "g",
    ]);
    const calls = body.contents.flatMap(({ parts }) => parts).filter((part) => part.functionCall);
    expect(calls.map((part) => part.thoughtSignature)).toEqual(["skip_thought_signature_validator", "c2ln"]);
  });

  const completed = [
    {
      type: "response.output_item.done",
      item: { type: "message", id: "m", content: [{ type: "output_text", text: "Hi." }] },
    },
    { type: "response.completed", response: { status: "completed", usage: { input_tokens: 900, output_tokens: 1 } } },
  ];
  const chat = [chunk({ content: "Hi." }, "stop", { usage: { prompt_tokens: 900, completion_tokens: 1 } })];

  test.each([
    ["azure/gpt-6.2-sol", "AZURE_OPENAI", completed, "/responses", "api-key"],
    ["xai/grok-4.7", "XAI", completed, "/responses", "authorization"],
    ["mistral/mistral-medium-latest", "MISTRAL", chat, "/v1/chat/completions", "authorization"],
    ["deepseek/deepseek-v4-pro", "DEEPSEEK", chat, "/chat/completions", "authorization"],
    ["kimi/kimi-k3.1-pro", "MOONSHOT", chat, "/chat/completions", "authorization"],
    ["glm/glm-5.4", "ZAI", chat, "/chat/completions", "authorization"],
    ["groq/openai/gpt-oss-120b", "GROQ", chat, "/chat/completions", "authorization"],
    [
      "vertex/gemini-3.8-flash",
      "GOOGLE_CLOUD",
      fromGemini([{ text: "Hi." }]),
      ":streamGenerateContent",
      "x-goog-api-key",
    ],
  ])("%s is called as baton, with its key, and priced", async (name, prefix, events, path, header) => {
    using vendor = replaying(events);
    const urlName = prefix === "AZURE_OPENAI" ? prefix : name.replace(/\/.*/, "").toUpperCase();
    const reply = await askOf(
      modelAt(connect(name, { [`${prefix}_API_KEY`]: "k-1", [`${urlName}_BASE_URL`]: vendor.url })),
      denied,
    );
    expect(reply).toMatchObject({ text: "Hi.", model: name, tokens: { input: 900 } });
    expect(reply.tokens?.cost).toBeGreaterThan(0);
    const { url, headers } = vendor.sent[0] as Sent;
    expect(url.pathname).toEndWith(path);
    expect([headers.get(header), headers.get("user-agent")]).toEqual([
      expect.stringMatching(/^(Bearer )?k-1$/),
      "baton/0.0.0",
    ]);
    expect([...headers.keys()].filter((each) => each.startsWith("x-stainless"))).toEqual([]);
  });

  /** A frame of AWS's event stream: lengths, their checksum, headers, JSON and a checksum of all. */
  function frame(type: string, payload: object): Buffer {
    const int = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
    const header = ([name, value]: string[]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);
    const headers = Buffer.concat(
      [
        [":event-type", type],
        [":message-type", "event"],
      ].map(header),
    );
    const body = Buffer.from(JSON.stringify(payload));
    const prelude = Buffer.concat([int(16 + headers.length + body.length), int(headers.length)]);
    const message = Buffer.concat([prelude, int(Bun.hash.crc32(prelude)), headers, body]);
    return Buffer.concat([message, int(Bun.hash.crc32(message))]);
  }

  test("Bedrock is called with a signature from the task's own credentials, and its throttling is waited out", async () => {
    const frames = [
      frame("messageStart", { role: "assistant" }),
      frame("contentBlockDelta", { contentBlockIndex: 0, delta: { text: "Hi." } }),
      frame("messageStop", { stopReason: "end_turn" }),
      frame("metadata", { usage: { inputTokens: 900, outputTokens: 1 } }),
    ];
    const throttled = () =>
      Response.json({ message: "Slow down." }, { status: 429, headers: { "x-amzn-errortype": "ThrottlingException" } });
    using aws = replaying(throttled, throttled, throttled, new Response(Buffer.concat(frames)));
    const variables = {
      BEDROCK_BASE_URL: aws.url,
      AWS_REGION: "eu-west-1",
      AWS_ACCESS_KEY_ID: "AKIDUMMY",
      AWS_SECRET_ACCESS_KEY: "dummy",
    };
    const reply = askOf(
      modelAt(connect("bedrock/global.anthropic.claude-sonnet-5-5", variables), { limits: { firstWaitMs: 1 } }),
      denied,
    );
    expect(await reply).toMatchObject({ text: "Hi.", tokens: { input: 900 } });
    expect(reply.seen.waits[0]).toMatchObject({ cause: "limited" });
    expect(aws.sent.at(-1)?.headers.get("authorization")).toMatch(/Credential=AKIDUMMY\/\d+\/eu-west-1\/bedrock/);
  });
});

describe("the scripted model, against the vendors' own clients", () => {
  const answer = { text: "Hello.", ...call("read", { path: "a" }) };

  test("Anthropic's client reads the scripted stream", async () => {
    server.script(answer);
    const theirs = await new Anthropic({ apiKey: MODEL_KEY, baseURL: server.url }).messages
      .stream({ model: "m", max_tokens: 9, messages: [{ role: "user", content: [{ type: "text", text: "hi" }] }] })
      .finalMessage();
    expect(theirs.content).toMatchObject([{ text: "Hello." }, { input: { path: "a" } }]);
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
  ["needs content or calls", [{ role: "assistant", content: " " }]],
])("the scripted model refuses a broken history: %s", async (rule, rest) => {
  const response = await fetch(`${server.url}/v1/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${MODEL_KEY}` },
    body: JSON.stringify({ model: "m", stream: true, messages: [{ role: "user", content: "a" }, ...rest] }),
  });
  expect(response.status).toBe(400);
  expect(server.violations.splice(0)).toEqual([expect.stringContaining(rule)]);
});
