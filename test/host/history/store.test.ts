import { describe, expect, test } from "bun:test";
import { historyOf, INDEX_KEPT_MS, MAX_IDLE_FOLDERS } from "../../../src/host/history/history";
import { MIN_LINKED_FILES } from "../../../src/host/history/watch/git-copies";
import { homeOf } from "../../../src/host/home/home";
import { damage } from "../../support/files";
import { taskIn, tasks } from "../../support/folder-task";
import { until } from "../../support/until";

const { folder, task, outlast } = tasks();

test("a step that throws is still recorded, and letting go of an unused folder's copies loses nothing", async () => {
  const t = task({ a: "a", untouched: "as it was" });
  await expect(t.step("echo b > a; false")).rejects.toThrow();
  await historyOf(t.home).expire(Date.now() + 2 * INDEX_KEPT_MS);
  expect(historyOf(t.home).store.has({ hash: Bun.CryptoHasher.hash("sha256", "as it was", "hex") })).toBe(false);
  await t.step("echo c > a");
  await t.undo();
  expect(t.read("a")).toBe("a");
});

test("only the last few idle folders stay in memory, and the others can still be undone", async () => {
  const home = homeOf({ BATON_HOME: folder() });
  const [first, ...later] = Array.from({ length: MAX_IDLE_FOLDERS + 1 }, (_, n) =>
    taskIn(folder({ a: "a" }), home, `${n}`),
  );
  for (const t of [first, ...later]) await t.step("echo b > a");
  await until(() => !historyOf(home).folder(first.workspace).index);
  await first.undo();
  expect(first.read("a")).toBe("a");
});

test("a step that has ended does not keep its task in memory", async () => {
  const t = task({ a: "a" });
  async function step(): Promise<WeakRef<object>> {
    const tell = () => {};
    await t.around(async () => {}, { tell });
    return new WeakRef(tell);
  }
  const told = await step();
  expect(await until(() => Bun.gc(true) && !told.deref())).toBe(true);
});

describe.each([
  ["cut short", undefined],
  ["altered", "THE OLD"],
])("a stored copy that is %s", (_, damaged) => {
  async function damagedTask() {
    const t = task({ a: "the old text", b: "other" });
    await t.step("printf new | tee a > b");
    await damage(t.home, "the old text", damaged);
    return { t, undone: await t.undo() };
  }

  test("is reported as lost, and never written to the folder", async () => {
    const { t, undone } = await damagedTask();
    const reason = "baton's copy of it is damaged or gone";
    expect(undone).toMatchObject({ restored: ["b"], kept: [{ path: "a", reason, lost: true }] });
    expect([t.read("a"), t.read("b")]).toEqual(["new", "other"]);
    expect(await t.diff()).toMatchObject([{ path: "a", note: expect.stringContaining(reason) }]);
  });

  test("is replaced when that content is next seen", async () => {
    const { t } = await damagedTask();
    t.user("printf 'the old text' > c");
    await t.step("rm c");
    expect((await t.undo()).restored).toEqual(["a", "c"]);
    expect([t.read("a"), t.read("c")]).toEqual(["the old text", "the old text"]);
  });
});

describe.each([
  ["as git leaves it", ""],
  ["that is packed, with an index of version 4", "git gc -q; git update-index --index-version 4"],
])("a large repository %s", (_, more) => {
  test("is not copied, and still comes back whole after its history was deleted", async () => {
    const setUp = `mkdir src; for n in $(seq ${MIN_LINKED_FILES}); do echo "text $n" > src/한$n; done; chmod 600 src/한7
      printf 'a\\r\\n' > crlf; echo secret > rot; printf 'crlf text\\nrot filter=rot\\n' > .gitattributes
      git init -qb main; git config filter.rot.clean 'tr a-z n-za-m'; git add -A 2>&1; git commit -qm first; ${more}`;
    const t = task({}, setUp);
    outlast(Date.now());
    t.user("git update-index -q --really-refresh; touch .git/index; echo dirty >> src/한1");
    const sums = "find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 cksum; stat -c %a src/한7";
    const before = t.user(sums);
    await t.step("true");
    expect(t.user(`grep -ac 'text 500' ${t.home.snapshots}/packs/1 || true`)).toBe("0\n");
    await t.step("rm -rf .git src crlf rot");
    expect((await t.undo()).kept).toMatchObject([{ path: ".git/config", lost: true }]);
    expect(t.user(sums)).toBe(before);
  });
});
