/**
 * Which files hold secrets, and which run later. The tools and the sandbox share these lists. A pattern matches the
 * end of a path, and all that lies under it; `*` stands for any part of one name.
 */

/** Secret wherever they are. */
export const SECRET_NAMES = [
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
export const SECRET_STORES = [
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
export const NOT_SECRET = [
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
  ".vscode/tasks.json",
  ".baton",
  ".mcp.json",
] as const;

const alternatives = (patterns: readonly string[]): string =>
  patterns.map((pattern) => pattern.replaceAll(".", "\\.").replaceAll("*", "[^/]*")).join("|");

// Case is ignored, because macOS and Windows ignore it.
const named = (patterns: readonly string[]) => new RegExp(`(^|/)(${alternatives(patterns)})$`, "i");
const atOrUnder = (patterns: readonly string[]) => new RegExp(`(^|/)(${alternatives(patterns)})(/|$)`, "i");

const secretName = named(SECRET_NAMES);
const secretStore = atOrUnder(SECRET_STORES);
const notSecret = named(NOT_SECRET);
const later = atOrUnder(RUNS_LATER);

/** `path` is absolute or relative, with `/` between its names. A secret name covers a file, not a folder's contents. */
export const isSecretPath = (path: string): boolean =>
  secretStore.test(path) || (secretName.test(path) && !notSecret.test(path));

/** Whether changing this file changes what runs later. A `.git` file counts: it says where the hooks are. */
export const runsLater = (path: string): boolean => later.test(path) || /(^|\/)\.git$/i.test(path);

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
