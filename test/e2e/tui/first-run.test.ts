import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { openKeychain } from "../../support/keychain";
import { call, scriptedModel } from "../../support/model";
import { openTerminal } from "../../support/terminal";
import { BINARY, type TestDevice, type World, world, writeFiles } from "../../support/world";

const KEY = "sk-saved-0123456789abcdef";
const newcomer = (w: World, env = {}) =>
  w.device("laptop", { BATON_MODEL: undefined, ANTHROPIC_API_KEY: undefined, ...env });
const fileOf = (device: TestDevice, name: string) => readFileSync(join(device.home, name), "utf8");

async function piped(device: TestDevice, input: string, args: string[]) {
  const child = Bun.spawn([BINARY, ...args], { env: device.env, stdin: Buffer.from(input), stderr: "pipe" });
  const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text()]);
  return { code: await child.exited, said: stdout + stderr };
}

describe("with no config", () => {
  test("a local Ollama's newest model that can call tools is used", async () => {
    await using w = await world();
    const laptop = newcomer(w);
    w.ollama.pulled.set("embedder", ["embedding"]).set("giant:cloud", ["tools"]);
    expect((await laptop.run(["run", "hello"])).stderr).toMatch(/baton setup.*ollama pull/s);
    w.ollama.pulled.set("coder:8b", ["completion", "tools"]).set("older", ["tools"]);
    w.model.script("Hello from nearby.");
    expect(await laptop.ok(["run", "hello"])).toContain("Hello from nearby.");
    expect(w.model.requests[0]?.model).toBe("coder:8b");
  });

  test("an installed agent does the task, until there is a key", async () => {
    await using w = await world();
    const script = JSON.stringify({ hello: [{ say: "Hello from outside." }] });
    const puppet = `${realpathSync(process.execPath)} ${join(import.meta.dir, "../../support/acp-agent.ts")}`;
    const bin = w.folder({ "claude-agent-acp": `#!/bin/sh\nSCRIPT='${script}' exec ${puppet}` });
    chmodSync(join(bin, "claude-agent-acp"), 0o755);
    // The first preset, in the first folder, so that none of the developer's own is reached.
    const laptop = newcomer(w, { BATON_AGENT: undefined, PATH: `${bin}:${process.env.PATH}` });
    laptop.configure(
      `[agents.claude]\nread = ${JSON.stringify([join(import.meta.dir, "../../.."), realpathSync(process.execPath)])}`,
    );
    const task = await laptop.start("hello");
    const ask = await laptop.asked(task);
    expect(ask?.card?.action).toBe("Start Claude Code");
    await laptop.ok(["approve", ask?.id ?? ""]);
    expect((await laptop.reaches(task, "done")).answer).toBe("Hello from outside.");
    expect(await laptop.ok(["doctor"])).toContain("Claude Code does the tasks");
    w.model.script("Hello from the model.");
    const keyed = { env: { ANTHROPIC_API_KEY: KEY } };
    expect(await laptop.ok(["run", "hello"], keyed)).toContain("Hello from the model.");
    await laptop.ok(["setup", "--agent", "claude"]);
    expect(await laptop.ok(["run", "hello"], keyed)).toContain("Hello from outside.");
    await laptop.ok(["setup", "anthropic", "--file"], keyed);
    expect(await laptop.ok(["run", "hello"])).toContain("Hello from the model.");
  });

  test("bare baton asks for a key, does not show it, tries it, and then opens", async () => {
    await using w = await world();
    const strict = scriptedModel({ key: KEY });
    using _ = { [Symbol.dispose]: () => void strict.stop() };
    const laptop = newcomer(w, { ANTHROPIC_BASE_URL: strict.url });
    strict.script("All set.");
    await using terminal = openTerminal(laptop, w.folder(), ["say hello"]);
    await terminal.shows("Where should the model come from?");
    terminal.enter("anthropic");
    await terminal.shows("API key");
    terminal.enter("sk-mistyped-key\r");
    await terminal.shows("did not accept");
    expect(terminal.text()).not.toContain("mistyped");
    expect(existsSync(join(laptop.home, "keys.json"))).toBe(false);
    terminal.enter("n\r1");
    await terminal.shows(/API key.*: *\n*$/);
    terminal.enter(`${KEY}\r`);
    await terminal.shows("All set.");
    expect(strict.requests[0]?.key).toBe(KEY);
  });
});

