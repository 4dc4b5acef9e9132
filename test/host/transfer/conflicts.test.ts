/** A handoff into a folder that the user has changed too. */
import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { tracker } from "../../../src/host/history/tracker";
import { planOf } from "../../../src/host/transfer/receive/apply";
import { ID, read, tasksIn } from "../../support/mover";
import { COMMIT_ALL, folders, picture, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);
const LINES = "1\n2\n3\n4\n5\n6\n7\n";

test.each([
  ["keep", "user\n"],
  ["take", "task\n"],
])("files that both sides changed stop the return until the user says %s", async (conflicts, winner) => {
  const t = task({ both: "", deleted: "", users: "", tasks: "" });
  await t.move();
  await t.step("echo task | tee both tasks added; rm deleted");
  sh(t.origin, "echo user | tee both users added deleted extra");
  const before = picture(t.origin);
  expect(await (await t.offer()).stage()).toMatchObject({ conflicts: ["added", "both", "deleted"] });
  expect(picture(t.origin)).toBe(before);
  await t.move({ conflicts });
  expect(["both", "added", "users", "extra", "tasks"].map((path) => read(t.origin, path))).toEqual([
    winner,
    winner,
    "user\n",
    "user\n",
    "task\n",
  ]);
  expect(existsSync(join(t.origin, "deleted"))).toBe(conflicts === "keep");
  expect(await t.diff()).toEqual(conflicts === "take" ? ["added", "both", "deleted", "tasks"] : ["tasks"]);
  await t.undo({ entry: planOf(t.laptop.home, ID)?.id });
  expect(sh(t.origin, "cat added both deleted")).toBe("user\n".repeat(3));
});

test.each([
  ["keep", "user"],
  ["take", "task"],
])("commits on both sides are a conflict, and %s loses neither", async (conflicts, winner) => {
  const t = task({ a: "a" }, COMMIT_ALL);
  await t.move();
  await t.step("git commit -q --allow-empty -m task");
  sh(t.origin, "git commit -q --allow-empty -m user");
  expect(await (await t.offer()).stage()).toMatchObject({ conflicts: [".git"] });
  await t.move({ conflicts });
  expect(sh(t.origin, "git log -1 --format=%s; git log --all --format=%s | sort")).toBe(
    `${winner}\nfirst\ntask\nuser\n`,
  );
});

test("a foreign folder keeps its own files, and its links are not written through", async () => {
  const t = task({ same: "s", differs: "task", "dir/x": "x" });
  const [dir, outside] = [folder({ same: "s", differs: "user", own: "o" }), folder()];
  sh(dir, `ln -s ${outside} dir`);
  expect(await (await t.offer({ dir })).stage()).toMatchObject({ conflicts: ["differs", "dir"] });
  await t.move({ dir, conflicts: "keep" });
  expect([read(dir, "differs"), read(dir, "own"), readdirSync(outside)]).toEqual(["user", "o", []]);
});

test("edits and commits made between staging and applying are kept, and the files named", async () => {
  const t = task({ edited: "", deleted: "", plain: "" }, COMMIT_ALL);
  await t.move();
  await t.step("echo task | tee edited plain added; rm deleted; git commit -qam task");
  const { stage, apply } = await t.offer();
  const staged = await stage();
  sh(t.origin, "echo user | tee edited deleted added; git commit -qam user");
  await apply(staged, ["added", "deleted", "edited"]);
  expect(sh(t.origin, "cat edited deleted added plain; git log -1 --format=%s")).toBe("user\nuser\nuser\ntask\nuser\n");
  expect(sh(t.origin, "git log --all --format=%s")).toContain("task");
});

