import { expect, test } from "bun:test";
import { resultOf } from "../../src/host/hooks/answer";
import { definitionsIn } from "../../src/host/hooks/definitions";
import { meets } from "../../src/host/hooks/tool-calls";

const file = (values: Record<string, unknown>, scope: "user" | "project" = "user") => ({
  scope,
  shown: `${scope}.json`,
  values,
});
const before = (handlers: object[], matcher?: string) => ({ hooks: { PreToolUse: [{ matcher, hooks: handlers }] } });
const hookOf = (handler: object, matcher?: string) => definitionsIn([file(before([handler], matcher))]).hooks[0];

test.each([
  [undefined, "Bash", true],
  ["Edit|Write", "Write", true],
  ["Edit, Write", "Write", true],
  ["Edit", "NotebookEdit", false],
  ["mcp__db", "mcp__db__query", false],
  ["mcp__db__.*", "mcp__db__query", true],
])("the matcher %j and the tool %s: %j", (matcher, tool, matches) => {
  expect(hookOf({ command: "true" }, matcher).matches(tool)).toBe(matches);
});

test.each([
  ["Bash(git *)", "FOO=bar git push", true],
  ["Bash(git push:*)", "npm test && git push", true],
  ["Bash(git *)", "gitk", false],
  ["Bash(rm *)", "echo $(rm x)", true],
  ["Edit(*.ts)", "ls", false],
])("the condition %s and the command %s: %j", (rule, command, holds) => {
  expect(meets({ workspace: "/w" } as never, rule, { names: ["Bash"], input: { command } })).toBe(holds);
});

test("a wrong hook is named and costs the others nothing, and a project cannot turn the user's off", () => {
  const own = before([{ command: "a", timeout: "soon" }, { command: "b", timeout: "5" }, { type: "prompt" }]);
  const theirs = { ...before([{ command: "c" }]), disableAllHooks: true };
  expect(definitionsIn([file(own), file(theirs, "project")])).toMatchObject({
    hooks: [{ command: "b", seconds: 5 }],
    faults: [expect.stringContaining("the timeout of a PreToolUse hook is not valid")],
    unsupported: [{ kind: "PreToolUse (prompt)" }],
  });
});

test("with args, each is one word and only the project's folder is filled in", () => {
  const { command } = hookOf({ command: "printf", args: ["[%s]", `\${CLAUDE_PROJECT_DIR}/it's $HOME`, ""] });
  const { stdout } = Bun.spawnSync(["sh", "-c", command], {
    env: { CLAUDE_PROJECT_DIR: "/a b", PATH: process.env.PATH },
  });
  expect(stdout.toString()).toBe("[/a b/it's $HOME][]");
});

const decides = (permissionDecision: string) => JSON.stringify({ hookSpecificOutput: { permissionDecision } });

test.each([
  [{ exit: 2, stdout: decides("allow") }, "block"],
  [{ exit: 1, stdout: decides("deny") }, "block"],
  [{ exit: 0, stdout: decides("allow") }, undefined],
  [{ exit: 0, stdout: "{ not JSON" }, undefined],
  [{ exit: 1, stdout: "" }, undefined],
  [{ exit: 1, stdout: "", isHindered: true }, "ask"],
  [{ exit: 137, stdout: "" }, "ask"],
])("before a call, %j means %j", (ended, verdict) => {
  expect<unknown>(resultOf(hookOf({ command: "a" }), { stderr: "", ...ended }, undefined).hook?.verdict).toBe(verdict);
});
