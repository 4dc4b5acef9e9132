/** Which provider a task reaches: its route across shells, restarts and devices, its fallbacks, and the way there. */
import { describe, expect, test } from "bun:test";
import {
  call,
  delegate,
  fail,
  hang,
  MODEL_KEY,
  type ModelRequest,
  scriptedModel,
  type Turn,
} from "../../support/model";
import { certificate } from "../../support/tls";
import { jsonLines, until, type World, world } from "../../support/world";

const SUMMARISE = "Summarise this transcript";
const NO_KEYS = { BATON_MODEL: undefined, ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };

/** A second provider. */
function otherModel() {
  const model = scriptedModel();
  const table = (name: string) => `[providers.${name}]\nbase_url = "${model.url}/v1"\napi_key = "${MODEL_KEY}"\n`;
  return { ...model, table, [Symbol.dispose]: model.stop };
}

/** A proxy in front of the scripted model, through which any host's name leads there. It lists the hosts asked for. */
function proxyTo({ model }: World) {
  const hosts: string[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { method, headers } = request;
      const { host, pathname } = new URL(request.url);
      hosts.push(host);
      return fetch(model.url + pathname, { method, headers, body: (await request.text()) || undefined });
    },
  });
  const at = (host: string) => ({ HTTP_PROXY: server.url.origin, ANTHROPIC_BASE_URL: `http://${host}` });
  return { hosts, at, url: server.url.origin, [Symbol.dispose]: () => void server.stop(true) };
}

