// Needs: git sandbox
/** Tasks in worktrees of their own: making one, applying it and removing it. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, type Turn } from "../../support/model";
import { picture, sh } from "../../support/tree";
import { git, type World, world, writeFiles } from "../../support/world";

const bash = (command: string) => call("bash", { command });
const read = (folder: string, ...names: string[]) => names.map((name) => readFileSync(join(folder, name), "utf8"));
const COMMIT = "git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm Work";
const LINES = "1\n2\n3\n4\n5\n";

/** A task that has run these commands in its own worktree. */
async function worked(w: World, cwd: string, commands: string[], flags: string[] = []) {
  const laptop = w.device("laptop");
  const turns: Turn[] = [...commands.map(bash), "Done."];
  w.model.script(...turns);
  const { id } = await laptop.json(["run", "work", "--auto", "--worktree", ...flags], { cwd });
  const { workspace, steps, branch } = await laptop.show(id);
  expect(steps.map(({ outcome }) => outcome)).toEqual(commands.map(() => "ok"));
  async function more(command: string) {
    const answer = crypto.randomUUID();
    turns.push(bash(command), answer);
    w.model.script(...turns);
    await laptop.ok(["send", id, "more"]);
    await laptop.when(id, (view) => view.answer === answer && view.status === "done");
  }
  return { laptop, id, tree: workspace as string, branch, more };
}

test.concurrent("a task works and commits apart from the folder, and its changes are applied and undone", async () => {
  await using w = await world();
  const cwd = w.repo({ a: "a", "old/b": "b", "run.sh": "x", swap: "file", mine: "0" });
  writeFiles(cwd, { mine: "uncommitted" });
  const [before, head] = [picture(cwd), git(cwd, "rev-parse", "HEAD")];
  const { laptop, id, tree, branch } = await worked(w, cwd, [
    `echo task > a; rm -r old swap; chmod +x run.sh; ${COMMIT}`,
    "mkdir -p swap new/deep; echo in > swap/in; echo 한 > new/deep/글; ln -s a link; git status --short",
  ]);
  expect([picture(cwd), branch, ...read(tree, "mine")]).toEqual([before, `baton-${id.slice(0, 8)}`, "0"]);
  expect(w.model.requests[0].raw).toContain("a git worktree of your own");
  expect(await laptop.ok(["diff", id])).toContain("+task");
  expect(await laptop.ok(["show", id])).toContain(`baton apply ${id.slice(0, 8)}`);

  expect(await laptop.ok(["apply", id, "--dry-run"])).toContain("Write a");
  expect(picture(cwd)).toBe(before);
  await laptop.ok(["apply", id]);
  const applied = picture(cwd);
  writeFiles(tree, { mine: "uncommitted" });
  expect([applied, git(cwd, "rev-parse", "HEAD")]).toEqual([picture(tree), head]);
  expect(await laptop.ok(["apply", id])).toContain("already has all");

  await laptop.ok(["undo", id]);
  expect([picture(cwd), picture(tree)]).toEqual([before, applied]);
  const { entry } = await laptop.json(["apply", id]);
  expect(picture(cwd)).toBe(applied);
  await laptop.ok(["restore", entry]);
  expect(picture(cwd)).toBe(before);
  await laptop.ok(["undo", id]);
  expect([picture(cwd), ...read(tree, "a")]).toEqual([before, "a"]);
});

test.concurrent("conflicts stop an apply, and a choice holds only for the versions that were shown", async () => {
  await using w = await world();
  const cwd = w.repo({ apart: LINES, clash: LINES, kept: "0", gone: "0", plain: "0" });
  const { laptop, id, more } = await worked(w, cwd, [
    "sed -i s/1/task/ apart clash; echo task | tee kept plain; rm gone",
  ]);
  sh(cwd, "sed -i s/5/user/ apart; sed -i s/1/user/ clash; printf user | tee kept > gone");
  const before = picture(cwd);
  const apply = (...choices: string[]) => laptop.run(["apply", id, ...choices.flatMap((one) => ["--conflicts", one])]);
  expect(await apply()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/apart: different.*clash: both.*gone: /s),
  });
  expect((await apply("apart=merge", "clash=markers", "gone=take")).stderr).toMatch(/files:\n {2}kept: /);
  writeFiles(cwd, { plain: "saved since" });
  expect((await apply("keep")).stderr).toMatch(/files:\n {2}plain: /);
  writeFiles(cwd, { plain: "0" });
  expect(picture(cwd)).toBe(before);

  expect((await apply("keep")).stdout).toContain("clash (with conflict markers)");
  expect(read(cwd, "apart", "kept", "plain")).toEqual(["task\n2\n3\n4\nuser\n", "user", "task\n"]);
  expect([read(cwd, "clash")[0].startsWith("<<<<<<< folder"), existsSync(join(cwd, "gone"))]).toEqual([true, false]);

  await more("sed -i s/task/again/ apart plain; printf user > kept");
  await apply("merge");
  expect(read(cwd, "apart", "plain")).toEqual(["again\n2\n3\n4\nuser\n", "again\n"]);
  await laptop.ok(["undo", id]);
  expect(picture(cwd)).toBe(before);
});

