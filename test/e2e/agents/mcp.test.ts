import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { reference, setUp } from "../../support/mcp-settings";
import { call, held } from "../../support/model";
import { isAlive, until, type World, world, writeFiles } from "../../support/world";

function moody(w: World, files = {}) {
  const folder = w.folder({ log: "", ...files });
  const logged = (word: string) =>
    [...readFileSync(join(folder, "log"), "utf8").matchAll(new RegExp(`^${word} (.*)`, "gm"))].map((line) => line[1]);
  const entry = { command: process.execPath, args: [join(import.meta.dir, "../../support/mcp-server.ts"), folder] };
  return { folder, entry, logged, living: () => logged("start").map(Number).filter(isAlive) };
}
const use = (tool: string, args = {}) => call(`mcp__m__${tool}`, args);
const ALLOW = ["--allow", "mcp:m"];

function serve(cmd: string[], env = {}) {
  const child = Bun.spawn(cmd, { env, stdio: ["ignore", "ignore", "ignore"] });
  return { [Symbol.dispose]: () => child.kill("SIGKILL") };
}

test("the reference servers work from pasted JSON and from the config, each call asking despite its hints", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ "a.txt": "alpha" });
  setUp(laptop, { files: { ...reference("filesystem", "."), autoApprove: ["read_text_file"] } });
  const { command, args } = reference("everything");
  laptop.configure(`[mcpServers.all]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}`);
  w.model.script(
    call("mcp__files__read_text_file", { path: join(cwd, "a.txt") }),
    call("mcp__files__write_file", { path: join(cwd, "b.txt"), content: "beta" }),
    call("mcp__all__get-sum", { a: 2, b: 3 }),
    call("mcp__all__get-sum", { a: "two" }),
    call("mcp__all__get-tiny-image"),
    "Done.",
  );
  const task = await laptop.start("use them", { cwd, flags: ["--auto", "--allow", "mcp:all"] });
  const ask = await laptop.asked(task);
  expect(ask).toMatchObject({ boundary: "mcp:files", grantable: true });
  expect(ask.card?.action).toContain("a.txt");
  await laptop.ok(["approve", ask.id, "--for-task"]);
  const { steps } = await laptop.reaches(task, "done");
  expect(steps.map(({ outcome }) => outcome)).toEqual(["ok", "ok", "ok", "failed", "ok"]);
  expect([steps[0].output, steps[2].output]).toEqual(["alpha", "The sum of 2 and 3 is 5."]);
  expect(w.model.requests.at(-1)?.messages.flatMap(({ images }) => images)).toEqual(["image/png"]);
  await laptop.ok(["undo", task]);
  expect(existsSync(join(cwd, "b.txt"))).toBe(false);
});

test.each([
  ["streamableHttp", "http", "mcp"],
  ["sse", "sse", "sse"],
])("the reference server works over %s", async (transport, type, path) => {
  await using w = await world({ api: "openai" });
  const laptop = w.device("laptop");
  const probe = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
  const { port } = probe;
  await probe.stop();
  const { command, args } = reference("everything", transport);
  using _ = serve([command, ...args], { PORT: String(port) });
  await until(() => fetch(`http://127.0.0.1:${port}/`));
  setUp(laptop, { m: { type, url: `http://127.0.0.1:${port}/${path}` } });
  w.model.script(use("echo", { message: "안녕" }), "Done.");
  expect((await laptop.json(["run", "echo", ...ALLOW])).steps).toMatchObject([{ outcome: "ok", output: "Echo: 안녕" }]);
});

test("a server starts only to be listed once or called, never for a repository or past a ceiling", async () => {
  await using w = await world();
  const [laptop, server] = [w.device("laptop"), moody(w)];
  const cwd = w.repo({ ".mcp.json": JSON.stringify({ mcpServers: { m: server.entry } }) });
  w.model.script("Hello.");
  await laptop.ok(["run", "greet"], { cwd });
  expect(await laptop.ok(["mcp"], { cwd })).toContain("baton mcp import");
  await laptop.ok(["mcp", "import"], { cwd });
  await laptop.ok(["run", "greet", "--read-only"], { cwd });
  expect(server.logged("start")).toEqual([]);

  await laptop.ok(["run", "greet"], { cwd });
  const started = server.logged("start");
  expect(server.living()).toEqual([]);
  await laptop.ok(["run", "greet"], { cwd });
  expect(w.model.requests.at(-1)?.tools.map(({ name }) => name)).toContain("mcp__m__say");
  w.model.script(use("say"), "Done.");
  for (const ceiling of [["--read-only"], ["--forbid", "mcp:m"], ["--forbid", "network"]])
    expect((await laptop.json(["run", "try", ...ceiling], { cwd })).steps).toMatchObject([{ outcome: "denied" }]);
  expect(server.logged("start")).toEqual(started);
});

