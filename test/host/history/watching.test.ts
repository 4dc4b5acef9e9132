// Needs: python3
import { describe, expect, test } from "bun:test";
import { MANY, tasks } from "../../support/folder-task";
import { COMMIT_ALL, picture } from "../../support/tree";

const { task, outlast } = tasks();

describe.each([
  ["small", "true"],
  ["large", MANY],
])("in a %s folder", (_, more) => {
  test("steps that overlap are all undone, and the user's edits between them are not", async () => {
    const t = task({ ".gitignore": "out/", "out/kept": "0", a: "0", b: "0", mine: "0" }, more);
    const edit = await t.begin(["a"]);
    t.user("printf 1 > a; printf user > mine");
    const first = await t.begin();
    await edit.end();
    t.user("printf 1 > b; mkdir made");
    await t.step("printf 1 > out/kept", ["out/kept"]);
    const second = await t.begin();
    t.user("printf 2 > b; mv a made/a");
    await first.end();
    t.user("printf 3 > b");
    expect((await t.diff()).map(({ path }) => path)).toEqual(["a", "b", "made/a", "out/kept"]);
    await second.end();
    expect(await t.undo()).toMatchObject({ restored: ["a", "b", "made/", "made/a", "out/kept"], kept: [] });
    expect(["a", "b", "out/kept", "mine"].map(t.read)).toEqual(["0", "0", "0", "user"]);
  });

  test("what a program that stays writes between steps can be shown and undone while it stays", async () => {
    const t = task({ a: "0", b: "0" }, more);
    await t.trackProgram();
    t.user("printf 1 > a");
    expect((await t.diff()).map(({ path }) => path)).toEqual(["a"]);
    expect((await t.undo()).restored).toEqual(["a"]);
    t.user("printf 1 > b");
    await t.untrackProgram();
    t.user("printf user > a");
    expect((await t.undo()).restored).toEqual(["b"]);
    expect(["a", "b"].map(t.read)).toEqual(["user", "0"]);
  });

  test("a write through a hard link in an ignored folder is undone", async () => {
    const t = task({ ".gitignore": "out/", "out/x": "", a: "0", b: "0" }, `${more}; ln b out/b`);
    outlast(Date.now() + 20);
    await t.step("ln a out/a; echo 1 > out/a; echo 1 > out/b");
    await t.step("true");
    expect((await t.undo()).kept).toEqual([]);
    expect(["a", "b", "out/b"].map(t.read)).toEqual(["0", "0", "0"]);
  });

  test("a write through a new hard link is undone, though a later step edits that file", async () => {
    const t = task({ a: "0" }, more);
    outlast(Date.now() + 20);
    await t.step("ln a twin; printf 1 > twin");
    await t.step("printf 2 > next; mv next a", ["a"]);
    expect([(await t.undo()).kept, t.read("a")]).toEqual([[], "0"]);
  });

  test("a write through a memory map is undone", async () => {
    const t = task({ a: "0" }, more);
    outlast(Date.now() + 20);
    await t.step(`python3 -c 'import mmap; f = open("a", "r+b"); mmap.mmap(f.fileno(), 1)[0] = 49'`);
    expect([t.read("a"), (await t.undo()).restored, t.read("a")]).toEqual(["1", ["a"], "0"]);
  });

  test("what changes between steps beside a background process is named, and undone only on request", async () => {
    const t = task({ first: "0", last: "0", only: "0", mine: "0" }, more);
    const process = Promise.withResolvers<void>();
    await t.trackBackground(process.promise);
    t.user("printf 1 | tee first only");
    await t.step("printf 2 | tee first last");
    t.user("printf 3 > last");
    process.resolve();
    await t.diff();
    t.user("printf user > mine");
    const files = () => ["first", "last", "only", "mine"].map(t.read);
    const kept = ["first", "last", "only"].map((path) => ({ path, reason: expect.stringContaining("--all") }));
    expect([(await t.undo()).kept, files()]).toEqual([kept, ["1", "3", "1", "user"]]);
    expect([(await t.undo(true)).kept, files()]).toEqual([[], ["0", "0", "0", "user"]]);
  });

  test("a folder is still followed after it has moved, and after the rules have changed", async () => {
    const t = task({ "a/b/c": "0", "hid/x": "0" }, `${more}; echo hid > .gitignore; ${COMMIT_ALL}`);
    await t.step("true");
    t.user("mv a z; mkdir -p a/b; echo mine > a/b/c; : > .gitignore; echo skipped > .git/info/exclude");
    const before = picture(t.workspace);
    await t.step("echo 1 | tee z/b/c a/b/c hid/x; mv z y; mkdir -p z/b");
    await t.step("echo 2 | tee y/b/c z/b/new skipped");
    expect((await t.undo()).kept).toEqual([]);
    t.user("rm skipped");
    expect(picture(t.workspace)).toBe(before);
  });
});

test("more changes at once than the system can queue are all undone", async () => {
  const t = task({ a: "", b: "", c: "" }, MANY);
  const before = picture(t.workspace);
  await t.step("for n in {1..9000}; do echo >> a; echo >> b; done; rm c; echo > new");
  expect((await t.undo()).restored).toEqual(["a", "b", "c", "new"]);
  expect(picture(t.workspace)).toBe(before);
});
