import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { call, hang, held, together } from "../../support/model";
import { ctrl, KEY, openTerminal } from "../../support/terminal";
import { BINARY, git, until, world } from "../../support/world";

test("Shift+Tab plans; the plan is sent back, edited and approved; Esc steers and keeps the mode", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  const items = [
    { text: "Read the parser", status: "done" },
    { text: "Mend the parser", status: "doing" },
  ];
  const steered = held("Changing course.");
  w.model.script(
    call("plan", { plan: "Start over" }),
    call("plan", { plan: "# Steps\n\n1. Mend the parser" }),
    together(call("checklist", { items }), call("bash", { command: "touch began; sleep 600" })),
    [steered, hang()],
  );
  await using ui = openTerminal(laptop, repo, [], BINARY, { env: { EDITOR: "sed -i s/Mend/Repair/" } });
  await ui.shows("ask mode");
  ui.type(KEY.shiftTab.repeat(2));
  await ui.shows("plan mode");
  ui.enter("fix the parser");
  await ui.shows(/Carry out this plan\?.*\n +Start over/);
  expect(ui.text()).not.toContain("granted");
  ui.enter("smaller, please");
  await ui.shows(/Plan sent back on laptop.*Mend the parser/s);
  await ui.choose(3);
  await ui.shows(/\(edited\).*Repair the parser/s);
  await ui.choose(2);
  await ui.shows(/Checklist 1\/2.*\n +✓ Read the parser *\n +▸ Mend the parser/);
  expect(JSON.stringify(w.model.requests.at(-1))).toContain("1. Repair the parser");

  await until(() => existsSync(join(repo, "began")));
  ui.type(`no need to wait${KEY.escape}`);
  await ui.shows(/no need to wait +used.*Changing course/s);
  ui.type(KEY.escape);
  await ui.shows("Say what to do instead");
  expect(ui.text()).toContain("auto mode");

  git(repo, "checkout", "-qb", "elsewhere");
  await ui.shows("(elsewhere)");
  ui.enter("/ask folder has the generated files");
  await ui.shows(/\/ask takes no text.*› \/ask folder has the generated files.*auto mode/s);
  ui.type(ctrl("c") + ctrl("x"));
  await ui.shows("ask mode");
  ui.type(KEY.left);
  await ui.shows(/stopped 1\/2 +fix the parser/);
});

test("a message begun in one device's terminal is finished in another's, and stays with its task", async () => {
  await using w = await world();
  const [laptop, desk, repo] = [w.device("laptop"), w.device("desk"), w.repo()];
  await w.pair(laptop, desk);
  w.model.script("Ready.", "Done.");
  const task = await laptop.start("wait", { cwd: repo });
  await desk.reaches(task, "done");
  await using here = openTerminal(laptop, repo, ["--resume", task]);
  await here.shows("Ready.");
  here.type(`rename the${KEY.escape}`);
  await here.shows("Describe a new task");
  here.type(KEY.enter);
  await here.shows("› rename the");

  await using there = openTerminal(desk, repo, ["--resume", task]);
  await there.shows("› rename the");
  here.type(ctrl("a"));
  there.type(" module");
  await here.shows("› rename the module");
  here.type("now ");
  await there.shows("› now rename the module");
  there.enter(" too");
  await here.shows(/now rename the module too +used.*› Tell the agent/s);

  here.type("never mind");
  await there.shows("› never mind");
  await desk.kill();
  await laptop.ok(["forget", task, "--inputs"]);
  await here.shows("› Tell the agent");
  await using back = openTerminal(desk, repo, ["--resume", task]);
  await back.shows("Deleted: queued input");
  back.type("afresh");
  await here.shows(/› afresh *\n/);
});

test("a line begun before a question is no answer until Alt+A, and Esc delivers one past an approval", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  const [first, second] = ["Drop the tables?", "Which name?"].map((question) =>
    held("", call("ask_user", { question })),
  );
  w.model.script(first, second, call("bash", { command: "touch z" }), "Changed course.");
  const task = await laptop.start("tidy", { cwd: repo });
  await using ui = openTerminal(laptop, repo, ["--resume", task]);
  await ui.shows("tidy");
  ui.type("yes, and add docs");
  await ui.shows("add docs");
  first.release();
  await ui.shows(/Drop the tables.*not your answer/s);
  ui.type(KEY.enter);
  await ui.shows(/add docs +received.*Type your answer/s);
  ui.enter("no");
  await second.reached;
  ui.type("quince");
  await ui.shows("› quince");
  second.release();
  await ui.shows(/Which name.*not your answer/s);
  ui.type(`\x1ba${KEY.enter}`);
  await ui.shows("touch z");
  expect(w.model.requests.at(-1)?.results).toEqual([
    expect.stringMatching(/\bno\b/),
    expect.stringContaining("quince"),
  ]);

  ui.type("use y instead");
  await ui.shows("Esc interrupt and send");
  ui.type(KEY.escape);
  await ui.shows(/use y instead +used.*Changed course/s);
  expect(existsSync(join(repo, "z"))).toBe(false);
});
