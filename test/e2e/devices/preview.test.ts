/** The screen before a handoff, in each view. */
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { KEY, openTerminal } from "../../support/terminal";
import { git, type TestDevice, until, type World, world, writeFiles } from "../../support/world";

const SECRET = "sending .env there, for commands to read";

/** The task waits for an answer. */
async function project(w: World, ...pairing: string[]) {
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk, ...pairing);
  const cwd = w.repo({
    "package.json": "{}",
    "package-lock.json": "{}",
    ".gitignore": ".env\nnode_modules\ndist\n",
    ".gitattributes": "*.key filter=git-crypt\n",
  });
  writeFiles(cwd, { ".env": "COLOUR=green\n", "node_modules/a/index.js": "", "dist/app.js": "" });
  git(cwd, "config", "filter.git-crypt.clean", "git-crypt clean");
  w.model.script(call("ask_user", { question: "Go on?" }));
  const task = await laptop.start("wait", { cwd, flags: ["--allow", "network:example.test", "--add-dir", w.folder()] });
  await laptop.asked(task);
  return { laptop, desk, cwd, task };
}

/** What the task has on desk: its grants, and whether the secret file is there. */
async function arrived(desk: TestDevice, task: string) {
  const { grants, workspace } = await desk.when(task, ({ owner, workspace }) => owner === "desk" && workspace);
  return [...grants.map(({ boundary }) => boundary), existsSync(`${workspace}/.env`)];
}

test("the command says what will differ, asks at a terminal, and grants only what was chosen", async () => {
  await using w = await world();
  const { laptop, desk, cwd, task } = await project(w, "--role", "worker");
  const screen = await laptop.json(["handoff", task, "--to", "desk", "--dry-run", "--include", "dist"]);
  expect(screen.lines.map(({ text }) => text)).toEqual([
    expect.stringContaining("lacks the git filter git-crypt"),
    "Stays behind: node_modules, .git/hooks, the rest of .git/config",
    "Secret files, which go only if you allow it below: .env",
    "Ignored or secret files that go along: dist",
    expect.stringMatching(/first step is: npm ci$/),
  ]);
  expect(screen.choices.map(({ boundary }) => boundary)).toEqual([
    "run",
    "network:registry.npmjs.org",
    "network:example.test",
    "secret:.env",
  ]);
  await using cancelled = openTerminal(laptop, cwd, ["handoff", task, "--to", "desk"]);
  await cancelled.shows("Allow: nothing");
  cancelled.type("\x1b");
  expect([await cancelled.child.exited, await desk.json(["ls"])]).toEqual([1, []]);

  await using ui = openTerminal(laptop, cwd, ["handoff", task, "--to", "desk", "--allow", "edit"]);
  await ui.shows("Allow: edit");
  ui.type("15");
  await ui.shows("Allow: secret:.env");
  ui.type(KEY.enter);
  await ui.shows("desk now runs this task");
  expect(await arrived(desk, task)).toEqual(["secret:.env", true]);
});

test("the terminal UI and the phone show it too, and a grant outlasts a second try", async () => {
  await using w = await world();
  const { laptop, desk, cwd, task } = await project(w);
  desk.configure("[handoff]\naccept = false\n");
  await using phone = await pairPhone(w, laptop);
  await phone.follow("wait");
  await phone.follow("Details");
  await phone.tap("Hand off to desk");
  await phone.sees(/desk would decline.*accept = false/);
  await phone.tap("Close");
  desk.configure("");
  await phone.tap("Hand off to desk");
  await phone.sees("are the same there");
  await phone.page.getByRole("checkbox", { name: "connections to example.test" }).check();
  await phone.tap("Confirm");
  expect(await arrived(desk, task)).toEqual(["network:example.test", false]);
  await desk.ok(["handoff", task, "--to", "laptop"]);

  const there = w.folder({ "package.json": "another" });
  await using ui = openTerminal(laptop, cwd, ["--resume", task]);
  await ui.shows("this device runs it");
  ui.enter(`/handoff desk ${there} --allow edit`);
  await ui.take(`[ ] ${SECRET}`);
  await ui.shows(`[x] ${SECRET}`);
  await ui.take("Hand off to desk");
  await ui.take("Keep that folder's files");
  await until(async () => (await desk.show(task)).workspace === there);
  expect(await arrived(desk, task)).toEqual(["edit", "secret:.env", true]);
});
