/** Files that git ignores, changed by steps that name nothing. */
import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { historyOf } from "../../../src/host/history/history";
import { MAX_FILE_BYTES } from "../../../src/host/history/store/space";
import { taskFilesOf } from "../../../src/host/history/task-files";
import { MAX_IGNORED_FILES } from "../../../src/host/history/watch/ignored-scan";
import { CLOCK_LAG_MS } from "../../../src/host/history/watch/seen";
import { MANY, taskIn, tasks } from "../../support/folder-task";
import { COMMIT_ALL, picture } from "../../support/tree";

const { task, outlast } = tasks();

const pathsIn = async (t: ReturnType<typeof task>) => (await t.diff()).map(({ path }) => path);
const isStored = (t: ReturnType<typeof task>, text: string) =>
  historyOf(t.home).store.has({ hash: Bun.SHA256.hash(text, "hex") });
const uncopied = (t: ReturnType<typeof task>) => t.around(async (paths) => paths);

describe.each([
  ["small", "true"],
  ["large", MANY],
])("in a %s folder", (_, more) => {
  const FILES = { ".gitignore": "data/\n*.db\n*.bak\n", "data/a": "rows", "data/deep/b": "more", "src/x.db": "db" };

  test.each([
    "rm -r data src/x.db",
    "echo lost | tee data/a data/deep/b src/x.db",
    "echo more >> data/a; chmod 600 src/x.db; echo new > data/deep/c",
    "mv data/a data/deep/b; mv data moved",
    "gzip -r data",
    "tar czf data.tgz data; rm -r data",
  ])("what `%s` does to them is undone, and stays on this device", async (script) => {
    const t = task(FILES, more);
    await t.step("true");
    t.user("echo saved >> data/deep/b; echo mine > data/later");
    const before = picture(t.workspace);
    await t.step(script);
    const edits = (await (await taskFilesOf(t.home, "t", t.workspace)).entries()).flatMap(({ changes }) => changes);
    expect(edits.filter(({ path, isLocal }) => !isLocal && /^data\/|\.db$/.test(path))).toEqual([]);
    expect((await t.undo()).kept).toEqual([]);
    expect(picture(t.workspace)).toBe(before);
  });

  test("what the task's own commands made is no change and is not copied, but the user's files among it are", async () => {
    const t = task({ ".gitignore": "out/\n*.log\n" }, more);
    await t.step("mkdir -p out/x; printf built > out/x/a; printf built > out/b; echo out > a.log");
    t.user("printf mine > out/x/notes; printf edited > out/b");
    await t.step("rm -r out a.log");
    expect([await pathsIn(t), isStored(t, "built")]).toEqual([["out/b", "out/x/notes"], false]);
    await t.undo();
    expect([t.read("out/x/notes"), t.read("out/b")]).toEqual(["mine", "edited"]);
  });

  test("a tool's folder that ignores itself is neither copied nor recorded, unlike the user's own", async () => {
    const venv = { ".venv/.gitignore": "*", ".venv/pyvenv.cfg": "", ".venv/lib/p.py": "package" };
    const t = task({ ...venv, ".notes/.gitignore": "*", ".notes/a": "mine" }, more);
    await t.step("rm .venv/lib/p.py .notes/a; mkdir .ruff_cache; echo '*' > .ruff_cache/.gitignore");
    expect([await pathsIn(t), isStored(t, "package")]).toEqual([[".notes/a"], false]);
  });

  test("what an earlier task made is the user's by now", async () => {
    const t = task({ ".gitignore": "results/\n" }, more);
    await t.step("mkdir results; printf hours > results/a");
    const later = taskIn(t.workspace, t.home, "later");
    await later.step("rm -r results");
    await later.undo();
    expect(t.read("results/a")).toBe("hours");
  });

  test("a build's changes are left out of the diff, and restore still has what they replaced", async () => {
    const t = task({ ".gitignore": "dist/\n*.log\n", "dist/a": "old", "dist/b": "old", "a.log": "1\n" }, more);
    await t.step("printf new > dist/a; mv dist/b dist/c; echo 2 >> a.log; echo > source");
    await t.step("printf newer > dist/a");
    expect(await pathsIn(t)).toEqual(["source"]);
    const [entry] = await (await taskFilesOf(t.home, "t", t.workspace)).localEntries();
    await t.restore(entry.id);
    expect(["dist/a", "dist/b", "a.log"].map(t.read)).toEqual(["old", "old", "1\n"]);
  });

  test("the removal of a whole folder of build output is undone", async () => {
    const t = task({ ".gitignore": "build/", "build/notes": "mine" }, more);
    await t.step("rm -r build");
    await t.undo();
    expect(t.read("build/notes")).toBe("mine");
  });
});

test("what a tool makes again is neither copied nor recorded, and a folder is not taken for that by its name alone", async () => {
  const rebuilt = ["node_modules/p/a", "env/pyvenv.cfg", "rust/target/a", "cache/CACHEDIR.TAG", "data/__pycache__/a"];
  const t = task({
    ...{ ".gitignore": "node_modules\nenv\ntarget\ncache\ndata\n*.o\n", "rust/Cargo.toml": "", "target/a": "mine" },
    ...Object.fromEntries([...rebuilt, "main.o"].map((path) => [path, "generated"])),
  });
  await t.step("rm -r node_modules env rust/target cache data/__pycache__ main.o target");
  expect([await pathsIn(t), isStored(t, "generated")]).toEqual([["target/a"], false]);
});

test("an ignored secret is not copied", async () => {
  const t = task({ ".gitignore": ".env\ndata", ".env": "sesame", "data/k.pem": "sesame" });
  await t.step("true");
  expect(isStored(t, "sesame")).toBe(false);
});

test("a command is told what has no copy, but for the task's own files and those that git has", async () => {
  const large = `truncate -s ${MAX_FILE_BYTES + 1}`;
  const t = task(
    { ".gitignore": "data\nmodels\ntrees", "data/small": "s", "trees/one/.git": "gitdir: elsewhere" },
    `${large} asset; git init -q; git config filter.lfs.clean 'echo pointer'; echo 'asset filter=lfs' > .gitattributes
    touch -d yesterday asset; ${COMMIT_ALL}; mkdir models; ${large} data/big film models/{1..21}`,
  );
  outlast(Date.now() + 2 * CLOCK_LAG_MS);
  await t.step(`${large} download data/made`);
  expect(await uncopied(t)).toEqual(["data/big", "film", "models", "trees/one"]);
  await t.step("mv film moved");
  expect(await uncopied(t)).toContain("moved");
});

test("an ignored folder that grows too large is no longer followed, and its loss spares what the step made", async () => {
  const t = task({ ".gitignore": "data", "data/a": "rows", "data/b": "b" }, MANY);
  const links = `mkdir data/0; (cd data/0; seq 1000 | xargs touch); for n in $(seq ${MAX_IGNORED_FILES / 1000}); do cp -al data/0 data/$n; done`;
  await t.step(`rm data/a; ${links}`);
  expect([await pathsIn(t), await uncopied(t)]).toEqual([["data/a"], ["data"]]);
  expect(historyOf(t.home).folder(t.workspace).index?.files.has("data/b")).toBe(false);
  await t.step("cp data/b saved; rm -r data");
  expect((await t.undo()).kept).toMatchObject([
    { path: "data", lost: true },
    { path: "saved", reason: expect.stringContaining("all that is left") },
  ]);
  expect([t.read("data/a"), existsSync(join(t.workspace, "saved"))]).toEqual(["rows", true]);
}, 120_000);