describe("a task stays with the provider that was chosen for it", () => {
  test("a device where its name leads elsewhere declines it, unless the user names that model", async () => {
    await using w = await world();
    using proxy = proxyTo(w);
    const [laptop, desk] = [w.device("laptop", proxy.at("gateway.test")), w.device("desk", proxy.at("cloud.test"))];
    w.model.script("One.", "Two.", "Three.");
    const { id } = await laptop.json(["run", "go"], { cwd: w.repo() });
    await w.pair(laptop, desk);
    const { stderr } = await laptop.run(["handoff", id, "--to", "desk", "--anyway"]);
    expect(stderr).toMatch(/is at gateway.test.*leads to cloud.test.*--model anthropic\/scripted/s);
    expect(proxy.hosts).toEqual(["gateway.test"]);

    await laptop.ok(["handoff", id, "--to", "desk", "--model", "anthropic/scripted"]);
    await desk.ok(["send", id, "more"]);
    await desk.when(id, ({ answer }) => answer === "Two.");
    expect(proxy.hosts.at(-1)).toBe("cloud.test");
    // That choice was for the stay on desk.
    await desk.ok(["handoff", id, "--to", "laptop"]);
    await laptop.ok(["send", id, "again"]);
    const view = await laptop.when(id, ({ answer }) => answer === "Three.");
    expect([proxy.hosts.at(-1), view.route?.hosts]).toEqual(["gateway.test", { anthropic: "gateway.test" }]);
  });

  test("a device that lacks its provider declines it, and after a takeover there it pauses", async () => {
    await using w = await world();
    using own = otherModel();
    const [laptop, desk] = [w.device("laptop"), w.device("desk")];
    laptop.configure(own.table("private"));
    own.script(hang());
    await w.pair(laptop, desk);
    const task = await laptop.start("go", { cwd: w.repo(), flags: ["--model", "private/m"] });
    expect((await laptop.run(["handoff", task, "--to", "desk"])).stderr).toContain("--model anthropic/scripted");
    await desk.reaches(task, "running");
    await laptop.kill();
    await desk.ok(["takeover", task, "--yes"]);
    await desk.ok(["resume", task]);
    await desk.when(task, ({ notice }) => notice?.includes("private/m"));
    expect(w.model.requests).toEqual([]);
  });

  test("after a takeover, another model of its provider does not go to the host that the config has there", async () => {
    await using w = await world();
    using proxy = proxyTo(w);
    const [laptop, desk] = ["laptop", "desk"].map((name) => w.device(name, { HTTP_PROXY: proxy.url }));
    const at = (host: string) => `[providers.work]\nbase_url = "http://${host}/v1"\napi_key = "${MODEL_KEY}"`;
    laptop.configure(at("gateway.test"));
    desk.configure(at("cloud.test"));
    w.model.script(hang());
    await w.pair(laptop, desk);
    const task = await laptop.start("go", { cwd: w.repo(), flags: ["--model", "work/m"] });
    await desk.reaches(task, "running");
    await laptop.kill();
    await desk.ok(["takeover", task, "--yes"]);
    expect((await desk.run(["send", task, "/model work/larger"])).stderr).toContain("leads to cloud.test");
    expect(proxy.hosts).not.toContain("cloud.test");
  });

  test("after a restart without its gateway it pauses, until the user accepts the new address", async () => {
    await using w = await world();
    using proxy = proxyTo(w);
    const laptop = w.device("laptop", proxy.at("cloud.test"));
    w.model.script([hang(), "Done."]);
    const task = await laptop.start("go", { env: proxy.at("gateway.test") });
    await until(() => w.model.requests.length > 0);
    await laptop.kill();
    expect((await laptop.reaches(task, "paused")).notice).toMatch(/gateway.test.*cloud.test.*\/model/);
    expect((await laptop.run(["send", task, "/model larger"])).stderr).toContain("leads to cloud.test");
    expect(proxy.hosts).toEqual(["gateway.test"]);
    await laptop.ok(["send", task, "/model anthropic/scripted"]);
    await laptop.ok(["resume", task]);
    await laptop.reaches(task, "done");
    expect(proxy.hosts).toEqual(["gateway.test", "cloud.test"]);
  });

  test("one that was given another provider than the config's gets none of the config's other models", async () => {
    await using w = await world();
    using cloud = otherModel();
    const laptop = w.device("laptop");
    const others = 'fallback = ["cloud/b"]\nsummary_model = "cloud/c"\nretry_minutes = 0\n';
    laptop.configure(`model = "cloud/a"\n${others}[profiles.quick]\nmodel = "cloud/d"\n${cloud.table("cloud")}`);
    w.model.script(delegate("look", ["read"], { profile: "quick" }), fail(503));
    const view = await laptop.reaches(await laptop.start("go"), "paused");
    expect(view.route).toMatchObject({ fallback: [], summary: null });
    expect(w.model.requests.at(-1)?.last).toContain("not at a provider that was chosen");
    expect(cloud.requests).toEqual([]);
  });

  test("with no model in the config, its other models go with the environment's", async () => {
    await using w = await world();
    using cloud = otherModel();
    using own = otherModel();
    const laptop = w.device("laptop");
    laptop.configure(`fallback = ["cloud/b"]\nretry_minutes = 0\n${cloud.table("cloud")}${own.table("private")}`);
    own.script(fail(503));
    const task = await laptop.start("go", { flags: ["--model", "private/m"] });
    await laptop.reaches(task, "paused");
    // The next daemon has no key that would pick a model.
    await laptop.kill();
    await laptop.ok(["resume", task], { env: NO_KEYS });
    await until(() => own.requests.length === 2);
    expect((await laptop.reaches(task, "paused")).route?.fallback).toEqual([]);
    expect(cloud.requests).toEqual([]);
    cloud.script("From the cloud.");
    expect((await laptop.json(["run", "go"], { env: { BATON_MODEL: "private/m" } })).answer).toBe("From the cloud.");
  });

  test("what the assistant said through one provider is not replayed to another", async () => {
    await using w = await world();
    using proxy = proxyTo(w);
    const laptop = w.device("laptop", proxy.at("gateway.test"));
    w.model.script(...Array(3).fill("The price is 42."));
    const sentAt = async (host: string) => {
      await laptop.ok(["ask", "and now?"], { env: proxy.at(host) });
      return w.model.requests.at(-1)?.raw;
    };
    await laptop.ok(["ask", "how is the merger?"]);
    expect(await sentAt("cloud.test")).not.toMatch(/merger|price is/);
    expect(await sentAt("gateway.test")).toContain("merger");
  });

  test("the assistant's model is not shown a task that uses another provider", async () => {
    await using w = await world();
    using proxy = proxyTo(w);
    const laptop = w.device("laptop", proxy.at("cloud.test"));
    w.model.scriptFor("merger", "The price is 42.");
    const { id } = await laptop.json(["run", "plan the merger"], { env: proxy.at("gateway.test") });
    w.model.script(call("tasks"), call("task", { task: id }), "I cannot see it.");
    await laptop.ok(["ask", "what is going on?"]);
    const { raw, results } = w.model.requests.at(-1) as ModelRequest;
    expect(results).toEqual([expect.stringContaining(id.slice(0, 8)), expect.stringContaining("another provider")]);
    expect(raw).not.toMatch(/merger|price is/);
  });
});

test("a fallback answers during an outage, a cheaper model writes the summary, and each record names its model", async () => {
  await using w = await world();
  using other = otherModel();
  const laptop = w.device("laptop");
  laptop.configure(`fallback = ["other/spare"]\nsummary_model = "other/cheap"\n${other.table("other")}`);
  w.model.script(call("list"), fail(429, { "retry-after": "60" }));
  other.script("", "From the spare.");
  other.scriptFor(SUMMARISE, "NOTES");
  const { id, answer } = await laptop.json(["run", "go"]);
  expect(answer).toBe("From the spare.");
  await laptop.ok(["send", id, "/compact"]);
  await laptop.when(id, ({ compacting }) => !compacting);
  const records = jsonLines(await laptop.ok(["audit", id, "--json"]));
  const authors = records.flatMap(({ kind, body }) => (kind === "reply" || kind === "compaction" ? body.model : []));
  expect(authors).toEqual(["anthropic/scripted", "other/spare", "other/cheap"]);

  laptop.configure('fallback = ["nowhere/m"]');
  expect((await laptop.run(["run", "go"])).stderr).toMatch(
    /config.toml: fallback: "nowhere\/m" names no known provider/,
  );
});

