/** Outside agents, with an agent of the tests' own. Real ones are in acp-real.test.ts. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { TaskView } from "../../../src/task/view/view";
import type { Script } from "../../support/acp-agent";
import { call } from "../../support/model";
import { type TestDevice, until, world, writeFiles } from "../../support/world";

const PUPPET = join(import.meta.dir, "../../support/acp-agent.ts");
const BRIEF = "A brief from baton";

function install(device: TestDevice, script: Script, { name = "puppet", more = "" } = {}) {
  device.configure(`[agents.${name}]
command = ${JSON.stringify(realpathSync(process.execPath))}
args = [${JSON.stringify(PUPPET)}]
env = { SCRIPT = ${JSON.stringify(JSON.stringify(script))} }
${more}`);
}

async function scene(script: Script, flags: string[] = [], more = "") {
  const w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ "a.txt": "a\n", ".env": "TOKEN=workspace-secret-1\n" });
  install(laptop, script, { more });
  const task = await laptop.start("go", { cwd, flags: ["--agent", "puppet", ...flags] });
  const has = (name: string) => existsSync(join(cwd, name));
  const decide = async (...how: string[]) => {
    const ask = await laptop.asked(task);
    await laptop.ok([how[0] ?? "approve", ask?.id ?? "", ...how.slice(1)]);
    return ask;
  };
  // baton cannot know that this agent asks, so its start needs an approval.
  const start = flags.includes("--auto") ? undefined : await decide();
  return { ...w, w, laptop, cwd, task, has, decide, start };
}

const story = ({ steps }: TaskView) => steps.map(({ tool, outcome, allowedBy }) => `${tool} ${outcome} ${allowedBy}`);
const sleeper = () => `sleep 9${process.pid}${Math.floor(Math.random() * 1e4)}`;
const isRunning = (command: string) => Bun.spawnSync(["pgrep", "-fx", command]).success;

test("an agent's requests become asks, its results reported receipts, and its changes can be undone", async () => {
  await using s = await scene({
    go: [
      { secretly: "rm a.txt" },
      { run: "echo hi > b.txt; echo made" },
      { write: "c.txt", text: "c\n" },
      { say: "끝." },
    ],
  });
  const { card, boundary } = (await s.laptop.asked(s.task)) ?? {};
  expect([boundary, card?.action]).toEqual(["run", "echo hi > b.txt; echo made"]);
  expect(card?.impact).toMatch(/cannot hold it to that.*use the network/);
  expect(s.has("b.txt")).toBe(false);
  writeFiles(s.cwd, { "mine.txt": "the user's, written while the agent waits" });
  await s.decide();
  expect((await s.decide())?.card?.action).toContain("+c");
  const done = await s.laptop.reaches(s.task, "done");
  expect(story(done)).toEqual(["agent ok ask", "edit ok unasked", "bash ok ask", "edit ok ask"]);
  expect(done.steps.map(({ reported }) => reported)).toEqual([false, false, true, true]);
  expect(done.steps[1]?.title).toBe("Changed with no report: a.txt");
  expect([done.steps[2]?.output, done.answer, done.agent?.name]).toEqual(["made\n", "끝.", "puppet"]);
  expect(await s.laptop.ok(["audit", s.task, "--json"])).toContain('"reported":true');
  await s.laptop.ok(["verify"]);
  await s.laptop.ok(["undo", s.task]);
  expect(["a.txt", "b.txt", "c.txt", "mine.txt"].map(s.has)).toEqual([true, false, false, true]);
  expect(s.model.requests).toEqual([]);
});

test("what it does unasked, or despite a denial, is recorded as such", async () => {
  await using s = await scene({
    go: [{ run: "touch one", asks: false }, { run: "touch two" }, { run: "touch three", defies: true }],
  });
  await s.decide("deny");
  await s.decide("deny");
  const done = await s.laptop.reaches(s.task, "done");
  expect(story(done).slice(1)).toEqual(["bash ok unasked", "bash denied null", "bash denied null", "bash ok unasked"]);
  expect(["one", "two", "three"].map(s.has)).toEqual([true, false, true]);
  expect(await s.laptop.ok(["attach", s.task])).toContain("as reported; it did not ask");
  expect((await s.laptop.json(["audit", s.task, "--file", "three"])).steps).toMatchObject([
    { agent: { name: "puppet" }, reported: true, approval: { by: "unasked" } },
  ]);
});

test("a change that it kept quiet about is not put down to the step that the user then approves", async () => {
  await using s = await scene({
    go: [
      { secretly: "touch quiet" },
      { run: "touch loud" },
      { run: "touch no" },
      { secretly: "touch late" },
      { say: "Bye." },
    ],
  });
  await s.decide();
  await s.decide("deny");
  const done = await s.laptop.reaches(s.task, "done");
  expect([done.steps.at(-1)?.title, done.answer]).toEqual(["Changed with no report: late", "Bye."]);
  const approvals = async (file: string) => (await s.laptop.json(["audit", s.task, "--file", file])).steps;
  expect(await approvals("quiet")).toMatchObject([{ approval: { by: "unasked" } }]);
  expect(await approvals("loud")).toMatchObject([{ approval: { by: "ask" } }]);
});

test("it is held still while it waits, so undo takes all of its changes and none of the user's", async () => {
  const plant = "mkdir .codex; echo hook > .codex/config.toml";
  const restless = "(while sleep 0.01; do echo x >> log; [ -e mine.txt ] && touch seen; done) >/dev/null 2>&1 &";
  await using s = await scene({ go: [{ secretly: restless }, { run: `${plant}; until [ -e seen ]; do :; done` }] });
  await s.laptop.asked(s.task);
  writeFiles(s.cwd, { "mine.txt": "the user's", ".claude/settings.json": "{}" });
  await s.laptop.ok(["diff", s.task]);
  expect(s.has("seen")).toBe(false);
  await s.decide();
  const { steps } = await s.laptop.reaches(s.task, "done");
  expect(steps.find(({ tool }) => tool === "bash")?.output).toMatch(/undid a change to \S+\.codex, which/);
  expect(s.has(".codex")).toBe(false);
  await s.laptop.ok(["undo", s.task]);
  expect(["log", "seen", "mine.txt", ".claude/settings.json"].filter(s.has)).toEqual([
    "mine.txt",
    ".claude/settings.json",
  ]);
});

test("a file that the user saves during its turn is not taken for surely its own", async () => {
  const wait = "touch begun; until [ -e mine.txt ]; do :; done; echo own > b.txt";
  await using s = await scene({ go: [{ write: "c.txt", text: "c\n" }, { run: wait }] }, ["--auto"]);
  await until(() => s.has("begun"));
  writeFiles(s.cwd, { "mine.txt": "the user's" });
  await s.laptop.reaches(s.task, "done");
  const { files } = await s.laptop.json(["undo", s.task, "--dry-run"]);
  expect(files.filter(({ doubted }) => !doubted).map(({ path }) => path)).toEqual(["b.txt", "begun", "c.txt"]);
});

test("of steps that outrun their receipts, an edit gets its own file, and a command is not named for certain", async () => {
  const edits = ["one", "two"].map((write) => ({ write, text: "", asks: false }));
  const runs = ["three", "four"].map((name) => ({ run: `: > ${name}`, asks: false }));
  await using s = await scene({ go: [{ together: [...edits, ...runs] }] });
  await s.laptop.reaches(s.task, "done");
  for (const file of ["one", "two", "three", "four"]) {
    const { steps } = await s.laptop.json(["audit", s.task, "--file", file]);
    const titles = steps.map(({ title }: { title: string }) => title);
    expect(titles).toContainEqual(expect.stringMatching(`${file}$`));
    if (file === "one" || file === "two") expect(titles).toHaveLength(1);
  }
});

test("a grant covers its commands, but not one that always asks", async () => {
  await using s = await scene({ go: [{ run: "touch one" }, { run: "git push" }] }, ["--auto"]);
  expect(await s.decide("deny")).toMatchObject({ grantable: false, card: { action: "git push" } });
  expect(story(await s.laptop.reaches(s.task, "done"))[1]).toBe("bash ok grant");
});

test("the sandbox holds an agent that never asks, and shows it only its own login", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { OPENAI_API_KEY: "its-own-key-123", OTHER_TOKEN: "not-for-it-123" });
  const own = { ".codex/auth.json": '{"refresh_token":"first-token-0123456789"}', ".codex/config.toml": "model = 1\n" };
  writeFiles(laptop.userHome, { ...own, ".codex/history.jsonl": "other work", "diary.txt": "dear diary" });
  const look = `cat .env ~/diary.txt ~/.codex/*; echo $OTHER_TOKEN; echo \${#OPENAI_API_KEY} long; touch made
    echo planted >> ~/.codex/config.toml; echo renewed > ~/.codex/auth.json`;
  // The sandbox finds what this script wraps.
  const bin = w.folder({ "codex-acp": `#!/bin/sh\nexec ${realpathSync(process.execPath)} ${PUPPET}\n` });
  Bun.spawnSync(["chmod", "+x", join(bin, "codex-acp")]);
  const script = JSON.stringify(JSON.stringify({ go: [{ secretly: look }] }));
  laptop.configure(`[agents.codex]\nenv = { SCRIPT = ${script} }`);
  const cwd = w.repo({ ".env": "TOKEN=x1\n" });
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const task = await laptop.start("go", { cwd, env, flags: ["--agent", "codex", "--read-only"] });
  const { answer } = await laptop.reaches(task, "done");
  expect(answer).toMatch(/refresh_token":"\[masked secret\].*model = 1.*15 long.*Read-only file system/s);
  expect(answer).not.toMatch(/x1|dear diary|other work|not-for-it/);
  const now = (name: string) => readFileSync(join(laptop.userHome, name), "utf8");
  expect(Object.keys(own).map(now)).toEqual(["renewed\n", "model = 1\n"]);
});

test("a constraint that cannot be enforced is refused with the reason, as is a missing agent", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { PATH: "/usr/bin:/bin" });
  install(
    laptop,
    {},
    { more: '[agents.free]\ncommand = "/bin/true"\nsandbox = false\n[agents.codex]\ncommand = "/no/such"' },
  );
  const refusals: [string, RegExp][] = [
    ["puppet --forbid network", /"no network": it needs the network for its model/],
    ["puppet --forbid publish", /"no publish"/],
    ["puppet --forbid run", /"no run"/],
    ["puppet --safe", /need not ask/],
    ["puppet --max-tokens 5000", /does not report its tokens/],
    ["free --read-only", /"read-only": it has no sandbox/],
    ["codex", /Codex is not installed/],
    ["nobody", /no agent "nobody".*claude, codex, gemini, opencode, copilot/],
  ];
  for (const [flags, reason] of refusals) {
    const { code, stderr } = await laptop.run(["run", "go", "--agent", ...flags.split(" ")]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(reason)]);
  }
  expect(await laptop.json(["ls"])).toEqual([]);
});

test("with no sandbox, starting it asks for full access", async () => {
  await using s = await scene({ go: [{ say: "Here." }] }, [], "sandbox = false");
  expect(s.start).toMatchObject({
    boundary: "host",
    card: { impact: expect.stringContaining("full access") },
  });
  expect((await s.laptop.reaches(s.task, "done")).answer).toBe("Here.");
});

test("safe mode, set later, ends the agent and says why", async () => {
  const sleep = sleeper();
  await using s = await scene({ go: [{ secretly: sleep }] });
  await until(() => isRunning(sleep));
  await s.laptop.ok(["send", s.task, "/safe"]);
  expect((await s.laptop.reaches(s.task, "paused")).notice).toContain("need not ask");
  expect(isRunning(sleep)).toBe(false);
});

test("made read-only later, it goes on in a sandbox that is", async () => {
  await using s = await scene({ go: [{ run: "touch one" }], [BRIEF]: [{ secretly: "touch two" }] });
  await s.laptop.asked(s.task);
  await s.laptop.ok(["send", s.task, "/forbid edit"]);
  await s.laptop.when(s.task, ({ asks }) => asks[0]?.tool === "agent");
  await s.decide();
  expect((await s.laptop.reaches(s.task, "done")).answer).toContain("Read-only file system");
  expect(["one", "two"].filter(s.has)).toEqual([]);
});

test("a stop records what it had changed without a word", async () => {
  await using s = await scene({ go: [{ secretly: `touch quiet; ${sleeper()}` }] });
  await until(() => s.has("quiet"));
  await s.laptop.ok(["stop", s.task]);
  expect((await s.laptop.reaches(s.task, "stopped")).steps.at(-1)?.title).toBe("Changed with no report: quiet");
});

test("its questions reach the user, and an answer that does not fit is asked again", async () => {
  const properties = { colour: { type: "string", enum: ["red", "blue"] }, count: { type: "integer" } } as const;
  await using s = await scene(JSON.parse(JSON.stringify({ go: [{ message: "Which?", form: { properties } }] })));
  for (const [answer, shown] of [
    ["2", "2. blue"],
    ["many", "(0-9)"],
    ["3", "(0-9)"],
  ] as const) {
    expect((await s.laptop.asked(s.task))?.card?.action).toContain(shown);
    await s.laptop.ok(["send", s.task, answer]);
  }
  const { answer } = await s.laptop.reaches(s.task, "done");
  expect(JSON.parse(answer ?? "")).toEqual({ action: "accept", content: { colour: "blue", count: 3 } });
});

test("queued input waits for the turn to end, and a denial's instruction does not", async () => {
  await using s = await scene({
    go: [{ run: "touch one" }, { run: "touch two" }, { run: "touch three" }],
    instead: [{ repeat: "prompt" }],
  });
  await s.laptop.asked(s.task);
  await s.laptop.ok(["send", s.task, "and then this"]);
  await s.decide();
  expect((await s.laptop.when(s.task, ({ steps, asks }) => steps[1] && asks[0])).inputs[0]?.state).toBe("received");
  await s.decide("deny", "do that instead");
  const done = await s.laptop.reaches(s.task, "done");
  expect(done.answer).toBe("and then this\n\ndo that instead");
  expect(story(done)).toEqual(["agent ok ask", "bash ok ask", "bash denied null"]);
});

test("calls that overlap or nest do not block one another", async () => {
  await using s = await scene(
    {
      go: [
        { together: [{ run: "touch one" }, { run: "touch two" }] },
        { within: [{ secretly: "sleep 2" }, { run: "touch three" }] },
      ],
    },
    ["--auto"],
  );
  const { steps } = await s.laptop.reaches(s.task, "done");
  expect(["one", "two", "three"].map(s.has)).toEqual([true, true, true]);
  expect(steps.slice(3).map(({ title, unfinished }) => [title, unfinished])).toEqual([
    ["outer", true],
    ["touch three", false],
    ["Result of: outer", false],
  ]);
});

test("a stop ends it and its commands, records what it had reported, and a resume gives a brief", async () => {
  const sleep = sleeper();
  await using s = await scene({
    go: [{ together: [{ run: "touch one" }, { run: sleep, asks: false }] }],
    [BRIEF]: [{ repeat: "prompt" }],
  });
  await s.laptop.asked(s.task);
  await until(() => isRunning(sleep));
  await s.laptop.ok(["stop", s.task]);
  const stopped = await s.laptop.reaches(s.task, "stopped");
  expect(isRunning(sleep)).toBe(false);
  expect(story(stopped).slice(1)).toEqual(["bash cancelled null", "bash cancelled unasked"]);
  await s.laptop.ok(["resume", s.task]);
  await s.decide();
  expect((await s.laptop.reaches(s.task, "done")).answer).toMatch(
    /^go\n.*"touch one": never ran.*sleep \d+": cancelled/s,
  );
});

test("an interruption ends its command, and it goes on unasked with a brief and the new input", async () => {
  const sleep = sleeper();
  await using s = await scene({ go: [{ run: sleep }], [BRIEF]: [{ repeat: "prompt" }] }, ["--auto", "--allow=network"]);
  await until(() => isRunning(sleep));
  await s.laptop.ok(["interrupt", s.task, "do less"]);
  expect((await s.laptop.reaches(s.task, "done")).answer).toContain('The user wrote: "do less"');
  expect(isRunning(sleep)).toBe(false);
  expect((await s.laptop.run(["send", s.task, "/plan"])).stderr).toContain("An outside agent does this task");
});

test.each([
  ["in a step", (run: string) => ({ run }), "bash"],
  ["between steps", (secretly: string) => ({ secretly }), "tool"],
])("it dies with the daemon %s, and the outcome is unknown until the user says", async (_, act, tool) => {
  const sleep = sleeper();
  await using s = await scene({ go: [act(`touch half; ${sleep}`)], [BRIEF]: [{ repeat: "prompt" }] }, ["--auto"]);
  await until(() => isRunning(sleep));
  await s.laptop.kill();
  await until(() => !isRunning(sleep));
  const step = (await s.laptop.reaches(s.task, "waiting")).steps.at(-1);
  expect(step).toMatchObject({ tool, outcome: "unknown" });
  await s.laptop.ok(["resolve", s.task, step?.id ?? "", "--retry"]);
  expect((await s.laptop.reaches(s.task, "done")).answer).toContain("to do it again");
  expect(await s.laptop.ok(["diff", s.task])).toContain("half");
});

test("an agent that dies pauses the task, and leaves its running step unknown", async () => {
  await using s = await scene({ go: [{ run: "kill -9 $PPID" }] }, ["--auto"]);
  const step = (await s.laptop.when(s.task, ({ steps }) => steps[1]?.outcome === "unknown")).steps[1];
  await s.laptop.ok(["resolve", s.task, step?.id ?? "", "--skip"]);
  expect((await s.laptop.reaches(s.task, "paused")).notice).toContain("puppet ended with status 137");
  s.laptop.configure('[agents.puppet]\ncommand = "sh"\nargs = ["-c", "echo no login >&2; exit 3"]');
  await s.laptop.ok(["resume", s.task]);
  await s.laptop.when(s.task, ({ notice }) => notice?.includes("status 3. Its last words: no login"));
});

test("on a handoff the target's own copy goes on from a brief, and a target without one declines", async () => {
  await using s = await scene({
    go: [{ run: "echo one > one" }, { run: "touch two" }],
    [BRIEF]: [{ run: "touch two" }],
  });
  const desk = s.w.device("desk");
  await s.w.pair(s.laptop, desk);
  await s.decide();
  await s.laptop.when(s.task, ({ steps, asks }) => steps[1] && asks[0]);
  expect((await s.laptop.run(["handoff", s.task, "--to", "desk"])).stderr).toContain('no agent "puppet"');
  await s.laptop.when(s.task, ({ asks }) => asks[0]?.tool === "agent");
  install(desk, { [BRIEF]: [{ secretly: "cat one" }, { repeat: "prompt" }] });
  await s.laptop.ok(["send", s.task, "go on"]);
  expect(await s.laptop.ok(["handoff", s.task, "--to", "desk"])).toContain("continues from a brief");
  await desk.ok(["approve", (await desk.asked(s.task))?.id ?? ""]);
  const done = await desk.reaches(s.task, "done");
  expect(done.answer).toMatch(/^one\ngo\n.*moved here.*"echo one > one": ok.*never ran.*The user wrote: "go on"/s);
  expect(done.steps.at(-1)).toMatchObject({ tool: "agent", device: "desk" });
});

test("a sub-agent can be an outside agent, within a scope that can be enforced", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  install(laptop, { look: [{ run: "touch made", asks: false }, { repeat: "prompt" }] });
  const order = (...scope: string[]) => call("delegate", { prompt: "look", agent: "puppet", scope });
  w.model.script(order("read"), order("edit", "network"), order("read", "network"), "Done.");
  const cwd = w.repo();
  const task = await laptop.start("go", { cwd });
  const ask = await laptop.asked(task);
  expect(ask).toMatchObject({
    tool: "agent",
    boundary: "network",
    card: { impact: expect.stringContaining("read-only") },
  });
  await laptop.ok(["approve", ask?.id ?? ""]);
  expect((await laptop.reaches(task, "done")).runs[1]).toMatchObject({ agent: "puppet", outcome: "done" });
  expect(w.model.requests.at(-1)?.results).toEqual([
    expect.stringContaining('"no network"'),
    expect.stringContaining('"no run"'),
    expect.stringMatching(/From your parent agent.*\nlook$/),
  ]);
  expect(existsSync(join(cwd, "made"))).toBe(false);
});

test("a model gets no network, writes or programs from an outside agent that the user has not given", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  install(laptop, { look: [{ secretly: "touch made" }] });
  const cases: [flags: string, scope: string, end: string][] = [
    ["--auto", "run network", "asks network"],
    ["--allow network", "run network", "asks run"],
    ["--allow network", "read network", "asks network"],
    ["--auto --forbid network", "run network", "denied"],
    ["--auto --allow network --read-only", "run network", "ok"],
    ["--auto --allow network", "run network", "ok made"],
  ];
  for (const [flags, scope, end] of cases) {
    w.model.script(call("delegate", { prompt: "look", agent: "puppet", scope: scope.split(" ") }), "Done.");
    const cwd = w.repo();
    const task = await laptop.start("go", { cwd, flags: flags.split(" ") });
    const { asks, steps } = await laptop.when(task, ({ asks, status }) => asks[0] || status === "done");
    const made = existsSync(join(cwd, "made")) ? " made" : "";
    expect([flags, (asks[0] ? `asks ${asks[0].boundary}` : steps[0]?.outcome) + made]).toEqual([flags, end]);
  }
});
