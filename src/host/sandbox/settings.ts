/** The user's settings for git and package managers, as commands get them: whole, but for their credentials. */
import { writeFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { isSecretPath, isWithin } from "../../task/policy/paths";
import { isSecretName } from "../../task/policy/secret-names";
import { findSecrets } from "../../task/policy/secret-shapes";
import { GitConfig } from "../git/config";
import { repositoryAround } from "../git/repository";
import type { ToolContext } from "../home/tool-context";
import { tryLstat, tryReadText, tryRealpath } from "../os/fs";
import { type Environment, withoutLogins } from "../shell/environment";
import { placeOf } from "./caches";
import { type Hook, hooksIn } from "./git-hooks";
import { madeFolder } from "./storage";

const FILES = `.npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml .config/pip/pip.conf
  .pip/pip.conf .config/uv/uv.toml .cargo/config.toml .config/go/env .config/git/ignore .config/git/attributes
  .config/husky/init.sh`.split(/\s+/);
export const MAVEN_SETTINGS = ".m2/settings.xml";
/** The variables that name another file in place of one of these. */
const NAMED_BY: Record<string, string> = {
  ".npmrc": "NPM_CONFIG_USERCONFIG",
  ".config/pip/pip.conf": "PIP_CONFIG_FILE",
};

/** The daemon signs in for a command itself. The rest is already applied, or would leave a process running. */
const GIT_LEFT_OUT = /^(credential\.|include(if)?\.|core\.fsmonitor$|http\..*(extraheader|cookiefile|sslkey|sslcert)$)/;
/** Settings that name a file or folder, without which git would act otherwise in silence. */
const GIT_PATH =
  /^(core\.(hookspath|excludesfile|attributesfile)|commit\.template|init\.templatedir|blame\.ignorerevsfile|gpg\.ssh\.(allowedsigners|revocation)file|http\.(.*\.)?sslca(info|path))$/;
const GIT_PROGRAM = /^((filter|diff|merge)\..*\.(clean|smudge|process|textconv|command|driver)|diff\.external)$/;
const CERTIFICATE_LINE = /^\s*(?:cafile|cert|cainfo)\s*=\s*"?(.*?)"?\s*$/gim;

export interface UserSettings {
  /** Texts by their usual path under the home. */
  files: Map<string, string>;
  /** The files and folders that they name. */
  named: string[];
  hooks: Hook[];
}

/** The text of one of the user's settings files, credentials and all. */
export function settingsText(name: string, home: string, variables: ToolContext["variables"]): string | undefined {
  const variable = NAMED_BY[name] ?? "";
  return tryReadText(variables[variable] ?? variables[variable.toLowerCase()] ?? placeOf(name, home, variables));
}

function holdsCredential(line: string): boolean {
  const names = [...line.matchAll(/([\w-]+)"?\s*(?:=|: )/g)].map(([, name = ""]) => name);
  return (
    names.some((name) => !/^(always-auth|global-credential-providers)$/.test(name) && isSecretName(name)) ||
    findSecrets(line).length > 0
  );
}

const withoutCredentials = (text: string): string =>
  withoutLogins(text)
    .split("\n")
    .filter((line) => !holdsCredential(line))
    .join("\n");

function gitPaths(config: GitConfig, home: string, workspace: string): { paths: string[]; hooks: Hook[] } {
  const expanded = (path: string) => path.replace(/^(~|\$HOME)(?=\/)/, () => home);
  const files = config.trusted.all(GIT_PATH).map(({ value }) => expanded(value));
  const programs = config.trusted.all(GIT_PROGRAM).flatMap(({ value }) => value.split(/[\s"']+/).map(expanded));
  const repository = repositoryAround(workspace);
  const folder = expanded(config.get("core.hookspath") ?? (repository ? join(repository.commonDir, "hooks") : ""));
  const isFile = (path: string) => tryLstat(tryRealpath(path) ?? "")?.isFile();
  const hooks = folder ? hooksIn(resolve(repository?.top ?? workspace, folder), home) : [];
  // git skips a hook that is a link to nowhere, so where the links lead must be there too.
  const linked = isAbsolute(folder) ? hooks.flatMap(({ path, real }) => [path, real]) : [];
  return { paths: [...files, ...programs.filter(isFile), ...linked], hooks };
}

export async function readUserSettings(context: ToolContext, home: string): Promise<UserSettings> {
  const { variables, workspace } = context;
  const config = await GitConfig.read({ ...context, variables: { ...variables, HOME: home } }, workspace);
  const own = config.settings
    .filter(({ scope, key }) => scope === "global" && !GIT_LEFT_OUT.test(key))
    .map((setting) => ({ ...setting, key: withoutHttpLogin(setting.key), value: withoutHttpLogin(setting.value) }))
    .filter(({ key, value }) => !isSecretSetting(key) && findSecrets(value).length === 0);
  const files = new Map([[".gitconfig", new GitConfig(own).toString()]]);
  for (const name of FILES) {
    const text = settingsText(name, home, variables);
    if (text !== undefined) files.set(name, name.includes("/git/") ? text : withoutCredentials(text));
  }
  const maven = settingsText(MAVEN_SETTINGS, home, variables)?.replace(
    /<!--.*?-->|<(servers|proxies|properties)>.*?<\/\1>/gs,
    "",
  );
  if (maven) files.set(MAVEN_SETTINGS, withoutLogins(maven));

  const certificates = [...files.values()].flatMap((text) =>
    [...text.matchAll(CERTIFICATE_LINE)].map(([, path = ""]) => path),
  );
  const { paths, hooks } = gitPaths(config, home, workspace);
  const named = [...paths, ...certificates].filter(
    (path) => isAbsolute(path) && !isWithin(workspace, path) && !isSecretPath(`${path}/`),
  );
  const signers = config.trusted.get("gpg.ssh.allowedsignersfile")?.replace(/^~(?=\/)/, () => home);
  // It is usually kept in ~/.ssh, and holds only public keys.
  return { files, hooks, named: signers && isAbsolute(signers) ? [...named, signers] : named };
}

/** `git@host` in an ssh address is no secret, and is needed. */
const withoutHttpLogin = (text: string): string => (/https?:\/\//.test(text) ? withoutLogins(text) : text);

const isSecretSetting = (key: string): boolean =>
  !key.startsWith("alias.") && /(token|pass(word)?|secret|apikey)$/i.test(key.slice(key.lastIndexOf(".") + 1));

/** Writes the copies, and returns the variables that make git, npm and pip read them. */
export function writeSettings(folder: string, { files }: UserSettings): Environment {
  const variables: Environment = { GIT_CONFIG_GLOBAL: join(folder, ".gitconfig") };
  for (const [name, text] of files) {
    madeFolder(join(folder, dirname(name)));
    writeFileSync(join(folder, name), text);
    if (NAMED_BY[name]) variables[NAMED_BY[name]] = join(folder, name);
  }
  return variables;
}
