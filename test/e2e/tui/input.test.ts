import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, hang } from "../../support/model";
import { ctrl, KEY, openTerminal, pasted } from "../../support/terminal";
import { BINARY, until, world } from "../../support/world";

const PICTURE = readFileSync(join(import.meta.dir, "../../../src/phone/static/icon.png"));

test("keys sent before the first frame, split inside a character and joined to Enter all arrive", async () => {
  await using w = await world();
  w.model.script("좋아요.");
  await using ui = openTerminal(w.device("laptop"), w.folder());
  const bytes = Buffer.from("고쳐 주세요 日本語");
  ui.child.terminal?.write(bytes.subarray(0, 4));
  await ui.shows("› 고");
  ui.child.terminal?.write(Buffer.concat([bytes.subarray(4), Buffer.from("\r")]));
  await ui.shows("좋아요.");
  expect(w.model.requests[0]?.goal).toContain("고쳐 주세요 日本語");
});

test("/ and @ open menus, ? shows the keys, and pictures go with the line", async () => {
  await using w = await world();
  const repo = w.repo({ "src/retry.ts": "", "a shot.png": PICTURE, "b.png": PICTURE, ".gitignore": "retry.log" });
  writeFileSync(join(repo, "retry.log"), "");
  w.model.script("Seen.");
  await using ui = openTerminal(w.device("laptop"), repo);
  await ui.shows("No tasks yet");
  ui.type("?");
  await ui.shows("Shift+Tab");
  ui.type("/read");
  await ui.shows(/▸ \/read-only +Let nothing/);
  ui.type(KEY.enter);
  await ui.shows(/^read-only/m);
  ui.type("see @rtry");
  await ui.shows("▸ src/retry.ts");
  expect(ui.text()).not.toContain("retry.log");
  ui.type(KEY.tab + pasted(`'${repo}/a shot.png'`));
  await ui.shows("+ a shot.png");
  ui.enter("and @b.png, why?");
  await ui.shows("Seen.");
  expect(ui.text()).toMatch(/› see @src\/retry.ts and @b.png, why\? *\n {2}\+ a shot.png *\n {2}\+ b.png/);
  expect(w.model.requests[0]?.messages[0]?.images).toHaveLength(2);
});

test("history outlasts the terminal, is searched by Ctrl+R, and loses what was forgotten", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  w.model.script("One.", "Two.");
  const [kept, lost] = [await laptop.start("first goal", { cwd: repo }), await laptop.start("secret", { cwd: repo })];
  await Promise.all([laptop.reaches(kept, "done"), laptop.reaches(lost, "done")]);
  await laptop.ok(["send", kept, "then more"]);
  await laptop.ok(["forget", lost, "--history"]);
  await using ui = openTerminal(laptop, repo, ["--resume", kept]);
  await ui.shows("Two.");
  ui.type(`draft${KEY.up}`);
  await ui.shows(/─\n› then more/);
  ui.type(KEY.up + KEY.up);
  await ui.shows(/─\n› first goal/);
  ui.type(KEY.down + KEY.down);
  await ui.shows("› draft");
  ui.type(ctrl("r"));
  await ui.shows(/▸ then more *\n {2}first goal *\n─/);
  ui.enter("goal");
  await ui.shows(/─\n› first goal/);
});

test("Ctrl+G hands the terminal to $EDITOR, and takes back what it wrote", async () => {
  await using w = await world();
  const folder = w.folder({ editor: `printf 'Add: '; read more; printf '\\r\\n%s\\n' "$more" >> "$1"` });
  await using ui = openTerminal(w.device("laptop"), folder, [], BINARY, { env: { EDITOR: "sh ./editor" } });
  await ui.shows("No tasks yet");
  ui.type(`begun${ctrl("g")}`);
  await ui.shows("Add:");
  expect(ui.xterm.buffer.active.type).toBe("normal");
  ui.enter("ended");
  await ui.shows(/› begun *\n {2}ended *\n─/);
  ui.type(ctrl("g"));
  await until(() => ui.xterm.buffer.active.type === "normal" && /Add:[\s\S]*Add:/.test(ui.text()));
  ui.type(ctrl("c"));
  await ui.shows(/the text is as it was[\s\S]*› begun/);
  ui.type("!");
  await ui.shows("ended!");
});

test("Esc interrupts, Shift+Tab changes the mode but not under a card, and ! runs in place", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script([hang("Thinking"), call("bash", { command: "touch x" })]);
  await using ui = openTerminal(laptop, w.repo(), ["think"]);
  await ui.shows("Esc interrupt");
  await ui.shows("Thinking");
  ui.type("\x1b");
  await ui.shows("● paused");
  ui.enter("!echo $((6 * 7)) in $(ls)");
  await ui.shows(/› think[\s\S]* {4}42 in README.md/);
  ui.type(KEY.shiftTab);
  await ui.shows("granted: run");
  ui.type(KEY.shiftTab);
  await ui.shows("Mode set to plan");
  ui.type(KEY.shiftTab);
  await ui.shows("safe mode");
  ui.type(KEY.shiftTab);
  await ui.shows("ask mode");
  ui.enter("/resume");
  await ui.shows("▸4", () => ui.text().includes("Allow once") && !/▸\d/.test(ui.text()) && ui.type(KEY.shiftTab));
  ui.type(ctrl("c"));
  await ui.child.exited;
  const task = (await laptop.json(["ls"])).find(({ goal }: { goal: string }) => goal === "think");
  await until(async () => (await laptop.show(task.id)).asks.length === 1);
  expect((await laptop.show(task.id)).mode).toBe("ask");
});
