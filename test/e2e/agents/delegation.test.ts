// Needs: curl
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, delegate, fail, hang, held, together } from "../../support/model";
import { type TestDevice, until, type World, world, writeFiles } from "../../support/world";

const bash = (command: string) => call("bash", { command });

async function records(device: TestDevice, task: string, kind: string) {
  const lines = (await device.ok(["audit", task, "--json"])).trim().split("\n");
  return lines.map((line) => JSON.parse(line)).filter((record) => record.kind === kind);
}
const lastRequest = (w: World, word: string) => w.model.requests.findLast(({ goal }) => goal.includes(word));

test("a sub-agent works in its own context, between two receipts that the runtime writes", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const repo = w.repo({ "docs/notes.txt": "the plan\n", "docs/AGENTS.md": "Be brief.", "AGENTS.md": "Be kind." });
  const prompt = 'CHILD: write "out.txt"\nthen report';
  w.model.script(call("read", { path: "docs/notes.txt" }), delegate(prompt, ["edit"]), "All done.");
  w.model.scriptFor("CHILD", bash("touch ran"), call("write", { path: "out.txt", content: "x" }), "I wrote it.");

  const task = await laptop.start("the secret goal", { cwd: repo });
  const ask = await laptop.asked(task);
  const [opened] = await records(laptop, task, "delegate");
  const { parentRun, childRun } = opened.ctl;
  expect(ask).toMatchObject({ tool: "write", run: childRun, chain: [parentRun, childRun] });
  expect(ask.card?.asker).toContain(`→ sub-agent ${childRun} “CHILD`);
  expect(opened.ctl).toMatchObject({
    scope: ["edit"],
    reasoning: (await records(laptop, task, "reply"))[1].hash,
    policy: { narrower: true, reversible: true, approval: null, grants: [], mustAsk: ["edit"] },
  });
  expect(opened.body).toMatchObject({
    prompt,
    credential: { model: "anthropic/scripted", holds: [] },
    outside: [{ tool: "read", files: [{ path: "docs/notes.txt" }] }],
    given: ["AGENTS.md", "docs/AGENTS.md"],
  });

  await laptop.ok(["approve", ask.id]);
  await laptop.reaches(task, "done");
  expect([existsSync(join(repo, "ran")), readFileSync(join(repo, "out.txt"), "utf8")]).toEqual([false, "x"]);
  expect(await records(laptop, task, "close")).toMatchObject([
    {
      ctl: { parentRun, childRun, outcome: "done", scope: ["edit"], used: ["edit"] },
      body: { effects: [{ tool: "write", outcome: "ok" }], refused: [{ title: "touch ran", beyond: "run" }] },
    },
  ]);
  const child = lastRequest(w, "CHILD");
  expect(child.goal).toBe(`[From your parent agent, ${parentRun}, not from the user]\n${prompt}`);
  expect(JSON.stringify(child)).not.toMatch(/the secret goal|the plan/);
  expect(lastRequest(w, "secret goal").results.slice(1)).toEqual([
    expect.stringMatching(/not the user's:\nI wrote it\.$/),
  ]);
  await laptop.ok(["verify"]);
});

test("no route takes a sub-agent past its scope, its parent's or the task's ceiling", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const repo = w.repo();
  w.model.script(delegate("NEVER", ["network"]), delegate("READER", ["read"]), "Done.");
  w.model.scriptFor(
    "READER",
    together(
      bash("echo x > a"),
      call("write", { path: "b", content: "" }),
      call("bash", { command: "true", host: true }),
      delegate("NEVER", ["run"]),
      delegate("NEVER", ["everything"]),
      delegate("DEEPER", ["read"]),
    ),
    "Could not.",
  );
  w.model.scriptFor("DEEPER", delegate("DEEPER", ["read"]), "Deep.");

  const task = await laptop.start("go", { cwd: repo, flags: ["--auto", "--forbid", "network"] });
  const { steps, runs } = await laptop.reaches(task, "done");
  expect(runs.map(({ prompt }) => prompt)).toEqual([null, "READER", "DEEPER", "DEEPER"]);
  expect(steps.filter(({ ran }) => !ran).map(({ output }) => output)).toEqual(
    [
      /forbids "network"/,
      /"run" is outside/,
      /"edit" is outside/,
      /forbids/,
      /your own scope/,
      /not a boundary/,
      /3 deep/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect([existsSync(join(repo, "a")), existsSync(join(repo, "b"))]).toEqual([false, false]);
});

test("a grant of the network does not reach a sub-agent that was not given it", async () => {
  await using w = await world();
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("reached") });
  const laptop = w.device("laptop");
  const repo = w.repo({ "get.sh": `curl -s ${server.url} || echo offline` });
  w.model.script(bash("sh get.sh"), delegate("CHILD", ["run"]), "Done.");
  w.model.scriptFor("CHILD", bash("sh get.sh"), "Tried.");
  const task = await laptop.start("go", { cwd: repo, flags: ["--auto", "--allow", "network"] });
  const { steps } = await laptop.reaches(task, "done");
  expect(steps.filter(({ tool }) => tool === "bash").map(({ output }) => output?.trim())).toEqual([
    "reached",
    "offline",
  ]);
});

