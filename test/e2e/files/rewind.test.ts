/** Diffs of turns and steps, rewind, and bringing back what baton replaced: in the CLI, the terminal UI and the phone. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { openTerminal } from "../../support/terminal";
import { until, type World, world, writeFiles } from "../../support/world";

/** A task of two turns. Each message `put TEXT` has the agent write that text to `a` with a command. */
async function twoTurns(w: World) {
  const [laptop, cwd] = [w.device("laptop"), w.repo({ a: "zero\n" })];
  const reply = ({ last }: { last: string }) => {
    const [, text] = /put (\w+)$/.exec(last) ?? [];
    return text ? call("bash", { command: `echo ${text} > a` }) : "Done.";
  };
  w.model.script(...Array.from({ length: 20 }, () => reply));
  const { id } = await laptop.json(["run", "put one", "--auto"], { cwd });
  async function say(text: string) {
    await laptop.ok(["send", id, text]);
    await laptop.when(id, ({ status, turns }) => status === "done" && turns.at(-1)?.text === text);
    return w.model.requests.at(-1)?.raw;
  }
  await say("put two");
  return { laptop, cwd, id, say, a: () => readFileSync(join(cwd, "a"), "utf8") };
}

test.concurrent("any device shows the diff of a step, a turn or the task", async () => {
  await using w = await world();
  const { laptop, id } = await twoTurns(w);
  const desk = w.device("desk");
  await w.pair(laptop, desk);
  const { steps } = await desk.reaches(id, "done");
  for (const device of [laptop, desk]) {
    expect(await device.ok(["diff", id])).toContain("-zero\n+two\n");
    expect(await device.ok(["diff", id, "--turn", "2"])).toContain("-one\n+two\n");
    expect(await device.ok(["diff", id, "--step", steps[0].id.slice(0, 8)])).toContain("-zero\n+one\n");
  }
  expect((await desk.run(["diff", id, "--turn", "3"])).stderr).toContain("has had 2");
});

test.concurrent.each([
  ["files and conversation", [], "one\n", false],
  ["files", ["--only", "files"], "one\n", true],
  ["conversation", ["--only", "conversation"], "two\n", false],
])("a rewind of the %s takes back just that, and the audit keeps it", async (_, flags, text, remembers) => {
  await using w = await world();
  const { laptop, id, say, a } = await twoTurns(w);
  expect(await laptop.run(["rewind", id, ...flags])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--yes"),
  });
  await laptop.ok(["rewind", id, "--yes", ...flags]);
  expect(a()).toBe(text);
  expect((await say("hello"))?.includes("put two")).toBe(remembers);
  expect(await laptop.ok(["audit", id])).toContain("echo two > a");
  await laptop.ok(["verify"]);
});

test.concurrent("a rewind takes back turns that ran on another device, whichever device asks", async () => {
  await using w = await world();
  const { laptop, id, a } = await twoTurns(w);
  const [desk, there] = [w.device("desk"), w.folder()];
  await w.pair(laptop, desk);
  await laptop.ok(["handoff", id, "--to", "desk", "--dir", there]);
  await laptop.ok(["rewind", id, "--yes"]);
  expect([a(), readFileSync(join(there, "a"), "utf8")]).toEqual(["two\n", "one\n"]);
  await desk.ok(["handoff", id, "--to", "laptop"]);
  expect(a()).toBe("one\n");
  await laptop.ok(["rewind", id, "--yes"]);
  expect([a(), (await laptop.show(id)).turns]).toEqual(["zero\n", []]);
});