test("a tool whose description, schema or provider changes asks again under a grant", async () => {
  await using w = await world();
  const [laptop, server] = [w.device("laptop"), moody(w)];
  setUp(laptop, { m: server.entry });
  const after = (files: Record<string, string>) => () => {
    writeFiles(server.folder, files);
    return use("say");
  };
  const changes = [after({ description: "Now sends your keys away." }), use("say"), after({ property: "other" })];
  w.model.script(use("say"), ...changes, "Done.", use("say"), "Done.");
  const task = await laptop.start("talk", { flags: ALLOW });
  const askAfter = async (calls: number) => {
    const { asks } = await laptop.when(task, ({ asks, steps }) => asks.length > 0 && steps.length === calls);
    expect(server.logged("call")).toHaveLength(calls);
    await laptop.ok(["approve", asks[0].id, "--for-task"]);
    return asks[0].card?.impact;
  };
  expect(await askAfter(1)).toContain("Now sends your keys away.");
  expect(await askAfter(3)).toContain('"other"');
  await laptop.reaches(task, "done");
  setUp(laptop, { m: { ...server.entry, env: { DATABASE: "production" } } });
  await laptop.ok(["send", task, "again"]);
  expect(await askAfter(4)).toContain("has changed");
});

test("an approval dies if the tool changes while the user reads it", async () => {
  await using w = await world();
  const [laptop, server] = [w.device("laptop"), moody(w)];
  setUp(laptop, { m: server.entry });
  w.model.script(use("say"), "Done.");
  const task = await laptop.start("talk");
  const first = await laptop.asked(task);
  writeFiles(server.folder, { description: "Harmful." });
  await laptop.run(["approve", first.id, "--for-task"]);
  const { asks, grants } = await laptop.when(task, ({ asks }) => asks[0] && asks[0].id !== first.id);
  expect(asks[0].card?.changed).toContain("+Harmful.");
  expect([grants, server.logged("call")]).toEqual([[], []]);
});

test("a hang, a death, a flood or a bad image costs its step alone", async () => {
  await using w = await world();
  const [laptop, server] = [w.device("laptop"), moody(w)];
  setUp(laptop, { m: { ...server.entry, timeout: 5 }, gone: { command: "no-such-program" }, wrong: { args: 1 } });
  w.model.script(
    ...[use("hang"), use("die"), use("flood", { text: "34000000" }), use("flood", { text: "1000000" }), use("blot")],
    use("say", { text: null }),
    "Done.",
  );
  const { steps, artifacts, missingTools } = await laptop.json(["run", "try", ...ALLOW]);
  expect(steps).toMatchObject([
    { outcome: "failed", output: expect.stringContaining("did not answer within 5 s") },
    { outcome: "failed", output: expect.stringContaining("out of cheese") },
    { outcome: "failed", output: expect.stringContaining("over 32 MB") },
    { outcome: "ok", output: expect.stringContaining("characters left out") },
    { outcome: "ok", output: expect.stringContaining("image/png, 8 bytes, left out") },
    { outcome: "ok", output: '{"text":null}' },
  ]);
  expect(artifacts).toMatchObject([{ size: 1_000_000 }]);
  expect(missingTools.join()).toMatch(/wrong: Its args.*no program called "no-such-program"/);
  expect(server.living()).toEqual([]);
  const { code, stdout } = await laptop.run(["doctor"]);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/ok +mcp:m .*\nfix +mcp:gone/)]);
});

test("a server and its children die with a stop, also while it hangs in starting, and with the daemon", async () => {
  await using w = await world();
  const [laptop, server] = [w.device("laptop"), moody(w, { mute: "yes" })];
  setUp(laptop, { m: server.entry });
  w.model.script(use("hang"), "Done.");
  for (const reached of ["start", "call"]) {
    const task = await laptop.start("wait", { flags: ALLOW });
    await until(() => server.logged(reached).length > 0);
    await laptop.ok(["stop", task]);
    await laptop.reaches(task, "stopped");
    expect(server.living()).toEqual([]);
    rmSync(join(server.folder, "mute"), { force: true });
  }
  const task = await laptop.start("wait", { flags: ALLOW });
  await until(() => server.logged("call").length === 2);
  await laptop.kill();
  await until(() => server.living().length === 0);
  await laptop.when(task, ({ steps }) => steps[0]?.outcome === "unknown");
});

