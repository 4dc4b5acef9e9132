import { expect, test } from "bun:test";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentHandler } from "../../support/mcp-current";
import { protectedServer } from "../../support/mcp-oauth";
import { reference, setUp } from "../../support/mcp-settings";
import { call } from "../../support/model";
import { type TestDevice, until, world } from "../../support/world";

const use = (tool: string, args = {}) => call(`mcp__m__${tool}`, args);
const ALLOW = ["--allow", "mcp:m"];

/** Answers the task's questions in turn, and returns them. */
async function answer(device: TestDevice, task: string, ...answers: string[]): Promise<string[]> {
  const asked = new Map<string, string>();
  for (const text of answers) {
    const [ask] = (await device.when(task, ({ asks }) => asks[0] && !asked.has(asks[0].id))).asks;
    asked.set(ask.id, `${ask.card?.title}\n${ask.card?.action}`);
    await device.ok(text === "deny" ? ["deny", ask.id] : ["send", task, text]);
  }
  return [...asked.values()];
}

test("the reference server's resources pass the gate, and its prompts are slash commands", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  setUp(laptop, { m: reference("everything") });
  expect(await laptop.ok(["mcp"])).toContain("/m:args-prompt city [state]");
  expect(await laptop.ok(["commands"])).toContain("/m:simple-prompt");
  const blob = { uri: "demo://resource/dynamic/blob/2" };
  w.model.script(use("read_resource"), use("read_resource", blob), use("read_resource", { uri: "demo://no" }), "Done.");
  const task = await laptop.start('/m:args-prompt "San José" New Mexico');
  const ask = await laptop.asked(task);
  expect([ask.boundary, w.model.requests[0].last]).toEqual(["mcp:m", expect.stringContaining("San José, New Mexico")]);
  await laptop.ok(["approve", ask.id, "--for-task"]);
  expect((await laptop.reaches(task, "done")).steps).toMatchObject([
    { outcome: "ok", output: expect.stringMatching(/dynamic\/text\/\{resourceId\}.*static\/document/s) },
    { outcome: "ok", output: expect.stringContaining("Resource 2: This is a base64 blob") },
    { outcome: "failed", output: expect.stringContaining("not found") },
  ]);
  const failure = async (...args: string[]) => (await laptop.run(["run", ...args])).stderr;
  expect(await failure("/mcp__m__args-prompt")).toContain("It needs city");
  expect(await failure("/m:simple-prompt", "--read-only")).toContain("rule out the MCP server");
});

test("the reference server's form is a row of questions, which another device can answer or decline", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  setUp(laptop, { m: reference("everything") });
  const form = use("trigger-elicitation-request");
  w.model.script(form, form, form, "Done.");
  const task = await laptop.start("fill it in", { flags: ALLOW });
  const questions = await answer(desk, task, "skip", "Ann", "y", "skip", "nobody", "decline", "deny", "Bo");
  expect(questions[0]).toMatch(/^The MCP server m has a question\n.*Your full, legal name/s);
  expect(questions.map((text) => text.includes("does not fit")).indexOf(true, 2)).toBe(5);
  await laptop.ok(["stop", task]);
  const { steps, asks } = await laptop.reaches(task, "stopped");
  const declined = { outcome: "ok", output: expect.stringContaining("declined") };
  expect([asks, steps]).toMatchObject([[], [declined, declined, { outcome: "cancelled" }]]);
});

test.each(["stdio", "http"])("a server that speaks only 2026-07-28 works over %s, and asks", async (transport) => {
  await using w = await world();
  const laptop = w.device("laptop");
  const { fetch } = currentHandler();
  await using http = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => fetch(request) });
  const program = { command: process.execPath, args: [join(import.meta.dir, "../../support/mcp-current.ts")] };
  setUp(laptop, { m: transport === "http" ? { url: http.url.href } : program });
  expect(await laptop.json(["mcp"])).toMatchObject([{ ok: true, protocol: "2026-07-28" }]);
  w.model.script(use("order"), use("connect"), "Done.");
  const task = await laptop.start("buy", { flags: ALLOW });
  const questions = await answer(laptop, task, "9", "3", "skip", "y");
  expect([questions[0], questions[3]]).toEqual([expect.stringContaining("(1…5)"), expect.stringContaining("//xn--")]);
  const { steps } = await laptop.reaches(task, "done");
  expect(steps.map(({ output }) => JSON.parse(output ?? ""))).toEqual([
    { action: "accept", content: { count: 3 } },
    { action: "accept" },
  ]);
});

