import { describe, expect, test } from "bun:test";
import { TooLong } from "../../src/agent/ports";
import { ask, refused, serveEachTest, server } from "../support/exchange";
import * as scripted from "../support/model";

const { fail, MODEL_KEY } = scripted;

serveEachTest();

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
