/** What reaches a folder when the task's files did not come straight from it. */
import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { git, type TestDevice, until, type World, world, writeFiles } from "../../support/world";

const QUESTION = call("ask_user", { question: "Go on?" });

const filesIn = (folder: string) =>
  Object.fromEntries(
    readdirSync(folder)
      .filter((name) => name !== ".git")
      .map((name) => [name, readFileSync(join(folder, name), "utf8")]),
  );

async function three(w: World, files: Record<string, string>) {
  const [laptop, desk, server] = [w.device("laptop"), w.device("desk"), w.device("server")];
  await w.pair(laptop, desk);
  await w.pair(laptop, server);
  await w.pair(desk, server);
  const cwd = w.folder(files);
  w.model.script(QUESTION);
  const task = await laptop.start("wait", { cwd });
  await laptop.asked(task);
  /** Returns the task's folder there. */
  async function move(to: TestDevice, ...flags: string[]): Promise<string> {
    await laptop.when(task, ({ reachable }) => reachable);
    await laptop.ok(["handoff", task, "--to", to.name, ...flags]);
    return (await to.when(task, ({ owner }) => owner === to.name)).workspace ?? "";
  }
  async function seize(from: TestDevice, by: TestDevice) {
    await by.when(task, ({ owner }) => owner === from.name);
    await from.kill();
    await by.when(task, ({ reachable }) => !reachable);
    const taken = await by.json(["takeover", task, "--yes"]);
    await laptop.when(task, ({ owner }) => owner === by.name);
    return taken;
  }
  return { laptop, desk, server, cwd, move, seize };
}

describe.concurrent("handing back", () => {
  test("after a takeover whose folder was gone deletes nothing", async () => {
    await using w = await world();
    const { laptop, desk, server, cwd, move, seize } = await three(w, { mine: "precious" });
    const earlier = await move(server);
    await move(laptop);
    await move(desk);
    rmSync(earlier, { recursive: true });
    const { files, workspace } = await seize(desk, server);
    expect(files.from).toBe("nothing");
    writeFiles(workspace, { added: "new" });
    await move(laptop);
    expect(filesIn(cwd)).toEqual({ mine: "precious", added: "new" });
  });

  test("after a takeover from old files takes back no later work", async () => {
    await using w = await world();
    const { laptop, desk, server, cwd, move, seize } = await three(w, { a: "old", b: "old" });
    await move(server);
    await move(laptop);
    writeFiles(cwd, { a: "later", c: "later" });
    await move(desk);
    writeFiles((await seize(desk, server)).workspace, { b: "rescued" });
    await move(laptop);
    expect(filesIn(cwd)).toEqual({ a: "later", b: "rescued", c: "later" });
  });

  test("after a takeover from the standby's copy brings changes with no conflict, and deletes only what the task did", async () => {
    await using w = await world();
    const { laptop, desk, cwd, move, seize } = await three(w, { a: "old", b: "old", c: "old" });
    await laptop.ok(["standby", "desk"]);
    await until(async () => (await laptop.json(["standby"])).copies[0].current);
    const { workspace } = await seize(laptop, desk);
    writeFiles(workspace, { a: "task" });
    rmSync(join(workspace, "b"));
    writeFiles(cwd, { c: "user" });
    await move(laptop);
    expect(filesIn(cwd)).toEqual({ a: "task", b: "old", c: "user" });
  });

  test("by way of a third device keeps what stayed behind on the second", async () => {
    await using w = await world();
    const { laptop, desk, server, cwd, move } = await three(w, { data: "big", log: "long" });
    writeFiles(await move(desk), { ".gitignore": "log\n" });
    expect(filesIn(await move(server, "--exclude", "/data"))).toEqual({ ".gitignore": "log\n" });
    await move(laptop);
    expect(filesIn(cwd)).toEqual({ ".gitignore": "log\n", data: "big", log: "long" });
  });
});

test("a clone that is behind ends as the task's repository is, and one with work of its own stops the handoff", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const cwd = w.repo({ a: "a", b: "b", c: "c", "old/d": "d" });
  const [behind, ahead, edited] = [w.folder(), w.folder(), w.folder()];
  await w.pair(laptop, desk);
  for (const clone of [behind, ahead, edited]) git(cwd, "clone", "-q", cwd, clone);
  git(ahead, "commit", "-q", "--allow-empty", "-m", "Mine");
  writeFiles(edited, { c: "mine" });
  git(cwd, "rm", "-qr", "old");
  git(cwd, "commit", "-qm", "Unpushed");
  writeFiles(cwd, { c: "unstaged" });
  w.model.script(call("bash", { command: "printf task > a; rm b" }), QUESTION);
  const task = await laptop.start("change", { cwd, flags: ["--auto"] });
  await laptop.asked(task);

  const moveTo = (folder: string) => laptop.run(["handoff", task, "--to", "desk", "--dir", folder]);
  expect((await moveTo(ahead)).stderr).toContain(".git: both changed");
  expect((await moveTo(edited)).stderr).toContain("c: both changed");
  expect(await moveTo(behind)).toMatchObject({ code: 0 });
  expect(filesIn(behind)).toEqual({ a: "task", c: "unstaged" });
  for (const query of [["status", "--porcelain"], ["log"]]) expect(git(behind, ...query)).toBe(git(cwd, ...query));
});

test("a project's next task goes to the folder that the project had there, unless a task is at work in it", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const cwd = w.repo({ "a.txt": "a\n", "gone.txt": "gone\n" });
  const clone = join(w.folder(), "app");
  w.model.script("Done.");
  w.model.scriptFor("Wait", call("ask_user", { question: "Now?" }));
  const send = async (goal: string, folder: string, ...flags: string[]) => {
    const task = await laptop.start(goal, { cwd: folder });
    await laptop.when(task, ({ status }) => status === "done" || status === "waiting");
    return (await laptop.json(["handoff", task, "--to", "desk", ...flags])).workspace;
  };
  expect(await send("First", cwd, "--dir", clone)).toBe(clone);

  writeFiles(cwd, { "a.txt": "newer\n" });
  git(cwd, "rm", "-q", "gone.txt");
  git(cwd, "commit", "-qam", "Go on");
  writeFiles(clone, { "mine.txt": "desk's own\n" });
  expect(await send("Wait", cwd)).toBe(clone);
  expect(git(clone, "status", "--porcelain")).toBe("?? mine.txt\n");
  expect(git(clone, "rev-parse", "HEAD")).toBe(git(cwd, "rev-parse", "HEAD"));
  expect([await send("Third", cwd), await send("Other project", w.repo())]).not.toContain(clone);
});
