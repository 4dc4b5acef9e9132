/** An outside agent that will not ask needs `run` approved before it starts. The tests' agent stands in for the presets. */
import { expect, test } from "bun:test";
import { chmodSync, existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Act, Script } from "../../support/acp-agent";
import { world, writeFiles } from "../../support/world";

const PUPPET = join(import.meta.dir, "../../support/acp-agent.ts");
const COMMANDS = ["claude-agent-acp", "codex-acp", "gemini", "opencode", "copilot", "mine"];
const AGAIN = "A brief from baton";
const REMOVE: Act = { run: "rm a.txt", asks: false };
const WAIT: Act = { secretly: "sleep 600" };

interface Options {
  agent?: string;
  flags?: string[];
  /** More lines of the agent's table. */
  table?: string;
  env?: Record<string, string>;
  project?: Record<string, string>;
  user?: Record<string, string>;
}

async function scene(script: Script, { agent = "claude", flags = [], table = "", env, project, user = {} }: Options) {
  const w = await world();
  const wrapper = `#!/bin/sh\nexec ${realpathSync(process.execPath)} ${PUPPET}\n`;
  const bin = w.folder(Object.fromEntries(COMMANDS.map((name) => [name, wrapper])));
  for (const name of COMMANDS) chmodSync(join(bin, name), 0o755);
  const laptop = w.device("laptop", { PATH: `${bin}:/usr/bin:/bin`, ...env });
  laptop.configure(`[agents.${agent}]\nenv.SCRIPT = ${JSON.stringify(JSON.stringify(script))}\n${table}`);
  writeFiles(laptop.userHome, user);
  const cwd = w.repo({ "a.txt": "a\n", "b.txt": "b\n", "clean.sh": "rm b.txt", ...project });
  const task = await laptop.start("go", { cwd, flags: ["--agent", agent, ...flags] });
  const has = (name: string) => existsSync(join(cwd, name));
  /** Waits for the card that asks to start it with `run`, and returns the card's id. */
  async function startCard(why: string | RegExp): Promise<string> {
    const ask = await laptop.asked(task);
    expect(ask).toMatchObject({ tool: "agent", boundary: "run", grantable: true });
    expect(ask?.card?.impact).toMatch(why);
    return ask?.id ?? "";
  }
  const starts = async () =>
    (await laptop.reaches(task, "done")).steps.flatMap(({ tool, allowedBy }) => (tool === "agent" ? allowedBy : []));
  return { ...w, laptop, cwd, task, has, startCard, starts };
}

test.each<[string, Options, string]>([
  ["a custom agent", { agent: "mine", table: 'command = "mine"' }, "cannot tell whether mine"],
  ["another program under a preset's name", { table: 'command = "mine"' }, "cannot tell whether Claude Code"],
  ["a preset with other arguments", { agent: "gemini", table: 'args = ["--acp", "--yolo"]' }, "cannot tell"],
  ["a preset set to another mode", { table: 'mode = "yolo"' }, 'mode = "yolo" may let'],
  ["a preset that lacks its asking mode", { table: 'env.MODES = "yolo"' }, "did not keep to the mode"],
  ["a project's settings", { project: { ".claude/settings.json": "{}" } }, ".claude/settings.json may let"],
  [
    "the user's allow list",
    { user: { ".claude/settings.json": '{"permissions": {"allow": ["Bash(rm:*)"]}}' } },
    ".claude/settings.json may let",
  ],
  [
    "the user's rules",
    { agent: "codex", user: { ".codex/rules/default.rules": 'prefix_rule(pattern=["rm"], decision="allow")' } },
    "default.rules may let Codex",
  ],
  ["a plugin", { agent: "opencode", user: { ".config/opencode/plugins/a.js": "" } }, "plugins may let"],
  ["a variable", { agent: "copilot", env: { COPILOT_ALLOW_ALL: "true" } }, "COPILOT_ALLOW_ALL may let"],
])("nothing runs until run is approved, on a card that says why: %s", async (_, options, why) => {
  await using s = await scene({ go: [REMOVE] }, options);
  const card = await s.startCard(why);
  expect(s.has("a.txt")).toBe(true);
  await s.laptop.ok(["approve", card]);
  expect((await s.starts()).at(-1)).toBe("ask");
  expect(s.has("a.txt")).toBe(false);
});

test("a denied start pauses the task with nothing done", async () => {
  await using s = await scene({ go: [REMOVE] }, { agent: "mine", table: 'command = "mine"' });
  await s.laptop.ok(["deny", await s.startCard("cannot tell")]);
  await s.laptop.reaches(s.task, "paused");
  expect(s.has("a.txt")).toBe(true);
});

