/** Files on the compiled binary: handoff, hand-back, diff and undo. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { picture, sh } from "../../support/tree";
import { until, type World, world } from "../../support/world";

const MB = 2 ** 20;
const bash = (command: string) => call("bash", { command });

test("work goes to another device and back, stops at a conflict, and is undone as a whole", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const repo = w.repo({ "a.txt": "a\n", "b.txt": "b\n", "old.txt": "old\n", ".gitignore": "cache/\n" });
  sh(
    repo,
    "git checkout -qb topic; echo staged >> b.txt; git add b.txt; ln -s a.txt link; mkdir empty cache; touch cache/x .env",
  );
  const before = picture(repo);
  w.model.script(
    call("write", { path: "한글.txt", content: "laptop\n" }),
    bash("echo desk >> a.txt; mv old.txt moved.txt; chmod +x b.txt"),
    "Done.",
  );
  await w.pair(laptop, desk);
  const task = await laptop.start("change things", { cwd: repo, flags: ["--allow", "edit"] });
  await desk.asked(task);
  for (const device of [laptop, desk]) expect((await device.run(["undo", task])).stderr).toContain("still running");
  expect(
    (await laptop.run(["handoff", task, "--to", "desk", "--dir", join(desk.userHome, ".config")])).stderr,
  ).toContain("dot-files");

  expect(await laptop.ok(["handoff", task, "--to", "desk"])).toContain(
    ".env, cache, .git/hooks, the rest of .git/config",
  );
  const there = (await desk.show(task)).workspace;
  const status = "git status --porcelain --branch | grep -v .env; git rev-parse HEAD";
  expect(sh(there, status)).toBe(sh(repo, status));
  await desk.ok(["approve", (await desk.asked(task)).id]);
  await desk.reaches(task, "done");
  expect(await desk.ok(["diff", task])).toMatch(/\+desk[\s\S]*\+laptop/);

  sh(repo, "echo user >> a.txt");
  const refused = await desk.run(["handoff", task, "--to", "laptop"]);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("a.txt")]);
  expect(readFileSync(join(repo, "a.txt"), "utf8")).toBe("a\nuser\n");
  await desk.ok(["handoff", task, "--to", "laptop", "--conflicts", "take"]);
  expect((await laptop.show(task)).workspace).toBe(repo);
  expect(sh(repo, status)).toBe(sh(there, status));

  expect((await laptop.json(["undo", task])).kept).toEqual([]);
  expect(picture(repo)).toBe(before);
  expect(await laptop.ok(["diff", task])).toBe("No changes.\n");
});

test("what a command did before the daemon was killed can be shown and undone", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const repo = w.repo({ "a.txt": "a\n" });
  const before = picture(repo);
  w.model.script(bash("echo half > a.txt; touch begun; sleep 600"));
  const task = await laptop.start("crash", { cwd: repo, flags: ["--auto"] });
  await until(() => existsSync(join(repo, "begun")));
  await laptop.kill();
  await laptop.when(task, ({ steps }) => steps[0]?.outcome === "unknown");
  expect(await laptop.ok(["diff", task])).toContain("+half");
  await laptop.ok(["undo", task]);
  expect(picture(repo)).toBe(before);
});

test("a target killed while it puts the files in place finishes when it restarts", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const folder = w.folder(Object.fromEntries(Array.from({ length: 2000 }, (_, n) => [`d${n % 10}/${n}`, `${n}`])));
  const dir = join(w.folder(), "there");
  w.model.script(bash("touch x"));
  await w.pair(laptop, desk);
  const task = await laptop.start("move", { cwd: folder });
  await desk.asked(task);
  laptop.spawn(["handoff", task, "--to", "desk", "--dir", dir]);
  await until(() => existsSync(join(dir, "d0")));
  await desk.kill();
  await desk.when(task, ({ owner, asks }) => owner === "desk" && asks.length > 0);
  const sums = "find . -type f | sort | xargs cksum";
  expect(sh(dir, sums)).toBe(sh(folder, sums));
});

async function waitingTask(w: World, folder: string) {
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  w.model.script(bash("touch x"));
  await w.pair(laptop, desk);
  const task = await laptop.start("move", { cwd: folder });
  await desk.asked(task);
  const objects = join(desk.home, "tasks", task, "staging/incoming/objects");
  return { laptop, desk, task, isArriving: () => readdirSync(objects).length > 0 };
}

test("a transfer shows its progress, outlives its target's crash, and follows a file that changes on the way", async () => {
  await using w = await world();
  const folder = w.folder({ z: "old" });
  sh(folder, "truncate -s 300M large");
  const { laptop, desk, task, isArriving } = await waitingTask(w, folder);
  const moving = laptop.spawn(["handoff", task, "--to", "desk"]);
  await until(() => isArriving() && /░ \d+% · [\d.]+ \/ 300.0 MB/.test(moving.stderr));
  await desk.kill();
  sh(folder, "printf new > z");
  const { workspace } = await desk.when(task, ({ owner }) => owner === "desk");
  expect((await moving.done).code).toBe(0);
  expect(sh(workspace, `diff -r . ${folder}; cat z`)).toBe("new");
});

test("a file that never stops changing is named, and can be excluded", async () => {
  await using w = await world();
  const folder = w.folder({ a: "a" });
  const { laptop, task } = await waitingTask(w, folder);
  const writing = "while :; do echo $((n++)) 1<> busy.log; done";
  await using _ = Bun.spawn(["bash", "-c", writing], { cwd: folder });
  await until(() => existsSync(join(folder, "busy.log")));
  expect((await laptop.run(["handoff", task, "--to", "desk"])).stderr).toMatch(/keep changing.*--exclude/);
  expect(await laptop.ok(["handoff", task, "--to", "desk", "--exclude", "*.log"])).toContain("Stayed behind: busy.log");
});

test("a task with 50 MB of history moves to a device that has none of it", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const long = { ...call("read", { path: "a" }), text: "history ".repeat((5 * MB) / 8) };
  w.model.script(...Array.from({ length: 10 }, () => long), "Done.", "Here.");
  const task = await laptop.start("talk", { cwd: w.folder({ a: "a" }) });
  await until(async () => (await laptop.json(["ls"]))[0].status === "done");
  await w.pair(laptop, desk);
  await laptop.ok(["handoff", task, "--to", "desk"]);
  expect((await desk.ok(["audit", task, "--json"])).length).toBeGreaterThan(50 * MB);
  await desk.ok(["send", task, "where?"]);
  await desk.when(task, ({ answer, owner }) => answer === "Here." && owner === "desk");
});