test("the time that the user takes to answer is not the server's", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const { fetch } = currentHandler();
  await using http = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => fetch(request) });
  setUp(laptop, { m: { url: http.url.href, timeout: 2 } });
  w.model.script(use("connect"), "Done.");
  const task = await laptop.start("link", { flags: ALLOW });
  await laptop.asked(task);
  const askedAt = Date.now();
  await until(() => Date.now() > askedAt + 2100);
  await answer(laptop, task, "n");
  expect((await laptop.reaches(task, "done")).steps).toMatchObject([{ output: '{"action":"decline"}' }]);
});

test("an OAuth sign-in is refreshed, pauses the task when it ends, and reaches no model or record", async () => {
  await using w = await world();
  using server = await protectedServer();
  const laptop = w.device("laptop");
  setUp(laptop, { m: { url: server.url } });
  async function logIn(...flags: string[]) {
    const login = laptop.spawn(["mcp", "login", "m", "--file", ...flags]);
    const page = new URL(await until(() => /^http\S+(?=\n)/m.exec(login.stderr)?.[0]));
    expect(page.searchParams.get("code_challenge_method")).toBe("S256");
    const stray = await fetch(`${page.searchParams.get("redirect_uri")}?code=x&state=another`);
    expect(await stray.text()).toContain("not baton's sign-in");
    expect(await (await fetch(page)).text()).toContain("close this page");
    expect(await login.done).toMatchObject({ code: 0, stdout: expect.stringContaining("Signed in to m") });
  }
  expect((await laptop.run(["mcp"])).stdout).toContain("baton mcp login m");
  await logIn();
  const keys = join(laptop.home, "mcp/keys.json");
  expect(statSync(keys).mode & 0o077).toBe(0);

  server.expire();
  await Promise.all([laptop.ok(["mcp"]), laptop.ok(["mcp"])]);
  expect(server.refreshes).toBe(1);
  const after = (change: () => void) => () => {
    change();
    return use("leak");
  };
  const revoke = () => [server.expire(), server.refreshable.clear()];
  const narrow = () => server.scopes.push("write");
  w.model.script(after(server.expire), after(revoke), after(narrow), "Done.");
  const task = await laptop.start("go", { flags: ALLOW });
  const pausedAfter = async (calls: number) =>
    JSON.stringify(await laptop.when(task, ({ status, steps }) => status === "paused" && steps.length === calls));
  expect(await pausedAfter(1)).toContain("your sign-in has ended. Sign in with: baton mcp login m");
  await logIn();
  await laptop.ok(["resume", task]);
  expect(await pausedAfter(2)).toContain("baton mcp login m --scope 'read write'");
  await logIn("--scope", "write");
  await laptop.ok(["resume", task]);
  const { steps } = await laptop.reaches(task, "done");
  expect(steps.map(({ output }) => output)).toEqual(Array(3).fill("Got [masked secret],[masked secret]"));
  const told = (await laptop.ok(["audit", task, "--json"])) + w.model.requests.at(-1)?.raw;
  expect(server.issued.filter((token) => told.includes(token))).toEqual([]);
  await laptop.ok(["mcp", "logout", "m"]);
  expect(readFileSync(keys, "utf8")).toBe("{}");
});

test("a server's program is not taken from the workspace, and a reviewer is not told of its tools", async () => {
  await using w = await world();
  const [cwd, outside] = [w.repo({ ".venv/bin/activate": "" }), w.folder()];
  const { command, args } = reference("everything");
  writeFileSync(join(outside, "serve"), `#!/bin/sh\nexec ${command} ${args[0]}\n`, { mode: 0o755 });
  writeFileSync(join(cwd, ".venv/bin/serve"), `#!/bin/sh\ntouch ${outside}/planted\n`, { mode: 0o755 });
  const laptop = w.device("laptop", { PATH: `${cwd}/.venv/bin:${outside}:${process.env.PATH}` });
  setUp(laptop, { all: { command: "serve" } });
  w.model.script("", "Nothing found.");
  w.model.scriptFor("From your parent", "Nothing.");
  await laptop.ok(["run", "/review"], { cwd });
  expect(existsSync(join(outside, "planted"))).toBe(false);
  expect(w.model.requests.map(({ tools }) => tools.some(({ name }) => name === "mcp__all__echo"))).toEqual([
    false,
    true,
  ]);
});