describe("a saved key", () => {
  test("is in a file that only the user can read and no task can, and outlives the daemon", async () => {
    await using w = await world();
    const laptop = newcomer(w);
    expect(await piped(laptop, `\ufeff${KEY}\r\n`, ["setup", "anthropic", "--file"])).toMatchObject({ code: 0 });
    const path = join(laptop.home, "keys.json");
    expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(fileOf(laptop, "config.toml")).not.toContain(KEY);
    await laptop.kill();
    expect(await laptop.ok(["exec", "--", "cat", path])).toContain("[masked secret]");

    writeFiles(w.root, { "look.sh": `rev ${path}; env | rev` });
    w.model.script(call("read", { path }), call("bash", { command: "sh look.sh" }), "Done.");
    await laptop.ok(["run", "--auto", "look"], { cwd: w.root });
    const seen = w.model.requests.at(-1)?.results.join("\n");
    expect(w.model.requests.at(-1)?.key).toBe(KEY);
    expect(seen).toContain("baton's own files");
    expect(seen).toContain("=HTAP");
    expect(seen).not.toContain([...KEY].reverse().join(""));

    await laptop.ok(["setup", "anthropic", "--remove"]);
    expect((await laptop.run(["run", "again"])).stderr).toContain("baton setup anthropic");
  });

  test("stays with the gateway that the shell named, not the vendor", async () => {
    await using w = await world();
    const laptop = newcomer(w);
    expect((await piped(laptop, KEY, ["setup", "anthropic", "--file"])).said).toContain(`is for ${w.model.url}`);
    expect(fileOf(laptop, "config.toml")).toContain(`base_url = "${w.model.url}"`);
  });

  test("goes to the keychain where there is one", async () => {
    await using w = await world();
    using keychain = await openKeychain(w);
    const { address, held } = keychain;
    const laptop = newcomer(w, { DBUS_SESSION_BUS_ADDRESS: address });
    expect((await piped(laptop, KEY, ["setup", "anthropic"])).said).toContain("The key is in the keychain.");
    expect(held()).toContain(KEY);
    expect(fileOf(laptop, "keys.json")).not.toContain(KEY);
    await laptop.kill();
    const away = await laptop.run(["run", "hello"], { env: { DBUS_SESSION_BUS_ADDRESS: `${address}-gone` } });
    expect(away.stderr).toContain("baton setup anthropic --file");
    await laptop.kill();
    w.model.script("Hello.");
    await laptop.ok(["run", "hello"]);
    expect(w.model.requests[0]?.key).toBe(KEY);
    await laptop.ok(["setup", "anthropic", "--remove"]);
    expect(held()).toBe("");
  });

  test("for a server of one's own keeps the config's other lines, and goes to no other address", async () => {
    await using w = await world();
    const laptop = newcomer(w);
    laptop.configure('# mine\r\nmodel = "old/one"\r\n\r\n[handoff]\r\naccept = false\r\n');
    const setup = (url: string) => ["setup", "lab", "--base-url", url, "--model", "org/coder", "--file"];
    expect(await piped(laptop, KEY, setup(`${w.model.url}/v1`))).toMatchObject({ code: 0 });
    expect(fileOf(laptop, "config.toml")).toBe(
      `# mine\r\nmodel = "lab/org/coder"\r\n\r\n[handoff]\r\naccept = false\r\n\r\n[providers.lab]\r\nbase_url = "${w.model.url}/v1"\r\n`,
    );
    w.model.script("Hello.");
    await laptop.ok(["run", "hello"]);
    expect(w.model.requests[0]).toMatchObject({ key: KEY, model: "org/coder" });
    expect((await piped(laptop, "", setup(w.ollama.url))).said).toContain("another address");
  });
});

test("doctor checks each part, and fails only for what is set up and broken", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const statuses = async () => {
    const { code, stdout } = await laptop.run(["doctor", "--json"]);
    const checks: { name: string; status: string }[] = JSON.parse(stdout);
    return { code, ...Object.fromEntries(checks.map(({ name, status }) => [name, status])) };
  };
  const good = { code: 0, daemon: "ok", config: "ok", model: "ok", sandbox: "ok" };
  expect(await statuses()).toMatchObject({ ...good, desktop: "off", routes: "off", push: "off" });
  await laptop.json(["pair"]);
  await laptop.ok(["notify", "ntfy", w.ollama.url]);
  expect(await statuses()).toMatchObject({ ...good, routes: "ok", push: "ok" });

  const gone = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("", { status: 502 }) });
  using _ = { [Symbol.dispose]: () => void gone.stop(true) };
  await laptop.json(["pair", "--url", gone.url.origin]);
  await laptop.ok(["notify", "ntfy", gone.url.href]);
  await laptop.run(["notify", "test"]);
  laptop.configure("ask_minutes = 0");
  expect(await statuses()).toMatchObject({ code: 1, config: "fix", model: "fix", routes: "fix", push: "fix" });
});

test.each(["anthropic", "openai", "responses"])("the first request over %s is under 8,000 bytes", async (api) => {
  await using w = await world();
  const laptop = w.device("laptop", { BATON_MODEL: "own/a-model-with-a-name-of-usual-length" });
  const address = api === "anthropic" ? w.model.url : `${w.model.url}/v1`;
  laptop.configure(`[providers.own]\napi = "${api}"\nbase_url = "${address}"\napi_key = "a-key-for-this-test"`);
  w.model.script("Done.");
  await laptop.ok(["run", "Fix the failing test in src/sum.js, and say what was wrong."], { cwd: w.repo() });
  const [first] = w.model.requests;
  expect(first.api).toBe(api);
  expect(Buffer.byteLength(first.raw)).toBeLessThan(8000);
});

test.each([
  [{ ".config/git/ignore": "*.mine\n" }],
  [{ ".gitconfig": '[core]\r\n\texcludesFile = "~/my rules" # all\r\n', "my rules": "\ufeff*.mine\r\n" }],
])("search obeys the user's global ignore file, as git does: %j", async (files) => {
  await using w = await world();
  const laptop = w.device("laptop");
  writeFiles(laptop.userHome, files);
  const cwd = w.repo({ ".gitignore": "!kept.mine" });
  writeFiles(cwd, { "a.mine": "word", "kept.mine": "word" });
  w.model.script(call("search", { pattern: "word" }), "Done.");
  await laptop.ok(["run", "find"], { cwd });
  expect(w.model.requests.at(-1)?.last).toBe("kept.mine:1:word");
});

test("a model in the config that names no provider is traced to its key", async () => {
  await using w = await world();
  const laptop = newcomer(w);
  laptop.configure('model = "qwen3"');
  expect((await laptop.run(["run", "hi"])).stderr).toContain('config.toml: model: "qwen3" names no known provider');
});
