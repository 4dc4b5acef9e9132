// Needs: python3
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { historyOf, INDEX_KEPT_MS, MAX_IDLE_FOLDERS } from "../../../src/host/history/history";
import { taskFilesOf } from "../../../src/host/history/task-files";
import { tracker } from "../../../src/host/history/tracker";
import { MIN_WATCHED_FILES } from "../../../src/host/history/watch/change-scan";
import { CLOCK_LAG_MS } from "../../../src/host/history/watch/copies";
import { MIN_LINKED_FILES } from "../../../src/host/history/watch/git-copies";
import { CRASH_GRACE_MS } from "../../../src/host/history/watch/marker";
import { homeOf } from "../../../src/host/home/home";
import { replaceFile } from "../../../src/host/tools/safe-open";
import { damage, diffIn, position, revertIn } from "../../support/files";
import { COMMIT_ALL, fill, folders, picture, sh } from "../../support/tree";
import { until } from "../../support/until";

const folder = folders();

function task(files: Record<string, string>, setUp = "") {
  const workspace = folder(files);
  sh(workspace, setUp);
  return taskIn(workspace, homeOf({ BATON_HOME: folder() }), "t");
}

function taskIn(workspace: string, home: ReturnType<typeof homeOf>, id: string) {
  const own = tracker({ home, workspace, task: id, position });
  return {
    ...own,
    workspace,
    home,
    user: (script: string) => sh(workspace, script),
    step: (script: string, paths?: string[]) => own.around(async () => sh(workspace, script), { paths }),
    /** Starts a step that lasts until `end` is called. */
    async begin(paths?: string[]) {
      const [begun, ended] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
      const done = own.around(() => begun.resolve() ?? ended.promise, { paths });
      await begun.promise;
      return { end: () => ended.resolve() ?? done };
    },
    read: (path: string) => readFileSync(join(workspace, path), "utf8"),
    diff: () => diffIn(home, id, workspace),
    undo: (all = false) => revertIn(home, id, workspace, { all }),
    restore: (entry: string, only?: string[]) => revertIn(home, id, workspace, { entry, only }),
  };
}

const MANY = `mkdir -p many/{0..${MIN_WATCHED_FILES}}`;

/** Waits until the disk's clock has passed a time. */
function outlast(ms: number): void {
  const probe = folder();
  while (statSync(join(fill(probe, { now: "x" }), "now")).mtimeMs <= ms) Bun.sleepSync(2);
}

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
  const t = task({ ".gitignore": "*.db", ".env": "TOKEN=sesame", "k.pem": "sesame", "only.db": "rows" });
  outlast(Date.now() + 2 * CLOCK_LAG_MS);
  await t.step("echo sesame >> k.pem; mv .env env.txt; mv only.db moved");
  const { restored, kept } = await t.undo();
  expect([restored, t.read("only.db")]).toEqual([["only.db"], "rows"]);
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
    expect(await t.diff()).toMatchObject([{ path: "a", note: reason }]);
  });

  test("is replaced when that content is next seen", async () => {
    const { t } = await damagedTask();
    t.user("printf 'the old text' > c");
    await t.step("rm c");
    expect((await t.undo()).restored).toEqual(["a", "c"]);
    expect([t.read("a"), t.read("c")]).toEqual(["the old text", "the old text"]);
  });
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

