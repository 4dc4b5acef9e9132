// Needs: python3
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { homeOf } from "../../src/host/home/home";
import { MIN_WATCHED_FILES } from "../../src/host/undo/change-scan";
import { CRASH_GRACE_MS } from "../../src/host/undo/crash-marker";
import { diff, undo } from "../../src/host/undo/diff-undo";
import { journalOf, MAX_IDLE_COPIES } from "../../src/host/undo/journal";
import { tracker } from "../../src/host/undo/tracker";
import { COMMIT_ALL, fill, folders, picture, sh } from "../support/tree";
import { until } from "../support/until";

const folder = folders();

function task(files: Record<string, string>, setUp = "") {
  const workspace = folder(files);
  const home = homeOf({ BATON_HOME: folder() });
  const { around, dropWorkingCopy, trackProgram, untrackProgram, trackBackground, markIdle } = tracker({
    home,
    workspace,
    task: "t",
  });
  sh(workspace, setUp);
  return {
    workspace,
    home,
    dropWorkingCopy,
    trackProgram,
    untrackProgram,
    trackBackground,
    markIdle,
    around,
    user: (script: string) => sh(workspace, script),
    step: (script: string, paths?: string[]) => around(async () => sh(workspace, script), paths),
    /** Starts a step that lasts until `end` is called. */
    async begin(paths?: string[]) {
      const [begun, ended] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      const done = around(() => begun.resolve() ?? ended.promise, paths);
      await begun.promise;
      return { end: () => ended.resolve() ?? done };
    },
    read: (path: string) => readFileSync(join(workspace, path), "utf8"),
    diff: () => diff(journalOf(home, "t")),
    undo: (all = false) => undo(journalOf(home, "t"), workspace, { all }),
  };
}

const MANY = `mkdir -p many/{0..${MIN_WATCHED_FILES}}`;

/** Waits until the disk's clock has passed a time. */
function outlast(ms: number): void {
  const probe = folder();
  while (statSync(join(fill(probe, { now: "x" }), "now")).mtimeMs <= ms) Bun.sleepSync(2);
}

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

test("changing .gitignore neither deletes nor resurrects the user's files", async () => {
  const t = task({ ".gitignore": "data/\n", "data/mine": "precious", "src/a": "a" });
  const before = picture(t.workspace);
  await t.step("echo src/ > .gitignore; echo b >> src/a");
  expect((await t.undo()).restored).toEqual([".gitignore", "src/a"]);
  expect(picture(t.workspace)).toBe(before);
});

test("a tracked file is covered even where a rule ignores it", async () => {
  const t = task({ ".gitignore": "dist/", "dist/a": "a" }, `${COMMIT_ALL}; git add -f dist`);
  await t.step("echo b > dist/a");
  await t.undo();
  expect(t.read("dist/a")).toBe("a");
});

test("secrets are never copied, and the only copy of a moved file is never deleted", async () => {
  const t = task({ ".gitignore": "*.db", ".env": "TOKEN=sesame", "k.pem": "sesame", "only.db": "sesame" });
  outlast(Date.now());
  await t.step("echo sesame >> k.pem; mv .env env.txt; mv only.db moved");
  const { restored, kept } = await t.undo();
  expect(restored).toEqual([]);
  expect(kept.map(({ path }) => path)).toEqual([".env", "env.txt", "k.pem", "moved"]);
  expect(sh(t.home.root, "grep -rl sesame . || true")).toBe("");
});

test("a secret file that the task made and then removed is no change", async () => {
  const t = task({ a: "a" });
  await t.step("echo sesame > k.pem");
  await t.step("rm k.pem");
  expect((await t.undo()).kept).toEqual([]);
});

test("undo never writes through a link that has replaced a folder", async () => {
  const [t, outside] = [task({ "dir/a": "a" }), folder()];
  await t.step("rm dir/a");
  t.user(`rmdir dir; ln -s ${outside} dir`);
  expect((await t.undo()).kept.map(({ path }) => path)).toEqual(["dir/a"]);
  expect(existsSync(join(outside, "a"))).toBe(false);
});

