/** The guards against a task that would not end, and reads that run together. */
import { expect, test } from "bun:test";
import { call, type ModelRequest } from "../../support/model";
import { jsonLines, world } from "../../support/world";

const endless = (turn: (request: ModelRequest) => ReturnType<typeof call>) => Array(100).fill(turn);
const counting = endless(({ turn }) => call("read", { path: `missing-${turn}` }));

test("a loop is pointed out, then paused, and an instruction ends it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(...endless(({ last }) => (last === "Give up." ? { text: "I do." } : call("read", { path: "a" }))));
  const { code, stderr } = await laptop.run(["run", "go"], { cwd: w.folder({ a: "same" }) });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/12 times \(read a\).*baton resume/s) });
  expect(w.model.requests.findIndex(({ last }) => last.includes("done exactly this 5 times"))).toBe(5);
  const [{ id }] = await laptop.json(["ls"]);
  await laptop.ok(["resume", id]);
  await laptop.when(id, ({ status, steps }) => status === "paused" && steps.length === 24);
  await laptop.ok(["send", id, "Give up."]);
  expect((await laptop.reaches(id, "done")).answer).toBe("I do.");
});

test("--max-steps counts sub-agents' steps, and they go on where they were", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const child = { name: "delegate", args: { prompt: "CHILD", scope: ["read"] } };
  w.model.script({ calls: [child, child] }, "Both done.");
  w.model.scriptFor("CHILD", ...counting.slice(0, 6), "Finished.");
  const task = await laptop.start("go", { flags: ["--max-steps", "5"] });
  const paused = await laptop.reaches(task, "paused");
  expect(paused.notice).toMatch(/5 steps.*Resume/);
  expect(paused.steps).toHaveLength(5);
  await laptop.ok(["resume", task]);
  await laptop.when(task, ({ status, steps }) => status === "paused" && steps.length === 10);
  await laptop.ok(["send", task, "/budget off"]);
  await laptop.ok(["resume", task]);
  const { steps } = await laptop.reaches(task, "done");
  expect(steps).toHaveLength(14);
  for (const { output } of steps.slice(0, 2)) expect(output).toContain("Finished.");
});

test("a token budget pauses a task, and holds across a restart", async () => {
  await using w = await world({ api: "openai" });
  const laptop = w.device("laptop");
  w.model.script(
    ...counting.map((turn) => (request: ModelRequest) => ({ ...turn(request), usage: { input: 395, cached: 100 } })),
  );
  const task = await laptop.start("go", { flags: ["--max-tokens", "1k"] });
  expect((await laptop.reaches(task, "paused")).usage).toMatchObject({ input: 1185, output: 15, cached: 300 });
  await laptop.kill();
  await laptop.ok(["resume", task]);
  await laptop.when(task, ({ status, usage }) => status === "paused" && usage?.input === 2370);
  expect(w.model.requests).toHaveLength(6);
  expect((await laptop.run(["run", "go", "--max-steps", "0"])).code).toBe(2);
});

test("reads in a row start together, but never pass a write, an ask or the budget", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const read = (path: string) => ({ name: "read", args: { path } });
  const write = { name: "write", args: { path: "a", content: "new" } };
  w.model.script(
    { calls: [read("a"), read("b"), write, read("a"), read(".env"), read("b"), read("a"), read("b")] },
    "Done.",
  );
  const cwd = w.repo({ a: "old", b: "b", ".env": "K=1" });
  const task = await laptop.start("go", { cwd, flags: ["--allow", "edit", "--max-steps", "7"] });
  const ask = await laptop.asked(task);
  expect((await laptop.show(task)).steps).toHaveLength(4);
  await laptop.ok(["deny", ask.id]);
  expect((await laptop.reaches(task, "paused")).steps).toHaveLength(7);
  await laptop.ok(["resume", task]);
  await laptop.reaches(task, "done");
  expect(w.model.requests[1].results.flatMap((text) => /^1\t(.*)/.exec(text)?.[1] ?? [])).toEqual(
    "old b new b new b".split(" "),
  );
  const kinds = jsonLines(await laptop.ok(["audit", task, "--json"])).map(
    ({ kind }) => ({ intent: "(", receipt: ")" })[String(kind)],
  );
  expect(kinds.join("")).toBe("(())()())(())()");
});