test("every device is told what a task is waiting for, and another model frees the request", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const byModel: Record<string, Turn> = {
    scripted: fail(429, {}, "Please try again in 10m."),
    mute: hang(),
    good: "Done.",
  };
  w.model.script(({ model }) => byModel[model]);
  const task = await laptop.start("go");
  const view = await desk.when(task, ({ modelWait }) => modelWait);
  expect(view).toMatchObject({ status: "running", modelWait: { detail: expect.stringContaining("429") } });
  expect(view.headline).toBe("Waiting for anthropic/scripted, which is limiting the rate · retry after 600 s");
  expect(await desk.ok(["ls"])).toContain("Waiting for anthropic/scripted");
  await desk.ok(["send", task, "/model mute"]);
  await until(() => w.model.requests.at(-1)?.model === "mute");
  await desk.ok(["send", task, "/effort low"]);
  await desk.ok(["send", task, "/model good"]);
  expect(await desk.reaches(task, "done")).toMatchObject({ modelWait: null, route: { effort: "low" } });
  expect(JSON.parse(w.model.requests.at(-1)?.raw ?? "").thinking).toMatchObject({ type: "enabled" });
});

test("Ollama is asked for a window that the model has, and a task that outgrows it keeps its goal", async () => {
  await using w = await world();
  w.ollama.pulled.set("small", ["tools"]);
  const laptop = w.device("laptop", NO_KEYS);
  const files = { a: "alpha line\n".repeat(1200), b: "beta line\n".repeat(3500) };
  const turns: Turn[] = [
    { ...call("read", { path: "a" }), thinking: "Hm." },
    call("read", { path: "b" }),
    "Both read.",
  ];
  w.model.script(...Array(4).fill(() => turns.shift()));
  w.model.scriptFor(SUMMARISE, "NOTES");
  const { id, answer } = await laptop.json(["run", "compare the two"], { cwd: w.folder(files) });
  expect([answer, (await laptop.show(id)).usage?.window]).toEqual(["Both read.", 8192]);
  expect(new Set(w.ollama.windows)).toEqual(new Set([8192]));
  expect(w.model.requests.at(-1)).toMatchObject({ goal: "compare the two", raw: expect.stringContaining("NOTES") });
});

describe("the way to the provider", () => {
  test("nothing for loopback goes to a proxy, and a task does not use the daemon's", async () => {
    await using w = await world();
    using proxy = proxyTo(w);
    const laptop = w.device("laptop", { HTTP_PROXY: proxy.url, http_proxy: proxy.url });
    w.ollama.pulled.set("small", ["tools"]);
    w.model.script("Hi.");
    await laptop.ok(["run", "go"]);
    await laptop.ok(["run", "go"], { env: NO_KEYS });
    await laptop.ok(["pair", "--json"]);
    expect((await laptop.run(["doctor"])).stdout).toMatch(/routes.* answers/);
    expect(proxy.hosts).toEqual([]);
    using own = proxyTo(w);
    await laptop.ok(["run", "go"], { env: { ...own.at("gateway.test"), http_proxy: undefined } });
    expect([proxy.hosts, own.hosts]).toEqual([[], ["gateway.test"]]);
  });

  test("what the SDKs would read from the daemon's environment reaches no request", async () => {
    await using w = await world({ api: "openai" });
    const ambient = { OPENAI_ORG_ID: "ambient", OPENAI_CUSTOM_HEADERS: "x-extra: ambient", PI_CACHE_RETENTION: "long" };
    const laptop = w.device("laptop");
    await laptop.ok(["ls"], { env: ambient });
    w.model.script("Hi.");
    await laptop.ok(["run", "go"]);
    const { headers } = w.model.requests[0];
    expect([...headers.values()].join()).not.toContain("ambient");
    expect(headers.get("user-agent")).toMatch(/^baton\/\d/);
  });

  test("an untrusted certificate is named as the cause, at once", async () => {
    await using w = await world();
    const { cert, key } = certificate(w.folder());
    const tls = { cert: Bun.file(cert), key: Bun.file(key) };
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: () => new Response() });
    const laptop = w.device("laptop", { ANTHROPIC_BASE_URL: `https://localhost:${server.port}` });
    const { notice } = await laptop.reaches(await laptop.start("go"), "paused");
    expect(notice).toMatch(/certificate of localhost:\d+ is not trusted.*NODE_EXTRA_CA_CERTS/);
  });
});