test("sub-agents run in parallel, each in its own sandbox, and the parent's next call waits for all", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const meet = (mine, theirs) =>
    bash(`touch ${mine} /tmp/${mine}; until [ -e ${theirs} ]; do sleep 0.02; done; ls /tmp`);
  w.model.script(together(delegate("LEFT", ["run"]), delegate("RIGHT", ["run"]), bash("ls")), "Done.");
  w.model.scriptFor("LEFT", meet("left", "right"), "Left.");
  w.model.scriptFor("RIGHT", meet("right", "left"), "Right.");
  const task = await laptop.start("go", { cwd: w.repo(), flags: ["--auto"] });
  await laptop.reaches(task, "done");
  expect(lastRequest(w, "LEFT").results[0]).not.toContain("right");
  expect(lastRequest(w, "go").results).toEqual(
    [/Left\.$/, /Right\.$/, /left\s+right/].map((one) => expect.stringMatching(one)),
  );
});

test("a profile's credentials reach its sub-agent's commands after an ask, and no other run", async () => {
  await using w = await world();
  const token = "deploy-0123456789abcdef";
  const laptop = w.device("laptop", { DEPLOY: token });
  laptop.configure(`[profiles.deployer]
description = "deploys"
model = "anthropic/small"
scope = ["run"]
tools = ["bash", "delegate"]
credentials = { GH_TOKEN = { env = "DEPLOY" } }`);
  const look = bash('echo "[$GH_TOKEN$DEPLOY] $(printf %s "$GH_TOKEN$DEPLOY" | wc -c)"');
  const deployer = { profile: "deployer" };
  w.model.script(look, delegate("NEVER", ["network"], deployer), delegate("HOLDER", ["run"], deployer), "Done.");
  w.model.scriptFor("HOLDER", look, call("read", { path: "README.md" }), delegate("BELOW", ["run"]), "Deployed.");
  w.model.scriptFor("BELOW", look, "Nothing.");

  const task = await laptop.start("go", { cwd: w.repo(), flags: ["--auto"] });
  const ask = await laptop.asked(task);
  expect(ask).toMatchObject({ tool: "delegate", grantable: false, card: { target: "deployer: GH_TOKEN (run)" } });
  await laptop.ok(["approve", ask.id]);
  const { steps } = await laptop.reaches(task, "done");
  expect(steps.filter(({ tool }) => tool === "bash").map(({ output }) => output?.trim())).toEqual([
    "[] 0",
    `[[masked secret]] ${token.length}`,
    "[] 0",
  ]);
  expect(steps.filter(({ outcome }) => outcome === "denied").map(({ tool }) => tool)).toEqual(["delegate", "read"]);
  for (const word of ["HOLDER", "BELOW"])
    expect(lastRequest(w, word)).toMatchObject({ model: "small", tools: [{ name: "bash" }, { name: "delegate" }] });
  expect((await records(laptop, task, "delegate"))[0]).toMatchObject({
    ctl: { policy: { narrower: false, approval: { ask: ask.id } } },
    body: { profile: "deployer", credential: { holds: ["GH_TOKEN"], model: "anthropic/small" } },
  });
  expect(JSON.stringify(w.model.requests) + (await laptop.ok(["audit", task, "--json"]))).not.toContain(token);
});

test("an instruction given with a denial reaches the sub-agent, and then its parent", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(delegate("CHILD", ["run"]), "Done.");
  w.model.scriptFor("CHILD", bash("make"), "Understood.");
  const task = await laptop.start("go", { cwd: w.repo() });
  await laptop.ok(["deny", (await laptop.asked(task)).id, "never use make"]);
  await laptop.reaches(task, "done");
  for (const word of ["CHILD", "go"]) expect(JSON.stringify(lastRequest(w, word))).toContain("never use make");
});

test("a sub-agent whose model fails is closed, and its parent goes on", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(delegate("CHILD", ["read"]), "I did it myself.");
  w.model.scriptFor("CHILD", fail(400, {}, "no such model"));
  const task = await laptop.start("go", { cwd: w.repo() });
  expect((await laptop.reaches(task, "done")).runs[1].outcome).toBe("failed");
  expect(lastRequest(w, "go").results[0]).toMatch(/did not finish \(failed\).*no such model/s);
});

