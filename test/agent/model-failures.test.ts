import { describe, expect, test } from "bun:test";
import { modelAt } from "../../src/agent/models";
import { Failure } from "../../src/agent/models/failure";
import { TooLong } from "../../src/agent/ports";
import {
  ask,
  askOf,
  chunk,
  connect,
  QUICK,
  refused,
  rejection,
  replaying,
  said,
  serveEachTest,
  server,
  user,
} from "../support/exchange";
import * as scripted from "../support/model";

const { fail, MODEL_KEY } = scripted;

serveEachTest();

describe("failures", () => {
  test.each([
    [{ status: 429, code: "insufficient_quota" }, "out of credit"],
    [fail(429, {}, "Your account is suspended due to insufficient balance, please recharge"), "out of credit"],
    [fail(429, {}, "余额不足或无可用资源包,请充值。"), "out of credit"],
    [fail(429, {}, "Your team has either used all available credits or reached its monthly limit"), "out of credit"],
    [fail(500, {}, "model requires more system memory (9.1 GiB) than is available (6.2 GiB)"), "context_window"],
    [fail(429, { "retry-after": "3600" }), "Resume in 3600 s"],
    [fail(503, { "x-should-retry": "false" }), "failing or overloaded"],
    [fail(404), "Check the model's name"],
    [{ status: 400, code: "model_not_found", message: "The model 'x' does not exist." }, "Check the model's name, or"],
    [fail(400, {}, "prompt is too long"), "grown too long"],
    [fail(400, {}, `API key not valid: ${MODEL_KEY}`), "API key not valid: [key]"],
    [fail(307, { location: "/v1/elsewhere" }), "Check the base URL"],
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
    [400, "the input length exceeds the context length", undefined],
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
    const reply = ask("anthropic", undefined, { signal: stop.signal, limits: { patienceMs: 200_000 } });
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
    expect(await refused(ask("openai", undefined, { limits: { streamBytes: 1000 } }))).toContain("did not end");
  });
});

describe("waiting", () => {
  test.each([
    ['{"error":{"message":"Quota exceeded.","details":[{"retryDelay":"29s"}]}}', 29_000],
    ['[{"error":{"message":"Please retry in 28.5s."}}]', 28_500],
    ['{"error":{"message":"Limit 6000, Used 5000. Please try again in 1m2.5s. Need more?"}}', 62_500],
    ['{"error":{"message":"Please try again in 250ms."}}', 250],
    ['{"error":{"message":"Please retry after 20 seconds."}}', 20_000],
    ['{"error":{"message":"Try again later, or upgrade for 20 models."}}', undefined],
  ])("%s asks for a wait of %p ms", async (body, ms) => {
    expect((await Failure.ofResponse(new Response(body, { status: 429 }))).waitMs).toBe(ms);
  });

  test("a wait that the body asks for is kept, and shown meanwhile", async () => {
    using limited = replaying(rejection("Please try again in 29s.", 429));
    const stop = new AbortController();
    const reply = ask("openai", undefined, { url: limited.url, signal: stop.signal, limits: { patienceMs: 60_000 } });
    await reply.seen.first.promise;
    stop.abort(new Error("stopped"));
    await expect(reply).rejects.toThrow("stopped");
    expect(reply.seen.waits).toMatchObject([{ model: "openai/scripted", cause: "limited", seconds: 29 }]);
    expect(limited.sent).toHaveLength(1);
  });

  test("an outage is outlasted however many attempts it takes", async () => {
    server.script([...Array(40).fill(fail(503)), "Back."]);
    expect((await ask("openai")).text).toBe("Back.");
  });

  test("a model that says nothing is shown as silent", async () => {
    const turn = scripted.held("", "Late.");
    server.script(turn);
    const reply = ask("openai", undefined, { limits: { quietMs: 20 } });
    await reply.seen.first.promise;
    turn.release();
    expect((await reply).text).toBe("Late.");
    expect(reply.seen.waits[0]).toEqual({ model: "openai/scripted", cause: "silent" });
  });
});

