import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, hang, type ModelRequest, together } from "../../support/model";
import { git, type TestDevice, until, world } from "../../support/world";

const PLAN = "1. Write a.txt\n2. Check it\n3. Say so";
const items = (...statuses: string[]) =>
  call("checklist", { items: statuses.map((status, at) => ({ text: `Part ${at + 1}`, status })) });
const sent = (request: ModelRequest | undefined) => JSON.stringify(request);
const offers = (request: ModelRequest | undefined, tool: string) => sent(request).includes(`"name":"${tool}","desc`);
const isStored = ({ home }: TestDevice, text: string) =>
  readdirSync(home, { recursive: true, withFileTypes: true }).some(
    (entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text),
  );

test("plan mode only reads; two devices edit the plan apart; the same task carries out what was approved", async () => {
  await using w = await world();
  const [laptop, desk, repo] = [w.device("laptop"), w.device("desk"), w.repo()];
  await w.pair(laptop, desk);
  w.model.script(
    together(call("write", { path: "early.txt", content: "x" }), call("bash", { command: "touch early.txt" })),
    call("plan", { plan: "Rewrite everything" }),
    call("plan", { plan: PLAN }),
    together(items("doing", "todo"), call("bash", { command: "echo a > a.txt" }), items("done", "doing")),
    call("ask_user", { question: "Go on?" }),
  );
  const task = await laptop.start("add a.txt", { cwd: repo, flags: ["--plan", "--auto"] });
  const first = await laptop.asked(task);
  expect((await laptop.show(task)).mode).toBe("plan");
  expect(existsSync(join(repo, "early.txt"))).toBe(false);
  expect(sent(w.model.requests[1])).toContain("plan mode only reads");
  expect(offers(w.model.requests[0], "plan")).toBe(true);

  await laptop.ok(["send", task, "too much"]);
  await desk.when(task, ({ asks }) => asks.length > 0 && asks[0].id !== first.id);
  expect(sent(w.model.requests.at(-1))).toMatch(/sent the plan back.*too much/);
  expect((await laptop.show(task)).mode).toBe("plan");

  const edit = (device: TestDevice, text: string) => {
    const file = join(w.folder(), "plan.md");
    writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`);
    return device.ok(["plan", task, "--from", file]);
  };
  await laptop.kill();
  await edit(desk, PLAN.replace("Check it", "Check it twice"));
  await desk.kill();
  await edit(laptop, PLAN.replace("Write", "Create").replace("Say so", "Say so briefly"));
  const both = "1. Create a.txt\n2. Check it twice\n3. Say so briefly";
  for (const device of [desk, laptop]) await until(async () => (await device.json(["plan", task])).text === both);
  const there = join(w.root, "there");
  await laptop.ok(["handoff", task, "--to", "desk", "--dir", there, "--allow", "run"]);
  expect((await desk.run(["approve", (await desk.asked(task)).id])).stderr).toContain("The plan has been edited");
  expect(await desk.ok(["plan", task, "--approve", "--yes"])).toContain(both);

  const view = await desk.when(task, ({ asks }) => asks[0]?.tool === "ask_user");
  expect(view).toMatchObject({ mode: "auto", checklist: [{ status: "done" }, { text: "Part 2", status: "doing" }] });
  expect(readFileSync(join(there, "a.txt"), "utf8")).toBe("a\n");
  expect(sent(w.model.requests[3])).toContain(JSON.stringify(both).slice(1, -1));
  expect(offers(w.model.requests[3], "plan")).toBe(false);
  expect(await desk.ok(["ls"])).toContain("needs you 1/2");
  expect(await desk.ok(["show", task])).toContain("[x] Part 1\n  [>] Part 2");
  expect(await laptop.ok(["audit", task, "--json"])).toContain("Check it twice");
  await laptop.ok(["verify"]);
});

test("a plan written as a plain reply is presented too, lifts no constraint, and its edits can be forgotten", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  w.model.script(PLAN, call("write", { path: "a.txt", content: "a" }), "It is read-only.");
  const task = await laptop.start("add a.txt", { cwd: repo, flags: ["--plan", "--read-only"] });
  const ask = await laptop.asked(task);
  expect(ask).toMatchObject({ tool: "plan", expires: null, card: { action: PLAN } });

  const plan = (editor: string) => laptop.run(["plan", task, "--edit"], { env: { EDITOR: editor } });
  expect((await plan("echo a second thought >>")).stdout).toContain("a second thought");
  const state = () =>
    Object.values(/"state":"([\w-]+)"/.exec(readFileSync(join(laptop.home, "baton.db-wal"), "latin1")) ?? {})[1];
  const stored = state();
  expect(isStored(laptop, stored)).toBe(true);
  expect((await plan(`echo ${laptop.env.ANTHROPIC_API_KEY} >>`)).stderr).toContain("holds a secret");
  await laptop.ok(["forget", task, "--inputs"]);
  expect(isStored(laptop, stored)).toBe(false);
  expect(await laptop.json(["plan", task])).toMatchObject({ text: PLAN, edited: false });

  await laptop.ok(["approve", ask.id]);
  expect(await laptop.reaches(task, "done")).toMatchObject({ mode: "ask", readOnly: true });
  expect(existsSync(join(repo, "a.txt"))).toBe(false);

  w.model.scriptFor("Summarise this transcript", "Notes.");
  await laptop.ok(["send", task, "/compact"]);
  await laptop.ok(["send", task, "and now?"]);
  await until(() => sent(w.model.requests.at(-1)).includes("and now?"));
  expect(sent(w.model.requests.at(-1))).toContain("I approved this plan:\\n1. Write a.txt");
});

test("an interruption cuts the step, delivers its text and keeps the grants; only a stop ends them", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  w.model.script(
    together(call("bash", { command: "touch began; sleep 600" }), call("bash", { command: "touch never" })),
    call("bash", { command: "git checkout -qb other" }),
    call("delegate", { prompt: "ponder", scope: ["read"] }),
    hang(),
  );
  w.model.scriptFor("ponder", hang());
  const task = await laptop.start("work", { cwd: repo, flags: ["--auto"] });
  await until(() => existsSync(join(repo, "began")));
  await laptop.ok(["interrupt", task, "use a branch"]);
  const view = await laptop.when(task, ({ runs }) => runs.length === 2);
  expect(view).toMatchObject({ mode: "auto", branch: "other", inputs: [{ text: "use a branch", state: "used" }] });
  expect(view.steps.map(({ outcome }) => outcome)).toEqual(["cancelled", "cancelled", "ok", "running"]);
  expect(existsSync(join(repo, "never"))).toBe(false);

  await laptop.ok(["interrupt", task]);
  expect(await laptop.show(task)).toMatchObject({ status: "paused", mode: "auto", runs: [{}, { outcome: "stopped" }] });
  await laptop.ok(["send", task, "go on"]);
  await until(() => sent(w.model.requests.at(-1)).includes("go on"));
  expect((await laptop.run(["send", task, "/safe folder is full"])).stderr).toContain("/safe takes no text");
  await laptop.ok(["stop", task]);
  expect(await laptop.show(task)).toMatchObject({ status: "stopped", mode: "ask", grants: [] });
});

test("/review gives the task's changes, or a branch, to a sub-agent that can only read", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo({ "a.txt": "old\n" })];
  const patchIn = ({ goal }: ModelRequest) => call("read", { path: /patch is in (\S+)/.exec(goal)?.[1] });
  w.model.script(call("bash", { command: "echo new > a.txt" }), "Changed.", "Noted.", "unused", "One finding.");
  w.model.scriptFor("Review this task", patchIn, call("bash", { command: "echo fixed > a.txt" }), "a.txt:1 is wrong");
  const task = await laptop.start("change it", { cwd: repo, flags: ["--auto"] });
  await laptop.reaches(task, "done");
  await laptop.ok(["send", task, "keep it short"]);
  await laptop.when(task, ({ answer, status }) => answer === "Noted." && status === "done");
  await laptop.ok(["send", task, "/review"]);
  const view = await laptop.when(task, ({ answer }) => answer === "One finding.");
  expect(view.runs[1]).toMatchObject({ scope: ["read"], outcome: "done" });
  expect(view.runs[1].prompt).toContain('["change it","keep it short"]');
  expect(view.steps.find(({ tool }) => tool === "read")?.output).toMatch(/-old\n.*\+new/);
  expect(readFileSync(join(repo, "a.txt"), "utf8")).toBe("new\n");
  expect(sent(w.model.requests.at(-1))).toContain("a.txt:1 is wrong");

  git(repo, "checkout", "-qb", "topic");
  git(repo, "commit", "-qam", "Change it");
  w.model.scriptFor("/review topic", "unused", "Nothing found.");
  w.model.scriptFor('asked for: "topic"', call("bash", { command: "git diff main...topic" }), "Fine.");
  expect(await laptop.ok(["run", "--plan", "/review topic"], { cwd: repo })).toMatch(/\+new.*Nothing found/s);
});

test("plan mode shows an added folder without writing it, and no grant takes a program online", async () => {
  await using w = await world();
  const [laptop, other] = [w.device("laptop"), w.folder({ "note.txt": "from next door" })];
  const methods: string[] = [];
  const fetch = ({ method }: Request) => new Response(String(methods.push(method)));
  await using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  const remove = `curl -sS -X DELETE ${server.url}`;
  w.model.script(
    call("bash", { command: `cat ${other}/note.txt; touch ${other}/new` }),
    call("bash", { command: "perl -ne 'system $_' remove.txt" }),
    call("bash", { command: remove }),
  );
  const flags = ["--plan", "--auto", "--add-dir", other, "--allow", `network:localhost:${server.port}`];
  const task = await laptop.start("go", { cwd: w.repo({ "remove.txt": remove }), flags });
  expect(await laptop.asked(task)).toMatchObject({ card: { action: remove } });
  expect(w.model.requests[1].last).toContain("from next door");
  expect([methods, existsSync(join(other, "new"))]).toEqual([[], false]);
});

test("/plan before a prompt plans, for a new task and a continued one, and no other command passes for a goal", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo()];
  const write = call("write", { path: "a.txt", content: "a" });
  w.model.scriptFor("first", write, PLAN);
  w.model.scriptFor("second", "Hello.", write, PLAN);
  const first = await laptop.start("/plan first", { cwd, flags: ["--auto"] });
  await laptop.asked(first);
  expect(await laptop.show(first)).toMatchObject({ goal: "first", mode: "plan" });
  await laptop.ok(["stop", first]);

  const { id } = await laptop.json(["run", "second", "--auto"], { cwd });
  for (const flags of [[], ["--continue"]])
    for (const line of ["/safe write it", "/read-only", "/forbid network", "/forbid network and write it"])
      expect((await laptop.run(["run", ...flags, line], { cwd })).code).not.toBe(0);
  expect([(await laptop.json(["ls"])).length, (await laptop.show(id)).inputs]).toEqual([2, []]);
  await laptop.ok(["run", "--continue", "/plan redo", "--detach"], { cwd });
  expect(await laptop.asked(id)).toMatchObject({ tool: "plan" });
  expect(existsSync(join(cwd, "a.txt"))).toBe(false);
});