test.concurrent("undo shows what it will do, tells the model, and can be undone", async () => {
  await using w = await world();
  const { laptop, cwd, id, say, a } = await twoTurns(w);
  expect([await laptop.ok(["undo", id, "--dry-run"]), a()]).toEqual(["Restore a\n", "two\n"]);
  const { entry } = await laptop.json(["undo", id]);
  expect([a(), (await laptop.show(id)).review.changes]).toEqual(["zero\n", []]);
  expect(await say("hello")).toContain("undid your changes to");

  writeFiles(cwd, { a: "mine\n" });
  const again = await laptop.json(["restore", entry]);
  expect(a()).toBe("two\n");
  expect(await laptop.ok(["restore", "--file", "a"], { cwd })).toMatch(
    /restore +a\n.*undo +a\n.*echo two.*\n.*echo one/,
  );
  await laptop.ok(["restore", again.entry, "a"], { cwd });
  expect(a()).toBe("mine\n");
});

test("the terminal UI shows a turn's diff, rewinds it, and brings it back", async () => {
  await using w = await world();
  const { laptop, cwd, a } = await twoTurns(w);
  await using ui = openTerminal(laptop, cwd, ["--continue"]);
  await ui.shows("echo two");
  ui.enter("/rewind");
  await ui.shows(/▸ Turn 2: put two/);
  ui.enter("");
  await ui.shows("▸ Files and conversation");
  ui.enter("");
  await ui.shows(/forgets this turn[\s\S]*Restore a/);
  await ui.choose(1);
  await ui.shows('Rewound from laptop to before "put two"');
  expect(a()).toBe("one\n");
  ui.enter("/restore");
  await ui.shows(/▸ a +rewind/);
  ui.enter("");
  await ui.choose(1);
  await ui.shows("Brought back from laptop: a");
  expect(a()).toBe("two\n");
  ui.enter("/diff 1");
  await ui.shows(/- ?zero[\s\S]*\+ ?one/);
});

test("the phone shows a turn's diff, rewinds it, and brings it back", async () => {
  await using w = await world();
  const { laptop, a } = await twoTurns(w);
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await page.getByText("put one").click();
  await phone.follow("Changes");
  await page.getByLabel("Changes").selectOption({ label: "Turn 2: put two" });
  await page.getByText("changed a").click();
  await page.locator(".lines .added", { hasText: "two" }).waitFor();
  await phone.tap("Files and conversation");
  await phone.sees("Restore a");
  await phone.tap("Confirm");
  await until(() => a() === "one\n");
  await page.getByRole("button", { name: /^a rewind/ }).click();
  await phone.tap("Confirm");
  await until(() => a() === "two\n");
});

test("a phone that runs the task rewinds it, and can bring back an unsent change that a handoff replaced", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo({ a: "zero\n" })];
  const reply = ({ last }: { last: string }) => {
    const [, text] = /put (\w+)$/.exec(last) ?? [];
    return text ? call("write", { path: "a", content: `${text}\n` }) : `Done ${w.model.requests.length}.`;
  };
  w.model.script(...Array.from({ length: 20 }, () => reply));
  const { id } = await laptop.json(["run", "put one", "--auto"], { cwd });
  await using phone = await pairPhone(w, laptop);
  await phone.setModel();
  await phone.follow("put one");
  await laptop.ok(["handoff", id, "--to", "phone"]);
  await laptop.ok(["rewind", id, "--yes", "--only", "files"]);
  expect(await laptop.ok(["diff", id])).toBe("No changes.\n");

  await laptop.kill();
  await phone.send("put unsent");
  await phone.tap("Allow once");
  await phone.sees("Done 4.");
  phone.network.cut();
  await laptop.ok(["takeover", id, "--yes"]);
  writeFiles((await laptop.show(id)).workspace ?? "", { a: "laptop\n" });
  phone.network.restore();
  await until(() => laptop.ok(["handoff", id, "--to", "phone", "--conflicts", "take"]));
  await laptop.ok(["stop", id]);
  const [taken] = await laptop.json(["restore", "--task", id]);
  await laptop.ok(["restore", taken.id, "--task", id]);
  await laptop.ok(["handoff", id, "--to", "laptop"]);
  expect(readFileSync(join((await laptop.show(id)).workspace ?? "", "a"), "utf8")).toBe("unsent\n");
});
