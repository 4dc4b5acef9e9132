/** Ways in which files could be lost that take whole daemons to show. test/host has the others. */
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { openTerminal } from "../../support/terminal";
import { sh } from "../../support/tree";
import { git, until, type World, world, writeFiles } from "../../support/world";

const bash = (command: string) => call("bash", { command });
const read = (folder: string, ...names: string[]) => names.map((name) => readFileSync(join(folder, name), "utf8"));

test.concurrent("an abandoned task's damage on another device does not come home with the next task", async () => {
  await using w = await world();
  const [laptop, desk, cwd] = [w.device("laptop"), w.device("desk"), w.folder({ a: "a", b: "b", c: "c" })];
  await w.pair(laptop, desk);
  async function workOnDesk(command: string) {
    w.model.script("Ready.", bash(command), "Done.");
    const { id } = await laptop.json(["run", "wait"], { cwd });
    await laptop.ok(["handoff", id, "--to", "desk"]);
    await desk.ok(["send", id, "go"]);
    await desk.ok(["approve", (await desk.asked(id)).id]);
    await desk.reaches(id, "done");
    return id;
  }
  await workOnDesk("printf damage > a; rm b");
  await desk.ok(["handoff", await workOnDesk("printf work > c"), "--to", "laptop"]);
  expect(read(cwd, "a", "b", "c")).toEqual(["a", "b", "work"]);
});

test.concurrent("what a task changes while another's command waits is in neither the diff nor the audit of that one", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ x: "0", y: "0" })];
  w.model.scriptFor("Wait", bash("touch begun; until grep -q B y; do sleep 0.02; done"), "Done.");
  w.model.scriptFor("Edit", call("write", { path: "x", content: "B" }), bash("printf B > y"), "Done.");
  const waiting = await laptop.start("Wait", { cwd, flags: ["--auto"] });
  await until(() => existsSync(join(cwd, "begun")));
  await laptop.ok(["run", "Edit", "--auto"], { cwd });
  await laptop.reaches(waiting, "done");
  expect((await laptop.show(waiting)).review.changes.map(({ path }) => path)).toEqual(["begun"]);
  expect((await laptop.json(["undo", waiting])).restored).toEqual(["begun"]);
  expect(read(cwd, "x", "y")).toEqual(["B", "B"]);
});

test.concurrent("a conflict is settled for the files and versions that were shown, and everyone hears the result", async () => {
  await using w = await world();
  const [laptop, desk, cwd] = [w.device("laptop"), w.device("desk"), w.folder({ a: "0", b: "0" })];
  await w.pair(laptop, desk);
  w.model.script("Ready.", bash("printf task | tee a > b"), "Done.", "Noted.");
  const { id } = await laptop.json(["run", "wait"], { cwd });
  await laptop.ok(["handoff", id, "--to", "desk"]);
  await desk.ok(["send", id, "go"]);
  await desk.ok(["approve", (await desk.asked(id)).id]);
  await desk.reaches(id, "done");
  const back = (...flags: string[]) => desk.run(["handoff", id, "--to", "laptop", ...flags]);
  writeFiles(cwd, { b: "mine" });
  expect((await back()).stderr).toMatch(/^ *b: /m);
  writeFiles(cwd, { a: "mine too" });
  expect((await back("--conflicts", "take")).stderr).toMatch(/^ *a: /m);
  expect(read(cwd, "a", "b")).toEqual(["mine too", "mine"]);

  const { stdout } = await back("--conflicts", "a=keep", "--conflicts", "b=take");
  expect(read(cwd, "a", "b")).toEqual(["mine too", "task"]);
  expect((await laptop.json(["diff", id])).files).toMatchObject([{ path: "b" }]);
  expect((await laptop.show(id)).review.changes).toMatchObject([{ path: "b" }]);
  await laptop.ok(["send", id, "and?"]);
  await until(() => w.model.requests.at(-1)?.raw.includes("the task's change is dropped: a"));
  await laptop.reaches(id, "done");
  await laptop.ok(["restore", /baton restore (\w+)/.exec(stdout)?.[1] ?? "", "b"]);
  expect(read(cwd, "b")).toEqual(["mine"]);
});

test.concurrent("a task in the home folder gives its standby no logins and no caches", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  await laptop.ok(["standby", "desk"]);
  const hidden = [".npmrc", ".mozilla/firefox/x/logins.json", ".config/google-chrome/Default/Cookies", ".cache/big"];
  writeFiles(laptop.userHome, { ...Object.fromEntries(hidden.map((path) => [path, "quince"])), letter: "Dear" });
  w.model.script(call("ask_user", { question: "Go on?" }));
  const id = await laptop.start("wait", { cwd: laptop.userHome });
  await until(async () => (await laptop.json(["standby"])).copies[0].current);
  await laptop.kill();
  await desk.when(id, ({ reachable }) => !reachable);
  const { workspace } = await desk.json(["takeover", id, "--yes"]);
  expect(readdirSync(workspace, { recursive: true })).toContain("letter");
  expect(sh(w.root, `grep -rl quince ${desk.home} || true`)).toBe("");
});

test.concurrent("deleting a nested repository asks even in auto mode, and the card promises no undo", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ "plain/a": "a" })];
  git(cwd, "clone", "-q", w.repo(), "old/proj");
  w.model.script(bash("rm -rf plain"), bash("rm -rf old"), "Done.");
  const id = await laptop.start("tidy", { cwd, flags: ["--auto"] });
  await laptop.asked(id);
  expect(await laptop.ok(["show", id])).toMatch(/Undo +No: baton can keep no copy of old\/proj\/\.git/);
  expect(["plain", "old/proj/.git"].map((path) => existsSync(join(cwd, path)))).toEqual([false, true]);
});

