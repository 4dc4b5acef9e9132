import { describe, expect, test } from "bun:test";
import { historyOf } from "../../../src/host/history/history";
import { CRASH_GRACE_MS } from "../../../src/host/history/watch/marker";
import { MANY, taskIn, tasks } from "../../support/folder-task";
import { COMMIT_ALL, picture } from "../../support/tree";

const { task, outlast } = tasks();

test("a scan ahead stores nothing, and what the user changes after it stays theirs", async () => {
  const t = task({ "a.txt": "one\n", "b.txt": "b\n" }, `${MANY}; ${COMMIT_ALL}`);
  await t.scanAhead();
  expect(historyOf(t.home).folder(t.workspace).index?.files.has("a.txt")).toBe(true);
  expect(historyOf(t.home).store.size).toBe(0);
  t.user("echo mine >> a.txt; echo new > many/1/c.txt");
  const before = picture(t.workspace);
  await t.step("rm a.txt b.txt many/1/c.txt");
  expect((await t.undo()).kept).toEqual([]);
  expect(picture(t.workspace)).toBe(before);
});

test("the user's edits between steps and afterwards are kept and named", async () => {
  const t = task({ between: "0\n", later: "0\n", plain: "0\n", own: "0\n", first: "0\n" });
  await t.step("for f in between later plain; do echo task >> $f; done; mkdir made; touch made/task");
  t.user("echo user >> between; echo user >> own; echo user >> first; touch made/user");
  await t.step("echo task >> between; echo task >> first");
  t.user("echo user >> later");
  expect((await t.diff()).map(({ patch }) => patch).join("")).not.toContain("+user");
  const { restored, kept } = await t.undo();
  expect(restored).toEqual(["first", "made/task", "plain"]);
  expect(kept.map(({ path }) => path)).toEqual(["between", "later"]);
  expect(["between", "later", "own", "first", "plain", "made/user"].map(t.read)).toEqual([
    "0\ntask\nuser\ntask\n",
    "0\ntask\nuser\n",
    "0\nuser\n",
    "0\nuser\n",
    "0\n",
    "",
  ]);
});

test("a step cut short by kill -9 is undone, but not what the user did after the crash", async () => {
  const t = task({ a: "a", gone: "gone", mine: "mine" });
  const script = `
    import { homeOf } from "${import.meta.dir}/../../../src/host/home/home";
    import { tracker } from "${import.meta.dir}/../../../src/host/history/tracker";
    const place = { home: homeOf({ BATON_HOME: "${t.home.root}" }), workspace: process.cwd(), task: "t" };
    await tracker(place).around(async () => {
      Bun.spawnSync(["/bin/sh", "-c", "echo task > a; rm gone; echo > new"]);
      process.kill(process.pid, "SIGKILL");
    });`;
  expect(Bun.spawnSync([process.execPath, "-e", script], { cwd: t.workspace }).signalCode).toBe("SIGKILL");
  outlast(Date.now() + CRASH_GRACE_MS);
  t.user("echo edited > mine");
  expect(await t.undo()).toMatchObject({
    restored: ["a", "gone", "new"],
    kept: [{ path: "mine", reason: "changed after the crash" }],
  });
  expect(["a", "gone", "mine"].map(t.read)).toEqual(["a", "gone", "edited\n"]);
});

describe("two tasks", () => {
  test.each([
    ["in one folder", ""],
    ["of which one is in a folder inside the other's", "/sub"],
  ])("%s are each credited with their own edits, and neither with what both could have done", async (_, inner) => {
    const a = task({ own: "0", "sub/b": "0", "sub/either": "0" });
    const b = taskIn(a.workspace + inner, a.home, "b");
    const long = await a.begin();
    a.user("printf a > own");
    await b.step(`printf b > ${a.workspace}/sub/b`, [`${a.workspace}/sub/b`]);
    await b.step(`printf '?' > ${a.workspace}/sub/either`);
    await long.end();
    const shared = { path: "sub/either", reason: expect.stringContaining("another task") };
    expect((await a.diff()).map(({ path }) => path)).toEqual(["own", "sub/either"]);
    expect(await a.undo()).toMatchObject({ restored: ["own"], kept: [shared] });
    expect((await b.undo()).restored).toHaveLength(1);
    expect(["own", "sub/b", "sub/either"].map(a.read)).toEqual(["0", "0", "?"]);
  });

  test("do not take each other's undo for their own change", async () => {
    const a = task({ b: "0" });
    const b = taskIn(a.workspace, a.home, "b");
    await b.step("printf b > b");
    const long = await a.begin();
    await b.undo();
    await long.end();
    expect(await a.diff()).toEqual([]);
  });
});
