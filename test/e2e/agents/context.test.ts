/** What the model is shown as a task grows: compaction, the cached prefix, the repository's instructions, and forks. */
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, fail, hang, type ModelRequest, type Turn } from "../../support/model";
import { until, world } from "../../support/world";

const SUMMARISE = "Summarise this transcript";
const isSummary = ({ goal }: ModelRequest) => goal.startsWith(SUMMARISE);
/** For a script that cannot count turns, since a compaction removes some. */
const inOrder = (...turns: Turn[]): Turn[] => {
  const next = () => turns.shift() ?? fail(404);
  return Array(40).fill(next);
};
const said = (request: ModelRequest | undefined, role: string) =>
  request?.messages.flatMap((message) => (message.role === role ? message.text : [])).join("\n");
/** The requests that do not begin with all of the one before, its cache markers aside. */
function rewrites(requests: ModelRequest[]): number[] {
  const texts = requests.map(({ raw }) => {
    const { tools, system, messages } = JSON.parse(raw, (key, value) => (key === "cache_control" ? undefined : value));
    return JSON.stringify([tools, system, ...messages]).slice(0, -1);
  });
  return texts.flatMap((text, n) => (n === 0 || text.startsWith(texts[n - 1]) ? [] : n));
}
const pages = Object.fromEntries([0, 1, 2, 3, 4, 5, 6, 7].map((n) => [`p${n}`, `page ${n} line\n`.repeat(800)]));

test("a full context is compacted, and every word of the user's outlives that, a restart and a handoff", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const goal = "Port it.  Keep “these” words,\nand 한국어 too.";
  w.model.script(
    ...inOrder(
      call("ask_user", { question: "Which database?" }),
      call("write", { path: "new.txt", content: "x" }),
      { ...call("read", { path: "p0" }), thinking: "Hm." },
      { ...call("read", { path: "p1" }), usage: { input: 120_000 } },
      ...["First.", "Second.", "Third."],
    ),
  );
  w.model.scriptFor(SUMMARISE, "NOTES ON THE PORT");
  const task = await laptop.start(goal, {
    cwd: w.repo(pages),
    flags: ["--forbid", "network", "--expect", "it builds"],
  });
  await laptop.asked(task);
  await laptop.ok(["send", task, "Only ever SQLite."]);
  const ask = await laptop.when(task, ({ asks }) => asks[0]?.tool === "write");
  await laptop.ok(["deny", ask.asks[0].id, "Never add files."]);
  expect((await laptop.reaches(task, "done")).usage?.context).toBe(15);

  await laptop.kill();
  await laptop.ok(["send", task, "After the restart."]);
  await laptop.when(task, ({ answer }) => answer === "Second.");
  await w.pair(laptop, desk);
  await laptop.ok(["handoff", task, "--to", "desk"]);
  await desk.ok(["send", task, "After the handoff."]);
  await desk.when(task, ({ answer }) => answer === "Third.");

  expect(w.model.requests.filter(isSummary)).toHaveLength(1);
  for (const request of w.model.requests.slice(-3)) {
    for (const words of [goal, "Only ever SQLite.", "Never add files."]) expect(said(request, "user")).toContain(words);
    expect(request.system).toMatch(/it builds.*Forbidden in this task: network/s);
    expect(said(request, "assistant")).toMatch(/NOTES ON THE PORT.*Denied.*new\.txt/s);
    expect(said(request, "user")).not.toContain("NOTES");
    expect(request.raw).not.toContain("page 0 line");
    expect(request.results[0]).toContain("page 1 line");
  }
});

test.each([
  ["writes a summary", "Some notes."],
  ["refuses to write one", fail(400, {}, "no")],
])("a sub-agent recovers from 'too long' again and again, when the model %s", async (_, summary) => {
  await using w = await world({ api: "openai" });
  const tooLong = fail(400, {}, "This model's maximum context length is 128000 tokens.");
  const small = (turn: Turn) => (request: ModelRequest) => (request.raw.length > 30_000 ? tooLong : turn);
  const reads = Object.keys(pages).map((path) => call("read", { path }));
  w.model.script(call("delegate", { prompt: "CHILD: read every page", scope: ["read"] }), "All read.");
  w.model.scriptFor("CHILD", ...inOrder(...reads, "Read them.").map(small));
  w.model.scriptFor(SUMMARISE, small(summary));
  const view = await w.device("laptop").json(["run", "go"], { cwd: w.repo(pages) });
  expect(view).toMatchObject({ status: "done", answer: "All read." });
  expect(view.steps[0].output).toContain("Read them.");
  expect(view.steps).toHaveLength(9);
  expect(w.model.requests.filter(isSummary).length).toBeGreaterThan(1);
});

