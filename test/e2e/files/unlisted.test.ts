// Needs: sandbox
/** What a folder's scan does not list, under commands that run unasked: keys, repositories, and other folders. */
import { expect, test } from "bun:test";
import { join } from "node:path";
import { call } from "../../support/model";
import { COMMIT_ALL, sh } from "../../support/tree";
import { world } from "../../support/world";

const bash = (command: string) => call("bash", { command });
const KEYNOTE = "PK\x03\x04 my talk";
const PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";

test.concurrent.each(["", "talks"])(
  "a Keynote file comes back after a script deletes it (ignored: %p)",
  async (rule) => {
    await using w = await world();
    const [laptop, cwd] = [
      w.device("laptop"),
      w.folder({ "talks/a.key": KEYNOTE, "x.sh": "rm -r talks", ".gitignore": rule }),
    ];
    w.model.script(bash("sh x.sh"), "Done.");
    const { id } = await laptop.json(["run", "tidy", "--auto"], { cwd });
    expect(sh(cwd, "ls")).not.toContain("talks");
    await laptop.ok(["undo", id]);
    expect(sh(cwd, "cat talks/a.key")).toBe(KEYNOTE);
  },
);

test.concurrent("a Keynote file travels both ways with its changes, and a private key stays", async () => {
  await using w = await world();
  const [laptop, desk, cwd] = [
    w.device("laptop"),
    w.device("desk"),
    w.repo({ "a.key": KEYNOTE, "b.key": PRIVATE_KEY }),
  ];
  await w.pair(laptop, desk);
  w.model.script(bash("f=a; echo -n ! >> $f.k''ey"), "Done.");
  const { id } = await laptop.json(["run", "edit", "--auto"], { cwd });
  await laptop.ok(["handoff", id, "--to", "desk"]);
  const there = (await desk.show(id)).workspace ?? "";
  expect(sh(there, "ls; git status -s; cat a.key")).toBe(`a.key\n M a.key\n${KEYNOTE}!`);
  await desk.ok(["undo", id]);
  await desk.ok(["handoff", id, "--to", "laptop"]);
  expect(sh(cwd, "cat a.key b.key")).toBe(KEYNOTE + PRIVATE_KEY);
});

test.concurrent("a repository in a virtualenv asks before it is removed by name, and comes back after a script", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": ".venv", "x.sh": "rm -rf .venv" })];
  const head = sh(cwd, `mkdir -p .venv/src/lib; cd .venv/src/lib; echo mine > a; ${COMMIT_ALL}; git rev-parse HEAD`);
  w.model.script(bash("rm -rf .venv"), bash("sh x.sh"), "Done.");
  const id = await laptop.start("clean", { cwd, flags: ["--auto"] });
  const ask = await laptop.asked(id);
  expect(JSON.stringify(ask)).toContain("no copy of .venv/src/lib/.git");
  await laptop.ok(["deny", ask.id]);
  await laptop.reaches(id, "done");
  await laptop.ok(["undo", id]);
  expect(sh(cwd, "cd .venv/src/lib; git rev-parse HEAD; git show HEAD:a")).toBe(`${head}mine\n`);
});

test.concurrent.each([".", "sub"])(
  "a script in %s that drops a stash is told of, and restore has it",
  async (folder) => {
    await using w = await world();
    const script = "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now";
    const [laptop, top] = [w.device("laptop"), w.repo({ a: "0", [`${folder}/x.sh`]: script })];
    sh(top, "echo mine > a; git stash -q");
    w.model.script(bash("sh x.sh"), "Done.");
    await laptop.json(["run", "clean", "--auto"], { cwd: join(top, folder) });
    expect(JSON.stringify(w.model.requests.at(-1))).toContain("git's refs/stash held were dropped");
    const [entry] = await laptop.json(["restore"], { cwd: top });
    await laptop.ok(["restore", entry.id]);
    expect(sh(top, "git show stash:a")).toBe("mine\n");
  },
);

test.concurrent("the user's repository in an ignored folder that the task made comes back after a script", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ ".gitignore": "out\n", "tidy.sh": "rm -rf out\n" });
  w.model.script(bash("mkdir out; echo 1 > out/log"), "Made.", bash("sh tidy.sh"), "Gone.");
  const task = await laptop.start("make", { cwd, flags: ["--auto"] });
  await laptop.reaches(task, "done");
  sh(cwd, `mkdir out/mine; cd out/mine; echo a > a; ${COMMIT_ALL}`);
  const commit = sh(cwd, "git -C out/mine rev-parse HEAD");
  await laptop.ok(["send", task, "tidy"]);
  await laptop.when(task, ({ answer, status }) => answer === "Gone." && status === "done");
  await laptop.ok(["rewind", task, "--yes"]);
  expect(sh(cwd, "git --git-dir out/mine/.git rev-parse HEAD")).toBe(commit);
});

test.concurrent("what is replaced in an added folder is restored from there", async () => {
  await using w = await world();
  const [laptop, other] = [w.device("laptop"), w.folder({ a: "1", b: "2", c: "3" })];
  const cwd = w.folder({ "x.sh": `rm ${other}/c` });
  w.model.script(bash(`rm ${other}/a`), call("write", { path: `${other}/b`, content: "" }), bash("sh x.sh"), "Done.");
  await laptop.json(["run", "tidy", "--auto", "--add-dir", other], { cwd });
  expect(sh(other, "ls; cat *")).toBe("b\n");
  for (const { id } of await laptop.json(["restore"], { cwd: other })) await laptop.ok(["restore", id]);
  expect(sh(other, "cat a b c")).toBe("123");
});

test.concurrent.each([".env", "conf/*/.env", "none"])(
  "secret files move back with their folders (ignored: %s)",
  async (rule) => {
    await using w = await world();
    const [laptop, cwd] = [w.device("laptop"), w.repo({ ".gitignore": rule, "conf/a/x": "x" })];
    sh(cwd, "mkdir -m 700 conf/b; echo A=1 > conf/a/.env; echo B=2 > conf/b/.env");
    const state = "find conf* -printf '%p %m\\n' | sort; cat conf*/*/.env";
    const before = sh(cwd, state);
    w.model.script(bash("mv conf conf2"), bash("mv conf2 conf3"), "Done.");
    const { id } = await laptop.json(["run", "move", "--auto"], { cwd });
    const moved = sh(cwd, state);
    expect(moved).toContain("conf3/b/.env");
    const { entry } = await laptop.json(["undo", id]);
    expect(sh(cwd, state)).toBe(before);
    await laptop.ok(["restore", entry]);
    expect(sh(cwd, state)).toBe(moved);
  },
);

test.concurrent("the audit marks a file that its step does not name", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder({ "x.sh": "echo 1 > a" })];
  w.model.script(bash("sh x.sh; echo 1 > b"), "Done.");
  const { id } = await laptop.json(["run", "go", "--auto"], { cwd });
  expect(await laptop.ok(["audit", id, "--file", "a"], { cwd })).toContain("added a (or you did");
  expect(await laptop.ok(["audit", id, "--file", "b"], { cwd })).not.toContain("or you did");
});