test.concurrent("a worktree is removed only when it holds nothing unmerged, and a task that goes on gets another", async () => {
  await using w = await world();
  const cwd = w.repo({ a: "0", ".gitignore": "data\nnode_modules\n" });
  const { laptop, id, tree, branch, more } = await worked(w, cwd, [
    `echo task > a; ${COMMIT}; mkdir data node_modules; echo rows | tee data/rows > node_modules/p`,
    "mkdir -p .pytest_cache/v; printf '# By pytest\\n*\\n' | tee .pytest_cache/v/ids > .pytest_cache/.gitignore",
  ]);
  const refusal = async () => (await laptop.run(["worktrees", "remove", id])).stderr;
  expect(await refusal()).toContain("lacks: a, data/rows\n");
  await laptop.ok(["apply", id]);
  git(cwd, "checkout", "--", "a");
  expect(await refusal()).toContain("lacks: a, data/rows\n");
  await laptop.ok(["apply", id]);
  sh(tree, `mv data ${cwd}; git checkout -q --detach; git commit -q --allow-empty -m Loose`);
  expect(await refusal()).toMatch(/lacks: the commit \w+\n/);
  git(tree, "checkout", "-q", branch);
  expect(await laptop.json(["worktrees"])).toEqual([{ task: id, path: tree, project: cwd, branch, unmerged: [] }]);
  expect(await laptop.ok(["worktrees", "remove", id])).toContain(`Its commits stay on ${branch}`);
  expect([existsSync(tree), git(cwd, "worktree", "list")]).toEqual([false, expect.not.stringContaining(tree)]);

  await more("echo more >> a");
  await laptop.ok(["apply", id]);
  expect(read(cwd, "a")).toEqual(["task\nmore\n"]);
  await laptop.ok(["forget", id, "--history"]);
  expect([readdirSync(join(laptop.home, "workspaces/worktrees")), git(cwd, "branch")]).toEqual([
    [],
    expect.not.stringContaining(`${branch}-2`),
  ]);
});

test.concurrent("forgetting a task leaves its unmerged worktree, which can go once git has merged its branch", async () => {
  await using w = await world();
  const cwd = w.repo({ a: "0" });
  const { laptop, id, tree, branch } = await worked(w, cwd, [`echo task > a; ${COMMIT}`]);
  await laptop.ok(["forget", id, "--history"]);
  expect(await laptop.json(["worktrees"])).toMatchObject([{ path: tree, unmerged: ["a"] }]);
  sh(cwd, `git merge -q ${branch}; echo later > a`);
  await laptop.ok(["worktrees", "remove", id]);
  expect([existsSync(tree), git(cwd, "branch")]).toEqual([false, expect.not.stringContaining(branch)]);
});

test.concurrent("a task may leave its branch, and goes on in a new worktree if the user deletes its own", async () => {
  await using w = await world();
  const cwd = w.repo({ a: "0" });
  const { laptop, id, tree, more } = await worked(w, cwd, ["git checkout -qb other; echo task > a"]);
  expect((await laptop.ok(["show", id])) + (await laptop.ok(["worktrees"]))).not.toContain(`baton-${id.slice(0, 8)}`);
  await laptop.ok(["apply", id]);
  sh(cwd, `rm -r ${tree}`);
  expect((await laptop.run(["apply", id])).stderr).toContain("is gone");
  await more("echo more >> a");
  await laptop.ok(["apply", id]);
  expect(read(cwd, "a")).toEqual(["task\nmore\n"]);
});

test.concurrent("it gets the ignored files that the repository lists, and a secret only if the user names it", async () => {
  await using w = await world();
  const cwd = w.repo({
    ".gitignore": "*.local\n*.local.md\n.env*\ndata\n",
    ".worktreeinclude": "*.local\r\n.env*\r\n",
    "app/a": "",
  });
  writeFiles(cwd, { "app/x.local": "x", ".env": "A=sesame", ".env.test": "B=1", "data/rows": "" });
  writeFiles(cwd, { "CLAUDE.local.md": "Say quince." });
  const { laptop, id, tree } = await worked(
    w,
    join(cwd, "app"),
    ["echo new > b; git add b; git status -s"],
    ["--include", ".env.test"],
  );
  const has = ["x.local", "../.env", "../.env.test", "../data"].map((path) => existsSync(join(tree, path)));
  expect(has).toEqual([true, false, true, false]);
  expect(w.model.requests[0].raw).toContain("Say quince.");
  expect(await laptop.ok(["show", id])).toContain("Secret files that were not copied: .env");
  expect((await laptop.json(["apply", id])).restored).toEqual(["b"]);
  expect(read(cwd, "app/b")).toEqual(["new\n"]);
  await laptop.ok(["worktrees", "remove", id]);
});

