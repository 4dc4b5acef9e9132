/** The outside agents that baton knows by name: how each is started, and which of the user's files it needs. */

/** Where an agent keeps things: `usual` under the user's home, unless `variable` names another folder. */
export interface Folder {
  usual: string;
  variable?: string;
  /** It gets a copy of each file, and may read each folder. So it can plant nothing that the user's own copy obeys. */
  settings?: string[];
  /** It gets the files themselves, since a token that it renews makes the old one void. */
  login?: string[];
}

export interface Preset {
  title: string;
  /** The names that its program has gone by, the present one first. */
  commands: string[];
  args: string[];
  /** The npm package that provides the command. */
  from: string;
  /** The names of the secret variables that it signs in with. */
  keys: RegExp;
  folders: Folder[];
  /** Variables that hold more of its settings, or their path. It may read them where they are. */
  pointers?: string[];
  /** The session mode in which it asks a person, where it would otherwise ask a model or nobody. */
  mode?: string;
  /** Only for the sandbox, inside which no other sandbox can start. `files` go in its home unless the user has them. */
  confined?: { args?: string[]; env?: Record<string, string>; files?: Record<string, string> };
  /** A project's folder of settings, in which it must be able to make files of its own in order to start. */
  scribbles?: string;
}

const words = (list: string) => list.split(" ");
const under = (folder: string, list: string) => words(list).map((name) => `${folder}/${name}`);

export const PRESETS = new Map(
  Object.entries<Preset>({
    claude: {
      title: "Claude Code",
      commands: ["claude-agent-acp", "claude-code-acp"],
      args: [],
      from: "@agentclientprotocol/claude-agent-acp",
      keys: /^(ANTHROPIC|CLAUDE_CODE)_/,
      mode: "default",
      folders: [
        {
          usual: ".claude",
          variable: "CLAUDE_CONFIG_DIR",
          settings: words("settings.json CLAUDE.md rules agents commands skills plugins hooks"),
          login: [".credentials.json"],
        },
        { usual: "", variable: "CLAUDE_CONFIG_DIR", settings: [".claude.json"] },
      ],
    },
    codex: {
      title: "Codex",
      commands: ["codex-acp"],
      args: [],
      from: "@zed-industries/codex-acp",
      keys: /^(OPENAI|CODEX)_/,
      folders: [
        {
          usual: ".codex",
          variable: "CODEX_HOME",
          settings: words("config.toml AGENTS.md prompts rules"),
          login: ["auth.json"],
        },
      ],
      confined: {
        args: ["-c", 'approval_policy="untrusted"', "-c", 'sandbox_mode="danger-full-access"'],
        env: { INITIAL_AGENT_MODE: "agent-full-access" },
      },
    },
    gemini: {
      title: "Gemini CLI",
      commands: ["gemini"],
      args: ["--acp"],
      from: "@google/gemini-cli",
      keys: /^(GEMINI_|GOOGLE_API_KEY$)/,
      folders: [
        {
          usual: "",
          variable: "GEMINI_CLI_HOME",
          settings: under(
            ".gemini",
            "settings.json .env GEMINI.md google_accounts.json trustedFolders.json commands extensions policies skills",
          ),
          login: [".gemini/oauth_creds.json"],
        },
      ],
      pointers: [
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
        "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
      ],
      confined: { env: { GEMINI_SANDBOX: "false" } },
    },
    opencode: {
      title: "opencode",
      commands: ["opencode"],
      args: ["acp"],
      from: "opencode-ai",
      keys: /^(OPENCODE_|(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI)_API_KEY$)/,
      folders: [
        {
          usual: ".config",
          variable: "XDG_CONFIG_HOME",
          settings: under(
            "opencode",
            "config.json opencode.json opencode.jsonc AGENTS.md agent agents command commands plugin plugins skills",
          ),
        },
        { usual: ".local/share", variable: "XDG_DATA_HOME", login: ["opencode/auth.json"] },
        { usual: ".local/state", variable: "XDG_STATE_HOME", settings: ["opencode/model.json"] },
        { usual: ".cache", variable: "XDG_CACHE_HOME", settings: ["opencode/models.json"] },
      ],
      pointers: ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT"],
      scribbles: ".opencode",
      // Left alone it asks for nothing. It reads this file first, so the user's own settings win.
      confined: {
        files: { ".config/opencode/config.json": '{"permission":{"bash":"ask","edit":"ask","webfetch":"ask"}}' },
      },
    },
    copilot: {
      title: "Copilot",
      commands: ["copilot"],
      args: ["--acp"],
      from: "@github/copilot",
      keys: /^(COPILOT_|GH_TOKEN$|GITHUB_TOKEN$)/,
      folders: [
        {
          usual: ".copilot",
          variable: "COPILOT_HOME",
          settings: words("config.json settings.json mcp-config.json copilot-instructions.md agents skills"),
        },
      ],
    },
  }),
);
