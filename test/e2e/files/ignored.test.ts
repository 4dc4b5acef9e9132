// Needs: python3 sandbox
/** Files that git ignores, or that are too large to copy, under commands that run unasked. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { MAX_FILE_BYTES } from "../../../src/host/history/store/space";
import { MAX_IGNORED_FILES } from "../../../src/host/history/watch/ignored-scan";
import { call } from "../../support/model";
import { sh } from "../../support/tree";
import { world, writeFiles } from "../../support/world";

const bash = (command: string, needs?: string[]) => call("bash", { command, needs });
const python = (script: string, needs?: string[]) => bash(`python3 -c "import os, shutil; ${script}"`, needs);
const read = (folder: string, ...names: string[]) => names.map((name) => readFileSync(join(folder, name), "utf8"));

test.concurrent("what the user puts in an ignored folder that the task made comes back after the task removes it", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": "out\n" })];
  w.model.script(bash("mkdir -p out/x; seq 3 | xargs -I% touch out/x/%"), "Built.", bash("rm -rf out"), "Cleaned.");
  const { id } = await laptop.json(["run", "build", "--auto"], { cwd });
  await laptop.reaches(id, "done");
  writeFiles(cwd, { "out/x/notes": "mine" });
  await laptop.ok(["send", id, "clean"]);
  await laptop.when(id, ({ answer }) => answer === "Cleaned.");
  await laptop.ok(["undo", id]);
  expect([readdirSync(join(cwd, "out/x")), read(cwd, "out/x/notes")]).toEqual([["notes"], ["mine"]]);
});

test("ignored files come back, whether a command reaches them by a pattern, a loop or their folder", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": "d?\n*.log\n", a: "task", "s/a": "task" })];
  sh(cwd, "mkdir d{1..9}; for n in {1..300}; do echo $n | tee d1/$n > $n.log; done; truncate -s 2M d2/big");
  sh(cwd, "mkdir d4/s d7/s; echo mine | tee d{2,3,4/s,5,6,7/s,8,9}/a");
  const sums = "find . -name .git -prune -o -type f ! -name '*.gz' -print | sort | xargs cksum";
  const before = sh(cwd, sums);
  const commands = ["rm d1/* *.log", "cp a d2/", "mv a d3", "cp -r s d4", "for f in d5/*; do rm $f; done"];
  commands.push("gzip -r d6", "find d7 -name a -delete", "find d8 -type f | xargs rm", "rm $(ls d9/*)");
  w.model.script(...commands.map((command) => bash(command)), "Done.");
  const { id } = await laptop.json(["run", "tidy", "--auto"], { cwd });
  expect(sh(cwd, "grep -rl mine d? --exclude='*.gz' || true")).toBe("");
  await laptop.ok(["undo", id]);
  expect(sh(cwd, sums)).toBe(before);
});

test.concurrent("what a script does to ignored files is in the diff, and is undone", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": "data\nrows\n" })];
  sh(cwd, "mkdir data rows; echo mine > rows/a; cd data; for n in {1..1200}; do echo $n > $n; done");
  w.model.script(python("shutil.rmtree('data'); open('rows/a', 'w').write('lost')"), "Done.");
  const { id } = await laptop.json(["run", "tidy", "--auto"], { cwd });
  expect([existsSync(join(cwd, "data")), await laptop.ok(["diff", id])]).toEqual([
    false,
    expect.stringContaining("-mine"),
  ]);
  await laptop.ok(["undo", id]);
  expect([readdirSync(join(cwd, "data")).length, ...read(cwd, "data/77", "rows/a")]).toEqual([1200, "77\n", "mine\n"]);
});

test.concurrent("a script cannot destroy a file that is too large to copy, until the user allows that", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": "data\n" })];
  sh(cwd, `mkdir data; truncate -s ${MAX_FILE_BYTES + 1} data/big`);
  const big = join(cwd, "data/big");
  const attempts = [
    "open('data/big', 'w')",
    "shutil.rmtree('data')",
    "os.rename('data', '/tmp/x')",
    "os.rename('data', 'x')",
  ];
  w.model.script(...attempts.map((script) => python(script)), python(attempts[0], ["write:data/big"]), "Done.");
  const id = await laptop.start("tidy", { cwd, flags: ["--auto"] });
  const ask = await laptop.asked(id);
  expect(w.model.requests[1].last).toContain(`needs: ["write:${big}"]`);
  expect(statSync(big).size).toBe(MAX_FILE_BYTES + 1);
  expect(await laptop.ok(["show", id])).toMatch(/Undo +Only in part. baton has no copy of data\/big/);
  await laptop.ok(["approve", ask.id]);
  await laptop.reaches(id, "done");
  expect(statSync(big).size).toBe(0);
});

test("in an ignored folder of too many files, a command changes only what it names, and asks to remove it all", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": "data\n" })];
  sh(
    cwd,
    `mkdir -p data/0; cd data; seq 1000 | (cd 0; xargs touch); echo mine | tee a b
    for n in $(seq ${MAX_IGNORED_FILES / 1000}); do cp -al 0 $n; done`,
  );
  w.model.script(python("os.remove('data/a')"), bash("rm data/b"), bash("rm -r data"), "Done.");
  const id = await laptop.start("tidy", { cwd, flags: ["--auto"] });
  const ask = await laptop.asked(id);
  expect(await laptop.ok(["show", id])).toMatch(/Undo +No: baton can keep no copy of data/);
  expect(["a", "b"].map((name) => existsSync(join(cwd, "data", name)))).toEqual([true, false]);
  await laptop.ok(["approve", ask.id]);
  await laptop.reaches(id, "done");
  expect(existsSync(join(cwd, "data"))).toBe(false);
  expect((await laptop.run(["undo", id])).stdout).toContain("Cannot be restored: data (");
  expect(read(cwd, "data/b")).toEqual(["mine\n"]);
});