describe("a failed turn is no answer", () => {
  test.each(["network_error", "function_call_filter: MALFORMED_FUNCTION_CALL", "abort"])(
    "the finish reason %j is retried, and then refused",
    async (reason) => {
      const failed = [chunk({ content: "I will" }, reason)];
      using once = replaying(failed, said("Whole."));
      expect((await ask("openai", undefined, once)).text).toBe("Whole.");
      using always = replaying(failed);
      expect(await refused(ask("openai", undefined, { ...always, limits: { patienceMs: 50 } }))).toContain(reason);
    },
  );

  test.each([
    '<tool_call>\n{"name": "read", "arguments": {"path": "a"}}\n</tool_call>',
    'I will read it.\n```json\n{"name": "read", "arguments": {"path": "a"}}\n```',
    '{"name": "read", "parameters": {"path": "a"}}',
    "<function=read>\n<parameter=path>a</parameter>\n</function>",
    '[TOOL_CALLS]read[ARGS]{"path": "a"}',
    '[TOOL_CALLS][{"name": "read", "arguments": {"path": "a"}}]',
    '{"type": "function", "function": {"name": "read", "arguments": "{}"}}',
    "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
    '<|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{"path": "a"}<|tool_call_end|>',
    '<|channel|>commentary to=functions.read <|constrain|>json<|message|>{"path": "a"}',
    '<｜tool▁call▁begin｜>read<｜tool▁sep｜>{"path": "a"}<｜tool▁call▁end｜>',
    'I will open it.\n<tool_call>\n{"name": "open_file", "arguments": {"path": "a"}}\n</tool_call>',
    '<function_calls>\n<invoke name="read">\n</invoke>\n</function_calls>',
  ])("%j is a call written out, and is asked for again", async (text) => {
    server.script([text, scripted.call("read")]);
    expect((await ask("openai")).calls).toMatchObject([{ name: "read" }]);
    expect(server.requests[1]?.last).toContain("nothing ran");
  });

  test.each([
    'A call looks like {"name": "read", "arguments": {}}, which the server parses.',
    'Here is package.json:\n```json\n{\n  "name": "read",\n  "version": "1.0.0"\n}\n```',
    '```json\n{"name": "get_weather", "arguments": {"city": "Oslo"}}\n```',
    "It prints <function load at 0x7f3a> because it is never called. Write:\n```python\ndata = f.read()\n```",
    'Add to launch.json:\n```json\n{\n  "type": "node",\n  "args": ["read", "notes.txt"]\n}\n```',
    "The template wraps each call in <tool_call>. I changed the parser:\n```js\nconst text = stream.read();\n```",
  ])("%j is an answer", async (text) => {
    server.script(text);
    expect((await ask("openai")).text).toBe(text);
  });

  test("a reply that ends for a call, and holds none, is asked for again", async () => {
    using dropping = replaying([chunk({ content: "I will read it." }, "tool_calls")], said("Whole."));
    expect((await ask("openai", undefined, dropping)).text).toBe("Whole.");
    expect(dropping.sent[1]?.body.messages.at(-1).content).toContain("did not arrive");
  });

  test("a call that the server could not parse is asked for again, with the reason", async () => {
    const error = { message: "missing properties: 'path'", type: "invalid_request_error", code: "tool_use_failed" };
    using groq = replaying([chunk({ reasoning: "Hm." }), { error }], said("Fine."));
    expect((await ask("openai", undefined, groq)).text).toBe("Fine.");
    expect(groq.sent[1]?.body.messages.at(-1).content).toContain("missing properties");
  });

  test("a count far below the prompt's size is a cut, and a true count is not", async () => {
    const long = [user("word ".repeat(9000))];
    server.script([
      { text: "Eh?", usage: { input: 4090 } },
      { text: "Yes.", usage: { input: 9010 } },
    ]);
    expect(await ask("openai", long).catch((error) => error)).toMatchObject({ window: 4096, model: "openai/scripted" });
    expect((await ask("openai", long)).text).toBe("Yes.");
  });

  // The counts are those of OpenAI's o200k tokenizer.
  test.each([
    ["यह एक छोटा सा वाक्य है जिसमें कई मात्राएँ हैं। ", 15],
    ["self.user_name.first_letter(value)\n", 7],
  ])("a true count of %j is no cut", async (line, tokens) => {
    server.script({ text: "Yes.", usage: { input: 1000 * tokens } });
    expect((await ask("openai", [user(line.repeat(1000))])).text).toBe("Yes.");
  });
});

