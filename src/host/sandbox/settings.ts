/** The user's settings that ordinary work depends on, copied for the sandbox's home without their credentials. */
import { join } from "node:path";
import { tryLstat, tryReadText } from "../os/fs";
import { findProgram, type ProgramSearch } from "../os/programs";
import type { Environment } from "../shell/environment";

const GIT_SETTING =
  /^(user\.(name|email)|core\.(autocrlf|eol|safecrlf|quotepath)|init\.defaultbranch|safe\.directory|(alias|pull|push|merge|rebase|filter\.lfs)\.[\w-]+)$/;
const REGISTRY_LINE =
  /^\s*(\[.*\]|(@[\w.-]+:)?(registry|index|(extra-)?index-url|replace-with|trusted-host)\s*=.*)\s*$/;
const REGISTRY_FILES = [".npmrc", ".config/pip/pip.conf", ".pip/pip.conf", ".cargo/config.toml"];
const URL_LOGIN = /(?<=:\/\/)[^/@\s]+@/g;

/** git itself reads the config, because includes can make the user's name depend on the folder. */
async function gitSettings(search: ProgramSearch, home: string, env: Environment): Promise<Map<string, string>> {
  const git = findProgram("git", search);
  const files = [env.GIT_CONFIG_GLOBAL, join(home, ".gitconfig"), join(home, ".config/git/config")];
  if (!git || !files.some((file) => file && tryLstat(file))) return new Map();
  const listing = Bun.spawn([git, "config", "--global", "--includes", "--list", "--null"], {
    cwd: search.workspace,
    env: { HOME: home, GIT_CONFIG_GLOBAL: env.GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME: env.XDG_CONFIG_HOME },
    stderr: "ignore",
  });
  const entries = (await new Response(listing.stdout).text()).split("\0").map((entry) => entry.split(/\n(.*)/s));
  return new Map(entries.map(([name = "", value = "true"]) => [name, value]));
}

/** Texts by their path under the home. */
export async function homeSettings(
  search: ProgramSearch,
  home: string,
  env: Environment,
): Promise<Map<string, string>> {
  const git = await gitSettings(search, home, env);
  const gitConfig = [...git].flatMap(([name, value]) => {
    const [, section, subsection, key] = /^(\w+)(?:\.(\w+))?\.([\w-]+)$/.exec(name) ?? [];
    const header = subsection ? `${section} "${subsection}"` : section;
    return GIT_SETTING.test(name) ? `[${header}]\n\t${key} = ${JSON.stringify(value)}\n` : [];
  });
  const ignored = git.get("core.excludesfile")?.replace(/^~/, home) ?? join(home, ".config/git/ignore");
  const files = new Map([
    [".gitconfig", gitConfig.join("")],
    [".config/git/ignore", tryReadText(ignored) ?? ""],
  ]);
  for (const name of REGISTRY_FILES) {
    const lines = tryReadText(join(home, name))?.split(/\r?\n/);
    if (lines) files.set(name, `${lines.filter((line) => REGISTRY_LINE.test(line)).join("\n")}\n`);
  }
  return new Map([...files].map(([name, text]) => [name, text.replace(URL_LOGIN, "")]));
}
