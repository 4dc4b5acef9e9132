/** baton and its peers: how each is installed, set up in a fresh home, and run. */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Answer } from "../support/model-streams";
import type { Work } from "./work";

export const BATON = resolve(import.meta.dir, "../../dist/baton");
export const PROMPT = "Do the job.";
const KEY = "dummy-key-for-the-benchmark";
const RUN_LIMIT_MS = 900_000;

/** pi needs a newer Node than many systems have. */
const PACKAGES = {
  "@openai/codex": "0.177.4",
  "@earendil-works/pi-coding-agent": "1.11.0",
  "opencode-ai": "1.19.5",
  [`node-linux-${process.arch}`]: "24.24.0",
};
const PEERS = process.env.BENCH_PEERS ?? join(homedir(), ".cache", "baton-bench");
const installed = (path: string) => join(PEERS, "node_modules", path);

export const VERSIONS = Object.entries(PACKAGES).map(([name, version]) => `${name}@${version}`);

export function installPeers(): void {
  const stamp = join(PEERS, "installed");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === VERSIONS.join()) return;
  console.error(`Installing the peers in ${PEERS}`);
  write(join(PEERS, "package.json"), { private: true, dependencies: PACKAGES });
  const command = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  if (!Bun.spawnSync(command, { cwd: PEERS, stdout: 2, stderr: 2 }).success) throw new Error("npm install failed");
  write(stamp, VERSIONS.join());
}

function write(path: string, content: string | object): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}

export interface Agent {
  name: string;
  /** Writes its config, and returns its variables. With `ask`, a command waits for a decision. */
  setUp(place: { home: string; folder: string; url: string; ask: boolean }): Record<string, string>;
  headless(prompt: string, writes: boolean): string[];
  shell(command: string): Answer;
  /** Undefined for work that it does in the shell. */
  tool?(work: Work): Answer | undefined;
}

const call = (name: string, args: object): Answer => ({ calls: [{ name, args }] });
const bash = (command: string): Answer => call("bash", { command });

export const baton: Agent = {
  name: "baton",
  setUp: ({ url }) => ({ BATON_MODEL: "openai/scripted", OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` }),
  headless: (prompt, writes) => [BATON, "run", ...(writes ? ["--auto"] : []), prompt],
  shell: bash,
  tool: ({ is, ...args }) => (is === "run" ? undefined : call(is, args)),
};

const TRIPLE = `${process.arch === "x64" ? "x86_64" : "aarch64"}-unknown-linux-musl`;

export const codex: Agent = {
  name: "Codex",
  setUp({ home, folder, url }) {
    const config = `
      model = "scripted"
      model_provider = "scripted"
      approval_policy = "never"
      sandbox_mode = "danger-full-access"
      check_for_update_on_startup = false
      analytics.enabled = false
      projects.${JSON.stringify(folder)}.trust_level = "trusted"
      [model_providers.scripted]
      name = "scripted"
      base_url = "${url}/v1"
      wire_api = "responses"
      env_key = "SCRIPTED_KEY"`;
    write(join(home, ".codex/config.toml"), config);
    return { SCRIPTED_KEY: KEY };
  },
  headless: (prompt) => [installed(`@openai/codex-linux-${process.arch}/vendor/${TRIPLE}/bin/codex`), "exec", prompt],
  // A login shell would add the machine's profile scripts to each of Codex's steps.
  shell: (cmd) => call("exec_command", { cmd, login: false }),
};

export const pi: Agent = {
  name: "pi",
  setUp({ home, url }) {
    const models = [{ id: "scripted", contextWindow: 10_000_000 }];
    const scripted = { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: KEY, models };
    write(join(home, ".pi/agent/models.json"), { providers: { scripted } });
    write(join(home, ".pi/agent/settings.json"), { defaultProvider: "scripted", defaultModel: "scripted" });
    return { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" };
  },
  headless: (prompt) => [
    installed(`node-linux-${process.arch}/bin/node`),
    installed("@earendil-works/pi-coding-agent/dist/bundle/cli.js"),
    "-p",
    prompt,
  ],
  shell: bash,
  tool(work) {
    if (work.is === "edit") return call("edit", { path: work.path, edits: [{ oldText: work.old, newText: work.new }] });
    return work.is === "read" ? call("read", { path: work.path, offset: work.offset, limit: work.limit }) : undefined;
  },
};

export const OPENCODE = installed(`opencode-linux-${process.arch}/bin/opencode`);

export const opencode: Agent = {
  name: "opencode",
  setUp({ home, url, ask }) {
    const options = { baseURL: `${url}/v1`, apiKey: KEY };
    write(join(home, ".config/opencode/opencode.json"), {
      model: "scripted/scripted",
      provider: { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { scripted: {} } } },
      permission: { bash: ask ? "ask" : "allow" },
    });
    const off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
    return Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"]));
  },
  headless: (prompt) => [OPENCODE, "run", prompt],
  shell: bash,
};

/** One agent with a fresh home, a small git repository unless it is given a folder, and no variable of this machine's. */
export class Seat {
  readonly root = mkdtempSync(join(tmpdir(), "baton-bench-"));
  readonly folder: string;
  readonly env: Record<string, string>;

  private constructor(
    readonly agent: Agent,
    url: string,
    ask: boolean,
    folder: string | undefined,
  ) {
    this.folder = folder ?? join(this.root, "repository");
    const home = join(this.root, "home");
    mkdirSync(home);
    const own = agent.setUp({ home, folder: this.folder, url, ask });
    this.env = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: home, SHELL: "/bin/bash", LANG: "C.UTF-8", ...own };
    // No run reaches this machine's power settings.
    this.env.DBUS_SYSTEM_BUS_ADDRESS = `unix:path=${this.root}/no-bus`;
  }

  static async open(agent: Agent, url: string, ask = false, folder?: string): Promise<Seat> {
    const seat = new Seat(agent, url, ask, folder);
    if (folder) return seat;
    write(join(seat.folder, "README.md"), "A small repository.\n");
    await seat.run([
      "sh",
      "-c",
      "git init -q && git add . && git -c user.name=A -c user.email=a@a.test commit -qm Start",
    ]);
    return seat;
  }

  /** Times a command from its start to its exit, which must be a success. */
  async run(command: string[]): Promise<{ ms: number; stdout: string }> {
    const start = performance.now();
    const child = Bun.spawn(command, { cwd: this.folder, env: this.env, stderr: "pipe", timeout: RUN_LIMIT_MS });
    const output = Promise.all([child.stdout.text(), child.stderr.text()]);
    const status = await child.exited;
    const ms = performance.now() - start;
    const [stdout, stderr] = await output;
    if (status !== 0) throw new Error(`${command.join(" ")} exited with ${status}:\n${(stdout + stderr).slice(-2000)}`);
    return { ms, stdout };
  }

  /** Leaves nothing of the agent running. Only baton has a process that outlives a prompt. */
  async cool(): Promise<void> {
    if (this.agent === baton) await this.run([BATON, "daemon", "stop"]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.cool();
    rmSync(this.root, { recursive: true, maxRetries: 5 });
  }
}
