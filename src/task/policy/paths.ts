/**
 * Which files are secret or private, and which run later. The sandbox, the file tools, a folder's history and a handoff
 * all go by these rules. A pattern matches the end of a path, and all that lies under it; `*` stands for any part of
 * one name. What git ignores is decided in src/host/workspace/walk.ts.
 */

/** Secret wherever they are. */
const SECRET_NAMES = [
  ".env",
  ".env.*",
  ".envrc",
  ".dev.vars",
  ".netrc",
  ".pgpass",
  ".pypirc",
  ".git-credentials",
  ".vault-token",
  "id_rsa",
  "id_dsa",
  "id_ecdsa",
  "id_ecdsa_sk",
  "id_ed25519",
  "id_ed25519_sk",
  "*.pem",
  "*.key",
  "*.p12",
  "*.pfx",
  "*.jks",
  "*.ppk",
  "*.kdbx",
] as const;

/** Where programs keep their credentials, usually under the user's home. */
const SECRET_STORES = [
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".password-store",
  ".docker/config.json",
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".gem/credentials",
  ".m2/settings.xml",
  ".gradle/gradle.properties",
  ".cache/huggingface/token",
  ".config/gh",
  ".config/gcloud",
  ".config/git/credentials",
  ".local/share/keyrings",
  "Library/Keychains",
] as const;

/** Named like a secret, but templates and public certificates. */
const NOT_SECRET = [
  ".env.example",
  ".env.sample",
  ".env.template",
  ".env.dist",
  ".env.defaults",
  "cacert.pem",
  "cert.pem",
  "ca.pem",
  "chain.pem",
  "fullchain.pem",
] as const;

/** A project's files that name hooks, plugins or servers, which an agent or an editor starts when it opens the folder. */
const PROJECT_SETTINGS = [
  ".mcp.json",
  ".claude",
  ".codex",
  ".gemini",
  ".opencode",
  "opencode.json",
  "opencode.jsonc",
  ".copilot",
  ".github/agents",
  ".github/copilot",
  ".github/extensions",
  ".github/hooks",
  ".github/lsp.json",
  ".github/mcp.json",
  ".cursor/cli.json",
  ".cursor/hooks.json",
  ".cursor/mcp.json",
  ".pi",
  ".qwen",
  ".aider.conf.yml",
  ".vscode/mcp.json",
  ".vscode/tasks.json",
] as const;

/** What the user's own programs execute or obey after the task has ended, outside any sandbox. */
export const RUNS_LATER = [
  ".git/hooks",
  ".git/config",
  ".git/config.worktree",
  ".git/commondir",
  ".git/modules/*/hooks",
  ".git/modules/*/config",
  ".git/worktrees/*/config.worktree",
  ".git/worktrees/*/commondir",
  ".gitconfig",
  ".config/git",
  ".husky",
  ".githooks",
  ".envrc",
  ".profile",
  ".bashrc",
  ".bash_profile",
  ".bash_login",
  ".bash_logout",
  ".zshrc",
  ".zshenv",
  ".zprofile",
  ".zlogin",
  ".config/fish",
  ".config/autostart",
  ".config/systemd",
  "Library/LaunchAgents",
  ".baton",
  ".claude.json",
  ...PROJECT_SETTINGS,
] as const;

const alternatives = (patterns: readonly string[]): string =>
  patterns.map((pattern) => pattern.replaceAll(".", "\\.").replaceAll("*", "[^/]*")).join("|");

// Case is ignored, because macOS and Windows ignore it.
const named = (patterns: readonly string[]) => new RegExp(`(^|/)(${alternatives(patterns)})$`, "i");
const atOrUnder = (patterns: readonly string[]) => new RegExp(`(^|/)(${alternatives(patterns)})(/|$)`, "i");
const oneOf = (names: readonly string[]) => new RegExp(`^(${alternatives(names)})$`, "i");
const lastName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

const secretName = oneOf(SECRET_NAMES);
const secretStore = atOrUnder(SECRET_STORES);
const notSecret = named(NOT_SECRET);
const later = atOrUnder(RUNS_LATER);
const projectSetting = named(PROJECT_SETTINGS);
const SETTINGS_FOLDERS = PROJECT_SETTINGS.flatMap((path) => path.split("/").slice(0, -1));
const settingsFolder = named(SETTINGS_FOLDERS);
const ruleEnding = oneOf([...SECRET_NAMES, ...SECRET_STORES, ...RUNS_LATER, ...SETTINGS_FOLDERS, ".git"].map(lastName));
/** Agents keep whole working trees among their settings. */
const AGENTS_TREES = /^(.*\/)?\.(claude|codex|gemini|qwen)\/worktrees\//i;

/** `path` is absolute or relative, with `/` between its names. A secret name covers a file, not a folder's contents. */
export const isSecretPath = (path: string): boolean =>
  secretStore.test(path) || (secretName.test(lastName(path)) && !notSecret.test(path));

/** Whether only its content can say if it is secret: certificates and Keynote's documents are named like keys. */
export const mayBePublic = (path: string): boolean => /\.(pem|key)$/i.test(path) && !secretStore.test(path);

export const isAlwaysSecret = (path: string): boolean => isSecretPath(path) && !mayBePublic(path);

/** A quick test for scans. A file of any other name is secret, or runs later, only by lying in a folder that does. */
export const endsRule = (name: string): boolean => ruleEnding.test(name);

/** What a home folder holds for programs, and not for the user's work: settings, caches and logins. */
const HOME_PRIVATE = /^(\.(?!git(\/|$)|gitignore$)|(Library|snap|AppData)(\/|$))/;

/**
 * Whether a workspace that holds the user's home leaves this path out. One that lies inside such a folder, as a
 * project under ~/.config does, was chosen by the user, and has no private paths. All three are real and absolute.
 */
export function isPrivatePath(path: string, workspace: string, userHome: string): boolean {
  if (path === userHome || !isWithin(userHome, path) || !isWithin(workspace, userHome)) return false;
  return HOME_PRIVATE.test(path.slice(userHome.replace(/\/?$/, "/").length));
}

/** Whether changing this file changes what runs later. A `.git` file counts: it says where the hooks are. */
export const runsLater = (path: string): boolean =>
  later.test(path.replace(AGENTS_TREES, "")) || /(^|\/)\.git$/i.test(path);

/** Whether a link of this name would decide where some of a project's settings are. */
export const holdsSettings = (path: string): boolean => settingsFolder.test(path);

/** The folder whose settings this path is, or holds. */
export function projectOf(path: string): string | undefined {
  const found = projectSetting.exec(path) ?? settingsFolder.exec(path);
  return found ? path.slice(0, found.index) : undefined;
}

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);

const DRIVE = /^[a-z]:[\\/]/i;

export const joined = (folder: string, path: string): string =>
  path.startsWith("/") || (DRIVE.test(folder) && DRIVE.test(path)) ? path : `${folder}/${path}`;

/** Cancels `.` and `..` by spelling alone, as `cd` does. */
export function normalized(path: string): string {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return (path.startsWith("/") ? "/" : "") + names.join("/");
}