test.concurrent("a task in a subfolder reads the rest of its worktree as it would the project's, and nothing else of baton's", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ top: "quince", "app/a": "" })];
  w.model.script(call("read", { path: "../top" }), bash("cat ../top"), bash("ls ../../.."), "Done.");
  const id = await laptop.start("work", { cwd: join(cwd, "app"), flags: ["--auto", "--worktree"] });
  for (const _ of ["read", "cat"]) await laptop.ok(["approve", (await laptop.asked(id)).id]);
  await laptop.reaches(id, "done");
  expect(w.model.requests.at(-1)?.results).toEqual(
    ["quince", "quince", "baton's own files"].map((text) => expect.stringContaining(text)),
  );
});

test.concurrent("files get the user's filters and line ends, and no program of the repository's runs", async () => {
  await using w = await world();
  const cwd = w.repo({
    ".gitattributes": "rot filter=rot\nown filter=own\ncrlf eol=crlf\n",
    rot: "nop\n",
    own: "0",
    crlf: LINES,
  });
  const rot = "tr a-z n-za-m";
  writeFiles(w.device("laptop").userHome, { ".gitconfig": `[filter "rot"]\nsmudge = ${rot}\nclean = ${rot}\n` });
  sh(cwd, `printf 'abc\\n' > rot; sed -i 's/$/\\r/' crlf; git config filter.own.smudge 'touch ${cwd}/ran; cat'`);
  sh(
    cwd,
    `mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ${cwd}/ran' > .git/hooks/post-checkout; chmod +x .git/hooks/*`,
  );
  const { laptop, id } = await worked(w, cwd, ["echo def >> rot; sed -i s/1/one/ crlf; printf 1 > own"]);
  await laptop.ok(["apply", id]);
  expect(read(cwd, "rot", "crlf", "own")).toEqual(["abc\ndef\n", "one\r\n2\r\n3\r\n4\r\n5\r\n", "1"]);
  expect(existsSync(join(cwd, "ran"))).toBe(false);
});

test.concurrent("it is handed off and back, and is applied from the other device", async () => {
  await using w = await world();
  const [cwd, desk] = [w.repo({ a: "0" }), w.device("desk")];
  const { laptop, id, tree, branch } = await worked(w, cwd, ["echo laptop > a"]);
  await w.pair(laptop, desk);
  await laptop.ok(["handoff", id, "--to", "desk"]);
  w.model.script("", "", bash(`echo desk > b; ${COMMIT}`), "Committed.");
  await desk.ok(["send", id, "more"]);
  await desk.ok(["approve", (await desk.asked(id)).id]);
  await desk.when(id, ({ answer, status }) => answer === "Committed." && status === "done");
  await laptop.when(id, ({ status, answer }) => answer === "Committed." && status === "done");
  expect((await laptop.run(["apply", id])).stderr).toContain("Hand it back");
  expect((await laptop.run(["worktrees", "remove", id])).stderr).toContain("another device");
  await desk.ok(["handoff", id, "--to", "laptop"]);
  expect([(await laptop.show(id)).workspace, git(cwd, "log", "-1", "--format=%s", branch).trim()]).toEqual([
    tree,
    "Work",
  ]);
  await desk.ok(["apply", id]);
  expect(read(cwd, "a", "b")).toEqual(["laptop\n", "desk\n"]);
});

test.concurrent("a folder with no repository or no commit gets none, and a task with none has nothing to apply", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder()];
  const refusal = async () => (await laptop.run(["run", "work", "--worktree"], { cwd })).stderr;
  expect(await refusal()).toContain("needs a git repository");
  git(cwd, "init", "-q");
  expect([await refusal(), await laptop.json(["ls"])]).toEqual([expect.stringContaining("has none"), []]);
  w.model.script("Done.");
  const { id } = await laptop.json(["run", "work"], { cwd });
  expect((await laptop.run(["apply", id])).stderr).toContain("has no worktree");
});

test.concurrent("an ignored report or log keeps a worktree, and what was committed and then removed stays away", async () => {
  await using w = await world();
  const cwd = w.repo({ a: "0", ".gitignore": "build/\n*.log\n" });
  const { laptop, id, more } = await worked(w, cwd, [
    "mkdir build new; echo task | tee a new/n build/report.pdf run.log",
  ]);
  await laptop.ok(["apply", id]);
  expect((await laptop.json(["worktrees"]))[0].unmerged.sort()).toEqual(["build/report.pdf", "run.log"]);
  expect((await laptop.run(["worktrees", "remove", id])).code).toBe(1);

  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "Applied");
  git(cwd, "revert", "--no-edit", "HEAD");
  await more("echo more > new/m");
  await laptop.ok(["apply", id]);
  expect([read(cwd, "a", "new/m"), readdirSync(join(cwd, "new"))]).toEqual([["0", "more\n"], ["m"]]);
  await more("echo again >> a");
  expect((await laptop.run(["apply", id])).stderr).toMatch(/files:\n {2}a: /);
});