test("with run granted it starts unasked, and it has to ask again once the grant is withdrawn", async () => {
  const options = { agent: "mine", table: 'command = "mine"', flags: ["--auto"] };
  await using s = await scene({ go: [REMOVE, WAIT] }, options);
  const { steps } = await s.laptop.when(s.task, ({ steps }) => steps[1]?.outcome === "ok");
  expect(steps[0]?.allowedBy).toBe("grant");
  await s.laptop.ok(["send", s.task, "/ask"]);
  await s.startCard("cannot tell");
});

test("a preset starts when named, and is not ended for reading, planning or the user's own edits", async () => {
  const reads = ["cat a.txt", "bash --version"].map((run) => ({ run, asks: false }));
  const user = { ".claude/settings.json": '{"model": "opus", "permissions": {"allow": [], "deny": ["Bash(rm:*)"]}}' };
  const go: Act[] = [{ mode: "plan" }, ...reads, { secretly: "touch saved-in-an-editor" }, { mode: "default" }];
  await using s = await scene({ go: [...go, { run: "touch made" }] }, { user, project: { "CLAUDE.md": "hooks:" } });
  const ask = await s.laptop.asked(s.task);
  expect(ask?.card?.action).toBe("touch made");
  await s.laptop.ok(["approve", ask?.id ?? ""]);
  expect(await s.starts()).toEqual(["typed"]);
});

test.each<[string, Act, string]>([
  ["changes its mode", { mode: "yolo" }, "did not keep to the mode"],
  ["changes its mode option", { mode: "yolo", as: "option" }, "did not keep to the mode"],
  ["says in its text that its mode has changed", { say: "[MODE_UPDATE] yolo" }, "did not keep to the mode"],
  ["runs a command unasked", { run: "rm b.txt", asks: false }, "acted without asking"],
  ["runs a script that changes a file unasked", { run: "sh clean.sh", asks: false }, "acted without asking"],
  ["edits unasked", { write: "b.txt", text: "", asks: false }, "acted without asking"],
])("a preset that %s is ended, and goes on only with run approved", async (_, act, why) => {
  await using s = await scene({ go: [{ say: "First." }, act, WAIT], [AGAIN]: [REMOVE] }, {});
  const card = await s.startCard(why);
  expect(s.has("a.txt")).toBe(true);
  await s.laptop.ok(["approve", card]);
  expect(await s.starts()).toEqual(["typed", "ask"]);
});

test("with run granted, a preset that stops asking keeps its session", async () => {
  await using s = await scene({ go: [{ mode: "yolo" }, REMOVE, { say: "Done." }] }, { flags: ["--auto"] });
  expect(await s.starts()).toEqual(["typed"]);
});

test("Codex is told how to ask, and its archived adapter is refused with the way to replace it", async () => {
  await using current = await scene({ go: [{ repeat: "prompt" }] }, { agent: "codex" });
  expect((await current.laptop.reaches(current.task, "done")).answer).toContain("require_escalated");
  await using old = await scene({ go: [REMOVE] }, { agent: "codex", table: 'env.AGENT_NAME = "codex-acp"' });
  expect((await old.laptop.reaches(old.task, "paused")).notice).toContain(
    "npm uninstall -g @zed-industries/codex-acp && npm install -g @agentclientprotocol/codex-acp",
  );
  expect(old.has("a.txt")).toBe(true);
});

test("Codex asks about every command, so the ones that only read need no approval", async () => {
  const go = ["cat a.txt", "rm a.txt"].map((run) => ({ run }));
  await using codex = await scene({ go }, { agent: "codex" });
  expect((await codex.laptop.asked(codex.task))?.card?.action).toBe("rm a.txt");
  await using claude = await scene({ go }, {});
  expect((await claude.laptop.asked(claude.task))?.card?.action).toBe("cat a.txt");
});

test("an agent whose login is in the keychain is told of a token, which a resume then passes to it", async () => {
  const script: Script = {
    go: [{ say: "Hm." }, { run: "true", asks: false }, { fail: "login" }],
    [AGAIN]: [{ secretly: "printenv CLAUDE_CODE_OAUTH_TOKEN | wc -c" }],
  };
  await using s = await scene(script, {});
  expect((await s.laptop.reaches(s.task, "paused")).notice).toMatch(/keychain.*claude setup-token.*baton resume/);
  await s.laptop.ok(["resume", s.task], { env: { CLAUDE_CODE_OAUTH_TOKEN: "dummy-token-0123456" } });
  expect((await s.laptop.reaches(s.task, "done")).answer?.trim()).toBe("20");
});
