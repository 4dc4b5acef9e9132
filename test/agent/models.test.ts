import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { MAX_IMAGE_BASE64_BYTES } from "../../src/agent/models/request/history";
import type { Message } from "../../src/agent/ports";
import { APIS, after, ask, refused, serveEachTest, server, TOOLS, user } from "../support/exchange";
import * as scripted from "../support/model";

const { call, cut, fail, hang, held, malformed, refusal } = scripted;

serveEachTest();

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
    expect(await refused(ask(api, undefined, { limits: { patienceMs: 50 } }))).toContain("the stream ended early");
  });

  test("a stalled stream is given up, and says so", async () => {
    server.script(hang("Wai"));
    expect(await refused(ask(api, undefined, { limits: { silenceMs: 50, patienceMs: 0 } }))).toContain("silent for");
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

  test("an empty reply after a tool's result is asked for again, with a hint, and never ends the turn", async () => {
    server.script(call("read"), ["", "Done.", ""]);
    const history = [user("go"), ...after(await ask(api))];
    expect((await ask(api, history)).text).toBe("Done.");
    expect(server.requests.slice(1).map(({ last }) => last.includes("was empty"))).toEqual([false, true]);
    expect(await refused(ask(api, history))).toContain("cannot be used");
  });

  test("reasoning streams apart from the text, and the reply names its model", async () => {
    server.script({ thinking: "Let me see.", text: "Hi." });
    const reply = ask(api);
    expect(await reply).toMatchObject({ text: "Hi.", reasoning: "Let me see.", model: `${api}/scripted` });
    // The scripted Responses stream gives its reasoning only whole.
    expect(reply.seen).toMatchObject({ text: "Hi.", reasoning: api === "responses" ? "" : "Let me see." });
  });

  test("the effort that the user chose is sent, and otherwise none", async () => {
    server.script("Hi.");
    await ask(api, undefined, { model: "claude-next" });
    await ask(api, undefined, { model: "claude-next", prompt: { effort: "low" } });
    expect(server.requests.map(({ raw }) => /effort":"(\w+)/.exec(raw)?.[1])).toEqual([undefined, "low"]);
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
    server.script({ calls }, { calls }, "Done.");
    const history = [user("go")];
    for (let turn = 0; turn < 2; turn++) {
      const reply = await ask(api, history);
      expect(new Set(reply.calls.map(({ id }) => id)).size).toBe(4);
      expect(reply.calls.map((made) => made.arguments)).toEqual(Array(4).fill("{}"));
      history.push(...after(reply));
    }
    expect(await ask(api, history)).toMatchObject({ text: "Done.", end: "finished" });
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

test("a Chat Completions history sent step by step is the same request as when it is sent at once", async () => {
  // In a small window, the reply's limit shows pi-ai's estimate of the prompt.
  const options = { model: "gpt-4o", config: { context_window: 12_000, max_output_tokens: 10_000 } };
  const history = [user("hello")];
  server.script(
    ...Array.from({ length: 7 }, (_, step) =>
      call("read", { path: `"baton":"prefix" $& ${"안녕".repeat(99 * step)}` }),
    ),
  );
  for (let step = 0; step < 5; step++) history.push(...after(await ask("openai", history, options)));
  await ask("openai", history, options);
  await ask("openai", structuredClone(history), options);
  const bodies = server.requests.map(({ raw }) => raw);
  expect(bodies.at(-1)).toBe(bodies.at(-2));
  const limits = bodies.map((body) => /"max_\w*tokens":(\d+)/.exec(body)?.[1]);
  expect(new Set(limits).size).toBe(6);
});