test("a task that cannot be made to fit pauses, and goes on with another vendor's model", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const turn = ({ api }: ModelRequest) => (api === "anthropic" ? fail(400, {}, "prompt is too long") : "Fits.");
  w.model.script(turn);
  const task = await laptop.start("go");
  expect((await laptop.reaches(task, "paused")).notice).toContain("/model");
  expect((await laptop.run(["send", task, "/model openai/big"])).stderr).toContain("OPENAI_API_KEY");
  const env = w.model.variables("openai");
  await laptop.ok(["send", task, "/model openai/big"], { env });
  await laptop.ok(["resume", task]);
  expect(await laptop.reaches(task, "done")).toMatchObject({ answer: "Fits.", agent: { model: "openai/big" } });
});

test("/compact and /model work from another device, and /compact sets nothing going", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  w.model.script(...inOrder({ ...call("read", { path: "p0" }), thinking: "Signed." }, "One.", "Two.", "Three."));
  w.model.scriptFor(SUMMARISE, [fail(404), "NOTES"]);
  const { id } = await laptop.json(["run", "go"], { cwd: w.repo(pages) });
  await w.pair(laptop, desk);
  await desk.reaches(id, "done");
  expect((await desk.run(["send", id, "/model gemini/x"])).stderr).toContain("cannot use that model");
  await desk.ok(["send", id, "/model other"]);
  await desk.ok(["send", id, "more"]);
  await desk.when(id, ({ answer, status }) => answer === "Two." && status === "done");
  expect(w.model.requests.slice(1).map(({ model, raw }) => [model, raw.includes("Signed.")])).toEqual([
    ["scripted", true],
    ["other", false],
  ]);

  expect((await desk.run(["send", id, "/compact"])).stderr).toContain("was not compacted");
  expect(await desk.json(["send", id, "/compact the page numbers"])).toMatchObject({ status: "done" });
  expect(w.model.requests.at(-1)?.goal).toContain("the page numbers");
  await desk.ok(["send", id, "again"]);
  await desk.when(id, ({ answer }) => answer === "Three.");
  expect(w.model.requests.at(-1)?.raw).toContain("NOTES");
  expect(w.model.requests.at(-1)?.raw).not.toContain("page 0");
});

test("a stop calls off a compaction, and the command that asked for it says so", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("One.");
  w.model.scriptFor(SUMMARISE, [hang(), "NOTES"]);
  const { id } = await laptop.json(["run", "go"]);
  const compacting = laptop.spawn(["send", id, "/compact"]);
  await until(() => w.model.requests.some(isSummary));
  await laptop.ok(["stop", id]);
  expect((await compacting.done).code).toBe(1);
  expect(await laptop.ok(["send", id, "/compact"])).toStartWith("Context compacted to about");
});

test("each request starts with the one before, and a subfolder's instructions come once, when it is touched", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const outside = w.folder({ "AGENTS.md": "OUTSIDE" });
  const repo = w.repo({
    "AGENTS.md": "\ufeffROOT RULE\r\n",
    "CLAUDE.md": "@AGENTS.md\n",
    "app/CLAUDE.md": "APP RULE",
    "app/a/AGENTS.md": "A RULE",
    "app/a/b/CLAUDE.md": "B RULE",
    "app/a/b/f": "text",
    "app/c/AGENTS.md": "C RULE",
    "app/d/AGENTS.md": "UNTOUCHED",
    "app/e/f": "text",
  });
  symlinkSync(join(outside, "AGENTS.md"), join(repo, "app/e/AGENTS.md"));
  const [read, other] = [call("read", { path: "a/b/f" }), call("read", { path: "e/f" })];
  w.model.script(read, other, call("bash", { command: "ls c" }), "Done.", read, "Again.");
  const { id } = await laptop.json(["run", "go", "--auto"], { cwd: join(repo, "app") });
  await laptop.kill();
  await laptop.ok(["send", id, "more"]);
  const view = await laptop.when(id, ({ answer }) => answer === "Again.");

  const { requests } = w.model;
  expect(requests[0].system).toEndWith("--- ../AGENTS.md\nROOT RULE\n\n--- CLAUDE.md\nAPP RULE");
  expect(requests[5].results.map((text) => text.match(/\w RULE/g))).toEqual([
    ["A RULE", "B RULE"],
    null,
    ["C RULE"],
    null,
  ]);
  expect(requests[5].raw).not.toMatch(/OUTSIDE|UNTOUCHED/);
  expect(view.steps[0].output).toBe("1\ttext");
  expect(rewrites(requests)).toEqual([]);
});

