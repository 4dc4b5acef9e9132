/**
 * The one fixture for tests of the compiled binary: devices with fresh homes and empty environments, a scripted
 * model, and real git repositories.
 *
 *   await using w = await world();
 *   const laptop = w.device("laptop");
 *   const task = await laptop.start("fix it", { cwd: w.repo({ "a.txt": "a" }) });
 */
// Needs: git ps sandbox

import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { connectIfRunning } from "../../src/client/connect";
import type { Returned } from "../../src/client/connection";
import { homeOf } from "../../src/host/home/home";
import { removeTree } from "../../src/host/sandbox/storage";
import type { TaskView } from "../../src/task/view/view";
import { scriptedModel } from "./model";
import { scriptedOllama } from "./ollama";
import { until } from "./until";

export { until };

export const BINARY = join(import.meta.dir, "../../dist/baton");
export const WITH_STAND_INS = `${join(import.meta.dir, "bin")}:${process.env.PATH}`;

export const jsonLines = (output: string) =>
  output
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/** A killed process holds its files until its last thread has ended, which can be after its first is a zombie. */
export function isAlive(pid: number): boolean {
  const { stdout } = Bun.spawnSync([
    "ps",
    ...(process.platform === "linux" ? ["-L"] : []),
    "-o",
    "stat=",
    "-p",
    String(pid),
  ]);
  return /^[^Z\s]/m.test(stdout.toString());
}

export function git(cwd: string, ...args: string[]): string {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
  const result = Bun.spawnSync(["git", ...identity, ...args], { cwd, env: { PATH: process.env.PATH } });
  if (!result.success) throw new Error(`git ${args.join(" ")}: ${result.stderr}`);
  return result.stdout.toString();
}

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  binary?: string;
}

interface WorldOptions {
  api?: "anthropic" | "openai";
  /** What runs baton: another binary, or one behind an emulator. */
  command?: string[];
  /** A folder to use and leave, in place of a temporary one. */
  root?: string;
}

export type World = Awaited<ReturnType<typeof world>>;
export type TestDevice = ReturnType<World["device"]>;

export async function world({ api = "anthropic", command = [BINARY], ...options }: WorldOptions = {}) {
  const root = options.root ?? realpathSync(mkdtempSync(join(tmpdir(), "baton-test-")));
  const model = scriptedModel();
  const ollama = scriptedOllama(model.url);
  const cleanups: (() => unknown)[] = [ollama.stop];
  const folder = (files: Record<string, string | Uint8Array> = {}) => {
    const path = mkdtempSync(join(root, "folder-"));
    writeFiles(path, files);
    return path;
  };

  function device(name: string, extra: RunOptions["env"] = {}) {
    const home = join(root, name, "baton");
    const userHome = join(root, name, "user");
    mkdirSync(userHome, { recursive: true });
    const env = {
      // A real Tailscale would publish the test's daemon on the developer's tailnet.
      PATH: Bun.which("tailscale") ? WITH_STAND_INS : process.env.PATH,
      HOME: userHome,
      LANG: "C.UTF-8",
      // No test keeps this computer awake.
      DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${root}/no-bus`,
      BATON_HOME: home,
      BATON_DEVICE: name,
      // With no model set up, baton would otherwise find the developer's Ollama or agents.
      BATON_AGENT: "none",
      OLLAMA_BASE_URL: `${ollama.url}v1`,
      ...model.variables(api),
      ...extra,
    };
    const scratch = folder();

    /** Starts a command and returns at once. `stdout` and `stderr` grow as it prints. */
    function spawn(args: string[], options: RunOptions = {}) {
      const child = Bun.spawn([...(options.binary ? [options.binary] : command), ...args], {
        cwd: options.cwd ?? scratch,
        env: { ...env, ...options.env },
        stdio: ["ignore", "pipe", "pipe"],
      });
      cleanups.unshift(() => child.kill("SIGKILL"));
      const seen = { stdout: "", stderr: "" };
      const reading = (["stdout", "stderr"] as const).map(async (name) => {
        for await (const text of child[name].pipeThrough(new TextDecoderStream())) seen[name] += text;
      });
      const done = Promise.all([child.exited, ...reading]).then(([code]) => ({
        code,
        stdout: seen.stdout,
        stderr: seen.stderr,
      }));
      return Object.assign(seen, { child, done });
    }
    const run = (args: string[], options?: RunOptions) => spawn(args, options).done;
    /** Throws unless the command succeeds. */
    async function ok(args: string[], options?: RunOptions): Promise<string> {
      const { code, stdout, stderr } = await run(args, options);
      if (code !== 0) throw new Error(`baton ${args.join(" ")} on ${name} exited with ${code}: ${stderr}`);
      return stdout;
    }
    const json = async (args: string[], options?: RunOptions) =>
      jsonLines(await ok([...args, "--json"], options)).at(-1);
    const show = (task: string): Promise<Returned<"show">> => json(["show", task]);
    async function pid(): Promise<number | undefined> {
      const connection = await connectIfRunning(homeOf(env));
      const hello = await connection?.call("hello", {}).catch(() => undefined);
      connection?.close();
      return hello?.pid;
    }
    /** kill -9 of the daemon, if one is running. */
    async function kill(): Promise<void> {
      const id = await pid();
      if (id) process.kill(id, "SIGKILL");
      if (id) await until(() => !isAlive(id));
    }
    /** Waits until the task satisfies `check`, and returns it. */
    async function when(task: string, check: (view: TaskView) => unknown): Promise<TaskView> {
      const satisfied = async () => {
        const view = await show(task);
        if (!check(view)) throw new Error(JSON.stringify(view));
        return view;
      };
      return until(satisfied, String(check));
    }
    cleanups.push(kill);
    return {
      ...{ name, home, userHome, env, spawn, run, ok, json, show, when, pid, kill },
      /** Starts a task and returns its id. */
      start: async (
        goal: string,
        { flags = [], ...options }: RunOptions & { flags?: string[] } = {},
      ): Promise<string> => (await json(["run", goal, "--detach", ...flags], options)).id,
      reaches: (task: string, status: TaskView["status"]) => when(task, (view) => view.status === status),
      /** The task's next open ask. */
      asked: async (task: string) => (await when(task, ({ asks }) => asks.length > 0)).asks[0],
      configure: (toml: string) => writeFiles(home, { "config.toml": toml }),
    };
  }

  async function close(): Promise<void> {
    for (const cleanup of cleanups) await cleanup();
    model.stop();
    if (!options.root) await removeTree(root);
    if (model.violations.length > 0) throw new Error(`the model refused a request: ${model.violations.join("; ")}`);
  }

  return {
    root,
    model,
    ollama,
    device,
    folder,
    /** A git repository with these files committed on `main`. */
    repo(files: Record<string, string | Uint8Array> = { "README.md": "A project.\n" }): string {
      const path = folder(files);
      git(path, "init", "-q", "-b", "main");
      git(path, "add", "-A");
      git(path, "commit", "-qm", "Start");
      return path;
    },
    async pair(host: ReturnType<typeof device>, guest: ReturnType<typeof device>, ...flags: string[]): Promise<void> {
      await guest.ok(["join", (await host.json(["pair", ...flags])).link]);
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
