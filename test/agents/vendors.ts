/** The real agents: how each is installed, pointed at a scripted model, and told to run a command or write a file. */
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { MODEL_KEY } from "../support/model";

type Call = { name: string; args: object };

export interface Vendor {
  packages: Record<string, string>;
  /** Each command, and its path among the packages. */
  commands: Record<string, string>;
  setUp(url: string): { files?: Record<string, string>; env: Record<string, string> };
  shell(command: string): Call;
  /** A way to run a command for which it does not ask. The command must then not run. */
  unasked?(command: string): Call;
  write(path: string, text: string): Call;
}

const LINUX = `linux-${process.arch}`;
/** These need a newer Node than many systems have. */
const NODE = { packages: { [`node-${LINUX}`]: "24.24.0" }, commands: { node: `node-${LINUX}/bin/node` } };
const described = (name: string) => (command: string) => ({ name, args: { command, description: "A step" } });

/** What baton's first prompt tells Codex to add to each command. */
const ESCALATED = { sandbox_permissions: "require_escalated", justification: "A step" };

export const VENDORS: Record<string, Vendor> = {
  codex: {
    packages: { "@agentclientprotocol/codex-acp": "2.14.1", "@openai/codex": "0.177.3", ...NODE.packages },
    commands: { "codex-acp": "@agentclientprotocol/codex-acp/dist/index.js", ...NODE.commands },
    setUp: (url) => ({
      files: {
        ".codex/config.toml": `model = "scripted"
          model_provider = "scripted"
          analytics.enabled = false
          # It has to sign in with its key, though the keyring is out of reach.
          cli_auth_credentials_store = "keyring"
          [model_providers.scripted]
          name = "scripted"
          base_url = "${url}/v1"
          wire_api = "responses"
          requires_openai_auth = true`,
      },
      env: { OPENAI_API_KEY: MODEL_KEY },
    }),
    shell: (cmd) => ({ name: "exec_command", args: { cmd, login: false, ...ESCALATED } }),
    unasked: (cmd) => ({ name: "exec_command", args: { cmd, login: false } }),
    write: (path, text) => ({
      name: "exec_command",
      args: { cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${path}\n+${text}*** End Patch\nEOF` },
    }),
  },
  opencode: {
    packages: { [`opencode-${LINUX}`]: "1.19.5" },
    commands: { opencode: `opencode-${LINUX}/bin/opencode` },
    setUp(url) {
      const options = { baseURL: `${url}/v1`, apiKey: "{env:SCRIPTED_KEY}" };
      const provider = { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { scripted: {} } } };
      const off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"];
      return {
        files: { ".config/opencode/opencode.json": JSON.stringify({ model: "scripted/scripted", provider }) },
        env: { SCRIPTED_KEY: MODEL_KEY, ...Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])) },
      };
    },
    shell: described("bash"),
    write: (filePath, content) => ({ name: "write", args: { filePath, content } }),
  },
  claude: {
    packages: { "@agentclientprotocol/claude-agent-acp": "0.117.1", ...NODE.packages },
    commands: { "claude-agent-acp": "@agentclientprotocol/claude-agent-acp/dist/index.js", ...NODE.commands },
    setUp: (url) => ({
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: MODEL_KEY, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    }),
    shell: described("Bash"),
    write: (file_path, content) => ({ name: "Write", args: { file_path, content } }),
  },
  gemini: {
    packages: { "@google/gemini-cli": "0.72.0", ...NODE.packages },
    commands: { gemini: "@google/gemini-cli/bundle/gemini.js", ...NODE.commands },
    setUp: (url) => ({
      files: {
        ".gemini/settings.json": JSON.stringify({
          security: { auth: { selectedType: "gemini-api-key" } },
          model: { name: "gemini-2.5-pro" },
          privacy: { usageStatisticsEnabled: false },
        }),
      },
      env: { GEMINI_API_KEY: MODEL_KEY, GOOGLE_GEMINI_BASE_URL: url },
    }),
    shell: described("run_shell_command"),
    write: (file_path, content) => ({ name: "write_file", args: { file_path, content } }),
  },
  copilot: {
    packages: { "@github/copilot": "1.0.102", ...NODE.packages },
    commands: { copilot: "@github/copilot/npm-loader.js", ...NODE.commands },
    setUp: (url) => ({
      env: {
        COPILOT_OFFLINE: "true",
        COPILOT_AUTO_UPDATE: "false",
        COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
        COPILOT_PROVIDER_API_KEY: MODEL_KEY,
        COPILOT_MODEL: "scripted",
      },
    }),
    shell: described("bash"),
    write: (path, file_text) => ({ name: "create", args: { path, file_text } }),
  },
};

export function vendorOf(name: string): Vendor {
  const vendor = VENDORS[name];
  if (!vendor) throw new Error(`Choose from: ${Object.keys(VENDORS).join(", ")}`);
  return vendor;
}

/** A folder for the PATH that holds only this agent's commands. Other versions get another. */
export const binOf = (name: string): string =>
  join(homedir(), ".cache/baton-agents", `${name}-${Object.values(vendorOf(name).packages).join("-")}`, "bin");

export async function install(name: string): Promise<void> {
  const { packages, commands } = vendorOf(name);
  const bin = binOf(name);
  const folder = dirname(bin);
  if (existsSync(join(folder, "installed"))) return;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: packages }));
  const npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  if (await Bun.spawn(npm, { cwd: folder, stdout: 2, stderr: 2 }).exited) throw new Error(`${name} did not install`);
  for (const [command, path] of Object.entries(commands))
    symlinkSync(join(folder, "node_modules", path), join(bin, command));
  writeFileSync(join(folder, "installed"), "");
}