test("old images are dropped several at a time, so that few requests change the cached start", async () => {
  await using w = await world();
  const png = await Bun.file(join(import.meta.dir, "../../../src/phone/static/icon.png")).bytes();
  const names = Array.from({ length: 20 }, (_, n) => `${n}.png`);
  w.model.script(...names.map((path) => call("read", { path })), "Seen.");
  await w.device("laptop").ok(["run", "look"], { cwd: w.folder(Object.fromEntries(names.map((name) => [name, png]))) });
  expect(rewrites(w.model.requests)).toEqual([11, 19]);
  const { results, messages } = w.model.requests[20];
  expect(results[0]).toContain("no longer shown");
  expect(messages.flatMap(({ images }) => images)).toHaveLength(4);
});

test("a small model that reads the same files again after each compaction is paused, and one that reads on is not", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure("[providers.anthropic]\ncontext_window = 8192");
  const reading = (next: () => number | undefined): Turn[] =>
    Array(40).fill((request: ModelRequest) => {
      const page = next();
      const usage = { input: Math.ceil(request.raw.length / 4) };
      return page === undefined ? "Read." : { ...call("read", { path: `p${page}` }), usage };
    });
  w.model.scriptFor(SUMMARISE, "NOTES");
  const cwd = w.folder(
    Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`p${n}`, `page ${n} line\n`.repeat(600)])),
  );
  let reads = 0;
  w.model.script(...reading(() => reads++ % 5));
  expect((await laptop.reaches(await laptop.start("go round", { cwd }), "paused")).notice).toContain("no progress");
  expect(reads).toBeLessThan(20);
  reads = 0;
  w.model.script(...reading(() => (reads < 20 ? reads++ : undefined)));
  await laptop.reaches(await laptop.start("go on", { cwd }), "done");
});

test("an attached image and those that are read reach the model, and a broken one does not", async () => {
  await using w = await world();
  const png = await Bun.file(join(import.meta.dir, "../../../src/phone/static/icon.png")).bytes();
  const cwd = w.folder({
    "a.png": png,
    "b.webp": await new Bun.Image(png).webp().bytes(),
    "bad.png": png.slice(0, 40),
  });
  const calls = ["a.png", "b.webp", "a.png", "a.png", "bad.png"].map((path) => ({ name: "read", args: { path } }));
  w.model.script({ calls }, "Seen.");
  await w.device("laptop").ok(["run", "look", "--image", "b.webp"], { cwd });
  const shown = w.model.requests[1].messages.map(({ images }) => images.join());
  expect(shown).toEqual(["image/webp", "", ...Array(4).fill("image/png"), ""]);
});

test("a fork has the conversation and the constraints, but no grant, and the two go their own ways", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  w.model.script(call("read", { path: "README.md" }), "Read.", ({ last }) => `Heard ${last}`);
  const cwd = w.repo();
  const { id } = await laptop.json(["run", "study it", "--auto", "--forbid", "network"], { cwd });
  const fork = await laptop.json(["fork", id, "plan B"]);
  expect(fork).toMatchObject({ forkOf: id, answer: "Heard plan B", workspace: cwd, forbid: ["network"], grants: [] });
  expect(w.model.requests[2]).toMatchObject({ goal: "study it", results: ["1\tA project."] });

  await w.pair(laptop, desk);
  await desk.reaches(id, "done");
  const idle = await desk.json(["fork", id]);
  expect(await desk.reaches(idle.id, "done")).toMatchObject({ goal: "study it", owner: "laptop" });
  expect(w.model.requests).toHaveLength(3);
  await laptop.ok(["forget", id, "--history"]);
  await desk.ok(["send", idle.id, "plan C"]);
  await desk.when(idle.id, ({ answer }) => answer === "Heard plan C");
  expect(w.model.requests[3].raw).not.toContain("plan B");
});
