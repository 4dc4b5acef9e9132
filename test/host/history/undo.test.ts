import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { revertIn } from "../../support/files";
import { MANY, tasks } from "../../support/folder-task";
import { COMMIT_ALL, picture, sh } from "../../support/tree";

const { folder, task } = tasks();

test("undo restores all that commands and edits did, and leaves the index and stash alone", async () => {
  const t = task(
    { "a.txt": "one\n", "dir/b": "b\n", "run.sh": "x", swap: "file", "tree/leaf": "leaf" },
    `ln -s a.txt link; ${COMMIT_ALL}; echo s >> run.sh; git stash -q; echo staged >> a.txt; git add a.txt; echo mine >> a.txt; mkdir empty`,
  );
  const gitState = () => t.user("cksum .git/index; git stash list");
  const [before, index] = [picture(t.workspace), gitState()];
  await t.step("mkdir -p n/e; echo new > n/e/w", [join(t.workspace, "n/e/w")]);
  await t.step(
    "echo two >> a.txt; rm -r dir empty swap tree; chmod +x run.sh; ln -sf run.sh link; mkdir swap; touch swap/in tree $'\\xff'",
  );
  await t.step("echo three >> a.txt", ["a.txt"]);
  expect((await t.undo()).kept).toEqual([]);
  expect(picture(t.workspace)).toBe(before);
  expect(gitState()).toBe(index);
  expect(await t.diff()).toEqual([]);
  expect(await t.undo()).toEqual({ restored: [], kept: [] });
});

test("the diff is a patch that git applies", async () => {
  const files = { "a b.txt": "1\r\n2\r\n", gone: "x\n", "한글.md": "\ufeff가\n", tail: "no end", run: "r\n" };
  const [t, copy] = [task(files), folder(files)];
  await t.step(
    `printf '1\\r\\n3\\r\\n' > 'a b.txt'; rm gone; echo 나 >> 한글.md; printf ! >> tail; chmod +x run; touch void; ln -s run l; echo q > $'new\\nline'`,
  );
  const patch = join(folder({ patch: (await t.diff()).map(({ patch }) => patch).join("") }), "patch");
  sh(copy, `git apply ${patch}`);
  expect(picture(copy)).toBe(picture(t.workspace));
});

test("undo never writes through a link that has replaced a folder", async () => {
  const [t, outside] = [task({ "dir/a": "a" }), folder()];
  await t.step("rm dir/a");
  t.user(`rmdir dir; ln -s ${outside} dir`);
  expect((await t.undo()).kept.map(({ path }) => path)).toEqual(["dir/a"]);
  expect(existsSync(join(outside, "a"))).toBe(false);
});

test.each([
  ["small", "true", 60],
  ["large", MANY, 30],
])("any run of commands in a %s folder is undone exactly", async (_, more, numRuns) => {
  const path = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/f");
  const command = fc
    .tuple(
      fc.constantFrom(
        "echo 1 > P",
        "echo 2 > P",
        "rm -rf P",
        "mkdir -p P",
        "chmod +x P",
        "mv P Q",
        "ln -s nowhere/x P",
      ),
      path,
      path,
    )
    .map(([shape, p, q]) => `${shape.replace("P", p).replace("Q", q)} || true`);
  const steps = fc.array(fc.array(command, { maxLength: 3 }), { minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(steps, async (steps) => {
      const t = task({ a: "0\n", "d/a": "0\n", "d/e/f": "1\n" }, more);
      const before = picture(t.workspace);
      for (const commands of steps) await t.step(commands.join("\n"));
      expect((await t.undo()).kept).toEqual([]);
      expect(picture(t.workspace)).toBe(before);
    }),
    { seed: 1, numRuns },
  );
});

test("undo takes the task's lines out of a file that the user has changed elsewhere, and can be undone", async () => {
  const t = task({ a: "1\n2\n3\n4\n5\n", gone: "gone" });
  await t.step("sed -i s/1/task/ a; rm gone; echo > new");
  t.user("sed -i s/5/user/ a");
  const [changed, diff] = [picture(t.workspace), await t.diff()];
  const { entry = "", kept } = await t.undo();
  expect([kept, t.read("a"), await t.diff()]).toEqual([[], "1\n2\n3\n4\nuser\n", []]);
  await t.restore(entry);
  expect([picture(t.workspace), await t.diff()]).toEqual([changed, diff]);
});

test("undo and restore refuse a path that was not changed", async () => {
  const t = task({ a: "0" });
  await t.step("echo 1 > a");
  await expect(revertIn(t.home, "t", t.workspace, { only: ["a", "typo"] })).rejects.toThrow("did not change typo");
  const { entry = "" } = await t.undo();
  await expect(t.restore(entry, ["typo"])).rejects.toThrow("did not change typo");
});
