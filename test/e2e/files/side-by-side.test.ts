// Needs: git sandbox
/** Two tasks at once in one repository: what each is told, and the offer of a worktree in every view. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { openTerminal } from "../../support/terminal";
import { git, until, type World, world, writeFiles } from "../../support/world";

const bash = (command: string) => call("bash", { command });
const waitFor = (file: string) => `touch ${file}.waiting; until [ -e ${file} ]; do sleep 0.02; done`;
const COMMIT = "git -c user.name=t -c user.email=t@example.invalid commit -q --allow-empty -m Second";
const requestsOf = (w: World, goal: string) => w.model.requests.filter((request) => request.goal.includes(goal));

/** A repository in which a task is waiting for an answer. */
async function occupied(w: World) {
  const [laptop, cwd] = [w.device("laptop"), w.repo({ a: "0\n", b: "0\n" })];
  w.model.scriptFor("First", call("ask_user", { question: "Go on?" }));
  await laptop.asked(await laptop.start("First job", { cwd }));
  w.model.scriptFor("Second", bash("echo task | tee a > b"), "Finished.");
  return { laptop, cwd, read: (name: string) => readFileSync(join(cwd, name), "utf8") };
}

test.concurrent("each model hears of the other task, and none commits on the other's branch unawares", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ a: "0" })];
  w.model.scriptFor(
    "First",
    bash(waitFor("go")),
    bash(COMMIT),
    call("ask_user", { question: "There?" }),
    bash(COMMIT),
    "Done.",
  );
  const first = await laptop.start("First", { cwd, flags: ["--auto"] });
  await until(() => existsSync(join(cwd, "go.waiting")));
  w.model.scriptFor("Other", bash("git checkout -q -b feature"), call("ask_user", { question: "Go on?" }));
  const { stdout, stderr } = await laptop.run(["run", "Other", "--auto", "--detach"], { cwd });
  const other = stdout.trim();
  await laptop.asked(other);
  expect(stderr).toContain("add --worktree");
  expect(requestsOf(w, "Other")[0].raw).toContain(`Also at work in this folder: task ${first.slice(0, 8)}`);

  writeFiles(cwd, { go: "" });
  await laptop.asked(first);
  const [, told, refused] = requestsOf(w, "First").map(({ last }) => last);
  expect(told).toContain(`Also at work in this folder: task ${other.slice(0, 8)}`);
  expect(refused).toContain(`on the branch feature, which task ${other.slice(0, 8)} checked out`);
  expect(git(cwd, "log", "--format=%s")).not.toContain("Second");
  await laptop.ok(["send", first, "Yes"]);
  await laptop.reaches(first, "done");
  expect(git(cwd, "log", "--format=%s")).toContain("Second");
});

test.concurrent("a task cannot switch the branch under another's command that commits, and a private one is not named", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ a: "0" })];
  w.model.scriptFor("First", bash(`${waitFor("go")}; ${COMMIT}`), "Done.");
  w.model.scriptFor("Other", bash("git checkout -q -b feature"), "Done.");
  const first = await laptop.start("First", { cwd, flags: ["--auto", "--private"] });
  await until(() => existsSync(join(cwd, "go.waiting")));
  await laptop.ok(["run", "Other", "--auto"], { cwd });
  const { last, raw } = requestsOf(w, "Other")[1];
  expect([last, raw]).toEqual([
    expect.stringContaining("another task is running"),
    expect.not.stringContaining(first.slice(0, 8)),
  ]);
  expect(git(cwd, "branch")).not.toContain("feature");
});

test("at a terminal, baton run offers a worktree", async () => {
  await using w = await world();
  const { laptop, cwd, read } = await occupied(w);
  await using terminal = openTerminal(laptop, cwd, ["run", "Second job", "--auto"]);
  await terminal.shows(/First job[\s\S]*\[Y\/n\]/);
  terminal.type("y");
  await terminal.shows("baton apply");
  expect(read("a")).toBe("0\n");
});

test("the terminal UI offers one, and applies it with conflicts settled file by file", async () => {
  await using w = await world();
  const { laptop, cwd, read } = await occupied(w);
  await using ui = openTerminal(laptop, cwd, ["--auto"]);
  ui.resize(80, 40);
  await ui.shows("First job");
  ui.enter("Second job");
  await ui.shows("1 Use a worktree");
  await ui.choose(1);
  await ui.shows("To merge its changes");
  writeFiles(cwd, { a: "mine\n", b: "mine\n" });
  ui.enter("/apply");
  await ui.shows("2 Choose for each file");
  await ui.choose(2);
  await ui.shows("a ›");
  ui.enter("Keep the");
  await ui.shows("b ›");
  ui.enter("Take the");
  await ui.shows("Write b");
  await ui.choose(1);
  await ui.shows("Applied from laptop");
  expect(["a", "b"].map(read)).toEqual(["mine\n", "task\n"]);
});

test("the phone offers one, applies it and takes that back", async () => {
  await using w = await world();
  const { laptop, cwd, read } = await occupied(w);
  await laptop.ok(["folders", "add", cwd]);
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("New task");
  await page.getByText("Another task is working in this folder: First job").waitFor();
  expect(await page.getByLabel("In a worktree of its own").isChecked()).toBe(true);
  await page.getByLabel("Goal").fill("Second job");
  await phone.tap("Start");
  await phone.tap("Allow once");
  await page.getByText("Finished.").waitFor();
  writeFiles(cwd, { b: "mine\n" });
  await phone.follow("Changes");
  await phone.tap("Apply to the project's folder");
  await page.getByRole("dialog").getByRole("combobox").selectOption("take");
  await phone.tap("Confirm");
  await until(() => read("a") + read("b") === "task\ntask\n");
  await phone.tap("Undo");
  await phone.tap("Confirm");
  await until(() => read("a") + read("b") === "0\nmine\n");
});