test("a stop closes every sub-agent, the deepest first", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const repo = w.repo();
  w.model.script(together(delegate("MIDDLE", ["run"]), delegate("THINKER", [])), "Resumed.");
  w.model.scriptFor("MIDDLE", delegate("DEEP", ["run"]));
  w.model.scriptFor("DEEP", bash("touch started; sleep 600"));
  w.model.scriptFor("THINKER", hang());
  const task = await laptop.start("go", { cwd: repo, flags: ["--auto"] });
  await until(() => existsSync(join(repo, "started")));
  await laptop.ok(["stop", task]);
  const { runs, steps } = await laptop.reaches(task, "stopped");
  expect(runs.map(({ outcome }) => outcome)).toEqual([null, "stopped", "stopped", "stopped"]);
  expect(steps.map(({ outcome }) => outcome)).toEqual(Array(4).fill("cancelled"));
  const order = (await records(laptop, task, "close")).map(({ ctl }) => ctl.childRun);
  expect(order.indexOf(runs[3].id)).toBeLessThan(order.indexOf(runs[1].id));
  await laptop.ok(["resume", task]);
  expect((await laptop.reaches(task, "done")).answer).toBe("Resumed.");
});

test.each([
  ["--skip", "x\n"],
  ["--retry", "x\nx\n"],
])("after kill -9 a sub-agent is closed at once, and its unknown step waits for %s", async (how, log) => {
  await using w = await world();
  const laptop = w.device("laptop");
  const repo = w.repo();
  w.model.script(delegate("MIDDLE", ["run"]), "Went on.");
  w.model.scriptFor("MIDDLE", delegate("DEEP", ["run"]));
  w.model.scriptFor("DEEP", bash("echo x >> log; [ -e quick ] || sleep 600"));
  const task = await laptop.start("go", { cwd: repo, flags: ["--auto"] });
  await until(() => existsSync(join(repo, "log")));
  await laptop.kill();
  const { steps, status } = await laptop.when(task, ({ runs }) => runs[1].outcome === "interrupted");
  expect(status).toBe("waiting");
  for (const { body } of await records(laptop, task, "close"))
    expect(body.effects).toMatchObject([{ outcome: "unknown" }]);

  writeFiles(repo, { quick: "" });
  await laptop.ok(["resolve", task, steps[2].id, how]);
  await laptop.reaches(task, "done");
  expect(readFileSync(join(repo, "log"), "utf8")).toBe(log);
  expect(await records(laptop, task, "close")).toHaveLength(2);
  expect(lastRequest(w, "go").results[0]).toMatch(/interrupted.*restart.*echo x >> log/s);
});

test("a handoff closes sub-agents as interrupted, and the parent goes on at the target", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const thinking = held("");
  w.model.script(together(delegate("ASKER", ["run"]), delegate("THINKER", ["read"])), "Went on.");
  w.model.scriptFor("ASKER", bash("make"));
  w.model.scriptFor("THINKER", thinking);
  const task = await laptop.start("go", { cwd: w.repo() });
  await Promise.all([desk.asked(task), thinking.reached]);
  await desk.ok(["handoff", task, "--to", "desk"]);
  expect(await desk.reaches(task, "done")).toMatchObject({ owner: "desk", asks: [] });
  expect(await records(desk, task, "close")).toMatchObject(
    Array(2).fill({ device: "laptop", ctl: { outcome: "interrupted" } }),
  );
});

test("a parent lends what it holds to its sub-agents, one at a time", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure('[resources.db]\ncommands = ["db.log"]\n');
  const repo = w.repo();
  const use = (name: string) => bash(`echo ${name} >> db.log; sleep 0.1; echo ${name} >> db.log`);
  w.model.script(use("p"), together(delegate("ONE", ["run"]), delegate("TWO", ["run"])), use("p"), "Done.");
  w.model.scriptFor("ONE", use("a"), use("a"), "One.");
  w.model.scriptFor("TWO", use("b"), use("b"), "Two.");
  await laptop.reaches(await laptop.start("go", { cwd: repo, flags: ["--auto"] }), "done");
  expect(readFileSync(join(repo, "db.log"), "utf8").replaceAll("\n", "")).toMatch(/^pp(aaaabbbb|bbbbaaaa)pp$/);
});

test("a sub-agent cannot overwrite a sibling's file unseen", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const repo = w.repo();
  const write = (content: string) => call("write", { path: "shared.txt", content });
  const second = held("", write("second"));
  w.model.script(together(delegate("ONE", ["edit"]), delegate("TWO", ["edit"])), "Done.");
  w.model.scriptFor("TWO", second, "Two.");
  w.model.scriptFor("ONE", () => second.reached.then(() => write("first")), "One.");
  const task = await laptop.start("go", { cwd: repo, flags: ["--auto"] });
  await laptop.when(task, ({ runs }) => runs[1]?.outcome === "done");
  second.release();
  await laptop.reaches(task, "done");
  expect(readFileSync(join(repo, "shared.txt"), "utf8")).toBe("first");
  expect(lastRequest(w, "TWO").results[0]).toContain("Read the file first");
});