test("a step cut short by kill -9 is undone, but not what the user did after the crash", async () => {
  const t = task({ a: "a", gone: "gone", mine: "mine" });
  const script = `
    import { homeOf } from "${import.meta.dir}/../../src/host/home/home";
    import { tracker } from "${import.meta.dir}/../../src/host/undo/tracker";
    const place = { home: homeOf({ BATON_HOME: "${t.home.root}" }), workspace: process.cwd(), task: "t" };
    await tracker(place).around(async () => {
      Bun.spawnSync(["/bin/sh", "-c", "echo task > a; rm gone; echo > new"]);
      process.kill(process.pid, "SIGKILL");
    });`;
  expect(Bun.spawnSync([process.execPath, "-e", script], { cwd: t.workspace }).signalCode).toBe("SIGKILL");
  outlast(Date.now() + CRASH_GRACE_MS);
  t.user("echo edited > mine");
  const { saved = "", ...undone } = await t.undo();
  expect(readFileSync(join(saved, "a"), "utf8")).toBe("task\n");
  expect(undone).toEqual({
    restored: ["a", "gone", "new"],
    kept: [{ path: "mine", reason: "changed after the crash" }],
  });
  expect(["a", "gone", "mine"].map(t.read)).toEqual(["a", "gone", "edited\n"]);
});

test("a step that throws is still recorded, and resting loses nothing", async () => {
  const t = task({ a: "a" });
  await expect(t.step("echo b > a; false")).rejects.toThrow();
  await t.dropWorkingCopy();
  expect(existsSync(join(t.home.task("t"), "snapshots/baseline"))).toBe(false);
  await t.step("echo c > a");
  await t.undo();
  expect(t.read("a")).toBe("a");
});

test("only the last few idle tasks keep a working copy, and the others can still be undone", async () => {
  const [busy, ...idle] = Array.from({ length: MAX_IDLE_COPIES + 2 }, () => task({ a: "a" }));
  await busy.step("true");
  busy.markIdle();
  await busy.step("echo b > a");
  for (const t of idle) await t.step("echo b > a").then(t.markIdle);
  await idle[0].undo();
  const lacksCopy = ({ home }: typeof busy) => !existsSync(join(home.task("t"), "snapshots/baseline"));
  expect([busy, ...idle].filter(lacksCopy)).toEqual([idle[0]]);
  expect(idle[0].read("a")).toBe("a");
});

test("a step that has ended does not keep its task in memory", async () => {
  const t = task({ a: "a" });
  async function step(): Promise<WeakRef<object>> {
    const tell = () => {};
    await t.around(async () => {}, undefined, tell);
    return new WeakRef(tell);
  }
  const told = await step();
  expect(await until(() => Bun.gc(true) && !told.deref())).toBe(true);
});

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
    expect((await t.undo()).restored).toEqual(["a", "b"]);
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

describe.each([
  ["cut short", ""],
  ["altered", "OLD"],
])("a stored copy that is %s", (_, damaged) => {
  async function damagedTask() {
    const t = task({ a: "old", b: "other" });
    await t.step("printf new | tee a > b");
    const object = join(journalOf(t.home, "t").objects, Bun.CryptoHasher.hash("sha256", "old", "hex"));
    await Bun.write(object, damaged);
    return { t, object, undone: await t.undo() };
  }

  test("is deleted and reported, and never written to the folder", async () => {
    const { t, object, undone } = await damagedTask();
    expect(undone).toMatchObject({ restored: ["b"], kept: [{ path: "a", reason: "baton's copy of it is damaged" }] });
    expect([t.read("a"), t.read("b"), existsSync(object)]).toEqual(["new", "other", false]);
    expect(await t.diff()).toMatchObject([{ path: "a", note: "baton's copy of it is damaged" }]);
  });

  test("is replaced when that content is next seen", async () => {
    const { t } = await damagedTask();
    t.user("printf old > c");
    await t.step("rm c");
    expect((await t.undo()).restored).toEqual(["a", "c"]);
    expect([t.read("a"), t.read("c")]).toEqual(["old", "old"]);
  });
});
