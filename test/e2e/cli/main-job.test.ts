import { expect, test } from "bun:test";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, held } from "../../support/model";
import { BINARY, git, until, world, writeFiles } from "../../support/world";

const PROJECT = {
  "AGENTS.md": "Run the tests with sh test.sh.\n",
  "sum.js": "module.exports = (a, b) => a - b;\n",
  "notes.txt": "committed\n",
  "test.sh": `echo checking sum; node -e 'process.exit(require("./sum.js")(2, 3) === 5 ? 0 : 1)' && echo PASS\n`,
};

test.each(["anthropic", "openai"] as const)(
  "a task starts on laptop, is approved from desk and ends there (%s)",
  async (api) => {
    await using w = await world({ api });
    const [laptop, desk] = [w.device("laptop"), w.device("desk")];
    const repo = w.repo(PROJECT);
    writeFiles(repo, { "notes.txt": "modified\n", "새 파일.txt": "untracked\n" });
    const runTests = call("bash", { command: "sh test.sh" });
    const thinking = held("The sign is wrong", call("bash", { command: "touch after-the-move" }));
    w.model.script(
      call("read", { path: "sum.js" }),
      call("search", { pattern: "sum" }),
      runTests,
      thinking,
      call("edit", { path: "sum.js", old: "a - b", new: "a + b" }),
      runTests,
      "Fixed: the test passes.",
    );

    const running = laptop.spawn(["run", "fix the failing test", "--expect", "sh test.sh prints PASS"], { cwd: repo });
    const { id } = await until(async () => (await laptop.json(["ls"]))[0]);
    const first = await laptop.asked(id);
    expect(first).toMatchObject({ tool: "bash", device: "laptop", boundary: "run" });
    expect(w.model.requests[0].system).toContain("Run the tests with sh test.sh.");
    await until(() => running.stdout.includes("baton approve"));

    await w.pair(laptop, desk);
    expect((await desk.asked(id)).id).toBe(first.id);
    const watching = desk.spawn(["attach", id]);
    await until(() => watching.stdout.includes("sh test.sh"));
    await desk.ok(["approve", first.id.slice(0, 8), "--for-task"]);
    await until(() => watching.stdout.includes("checking sum") && watching.stdout.includes("The sign is wrong"));

    await desk.ok(["send", id, "keep the arrow function"]);
    expect((await desk.show(id)).inputs).toMatchObject([{ text: "keep the arrow function", state: "received" }]);
    expect((await desk.show(id)).steps.map(({ device, outcome }) => [device, outcome])).toEqual([
      ["laptop", "ok"],
      ["laptop", "ok"],
      ["laptop", "failed"],
    ]);

    await laptop.ok(["handoff", id, "--to", "desk"]);
    thinking.release();
    const second = await desk.asked(id);
    const moved = await desk.show(id);
    const there = moved.workspace ?? "";
    expect(second).toMatchObject({ device: "desk", boundary: "run" });
    expect(moved).toMatchObject({ owner: "desk", grants: [], branch: "main", inputs: [{ state: "used" }] });
    expect(there).not.toBe(repo);
    expect(git(there, "status", "--porcelain")).toBe(git(repo, "status", "--porcelain"));
    expect(git(there, "rev-parse", "HEAD")).toBe(git(repo, "rev-parse", "HEAD"));
    expect(readFileSync(join(there, "notes.txt"), "utf8")).toBe("modified\n");

    await laptop.kill();
    expect((await running.done).code).toBe(1);
    await desk.ok(["approve", second.id, "--for-task"]);
    expect((await watching.done).code).toBe(0);
    const finished = await desk.show(id);
    expect(finished.steps.at(-1)).toMatchObject({ device: "desk", outcome: "ok", output: "checking sum\nPASS\n" });
    const calls = w.model.requests.length;

    const seen = await laptop.reaches(id, "done");
    expect(seen.owner).toBe("desk");
    expect(seen.steps).toEqual(finished.steps);
    expect(w.model.requests.length).toBe(calls);
    expect(readFileSync(join(repo, "sum.js"), "utf8")).toBe(PROJECT["sum.js"]);
    expect(existsSync(join(repo, "after-the-move"))).toBe(false);
    expect(await laptop.json(["verify"])).toEqual(await desk.json(["verify"]));
  },
);

test("input sent while the owner is away is queued, and arrives once", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  w.model.script("First.", "Second.");
  const task = await laptop.start("say something");
  await w.pair(laptop, desk);
  await desk.reaches(task, "done");
  await laptop.kill();
  await desk.when(task, ({ reachable }) => !reachable);
  expect(await desk.json(["send", task, "and again"])).toMatchObject({ confirmed: false });
  expect(await desk.show(task)).toMatchObject({ headline: "waiting for laptop", inputs: [{ state: "queued" }] });
  await laptop.ok(["ls"]);
  const view = await desk.when(task, ({ answer, status }) => answer === "Second." && status === "done");
  expect(view.inputs).toMatchObject([{ text: "and again", state: "used" }]);
});

test("a paired device watches and stops a typed command, and never sees a private task", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  await laptop.ok(["exec", "--private", "--", "true"]);
  const running = laptop.spawn(["exec", "--", "sh", "-c", "echo started; sleep 600"]);
  const [{ id }, ...others] = await until(async () => (await desk.json(["ls"])).length > 0 && desk.json(["ls"]));
  const watching = desk.spawn(["attach", id]);
  await until(() => watching.stdout.includes("\nstarted"));
  expect(await desk.json(["stop", id])).toMatchObject({ confirmed: true, status: "stopped" });
  expect((await running.done).code).not.toBe(0);
  expect(others).toEqual([]);
});

test("the binary needs no node_modules, and loads no .env or bunfig.toml from its folder", async () => {
  await using w = await world();
  const binary = join(w.folder(), "baton");
  copyFileSync(BINARY, binary);
  const cwd = w.folder({
    ".env": "PLANTED=yes\n",
    "bunfig.toml": 'preload = ["./x.js"]\n',
    "x.js": 'console.log("preloaded")',
  });
  const hidden = [
    "--dev-bind",
    "/",
    "/",
    "--tmpfs",
    join(import.meta.dir, "../../.."),
    "--unshare-pid",
    "--proc",
    "/proc",
  ];
  const script = `${binary} exec -- sh -c 'echo "[$PLANTED]"' && ${binary} pair --json >/dev/null && ${binary} daemon stop`;
  const { stdout, stderr } = Bun.spawnSync(["bwrap", ...hidden, "sh", "-c", script], {
    cwd,
    env: w.device("laptop").env,
  });
  expect(`${stdout}${stderr}`).toBe("[]\nThe daemon has stopped.\n");
});