test.concurrent("the unpushed commits of repositories that a script deletes come back", async () => {
  await using w = await world();
  const cwd = w.repo({ ".gitignore": "data\n", clean: "rm -rf old data .git" });
  const [laptop, places] = [w.device("laptop"), [".", "old/proj", "data/proj"]];
  for (const place of places.slice(1)) git(cwd, "clone", "-q", w.repo(), place);
  for (const place of places) git(join(cwd, place), "commit", "-q", "--allow-empty", "-m", `Unpushed in ${place}`);
  const logs = () => places.map((place) => git(join(cwd, place), "log", "--format=%H %s"));
  const before = logs();
  w.model.script(bash("sh clean"), "Done.");
  const { id } = await laptop.json(["run", "tidy", "--auto"], { cwd });
  expect(existsSync(join(cwd, "old/proj/.git/HEAD"))).toBe(false);
  expect(await laptop.ok(["undo", id])).toContain("Undone: old/proj/.git ");
  expect(logs()).toEqual(before);
});

test("what may be the user's save during a busy command is shown apart, and a terminal asks about it", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ own: "0", notes: "0", work: "until [ -s go ]; do :; done" })];
  w.model.script(bash("printf task > own; touch begun; sh work"), "Done.");
  const id = await laptop.start("build", { cwd, flags: ["--auto"] });
  await until(() => existsSync(join(cwd, "begun")));
  writeFiles(cwd, { notes: "saved", go: "now" });
  await laptop.reaches(id, "done");
  await using terminal = openTerminal(laptop, cwd, ["undo", id]);
  await terminal.shows(/Restore own[\s\S]*you may have changed them:[\s\S]*Restore notes[\s\S]*Go ahead/);
  terminal.type("y");
  await terminal.shows("Also those");
  terminal.type("n");
  await terminal.child.exited;
  expect(read(cwd, "own", "notes")).toEqual(["0", "saved"]);
});

test("in a folder of over 200,000 files, a card promises undo only for what the command names, and keeps that", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder({ notes: "precious" })];
  sh(cwd, "mkdir d; (cd d; seq 1000 | xargs touch); for n in $(seq 200); do cp -al d d$n; done");
  w.model.script(bash("rm notes"), "Done.");
  const id = await laptop.start("tidy", { cwd });
  const ask = await laptop.asked(id);
  expect(await laptop.ok(["show", id])).toMatch(/Undo +Only the files that the command names/);
  await laptop.ok(["approve", ask.id]);
  await laptop.reaches(id, "done");
  expect((await laptop.run(["undo", id])).stdout).toContain("over 200000 files");
  expect(read(cwd, "notes")).toEqual(["precious"]);
}, 180_000);

test.concurrent("in the home folder, reading a private file asks, as for a secret one", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  writeFiles(laptop.userHome, { ".mozilla/logins.json": "quince", letter: "Dear" });
  w.model.script(call("search", { pattern: "quince|Dear" }), call("read", { path: ".mozilla/logins.json" }));
  await laptop.asked(await laptop.start("look", { cwd: laptop.userHome, flags: ["--auto"] }));
  expect(w.model.requests.at(-1)?.last).toMatch(/^letter:1:Dear\s*$/);
});

/** A task whose handoff to `there` will meet conflicts in `a` and `b`. */
async function withConflicts(w: World) {
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const [cwd, there] = [w.folder({ a: "task", b: "task" }), w.folder({ a: "mine", b: "mine" })];
  await w.pair(laptop, desk);
  await desk.ok(["folders", "add", there]);
  w.model.script(call("ask_user", { question: "Go on?" }));
  const id = await laptop.start("wait here", { cwd });
  await laptop.asked(id);
  return { laptop, desk, cwd, there, id };
}

test("the terminal UI settles conflicts file by file", async () => {
  await using w = await world();
  const { laptop, desk, cwd, there, id } = await withConflicts(w);
  await using ui = openTerminal(laptop, cwd, ["--continue"]);
  ui.resize(80, 40);
  await ui.shows("Go on?");
  ui.enter(`/handoff desk ${there}`);
  await ui.shows("Allow on desk");
  await ui.take("Hand off to desk");
  await ui.take("Choose for each file");
  await ui.shows("── a");
  await ui.take("Keep that folder's files");
  await ui.shows("── b");
  await ui.take("Overwrite them with the task's");
  await desk.when(id, ({ owner }) => owner === "desk");
  expect(read(there, "a", "b")).toEqual(["mine", "task"]);
});

test("the phone settles conflicts file by file", async () => {
  await using w = await world();
  const { laptop, desk, there, id } = await withConflicts(w);
  await laptop.run(["handoff", id, "--to", "desk", "--dir", there]);
  await using phone = await pairPhone(w, laptop);
  await phone.page.getByText("wait here").first().click();
  await phone.follow("Details");
  await phone.tap("Choose for each file");
  await phone.page.getByRole("dialog").getByRole("combobox").last().selectOption("take");
  await phone.tap("Confirm");
  await desk.when(id, ({ owner }) => owner === "desk");
  expect(read(there, "a", "b")).toEqual(["mine", "task"]);
});
