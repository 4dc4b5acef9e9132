import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeLongTask } from "../../support/long-task";
import { call, held } from "../../support/model";
import { ctrl, KEY, openTerminal } from "../../support/terminal";
import { git, until, world, writeFiles } from "../../support/world";

test("output folds and is searched; changes show as diffs, in the audit, and can be undone", async () => {
  await using w = await world();
  const repo = w.repo({ "a.py": "x = 1\n" });
  const edit = call("edit", { path: "a.py", old: "x = 1", new: "x = 2" });
  w.model.script(edit, call("bash", { command: "seq -f 'row %g' 100" }), "Finished.");
  await using ui = openTerminal(w.device("laptop"), repo, ["--auto", "count"]);
  ui.resize(80, 34);
  await ui.shows(/· done\s+Review *\n.*a\.py/);
  await ui.shows(/✓ edit a.py +\+1 -1 *\n +│ -x = 1 *\n +│ \+x = 2/);
  const click = `\x1b[<0;1;${ui.cell("95 more lines").row + 1}M`;
  ui.type(click);
  await ui.shows("    row 1\x20");
  ui.type(click);
  await ui.shows("95 more lines");
  ui.type(`${ctrl("f")}ROW 42`);
  await ui.shows("    row 42");
  expect(ui.cell("row 42").isInverse()).toBeTruthy();
  ui.type(`${KEY.escape}/diff\r`);
  await ui.shows(/a.py {2}modified +\+1 -1\n 1 │ -x = 1/);
  ui.enter("/audit");
  await ui.shows(/── Audit[\s\S]*▸ .* laptop • \w+ edit/);
  await ui.shows(/── Step[\s\S]*Files +.*a\.py/, () => ui.text().includes("── Audit") && ui.type(KEY.enter));
  ui.enter("/undo");
  await ui.choose(1);
  ui.type(ctrl("c"));
  expect(await ui.child.exited).toBe(0);
  expect(readFileSync(join(repo, "a.py"), "utf8")).toBe("x = 1\n");
});

test("a long task scrolls and is searched, and a second terminal streams the same reply", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  await writeLongTask(laptop, "long job", 200);
  await using ui = openTerminal(laptop, w.folder(), ["--resume"]);
  await ui.shows("▸ long job");
  ui.type(KEY.enter);
  await ui.shows("    step 200");
  ui.type("\x1b[1;5H");
  await ui.shows(/› long job[\s\S]*more below/);
  ui.enter("/search part 75");
  await ui.shows("Now part 75.");

  const reply = held("First **half**, ", "second half.");
  w.model.script(reply);
  ui.type(`${KEY.escape}/new\rtalk\r`);
  await ui.shows("First half,");
  await using other = openTerminal(laptop, w.folder(), ["resume"]);
  other.resize(60, 12);
  await other.shows("talk");
  other.enter("talk");
  await other.shows("First half,");
  reply.release();
  for (const terminal of [ui, other]) await terminal.shows(/● First half, second half\.[\s\S]*· done/);
});

test("it pairs by its own link, starts a task on the other device, and revokes it", async () => {
  await using w = await world();
  const [laptop, desk, repo] = [w.device("laptop"), w.device("desk"), w.repo()];
  w.model.script("Done there.");
  await using ui = openTerminal(laptop, w.folder());
  await ui.shows("No tasks yet");
  ui.enter("/devices");
  await ui.take("Pair a phone");
  await ui.shows("█▀▀▀▀▀█");
  ui.type("c");
  await ui.hides("█");
  await desk.ok(["join", /http:\S{80,}/.exec(ui.text().replaceAll("\n", ""))?.[0] ?? ""]);
  await ui.shows("Paired with desk (admin).");
  await ui.shows(/desk +computer +admin +\w+ +● online/);
  await desk.ok(["folders", "add", repo]);
  ui.enter("/on desk");
  await ui.shows(`▸ ${repo}`);
  ui.type(`${KEY.enter}work there\r`);
  await ui.shows(/steering: desk runs it[\s\S]*Done there\./);
  ui.enter("/revoke desk");
  await ui.choose(1);
  await ui.shows("Revoked desk.");
});

