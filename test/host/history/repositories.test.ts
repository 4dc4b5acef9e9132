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

const BRANCHED = "git checkout -qb wip; echo w > w; git add w; git commit -qm wip; git tag -am v v1; git checkout -q -";
const PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now";
const branched = () => task({ a: "0" }, `${COMMIT_ALL}; ${BRANCHED}; for n in 1 2; do echo $n > a; git stash -q; done`);
const TIPS = "git fsck 2>&1; git for-each-ref; git stash list; git stash show -p stash@{1}; git show wip:w";

test.each(["git stash clear; git branch -D wip; git tag -d v1", "git stash drop stash@{1}"])(
  "what `%s` drops comes back after git has pruned it",
  async (script) => {
    const t = branched();
    const before = t.user(TIPS);
    await t.step(`${script}; ${PRUNE}`);
    await t.step("true");
    expect(await t.diff()).toMatchObject([{ path: ".git", change: "modified" }]);
    expect(await t.undo()).toMatchObject({ restored: [".git"], kept: [] });
    expect(t.user(TIPS)).toBe(before);
  },
);

test("a branch that was moved off its commits stays, and they come back beside it", async () => {
  const t = branched();
  await t.step(`git tag -d v1; git branch -f wip HEAD; ${PRUNE}`);
  await t.undo();
  expect(t.user("git show $(git branch --list 'wip-was-*'):w; git diff wip").trim()).toBe("w");
});

test("commits, an amend, a merged branch and the task's own stash are no change to undo", async () => {
  const t = branched();
  await t.step("git commit -q --amend -m other; git checkout -qb own; git commit -q --allow-empty -m own");
  await t.step("git checkout -q wip; git branch -D own; echo 5 > a; git stash -q");
  await t.step("git stash drop -q; git commit -q --allow-empty -m more; git checkout -qb next; git branch -d wip");
  expect((await t.diff()).map(({ path }) => path)).toEqual(["w"]);
});
