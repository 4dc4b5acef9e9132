/** A standby's copy of the files, and restoring it. */
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { historyOf, INDEX_KEPT_MS } from "../../../src/host/history/history";
import { damage } from "../../support/files";
import { GIT_STATE, ID, read, tasksIn } from "../../support/mover";
import { COMMIT_ALL, folders, picture, sh } from "../../support/tree";

const folder = folders();
const task = tasksIn(folder);
const MB = 2 ** 20;
const many = (count: number) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`d${n % 7}/${n}`, `${n}`]));

test("a standby follows cheaply, and has the files and the repository with no peer", async () => {
  const t = task(many(60), COMMIT_ALL);
  await expect(t.mirror()).rejects.toThrow("not on offer");
  t.state.standby = "desk";
  await t.mirror();
  await t.step("echo 1 > d0/0; git commit -qam one; echo 2 > d0/0; git add d0");
  await t.mirror();
  await t.step("echo 3 > d0/0; rm d1/1");
  expect(await t.cost(t.mirror)).toBeLessThan(8000);
  const manifest = await t.mirror();
  const [files, repository] = [picture(t.origin), sh(t.origin, GIT_STATE)];
  await t.step("head -c 9M /dev/urandom > big");
  t.wire.cutAt = MB;
  await expect(t.mirror()).rejects.toThrow("cut");
  expect(existsSync(join(t.desk.home.workspaces, ID))).toBe(false);

  const { workspace } = await t.desk.mover.restore(t.state, manifest);
  expect(await t.desk.mover.restore(t.state, manifest)).toEqual({ workspace });
  expect([picture(workspace), sh(workspace, GIT_STATE)]).toEqual([files, repository]);
});

test.each([
  ["b", true],
  ["a", false],
])("when the user has changed %s, a takeover uses the earlier folder: %p", async (changed, isUsed) => {
  const t = task({ a: "a", b: "b" });
  await t.move();
  t.state.standby = "laptop";
  await t.step("printf task > a");
  const manifest = await t.mirror();
  sh(t.origin, `printf user > ${changed}`);
  expect(await t.laptop.mover.restore(t.state, undefined)).toEqual({ workspace: t.origin });
  const { workspace } = await t.laptop.mover.restore(t.state, manifest);
  expect([workspace === t.origin, read(workspace, "a"), read(t.origin, changed)]).toEqual([isUsed, "task", "user"]);
});

test.each([
  ["goes into the task's folder", "echo mine > b", false],
  ["that clashes there is filled up from that folder, in a fresh one", "echo mine | tee a > b", true],
])("a phone's copy costs only its changes, and %s", async (_, edit, isFresh) => {
  const t = task({ a: "a\n", b: "b\n", large: "x".repeat(2 ** 20) }, COMMIT_ALL);
  await t.move();
  await t.step("echo phone > a");
  t.state.standby = "laptop";
  const mirroring = t.mirrorFromPhone("a", "b", "large");
  expect(await t.cost(() => mirroring)).toBeLessThan(2000);
  sh(t.origin, edit);
  const { workspace, isPartial = false } = await t.laptop.mover.restore(t.state, await mirroring);
  expect([workspace !== t.origin, isPartial]).toEqual([isFresh, isFresh]);
  expect([read(workspace, "a"), read(workspace, "b"), read(workspace, "large").length]).toEqual([
    "phone\n",
    "mine\n",
    2 ** 20,
  ]);
  expect(read(t.origin, "a")).toBe(isFresh ? "mine\n" : "phone\n");
});

test("a takeover leaves out a file whose copy is damaged, and says that the folder is partial", async () => {
  const t = task({ a: "sound", b: "a whole text" });
  t.state.standby = "desk";
  const manifest = await t.mirror();
  await damage(t.desk.home, "a whole text", "a wh0le");
  const { workspace, isPartial } = await t.desk.mover.restore(t.state, manifest);
  expect([sh(workspace, "ls -A"), isPartial]).toEqual(["a\n", true]);
});

test("a peer is served only what the task's manifest names, though the store holds more", async () => {
  const t = task({ ".gitignore": "local", local: "mine" });
  t.state.standby = "desk";
  await t.step("rm local");
  const { hash: manifest } = await t.mirror();
  const pieces = [{ hash: Bun.CryptoHasher.hash("sha256", "mine", "hex"), offset: 0, length: 4 }];
  const asking = t.laptop.linkFrom("desk").call("files", { value: { task: ID, manifest, pieces, done: 0, total: 4 } });
  await expect(asking).rejects.toThrow("no part of the offer");
  expect((await t.undo()).restored).toEqual(["local"]);
});

test("a file that has become ignored keeps its earlier edits from the standby, also once the index is gone", async () => {
  const t = task({ local: "mine" });
  t.state.standby = "desk";
  await t.step("printf task > local");
  sh(t.origin, "echo local > .gitignore");
  await historyOf(t.laptop.home).expire(Date.now() + 2 * INDEX_KEPT_MS);
  await t.mirror();
  expect(historyOf(t.desk.home).store.has({ hash: Bun.SHA256.hash("mine", "hex") })).toBe(false);
});