describe("advice", () => {
  test("a stream that cannot be parsed is not blamed on the network", async () => {
    using other = replaying(new Response("data: {oops\n\n"));
    expect(await refused(ask("anthropic", undefined, other))).toMatch(/not in the format of the "anthropic" API/);
  });

  test("an error that comes with status 200 counts as the status that it names, if any", async () => {
    using lost = replaying(Response.json({ error: "Unexpected endpoint or method." }));
    expect(await refused(ask("openai", undefined, lost))).toContain("did not answer as a model server");
    using busy = replaying(rejection("Busy.", 200, { code: 429 }), said("Fine."));
    expect((await ask("openai", undefined, busy)).text).toBe("Fine.");
  });

  test("a cloud's own credentials are not blamed on a key that is not set", async () => {
    using aws = replaying(Response.json({ message: "The security token is expired" }, { status: 403 }));
    const variables = { BEDROCK_BASE_URL: aws.url, AWS_ACCESS_KEY_ID: "dummy", AWS_SECRET_ACCESS_KEY: "dummy" };
    const why = await refused(askOf(modelAt(connect("bedrock/m", variables))));
    expect(why).toMatch(/is expired.*AWS credentials/);
    expect(why).not.toContain("AWS_BEARER_TOKEN_BEDROCK");
  });

  test("OpenRouter's error comes with the cause from the provider behind it", async () => {
    const metadata = { raw: JSON.stringify({ error: { message: "This model is busy upstream." } }) };
    using router = replaying(rejection("Provider returned error", 429, { code: 429, metadata }));
    expect(await refused(ask("openai", undefined, { ...router, limits: { patienceMs: 0 } }))).toContain(
      "busy upstream",
    );
  });

  test.each(["openrouter", "gateway"])(
    "a wrong key is found out though %s lists its models to anyone",
    async (provider) => {
      using open = Bun.serve({
        hostname: "127.0.0.1",
        port: 0,
        fetch({ url, headers }) {
          if (url.endsWith("/models")) return Response.json({ data: [] });
          return headers.get("authorization") === "Bearer right" ? rejection("no messages") : rejection("No auth", 401);
        },
      });
      const transport = {
        adapters: {},
        fetch: (url: string, init: RequestInit) => fetch(url.replace("http://box.test/", open.url.href), init),
      };
      const check = (api_key: string) =>
        modelAt({
          ...connect(`${provider}/m`, {}, { [provider]: { base_url: "http://box.test/v1", api_key } }),
          transport,
        }).check?.();
      await expect(check("wrong")).rejects.toThrow("did not accept its API key");
      await check("right");
    },
  );
});

describe("fallbacks", () => {
  const at = (name: string, url: string) => connect(`${name}/m`, {}, { [name]: { base_url: url } });
  const withFallback = (own: string, other: string, limits = {}) =>
    modelAt(at("own", own), {
      fallbacks: [
        { name: "keyless/m", open: async () => connect("anthropic/m", {}) },
        { name: "other/m", open: async () => at("other", other) },
      ],
      limits: { ...QUICK, patienceMs: 120_000, ...limits },
    });

  test.each([
    ["a long rate limit", rejection("Try again in 60s.", 429)],
    ["a spent quota", rejection("No more.", 429, { code: "insufficient_quota" })],
    ["empty replies", said("")],
  ])("after %s the next model that can be used answers, and the reply names it", async (_, failure) => {
    using own = replaying(failure);
    using other = replaying(said("Here."));
    expect(await askOf(withFallback(own.url, other.url))).toMatchObject({ text: "Here.", model: "other/m" });
  });

  test("a model that has asked for a wait is left alone meanwhile, and one that is back is used again", async () => {
    using own = replaying(rejection("Try again in 60s.", 429));
    using back = replaying(rejection("Down.", 503), said("Back."));
    using other = replaying(said("Here."));
    const limited = withFallback(own.url, other.url);
    await askOf(limited);
    await askOf(limited);
    expect([own.sent.length, other.sent.length]).toEqual([1, 2]);
    expect((await askOf(withFallback(back.url, other.url))).model).toBe("own/m");
  });

  test("a wait that outlasts the patience is not sat out when the fallback fails later", async () => {
    using own = replaying(rejection("Try again in 20h.", 429));
    using other = replaying(said("Here."), rejection("Bad key.", 401));
    const model = withFallback(own.url, other.url);
    await askOf(model);
    expect(await refused(askOf(model))).toMatch(/limiting the rate.*Fallback other.*did not accept/s);
    expect(own.sent).toHaveLength(1);
  });

  test("a wrong key is not hidden by a fallback", async () => {
    using own = replaying(rejection("Bad key.", 401));
    using other = replaying(said("Here."));
    expect(await refused(askOf(withFallback(own.url, other.url)))).toContain("did not accept the API key");
    expect(other.sent).toEqual([]);
  });

  test("when none answers, the refusal says why for each", async () => {
    using down = replaying(rejection("Down.", 503));
    const why = await refused(askOf(withFallback(down.url, down.url, { patienceMs: 20 })));
    expect(why).toMatch(/failing or overloaded.*\nFallback keyless.*no key.*\nFallback other.*failing/);
  });
});
