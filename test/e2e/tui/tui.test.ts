import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, held } from "../../support/model";
import { KEY, openTerminal } from "../../support/terminal";
import { BINARY, until, world } from "../../support/world";

test("a task streams, takes input and asks; stray keys approve nothing; a choice does", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo({ "a.txt": "old\n" })];
  const thinking = held("Looking {bold}closely{/bold} \x1b[2J", call("search", { pattern: "ol+d" }));
  w.model.script(thinking, call("edit", { path: "a.txt", old: "old", new: "new", reason: "It is stale" }), "All done.");
  await using ui = openTerminal(laptop, repo, ["update the file"]);
  await ui.shows("Looking {bold}closely{/bold}");
  await ui.shows("laptop: this device runs it");
  await ui.shows(/\(main\) +anthropic\/scripted · ask mode · 0% context · ↑0 ↓0/);
  ui.enter("and be brief");
  await ui.shows(/and be brief +received/);
  thinking.release();
  await ui.shows("Change this file on laptop?");
  expect(ui.text()).toMatch(/1 │ -old *\n 1 │ \+new/);
  expect(ui.text()).toContain("It is stale");
  expect(JSON.stringify(w.model.requests.at(-1))).toContain("a.txt:1:old");

  ui.type("\ry\r\x1b[200~1\x1b[201~\r");
  await ui.shows("choose again");
  expect(readFileSync(join(repo, "a.txt"), "utf8")).toBe("old\n");
  await ui.choose(2);
  await ui.shows("All done.");
  await ui.shows("granted: edit");
  await ui.shows(/and be brief +used/);
  expect(readFileSync(join(repo, "a.txt"), "utf8")).toBe("new\n");

  await ui.shows("● done");
  ui.enter("/resume");
  await ui.shows("The task is finished");
  ui.enter("/saef");
  await ui.shows("There is no /saef");
});

test("a long action scrolls with the choices in view, and a denial carries its instruction", async () => {
  await using w = await world();
  const repo = w.repo();
  const command = Array.from({ length: 200 }, (_, n) => `touch file-${n + 1}`).join("\n");
  w.model.script(call("bash", { command }), call("ask_user", { question: "Which name?" }), "Understood.");
  await using ui = openTerminal(w.device("laptop"), repo, ["make files"]);
  await ui.shows("lines 1-");
  ui.type(KEY.pageDown.repeat(30));
  await ui.shows("touch file-200");
  expect(ui.text()).toContain("Allow once");
  ui.type("\x14");
  await ui.shows("› make files");
  ui.type("\x14");
  ui.enter("meanwhile");
  await ui.shows(/meanwhile +received *\n+── Run this command/);
  ui.resize(44, 16);
  await ui.shows(/Deny {2,}4 Deny with an instruction|\n 4 Deny with an instruction/);
  await ui.choose(4);
  ui.enter("one file is enough");
  await ui.shows("The agent has a question");
  await ui.shows("Type your answer");
  ui.enter("notes");
  await ui.shows("Understood.");
  expect(JSON.stringify(w.model.requests.at(-1))).toContain("one file is enough");
  expect(existsSync(join(repo, "file-1"))).toBe(false);
});

test("the input line takes pastes and wide characters, with the cursor at the caret", async () => {
  await using w = await world();
  w.model.script("네.");
  await using ui = openTerminal(w.device("laptop"), w.folder());
  await ui.shows("No tasks yet");
  ui.type(`\x1b[200~첫 줄\r${"한글".normalize("NFD")}\x1b[201~x${KEY.left}${KEY.left}!`);
  await ui.shows(/› 첫 줄 *\n {2}한!글x/);
  const { active } = ui.xterm.buffer;
  await until(() => active.cursorX === 5 && active.cursorY === 21);
  expect(w.model.requests).toHaveLength(0);
  ui.type(`\x1b[13;2u${KEY.enter}`);
  await ui.shows("네.");
  expect(w.model.requests[0]?.goal.normalize()).toContain("첫 줄\n한!\n글x");
});

test("with no model it says how to add one and runs commands, which outlive it", async () => {
  await using w = await world();
  const laptop = w.device("laptop", {
    ANTHROPIC_API_KEY: undefined,
    ANTHROPIC_BASE_URL: undefined,
    BATON_MODEL: "anthropic/none",
  });
  await using ui = openTerminal(laptop, w.folder());
  await ui.shows("ANTHROPIC_API_KEY");
  ui.enter("!echo $((6 * 7)); sleep 600");
  await ui.shows("    42");
  ui.type("\x03");
  expect(await ui.child.exited).toBe(0);
  await until(() => ui.xterm.buffer.active.type === "normal" && !ui.xterm.modes.bracketedPasteMode);
  expect(ui.xterm.modes).toMatchObject({ wraparoundMode: true, applicationCursorKeysMode: false });
  const [task] = await laptop.json(["ls"]);
  expect(task.status).toBe("running");
  await ui.shows(task.id.slice(0, 8));
  await using again = openTerminal(laptop, w.folder(), ui.text().replaceAll("\n", "").trim().split(" ").slice(-2));
  await again.shows("    42");
});

test("after a crash it exits with the cause, and the next one settles the unknown step", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  w.model.script(call("bash", { command: "touch began; echo working; sleep 600" }), "Moving on.");
  await using first = openTerminal(laptop, repo);
  await first.shows("No tasks yet");
  first.enter("/auto");
  first.enter("work");
  await first.shows("    working");
  await laptop.kill();
  expect(await first.child.exited).toBe(1);
  await first.shows("The daemon stopped");

  await using second = openTerminal(laptop, repo);
  await second.shows(/needs you +work/);
  second.type(KEY.enter);
  await second.shows("Skip it");
  await second.choose(3);
  await second.shows("Moving on.");
});

test("a second device steers, then takes the task with /handoff", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  w.model.script(call("write", { path: "b.txt", content: "b" }), "Written.");
  await laptop.start("write b", { cwd: w.repo() });
  await w.pair(laptop, desk);
  await using ui = openTerminal(desk, w.folder());
  await ui.shows(/needs you +write b/);
  ui.type(KEY.enter);
  await ui.shows("steering: laptop runs it");
  ui.enter("/handoff desk");
  await ui.shows("Allow on desk");
  await ui.take("Hand off to desk");
  await ui.shows("Change this file on desk?");
  await ui.shows("desk: this device runs it");
  await ui.choose(1);
  await ui.shows("Written.");
});

test("without a terminal it says what to use instead", async () => {
  await using w = await world();
  expect(await w.device("laptop").run([])).toMatchObject({ code: 2, stderr: expect.stringContaining("baton run") });
});

test("the binary holds no path into the blessed that it was built from", () => {
  expect(readFileSync(BINARY).includes(join(import.meta.dir, "../../../node_modules/blessed"))).toBe(false);
});
