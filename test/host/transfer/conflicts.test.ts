/** A handoff into a folder that the user has changed too. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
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
  const setAside = sh(t.laptop.home.task(ID), "cat snapshots/replaced/*/* 2>/dev/null || true");
  expect(setAside).toBe(conflicts === "take" ? "user\n".repeat(3) : "");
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
  expect(sh(t.laptop.home.task(ID), "ls snapshots/replaced/*")).toBe("apart\nclash\n");
});

test("a binary file and a deletion are never merged", async () => {
  const t = task({ binary: "\0\n", deleted: LINES });
  await t.move();
  await t.step("echo task >> binary; rm deleted");
  sh(t.origin, "echo user | tee -a binary deleted");
  expect(await (await t.offer({ conflicts: "markers" })).stage()).toHaveProperty("conflicts", ["binary", "deleted"]);
});
