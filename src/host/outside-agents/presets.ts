/** The outside agents that baton knows by name: how each is started, and which of the user's files it needs. */

/** Where an agent keeps its files: `usual` under the user's home, unless `variable` names another folder. */
export interface Folder {
  usual: string;
  variable?: string;
  /** It gets a copy of each file, and may read each folder. So it cannot change the settings that it runs with outside baton. */
  settings?: string[];
  /** It gets the files themselves, since a token that it renews invalidates the old one. */
  login?: string[];
}

/** How an agent is made to ask before each command and edit, and what could make it stop. */
export interface Asking {
  /** The session modes in which it asks a person. It is put in the first. Unset if that does not depend on its mode. */
  modes?: [string, ...string[]];
  /** It asks even about commands that only read, which other agents just run. Those then need no approval. */
  asksForReads?: boolean;
  /** A project's files and folders that can turn its asking off. Anyone may have written them, so any content counts. */
  project: string[];
  /** The user's settings, by their path in its private home. They count only if they match `keys`. */
  user: string[];
  /** An administrator's settings, which count likewise. */
  system?: string[];
  /** Matches a setting that allows calls, or that adds a hook or a plugin, which could. */
  keys: RegExp;
  /** The user's plugins and the like, by their path in its private home. Any content counts. */
  extensions?: string[];
  /** It also loads skills from other agents' folders, so those count like `user`. */
  sharesSkills?: boolean;
  /** Variables that count if they are set. */
  variables?: string[];
}

export interface Preset {
  title: string;
  /** The names that its program has gone by, the present one first. */
  commands: string[];
  args: string[];
  npmPackage: string;
  /** An archived package that provides the same command, and the name that it gives in the handshake. */
  archived?: { npmPackage: string; agentName: string };
  /** The names of the secret variables that it signs in with. */
  keys: RegExp;
  /** How to sign in so that the login reaches the sandbox, which the system's keychain does not. */
  signIn: string;
  folders: Folder[];
  /** Variables that hold more of its settings, or their path. It may read them where they are. */
  pointers?: string[];
  asking: Asking;
  /**
   * Only for baton's sandbox, inside which no other sandbox can start. `files` go in its home unless the user has them,
   * `omit` is cut from the copies of its settings, and `note` goes in its first prompt.
   */
  sandboxed?: { env?: Record<string, string>; files?: Record<string, string>; omit?: RegExp; note?: string };
  /** A project's folder of settings, in which it must be able to make files of its own in order to start. */
  scratchFolder?: string;
}

const ACP_MODE = "https://agentclientprotocol.com/protocol/session-modes#";

const words = (list: string) => list.split(" ");
const under = (folder: string, list: string) => words(list).map((name) => `${folder}/${name}`);

