/** A real shell in a fresh workspace, with a user's home and a baton home beside it. */
// Needs: git ps curl python3 sandbox
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { homeOf } from "../../src/host/home/home";
import type { Variables } from "../../src/host/os/variables";
import { openShell } from "../../src/host/sandbox";
import { removeTree } from "../../src/host/sandbox/storage";
import type { Confinement, Reach } from "../../src/host/shell/shell";
import { bashTool } from "../../src/host/tools/bash";
import type { CommandRequest } from "../../src/host/tools/command-plan";
import type { Boundary } from "../../src/task/boundary";
import { judge } from "../../src/task/policy/policy";
import { Masker } from "../../src/task/policy/secrets";
import { MAIN_CALL, stateOf } from "./policy";

export const WRITE: Confinement = { sandbox: true, write: true, network: false, open: [] };
export const READ: Confinement = { ...WRITE, write: false };
export const ONLINE: Confinement = { ...WRITE, network: true };
export const HOST: Reach = { sandbox: false };

interface Options {
  /** By their path under the root, which holds `work`, `user` and `baton`. */
  files?: Record<string, string>;
  workspace?: string;
  variables?: (root: string) => Variables;
}

export async function shellIn({ files = {}, workspace: folder = "work", variables: more }: Options = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "baton-shell-")));
  const at = (path: string) => join(root, path);
  function put(path: string, text: string) {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), text);
  }
  for (const path of [folder, "user", "baton"]) mkdirSync(at(path), { recursive: true });
  put("user/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n");
  for (const [path, text] of Object.entries(files)) put(path, text);
  const variables = { PATH: process.env.PATH, HOME: at("user"), BATON_HOME: at("baton"), ...more?.(root) };
  const context = { task: "t1", workspace: at(folder), home: homeOf(variables), variables, masker: new Masker() };
  const shell = await openShell(context);

  function start(command: string | string[], reach: Reach = WRITE) {
    const stop = new AbortController();
    const seen = { stdout: "", stderr: "", text: "" };
    const execution = {
      signal: stop.signal,
      async output(text: string, source: "stdout" | "stderr" = "stdout") {
        seen[source] += text;
        seen.text += text;
      },
    };
    const ended = Array.isArray(command) ? shell.exec(command, execution) : shell.run(command, reach, execution);
    return { seen, stop, ended: ended.then((result) => ({ ...result, ...seen })) };
  }

  const tool = bashTool(context, shell);
  /** Plans a call of the bash tool under these grants, and runs it as if the user had approved it. */
  async function bash(command: string, allow: Boundary[] = [], more: Omit<CommandRequest, "command"> = {}) {
    let text = "";
    const output = async (piece: string) => {
      text += piece;
    };
    const state = stateOf({ allow: ["run", ...allow] });
    const { need, execute } = await tool.plan({ command, ...more }, state, MAIN_CALL);
    const result = await execute({ signal: new AbortController().signal, output });
    const asks = judge(state.trust, need, Date.now()).is === "ask";
    return { ok: result.ok, text: context.masker.text(text + (result.text ?? "")), raw: text, need, asks };
  }

  return {
    bash,
    ...{ root, at, put, context, shell, start },
    read: (path: string) => readFileSync(at(path), "utf8"),
    run: (command: string | string[], reach?: Reach) => start(command, reach).ended,
    /** What the user would do in their own terminal. */
    outside(command: string, cwd = folder) {
      const result = Bun.spawnSync(["bash", "-ec", command], { cwd: at(cwd), env: variables });
      if (!result.success) throw new Error(result.stderr.toString());
      return result.stdout.toString();
    },
    async [Symbol.asyncDispose]() {
      await shell.quiet();
      await removeTree(root);
    },
  };
}

/** A long `sleep` that can be told from every other process on the machine. */
export function sleeper() {
  const command = `sleep 300.${crypto.getRandomValues(new Uint32Array(1))}`;
  const all = () => Bun.spawnSync(["ps", "axww", "-o", "command="]).stdout.toString().split("\n");
  return { command, count: () => all().filter((line) => line.trim() === command).length };
}