test("merge joins different lines, stops at a clash and shows it, and writes markers only when told to", async () => {
  const t = task({ apart: LINES, clash: LINES });
  await t.step("sed -i s/4/four/ apart");
  await t.move();
  await t.step("sed -i s/1/task/ apart clash; chmod +x apart");
  sh(t.origin, "sed -i s/7/user/ apart; sed -i s/1/사용자/ clash");
  const before = picture(t.origin);
  const shown = expect.stringMatching(/clash: .*\n +<{7} folder\n +사용자\n +={7}\n +task\n +>{7} task/);
  expect(await (await t.offer()).stage()).toEqual({ conflicts: ["apart", "clash"], shown });
  expect(await (await t.offer({ conflicts: "merge" })).stage()).toEqual({ conflicts: ["clash"], shown });
  expect(picture(t.origin)).toBe(before);
  const { stage, apply } = await t.offer({ conflicts: "markers" });
  const staged = await stage();
  expect(staged).toHaveProperty("notes", [
    expect.stringMatching(/Merged.*apart/),
    expect.stringMatching(/markers.*clash/),
  ]);
  await apply(staged);
  expect(sh(t.origin, "test -x apart; cat apart")).toBe("task\n2\n3\nfour\n5\n6\nuser\n");
  expect(read(t.origin, "clash")).toBe(`<<<<<<< folder\n사용자\n=======\ntask\n>>>>>>> task\n${LINES.slice(2)}`);
  await t.undo();
  expect(sh(t.origin, "cat apart clash")).toBe(
    LINES.replace("7", "user") + LINES.replace("1", Buffer.from("사용자").toString("latin1")),
  );
});

test("a binary file and a deletion are never merged", async () => {
  const t = task({ binary: "\0\n", deleted: LINES });
  await t.move();
  await t.step("echo task >> binary; rm deleted");
  sh(t.origin, "echo user | tee -a binary deleted");
  expect(await (await t.offer({ conflicts: "markers" })).stage()).toHaveProperty("conflicts", ["binary", "deleted"]);
});

describe("a difference that no step explains", () => {
  test.each([
    ["a folder", ""],
    ["a repository", COMMIT_ALL],
  ])("deletes nothing when the copy of %s was emptied", async (_, setUp) => {
    const t = task({ a: "a", "d/b": "b" }, setUp);
    sh(await t.move(), "rm -r *");
    await t.step("echo new > new");
    const { stage, apply } = await t.offer();
    const staged = await stage();
    expect(staged).toHaveProperty("notes", [expect.stringMatching(/kept here: a, d\/b$/)]);
    await apply(staged);
    expect(sh(t.origin, "cat a d/b new")).toBe("abnew\n");
    expect(sh(await t.move(), "cat a d/b")).toBe("ab");
  });

  test("does not bring back what the user deleted in the project", async () => {
    const t = task({ a: "a", "old/b": "b" });
    const there = await t.move();
    await t.move();
    sh(t.origin, "rm -r old");
    await t.move();
    expect(read(there, "old/b")).toBe("b");
    await t.move();
    expect(readdirSync(t.origin)).toEqual(["a"]);
  });

  test("stays where another task made it, and is a conflict where this task built on it", async () => {
    const t = task({ damaged: "whole", deleted: "there", both: LINES });
    const workspace = await t.move();
    const other = tracker({ home: t.desk.home, task: "other", workspace });
    await other.around(async () =>
      sh(workspace, "echo junk | tee damaged > added; rm deleted; sed -i s/1/other/ both"),
    );
    await t.step("sed -i s/7/task/ both");
    const { stage, leftBehind } = await t.offer();
    expect(leftBehind).toEqual(["added", "damaged"].map((path) => `${path} (not this task's change)`));
    expect(await stage()).toHaveProperty("conflicts", ["both"]);
    await t.move({ conflicts: "merge" });
    expect(sh(t.origin, "ls; cat damaged deleted both")).toBe(
      `both\ndamaged\ndeleted\nwholethere${LINES.replace("7", "task")}`,
    );
  });
});

test("a private folder arrives private, and the task's chmod travels", async () => {
  const t = task({ "own/key": "k", a: "a" }, "chmod 700 . own; chmod 600 own/key");
  expect(sh(await t.move(), "stat -c %a . own own/key")).toBe("700\n700\n600\n");
  await t.step("chmod 600 a");
  await t.move();
  expect(sh(t.origin, "stat -c %a a")).toBe("600\n");
});