test("an ignored file's edit in the journal of version 0.2.0 is marked as local, unless git tracks it", async () => {
  const t = task({ ".gitignore": "*.cfg", "own.cfg": "", "kept.cfg": "" }, `${COMMIT_ALL}; git add -f kept.cfg`);
  const after = { kind: "file", hash: Bun.SHA256.hash("", "hex"), size: 0, mode: 0o644 };
  const edits = ["kept.cfg", "own.cfg"].map((path) => ({ path, before: null, after }));
  fill(join(t.home.task("t"), "snapshots"), { edits: `${JSON.stringify(edits)}\t\n`, [`objects/${after.hash}`]: "" });
  const [entry] = await (await taskFilesOf(t.home, "t", t.workspace)).entries();
  expect(entry.changes.flatMap(({ path, isLocal }) => (isLocal ? path : []))).toEqual(["own.cfg"]);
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

describe("a file that baton does not copy in advance", () => {
  test.each([
    ["large", "head -c 33M /dev/zero > data.txt"],
    ["ignored", "echo data.txt > .gitignore; echo rows > data.txt"],
  ])("comes back after gzip, though it is %s", async (_, setUp) => {
    const t = task({}, setUp);
    const before = picture(t.workspace);
    await t.step("gzip -1 data.txt");
    expect((await t.undo()).kept).toEqual([]);
    expect(picture(t.workspace)).toBe(before);
  });

  test("is reported as lost if it could not be saved, and what its step made is not deleted", async () => {
    const t = task({ ".gitignore": "data/", "data/rows": "rows", a: "0" });
    await t.step("tar czf data.tgz data; rm -r data; echo 1 > a");
    expect(await t.undo()).toMatchObject({
      restored: ["a"],
      kept: [
        { path: "data", lost: true },
        { path: "data.tgz", reason: expect.stringContaining("all that is left") },
      ],
    });
  });

  test("is no change if the task's own command made it", async () => {
    const t = task({ ".gitignore": "*.log" });
    await t.step("echo out > a.log");
    await t.step("rm a.log");
    expect(await t.diff()).toEqual([]);
  });
});

describe("protection", () => {
  const MODES = "find . -mindepth 1 -printf '%p %m\\n' | sort";
  const ACL = "system.posix_acl_access";
  /** user::rw- user:12345:rw- group::r-- mask::rw- other::--- */
  const ENTRIES = "0200000001000600ffffffff020006003930000004000400ffffffff10000600ffffffff20000000ffffffff";
  const setAcl = (path: string) =>
    `python3 -c 'import os; os.setxattr("${path}", "${ACL}", bytes.fromhex("${ENTRIES}"))'`;
  const aclOf = (t: ReturnType<typeof task>, path: string) =>
    t.user(`python3 -c 'import os; print(os.getxattr("${path}", "${ACL}").hex(), end="")'`);

  test("of a deleted folder and its files comes back, and a chmod is shown and undone", async () => {
    const t = task(
      { "own/key": "k", "shut/in": "i", a: "a", "d/x": "x" },
      "chmod 700 own d; chmod 600 own/key a; chmod 555 shut",
    );
    const before = t.user(MODES);
    await t.step("chmod u+w shut; rm -r own shut; chmod 664 a; chmod 777 d");
    const notes = (await t.diff()).flatMap(({ path, note }) => (note ? `${path} ${note}` : []));
    expect(notes).toEqual(["a permissions 600 → 664", "d/ permissions 700 → 777"]);
    await t.undo();
    expect(t.user(`${MODES}; chmod u+w shut`)).toBe(before);
  });

  test("does not stop undo in folders that the task made read-only", async () => {
    const t = task({ "d/x": "mine" });
    const before = t.user(MODES);
    await t.step("printf task > d/x; mkdir -p n/m; touch n/m/y; chmod 555 d n/m n");
    expect((await t.undo()).kept).toEqual([]);
    expect([t.user(MODES), t.read("d/x")]).toEqual([before, "mine"]);
  });

  test("by an ACL outlasts an edit, an undo and a deletion", async () => {
    const t = task({ edited: "0", deleted: "0" }, `${setAcl("edited")}; ${setAcl("deleted")}`);
    const file = join(t.workspace, "edited");
    await t.around(async () => replaceFile(file, "1", statSync(file), 0o666), { paths: ["edited"] });
    expect(aclOf(t, "edited")).toBe(ENTRIES);
    await t.step("rm deleted");
    await t.undo();
    expect([t.read("edited"), aclOf(t, "edited"), aclOf(t, "deleted")]).toEqual(["0", ENTRIES, ENTRIES]);
  });
});

test("in the home folder, private files are neither copied nor undone", async () => {
  const workspace = folder({ ".npmrc": "sesame", ".config/browser/Login Data": "sesame", "Documents/a": "0" });
  const t = taskIn(workspace, homeOf({ HOME: workspace, BATON_HOME: join(workspace, "state") }), "t");
  await t.step("echo 1 | tee Documents/a >> '.config/browser/Login Data'");
  expect((await t.undo()).restored).toEqual(["Documents/a"]);
  expect(t.user("grep -rl sesame state || true")).toBe("");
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
    expect((await t.undo()).kept).toMatchObject([{ path: ".git", lost: true }]);
    expect(t.user(sums)).toBe(before);
  });
});
