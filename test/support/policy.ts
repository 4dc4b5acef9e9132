/** A user's home with a project in it, and the trust of a task, for planning calls without a daemon. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { homeOf } from "../../src/host/home/home";
import type { ToolContext } from "../../src/host/home/tool-context";
import type { Boundary } from "../../src/task/boundary";
import { newRun } from "../../src/task/fold/runs";
import { Masker } from "../../src/task/policy/secrets";
import type { Call, Grant, TaskState, Trust } from "../../src/task/state";

export function trustOf({ allow = [], ...rest }: Partial<Trust> & { allow?: Boundary[] } = {}): Trust {
  const grants = allow.map((boundary) => ({ boundary }) as Grant);
  return { safe: false, readOnly: false, forbid: [], grants, mark: "", activeAt: Date.now(), ...rest };
}

export const stateOf = (trust?: Parameters<typeof trustOf>[0]) =>
  ({ trust: trustOf(trust), term: { environments: [{ body: { repository: "project" } }] } }) as TaskState;

export const MAIN_CALL = { run: newRun("run-000000000000") } as Call;

/** `files` are relative to the user's home; the workspace is `project` in it. */
export function userHome(files: Record<string, string> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "baton-policy-")));
  const home = join(root, "me");
  const workspace = join(home, "project");
  mkdirSync(workspace, { recursive: true });
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  };
  for (const [path, text] of Object.entries(files)) write(path, text);
  const variables = { HOME: home, BATON_HOME: join(home, "state"), PATH: process.env.PATH };
  const context: ToolContext = { task: "task", workspace, home: homeOf(variables), variables, masker: new Masker() };
  return { home, workspace, context, write, remove: () => rmSync(root, { recursive: true, force: true }) };
}