export const PRESETS = new Map(
  Object.entries<Preset>({
    claude: {
      title: "Claude Code",
      commands: ["claude-agent-acp", "claude-code-acp"],
      args: [],
      npmPackage: "@agentclientprotocol/claude-agent-acp",
      keys: /^(ANTHROPIC|CLAUDE_CODE)_/,
      signIn:
        "Run `claude setup-token`, and export what it prints as CLAUDE_CODE_OAUTH_TOKEN. Or export ANTHROPIC_API_KEY.",
      folders: [
        {
          usual: ".claude",
          variable: "CLAUDE_CONFIG_DIR",
          settings: words("settings.json CLAUDE.md rules agents commands skills plugins hooks"),
          login: [".credentials.json"],
        },
        { usual: "", variable: "CLAUDE_CONFIG_DIR", settings: [".claude.json"] },
      ],
      asking: {
        modes: ["default", "plan"],
        project: [...under(".claude", "settings.json settings.local.json agents commands skills"), ".mcp.json"],
        user: [...under(".claude", "settings.json agents commands skills"), ".claude.json"],
        system: ["/etc/claude-code", "/Library/Application Support/ClaudeCode"],
        keys: /"(allow|allowedTools)"\s*:\s*\[\s*"|"(hooks|enabledPlugins|sandbox)"\s*:\s*\{\s*"|^(allowed-tools|permissionMode|hooks):/m,
      },
    },
    codex: {
      title: "Codex",
      commands: ["codex-acp"],
      args: [],
      npmPackage: "@agentclientprotocol/codex-acp",
      archived: { npmPackage: "@zed-industries/codex-acp", agentName: "codex-acp" },
      keys: /^(OPENAI|CODEX)_/,
      signIn: "Run `codex-acp cli login -c cli_auth_credentials_store=file`. Or export OPENAI_API_KEY.",
      folders: [
        {
          usual: ".codex",
          variable: "CODEX_HOME",
          settings: words("config.toml AGENTS.md prompts rules"),
          login: ["auth.json"],
        },
      ],
      pointers: ["CODEX_CONFIG"],
      // It has no mode that asks before each command. In this one it asks before each edit, and to run a command
      // outside its own read-only sandbox. That cannot start inside baton's, so a command that does not ask fails.
      asking: {
        modes: ["read-only"],
        asksForReads: true,
        project: under(".codex", "config.toml rules hooks.json"),
        user: under(".codex", "config.toml rules"),
        system: ["/etc/codex"],
        keys: /\b(prefix_rule|hooks)\b/,
      },
      sandboxed: {
        // With a keyring as its store it cannot even take a key from the environment.
        omit: /^\s*cli_auth_credentials_store\s*=.*$/gm,
        note: "You run inside baton's sandbox, where your own cannot start. Run every command with sandbox_permissions set to \"require_escalated\", even one that only reads. baton then applies the user's approvals.",
      },
    },
    gemini: {
      title: "Gemini CLI",
      commands: ["gemini"],
      args: ["--acp"],
      npmPackage: "@google/gemini-cli",
      keys: /^(GEMINI_|GOOGLE_API_KEY$)/,
      signIn: "Run `gemini`, and sign in with Google. Or export GEMINI_API_KEY.",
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
      asking: {
        modes: ["default", "plan"],
        project: under(".gemini", "settings.json policies extensions agents"),
        user: under(".gemini", "settings.json policies"),
        system: ["/etc/gemini-cli", "/Library/Application Support/GeminiCli"],
        keys: /"(allowed|core|hooks|autoAccept|policyPaths)"\s*:|decision\s*=\s*["']allow/,
        extensions: [".gemini/extensions"],
      },
      sandboxed: { env: { GEMINI_SANDBOX: "false" } },
    },
    opencode: {
      title: "opencode",
      commands: ["opencode"],
      args: ["acp"],
      npmPackage: "opencode-ai",
      keys: /^(OPENCODE_|(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI)_API_KEY$)/,
      signIn: "Run `opencode auth login`. Or export your provider's key.",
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
      scratchFolder: ".opencode",
      asking: {
        project: [
          ...words("opencode.json opencode.jsonc"),
          ...under(".opencode", "opencode.json opencode.jsonc agent agents mode modes plugin plugins tool tools"),
        ],
        user: under(".config/opencode", "opencode.json opencode.jsonc agent agents"),
        system: ["/etc/opencode", "/Library/Application Support/opencode"],
        keys: /\b(permissions?|plugins?|tools)["']?\s*:/,
        // The user's config.json would replace the one below.
        extensions: under(".config/opencode", "config.json plugin plugins"),
        variables: ["OPENCODE_PERMISSION", "OPENCODE_CONFIG_DIR"],
      },
      // By default it asks for nothing. It reads this file first, so the user's own settings win.
      sandboxed: {
        files: { ".config/opencode/config.json": '{"permission":{"bash":"ask","edit":"ask","webfetch":"ask"}}' },
      },
    },
    copilot: {
      title: "Copilot",
      commands: ["copilot"],
      args: ["--acp"],
      npmPackage: "@github/copilot",
      keys: /^(COPILOT_|GH_TOKEN$|GITHUB_TOKEN$)/,
      signIn:
        "Export COPILOT_GITHUB_TOKEN, set to what `gh auth token` prints, or to a token with the Copilot Requests permission.",
      folders: [
        {
          usual: ".copilot",
          variable: "COPILOT_HOME",
          settings: words("config.json settings.json mcp-config.json copilot-instructions.md agents skills"),
        },
      ],
      asking: {
        modes: [`${ACP_MODE}agent`, `${ACP_MODE}plan`],
        project: [...under(".github", "copilot hooks extensions skills"), ".mcp.json"],
        user: under(".copilot", "config.json settings.json skills"),
        keys: /"(allow\w*|hooks|enabledPlugins|defaultPermissionMode)"\s*:|^allowed-tools:/m,
        sharesSkills: true,
        variables: ["COPILOT_ALLOW_ALL"],
      },
    },
  }),
);
