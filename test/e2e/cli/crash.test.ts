import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { call, cut, fail, hang, malformed, refusal } from "../../support/model";
import { BINARY, isAlive, until, type World, world } from "../../support/world";

const processesWith = (word: string) => Bun.spawnSync(["pgrep", "-f", word]).stdout.toString().trim();

/** A task whose one command has begun, counted itself, and been cut off by kill -9 of the daemon. */
async function interrupted(w: World) {
  const laptop = w.device("laptop");
  const cwd = w.repo();
  const nap = `sleep 600.${process.pid}${Math.floor(performance.now())}`;
  const command = `echo x >> count; [ -e quick ] && exit; setsid ${nap} & ${nap}`;
  w.model.script(call("bash", { command }), "Over.");
  const task = await laptop.start("count once", { cwd, flags: ["--auto"] });
  await until(() => processesWith(`^${nap}`).split("\n").length === 2);
  await laptop.kill();
  await until(() => processesWith(nap) === "");
  const view = await laptop.when(task, ({ steps }) => steps[0].outcome === "unknown");
  expect(view.status).toBe("waiting");
  return { laptop, cwd, task, step: view.steps[0].id, count: () => readFileSync(join(cwd, "count"), "utf8") };
}

test.each([
  ["done", "ok", "says that it completed"],
  ["skip", "cancelled", "do not run it again"],
])("an interrupted command dies with the daemon and waits for the user, who says --%s", async (how, outcome, told) => {
  await using w = await world();
  const { laptop, task, step, count } = await interrupted(w);
  expect((await laptop.run(["resume", task])).stderr).toContain("baton resolve");
  await laptop.ok(["resolve", task, step.slice(0, 8), `--${how}`]);
  expect((await laptop.reaches(task, "done")).steps).toMatchObject([{ outcome }]);
  expect(count()).toBe("x\n");
  expect(JSON.stringify(w.model.requests.at(-1)?.messages)).toContain(told);
});

test("an interrupted command runs again only on --retry", async () => {
  await using w = await world();
  const { laptop, cwd, task, step, count } = await interrupted(w);
  await Bun.write(join(cwd, "quick"), "");
  await laptop.ok(["resolve", task, step, "--retry"]);
  expect((await laptop.reaches(task, "done")).steps.at(-1)).toMatchObject({ outcome: "ok", allowedBy: "retry" });
  expect(count()).toBe("x\nx\n");
});

test("kill -9 at any moment loses no finished step and repeats none", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo();
  const STEPS = 45;
  const step = (n: number) =>
    n % 3 === 0 ? call("write", { path: `file-${n}`, content: `${n}` }) : call("bash", { command: `echo ${n} >> log` });
  w.model.script(...Array.from({ length: STEPS }, (_, n) => step(n)), "Over.");
  const task = await laptop.start("many steps", { cwd, flags: ["--auto"] });
  const logged = () =>
    existsSync(join(cwd, "log")) ? readFileSync(join(cwd, "log"), "utf8").trim().split("\n").map(Number) : [];
  let kills = 0;
  for (let view = await laptop.show(task); view.status !== "done"; view = await laptop.show(task)) {
    const unknown = view.steps.find(({ outcome }) => outcome === "unknown");
    if (unknown) {
      expect(unknown.tool).toBe("bash");
      const happened = logged().includes(Number(/\d+/.exec(unknown.title)));
      await laptop.ok(["resolve", task, unknown.id, happened ? "--done" : "--retry"]);
    }
    const asked = w.model.requests.length;
    await until(async () => w.model.requests.length > asked || (await laptop.show(task)).status !== "running");
    await laptop.kill();
    kills++;
  }
  const all = Array.from({ length: STEPS }, (_, n) => n);
  expect(kills).toBeGreaterThan(1);
  expect(logged()).toEqual(all.filter((n) => n % 3 !== 0));
  for (const n of all.filter((n) => n % 3 === 0)) expect(readFileSync(join(cwd, `file-${n}`), "utf8")).toBe(`${n}`);
  await laptop.ok(["verify"]);
}, 120_000);

test("a task cut off in mid-answer goes on by itself, and pauses if the daemon has no key", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script([hang("Let me"), "Here it is."]);
  const following = laptop.spawn(["run", "answer me"]);
  await until(() => following.stdout.includes("Let me"));
  await laptop.kill();
  expect(await following.done).toMatchObject({ code: 1, stderr: expect.stringContaining("The daemon stopped") });
  expect(await laptop.pid()).toBeUndefined();
  const [{ id }] = await laptop.json(["ls"], { env: { ANTHROPIC_API_KEY: undefined } });
  expect((await laptop.reaches(id, "paused")).notice).toContain("ANTHROPIC_API_KEY");
  await laptop.ok(["resume", id]);
  expect((await laptop.reaches(id, "done")).answer).toBe("Here it is.");
});

test.each(["anthropic", "openai"] as const)("no fault of the model loses the task (%s)", async (api) => {
  await using w = await world({ api });
  const laptop = w.device("laptop");
  w.model.script([fail(401), fail(529), cut("Hal"), malformed("read")], call("nonesuch"), [refusal(), "Done at last."]);
  const { code, stderr } = await laptop.run(["run", "try hard"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/key[\s\S]*baton resume/i);
  const [{ id }] = await laptop.json(["ls"]);
  await laptop.ok(["resume", id]);
  const declined = await laptop.reaches(id, "failed");
  expect(declined.steps.map(({ output }) => output)).toEqual([
    expect.stringContaining("JSON"),
    expect.stringContaining("no tool"),
  ]);
  await laptop.ok(["send", id, "please try it once more"]);
  expect((await laptop.reaches(id, "done")).answer).toBe("Done at last.");
});

test("a daemon whose socket was deleted is reached again and stopped, and one whose home was deleted ends", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  await laptop.ok(["ls"]);
  const first = await laptop.pid();
  rmSync(join(laptop.home, "run/control.sock"));
  await laptop.ok(["ls"]);
  expect(await laptop.pid()).toBe(first);
  rmSync(join(laptop.home, "run"), { recursive: true });
  expect(await laptop.json(["daemon", "stop"])).toEqual({ stopped: true });
  await until(() => !isAlive(first));

  await laptop.ok(["ls"]);
  const second = await laptop.pid();
  rmSync(laptop.home, { recursive: true });
  await until(() => !isAlive(second));
});

test("with no HOME and no passwd entry, baton says what to set", () => {
  const stranger = ["bwrap", "--unshare-user", "--uid", "54321", "--unshare-net", "--dev-bind", "/", "/", "--clearenv"];
  const { exitCode, stderr } = Bun.spawnSync([...stranger, BINARY, "ls"]);
  expect([exitCode, `${stderr}`]).toEqual([
    1,
    "baton: this account has no home folder. Set HOME to a folder of yours.\n",
  ]);
});
