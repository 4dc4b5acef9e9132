/** What the user sees and can do while several runs are open. */
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { GUARD_MS } from "../../../src/cli/ask-prompt";
import { call, delegate, held, together } from "../../support/model";
import { openTerminal } from "../../support/terminal";
import { jsonLines, until, type World, world } from "../../support/world";

const bash = (command: string) => call("bash", { command });
const lastRequest = (w: World, word: string) => w.model.requests.findLast(({ goal }) => goal.includes(word));
const pair = (scope: string[]) => together(delegate("LEFT", scope), delegate("RIGHT", scope));

test("a plain terminal shows one ask at a time, and a line answers the one that it shows", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo();
  const left = held("", bash("touch left"));
  const asker = held("", call("ask_user", { question: "Which colour?" }));
  w.model.script(together(delegate("ASKER", []), pair(["run"])), "All done.");
  w.model.scriptFor("ASKER", asker, "Asker.");
  w.model.scriptFor("LEFT", left, "Left.");
  w.model.scriptFor("RIGHT", bash("touch right"), "Right.");
  await using terminal = openTerminal(laptop, cwd, ["run", "go"]);
  terminal.resize(120, 100);
  await terminal.shows("touch right");
  const [{ id }] = await laptop.json(["ls"]);
  for (const [index, turn] of [asker, left].entries()) {
    turn.release();
    await laptop.when(id, ({ asks }) => asks.length === index + 2);
  }
  expect(terminal.text()).not.toMatch(/touch left|colour/);
  await Bun.sleep(GUARD_MS);
  terminal.enter("y");
  await terminal.shows("Which colour?");
  terminal.enter("green");
  await terminal.shows("touch left");
  await Bun.sleep(GUARD_MS);
  terminal.enter("n");
  await terminal.shows("All done.");
  expect(["left", "right"].map((name) => existsSync(join(cwd, name)))).toEqual([false, true]);
  expect(lastRequest(w, "ASKER").results[0]).toContain("green");
  expect(lastRequest(w, "go").results[1]).toMatch(/The user denied these.*touch left.*Left\.$/s);
});

test("each of several questions can be answered from the command line", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(pair([]), "Done.");
  for (const word of ["LEFT", "RIGHT"]) w.model.scriptFor(word, call("ask_user", { question: word }), "Thanks.");
  const task = await laptop.start("go");
  const [older, newer] = (await laptop.when(task, ({ asks }) => asks.length === 2)).asks;
  expect(await laptop.ok(["show", task])).toContain(newer.answer);
  await laptop.ok(newer.answer.replace("TEXT", "second").split(" ").slice(1));
  await laptop.ok(["send", task, "first"]);
  await laptop.reaches(task, "done");
  expect([older, newer].map(({ card }) => lastRequest(w, card.action).results[0])).toEqual([
    "The user answered: first",
    "The user answered: second",
  ]);
});

test("all of the asks that have expired are renewed when the user looks", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure("ask_minutes = 0.03");
  w.model.script(pair(["run"]));
  for (const word of ["LEFT", "RIGHT"]) w.model.scriptFor(word, bash("make"));
  const task = await laptop.start("go");
  const { asks } = await laptop.when(task, ({ asks }) => asks.length === 2);
  await until(() => asks.every(({ expires }) => Date.parse(expires) < Date.now()));
  const renewed = (await laptop.show(task)).asks.filter(({ id }) => !asks.some((old) => old.id === id));
  expect(renewed).toHaveLength(2);
});

test("the output of commands that overlap is printed whole, each part under its own step", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo();
  const wait = (file: string) => `until [ -e ${file} ]; do sleep 0.02; done`;
  const right = held("", bash(`echo r$((1)); touch began; ${wait("seen")}; echo r$((2))`));
  w.model.script(pair(["run"]), "Done.");
  w.model.scriptFor("LEFT", bash(`echo l$((1)); ${wait("began")}; exit 3`), "Left.");
  w.model.scriptFor("RIGHT", right, "Right.");
  const running = laptop.spawn(["run", "go", "--auto"], { cwd });
  await until(() => running.stdout.includes("\nl1\n"));
  right.release();
  await until(() => running.stdout.includes("Left."));
  await Bun.write(join(cwd, "seen"), "");
  const { stdout } = await running.done;
  expect(stdout).toMatch(/exit 3 …\n {2}failed \(exit 3\)\n/);
  expect(stdout).toMatch(/echo r\$\(\(2\)\) …\nr1\nr2\n/);

  const [{ id }] = await laptop.json(["ls"]);
  const events = jsonLines(await laptop.ok(["attach", id, "--json"]));
  for (const { id: run, step, parent } of events.filter(({ type }) => type === "run")) {
    const own = events.filter((event) => [event.id, event.run].includes(run) || event.id === step);
    expect(own.map(({ type }) => type).join(" ")).toBe("step run reply step step_end reply run_end step_end");
    expect(parent).toBe(events[0].run);
  }
  expect(events.filter(({ type }) => type === "run_end")).toMatchObject(Array(2).fill({ outcome: "done" }));
});