test("a handoff that meets a conflict shows it, and goes on as the user chooses", async () => {
  await using w = await world();
  const [laptop, desk, repo, there] = [w.device("laptop"), w.device("desk"), w.repo({ "a.txt": "old\n" }), w.folder()];
  git(there, "clone", "-q", repo, ".");
  writeFiles(there, { "a.txt": "theirs\n" });
  w.model.script(call("write", { path: "a.txt", content: "ours\n" }), call("ask_user", { question: "Go on?" }));
  await w.pair(laptop, desk);
  await desk.ok(["folders", "add", there]);
  await using ui = openTerminal(laptop, repo, ["--auto", "write"]);
  await ui.shows("Go on?");
  ui.enter(`/handoff desk ${there}`);
  await ui.shows("Allow on desk");
  await ui.take("Hand off to desk");
  await ui.shows(/These files differ there[\s\S]*a\.txt/);
  await ui.take("Merge both, with conflict markers");
  await ui.shows(/steering: desk runs it[\s\S]*Go on\?/);
  expect(readFileSync(join(there, "a.txt"), "utf8")).toMatch(/<<<<<<<[\s\S]*theirs[\s\S]*ours/);
});

test("a handoff that is declined for a missing program can be made anyway", async () => {
  await using w = await world();
  const [laptop, desk, repo, programs] = [w.device("laptop"), w.device("desk"), w.repo(), w.folder()];
  writeFileSync(join(programs, "frobnicate"), "#!/bin/sh\n", { mode: 0o755 });
  w.model.script(call("bash", { command: "frobnicate" }), call("ask_user", { question: "Go on?" }));
  await w.pair(laptop, desk);
  const env = { PATH: `${programs}:${laptop.env.PATH}` };
  const task = await laptop.start("frob", { cwd: repo, env, flags: ["--auto"] });
  await using ui = openTerminal(laptop, repo, ["--resume", task]);
  await ui.shows("Go on?");
  ui.enter("/handoff desk");
  await ui.shows("Allow on desk");
  await ui.take("Hand off to desk");
  await ui.shows("It lacks programs");
  await ui.take("Hand off anyway");
  await ui.shows(/steering: desk runs it[\s\S]*Go on\?/);
});

test("the recovery screen says what is known after a crash, and settles it", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  w.model.script(call("list"), call("bash", { command: "touch began; sleep 600" }), "Moving on.");
  const task = await laptop.start("work", { cwd: repo, flags: ["--auto"] });
  await until(() => Bun.file(join(repo, "began")).exists());
  await laptop.kill();
  await using ui = openTerminal(laptop, repo, ["--resume", task]);
  await ui.shows("Skip it");
  ui.enter("/recover");
  await ui.shows(
    /Last step that succeeded *\n +list[\s\S]*Not confirmed *\n +\$ touch began; sleep 600 \(outcome unknown\)/,
  );
  await ui.take("Mark it done");
  await ui.shows("Mark it done?");
  await ui.choose(1);
  await laptop.reaches(task, "done");
});

test("sub-agents show under their names, and their asks are decided one at a time", async () => {
  await using w = await world();
  const repo = w.repo();
  const children = ["left", "right"].map((prompt) => ({ name: "delegate", args: { prompt, scope: ["read", "edit"] } }));
  w.model.script({ calls: children }, "Both are back.");
  for (const side of ["left", "right"])
    w.model.scriptFor(side, call("write", { path: `${side}.txt`, content: side }), `Did ${side}.`);
  await using ui = openTerminal(w.device("laptop"), repo, ["split it"]);
  await ui.shows("(1 of 2");
  const first = /(left|right)\.txt/.exec(ui.text())?.[0] ?? "";
  ui.type("\x1bn");
  await ui.shows("(2 of 2");
  await ui.choose(3);
  await ui.hides("of 2");
  await ui.choose(1);
  await ui.shows(/┊ ● Did (left|right)\.[\s\S]*Both are back\./);
  expect(git(repo, "status", "--porcelain")).toBe(`?? ${first}\n`);
});

test("a handoff that waits for a command is called off at once", async () => {
  await using w = await world();
  const [laptop, desk, repo] = [w.device("laptop"), w.device("desk"), w.repo()];
  const command = "echo began; until [ -e go ]; do sleep 0.05; done";
  w.model.script(call("bash", { command }), "Finished here.");
  await w.pair(laptop, desk);
  await using ui = openTerminal(laptop, repo, ["--auto", "wait"]);
  await ui.shows("    began");
  ui.enter("/handoff desk");
  await ui.shows("Allow on desk");
  await ui.take("Hand off to desk");
  await ui.take("Call it off");
  await ui.shows(/● running[\s\S]*The handoff was called off/);
  writeFiles(repo, { go: "" });
  ui.type(KEY.escape);
  await ui.shows(/laptop: this device runs it[\s\S]*✓ \$ echo began[\s\S]*Finished here/);
});