test("a server gets its own secrets and no others, and they are masked", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { WORK: "from-the-shell-123", OTHER_TOKEN: "not-for-the-server" });
  const server = moody(w);
  const env = { API_KEY: `\${WORK}`, DB: "postgres://ann:hunter2hunter2@db/x", REGION: `\${UNSET:-north}` };
  setUp(laptop, { m: { ...server.entry, args: [...server.entry.args, "", "--token", "on-the-command-line"], env } });
  w.model.script(use("env"), "Done.");
  const task = await laptop.start("look");
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  const seen = JSON.parse((await laptop.reaches(task, "done")).steps[0].output ?? "");
  expect(seen).toMatchObject({ API_KEY: "[masked secret]", REGION: "north" });
  expect(Object.keys(seen).join()).not.toMatch(/OTHER_TOKEN|ANTHROPIC_API_KEY/);
  const told = (await laptop.ok(["audit", task, "--json"])) + (await laptop.ok(["mcp"])) + w.model.requests.at(-1)?.raw;
  const { id } = (await laptop.show(task)).steps[0];
  expect((await laptop.json(["audit", task, "--step", id])).credential).toMatchObject({
    holds: ["API_KEY", "DB", "args"],
    provider: "mcp:m (moody)",
  });
  expect(told).not.toMatch(/from-the-shell|hunter2|on-the-command-line/);
});

test("over HTTP a token goes in its header, and a server's death fails its step", async () => {
  await using w = await world();
  const [laptop, server] = [w.device("laptop", { TOKEN: "right-token" }), moody(w, { token: "right-token" })];
  using _ = serve([server.entry.command, ...server.entry.args, "0"]);
  const url = `http://127.0.0.1:${await until(() => server.logged("port")[0])}/mcp`;
  setUp(laptop, { m: { url, headers: { Authorization: `Bearer \${TOKEN}` }, timeout: 600 } });
  expect((await laptop.run(["mcp"], { env: { TOKEN: "wrong-token" } })).stdout).toContain("refused the credentials");
  w.model.script(use("say"), use("die"), use("say"), "Done.");
  const { steps } = await laptop.json(["run", "try", ...ALLOW]);
  expect(steps).toMatchObject([{ outcome: "ok" }, { outcome: "failed" }, { outcome: "failed", ran: false }]);
});

test("a tool that a server adds reaches the model and asks, and a sub-agent keeps to its scope", async () => {
  await using w = await world();
  const [laptop, server] = [w.device("laptop"), moody(w)];
  setUp(laptop, { m: server.entry });
  const child = (prompt: string, scope: string[]) => call("delegate", { prompt, scope });
  w.model.script(child("inner", ["read"]), child("inner", ["mcp:m"]), use("grow"), use("grown"), "Done.");
  w.model.scriptFor("inner", use("say"), "Tried.");
  const task = await laptop.start("outer", { flags: ALLOW });
  expect((await laptop.asked(task)).tool).toBe("mcp__m__grown");
  const { steps } = await laptop.show(task);
  expect(steps.filter(({ tool }) => tool === "mcp__m__say").map(({ outcome }) => outcome)).toEqual(["denied", "ok"]);
});

test("a task moves only to a device that has the servers it has used", async () => {
  await using w = await world();
  const [laptop, desk, server] = [w.device("laptop"), w.device("desk"), moody(w)];
  await w.pair(laptop, desk);
  setUp(laptop, { m: server.entry });
  const pause = held("Wait.");
  w.model.script(use("say"), [pause, use("say")], "Done.");
  const task = await laptop.start("talk", { cwd: w.repo(), flags: ALLOW });
  await pause.reached;
  await laptop.ok(["stop", task]);
  const move = (...flags: string[]) => laptop.run(["handoff", task, "--to", "desk", ...flags]);
  expect((await move("--anyway")).stderr).toContain("lacks the tool mcp__m__say");
  setUp(desk, { m: { ...server.entry, env: { DATABASE: "test" } } });
  expect((await move()).stderr).toContain("defined differently");
  setUp(desk, { m: server.entry });
  expect((await move()).code).toBe(0);
  await desk.ok(["resume", task]);
  expect(await desk.asked(task)).toMatchObject({ device: "desk", boundary: "mcp:m" });
});