test("a sub-agent loses its credentials when the task forbids secrets", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure('[profiles.deployer]\ncredentials = { GH_TOKEN = "deploy-0123456789abcdef" }');
  const look = bash("printf %s $GH_TOKEN | wc -c");
  const second = held("", look);
  w.model.script(delegate("HOLDER", ["run"], { profile: "deployer" }), "Done.");
  w.model.scriptFor("HOLDER", look, second, "Looked.");
  const task = await laptop.start("go", { cwd: w.repo(), flags: ["--auto"] });
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  await second.reached;
  await laptop.ok(["send", task, "/forbid secret"]);
  second.release();
  await laptop.reaches(task, "done");
  expect(lastRequest(w, "HOLDER").results.map((text) => text.trim())).toEqual(["23", "0"]);
});

test("after a takeover the parent is told what may have happened, and what the user chose", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  w.model.script(pair(["run"]), "Done.");
  for (const word of ["LEFT", "RIGHT"])
    w.model.scriptFor(word, { text: "Halfway.", ...bash(`touch ${word}; sleep 600`) });
  const task = await laptop.start("go", { cwd: w.repo(), flags: ["--auto"] });
  const { steps } = await desk.when(task, ({ steps }) => steps.length === 4);
  await laptop.kill();
  await desk.ok(["takeover", task, "--yes"]);
  for (const { id, title } of steps.slice(2))
    await desk.ok(["resolve", task, id, title.includes("LEFT") ? "--skip" : "--done"]);
  await desk.ok(["resume", task]);
  await desk.reaches(task, "done");
  expect(lastRequest(w, "go").results).toEqual(
    [/by a takeover.*not to run it again.*Halfway/s, /says that it completed/].map((one) => expect.stringMatching(one)),
  );
  await desk.ok(["verify"]);
});

test("what a sub-agent with credentials leaves in its caches and its /tmp is not there for its parent", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure('[profiles.deployer]\ncredentials = { GH_TOKEN = "deploy-0123456789abcdef" }');
  const places = '[require("os").homedir() + "/.cache/login", "/tmp/login"]';
  const cwd = w.repo({
    "login.js": `for (const path of ${places}) require("fs").writeFileSync(path, process.env.GH_TOKEN)`,
    "look.js": `console.log(${places}.some(require("fs").existsSync))`,
  });
  w.model.script(delegate("HOLDER", ["run"], { profile: "deployer" }), bash("node look.js"), "Done.");
  w.model.scriptFor("HOLDER", bash("node login.js && node look.js"), "Signed in.");
  const task = await laptop.start("go", { cwd, flags: ["--auto"] });
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  const { steps } = await laptop.reaches(task, "done");
  expect(steps.slice(1).map(({ output }) => output?.split("\n")[0])).toEqual(["true", "false"]);
});

test("sub-agents sit out a budget's pause, and the audit names the model that they went on with", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo();
  w.model.script(delegate("CHILD", ["run"]), "Done.");
  w.model.scriptFor("CHILD", bash("touch a"), bash("touch b"), bash("touch c"), "Made.");
  const task = await laptop.start("go", { cwd, flags: ["--auto", "--max-steps", "2"] });
  await laptop.reaches(task, "paused");
  for (const line of ["/model other", "/budget off", "/resume"]) await laptop.ok(["send", task, line]);
  expect((await laptop.reaches(task, "done")).runs[1].outcome).toBe("done");
  expect(lastRequest(w, "CHILD").model).toBe("other");
  const models = ["a", "c"].map(
    async (file) => (await laptop.json(["audit", task, "--file", file], { cwd })).steps[0].agent.model,
  );
  expect(await Promise.all(models)).toEqual(["anthropic/scripted", "anthropic/other"]);
});
