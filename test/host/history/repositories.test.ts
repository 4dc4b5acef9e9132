/** Repositories in a workspace, under steps that destroy their `.git` and name nothing. */
import { expect, test } from "bun:test";
import { historyOf } from "../../../src/host/history/history";
import { tasks } from "../../support/folder-task";
import { COMMIT_ALL } from "../../support/tree";

const { task } = tasks();

const WORK = "echo 1 > a; git commit -qam packed; git gc -q; echo 2 > a; git stash -q; echo 3 > a; git add a";
const STATE = "cd lib; git fsck 2>&1; git log --all --oneline; git stash list; git status -sb";
/** As in the sandbox, which keeps the config and the hooks. */
const WIPE = "find lib/.git -mindepth 1 -maxdepth 1 ! -name config ! -name hooks -exec rm -rf {} +";
const nested = () => task({ "lib/a": "0" }, `cd lib; ${COMMIT_ALL}; ${WORK}`);

test.each([WIPE, "rm -rf lib/.git/objects", `${WIPE}; git -C lib init -qb other`])(
  "commits, branches, the stash and the index come back after `%s`",
  async (script) => {
    const t = nested();
    await t.step("true");
    t.user("cd lib; git checkout -qb objects/later; git commit -qm later; echo 4 > a; git add a");
    const before = t.user(STATE);
    await t.step(script);
    expect(await t.diff()).toMatchObject([{ path: "lib/.git", change: "deleted", patch: "" }]);
    expect(await t.undo()).toMatchObject({ restored: ["lib/.git"], kept: [] });
    expect(t.user(STATE)).toBe(before);
    await t.step("git -C lib commit -qm after");
    expect(await t.diff()).toEqual([]);
  },
);

test("the copy outlasts the daemon's memory, and a config that went too is said to be lost", async () => {
  const t = nested();
  const before = t.user(STATE);
  await t.around(async () => {
    historyOf(t.home).folder(t.workspace).unload();
    t.user("rm -rf lib");
  });
  expect((await t.undo()).kept).toMatchObject([{ path: "lib/.git/config", lost: true }]);
  expect(t.user(STATE)).toBe(before);
});

test("one that the user destroys between steps, or that the task made, is no change of the task's", async () => {
  const t = nested();
  await t.step("git init -q made");
  t.user(WIPE);
  await t.step("rm -rf made");
  expect(await t.diff()).toEqual([]);
});

test("the copy lets go of what git has pruned", async () => {
  const t = nested();
  const packs = (folder: string) => t.user(`find ${folder} -name '*.pack' -printf '%f\\n'`);
  await t.step("cd lib; git commit -qm more; git gc -q --prune=now");
  await t.step("true");
  expect(packs(t.home.root)).toBe(packs("lib"));
});
