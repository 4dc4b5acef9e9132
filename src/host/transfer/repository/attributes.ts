/** A repository's ignore and attribute rules from outside its working tree, and the filters that its files pass through. */
import { join, resolve } from "node:path";
import type { Checkout, Rules } from "../../../agent/transfer/checkout";
import type { GitConfig } from "../../git/config";
import type { Repository } from "../../git/repository";
import { configIn, git } from "../../git/run-git";
import type { Home } from "../../home/home";
import { onDisk } from "../../os/file-names";
import { textIfPresent, tryReadText } from "../../os/fs";
import type { Variables } from "../../os/variables";
import { lstatWithin } from "../../workspace/version";
import { withoutBlock } from "./ignores";
import type { SettingChange } from "./settings";

/** What `git lfs install` sets. It is written where git-lfs is installed, whatever the source's own commands are. */
const LFS_FILTER = {
  clean: "git-lfs clean -- %f",
  smudge: "git-lfs smudge -- %f",
  process: "git-lfs filter-process",
  required: "true",
};
/** Without it a push would send pointers and no contents. `git lfs install` knows this text, and replaces it. */
export const LFS_HOOK = '#!/bin/sh\ngit lfs pre-push "$@"\n';

type RuleFile = keyof Rules;

/** The git folder that holds it. The last two belong to one working tree. */
export const folderOfRules = ({ gitDir, commonDir }: Repository, name: string): string =>
  name === "exclude" || name === "attributes" ? commonDir : gitDir;

const textWithin = (root: string, path: string): string =>
  lstatWithin(root, path) ? textIfPresent(onDisk(root, path)) : "";

/** A repository's own config could name any file of the user's, so there only baton's copy counts. */
function usersAttributes(
  config: GitConfig,
  repository: Repository | undefined,
  { HOME = "", XDG_CONFIG_HOME }: Variables,
) {
  if (repository && config.get("core.attributesfile") === join(repository.gitDir, "info/user-attributes"))
    return textWithin(repository.gitDir, "info/user-attributes");
  const named = config.trusted.get("core.attributesfile")?.replace(/^~(?=\/)/, () => HOME);
  return tryReadText(resolve(HOME, named ?? join(XDG_CONFIG_HOME || ".config", "git/attributes"))) ?? "";
}

/** Those that hold more than comments. With no repository, the user's own. */
export function rulesOf(config: GitConfig, repository: Repository | undefined, user: Variables): Rules {
  const own = (["exclude", "attributes", "sparse-checkout"] as const).map((name) => [
    name,
    repository ? withoutBlock(textWithin(folderOfRules(repository, name), `info/${name}`)) : "",
  ]);
  const all = [...own, ["user-attributes", usersAttributes(config, repository, user)]];
  return Object.fromEntries(all.filter(([, text = ""]) => /^[^#\s]/m.test(text)));
}

/** The files to write. A folder that has not had the project's rules keeps its own, and gains the arriving lines. */
export function ruleChanges(
  theirs: Rules | undefined,
  mine: Rules,
  base: Rules | undefined,
  isNewTree: boolean,
): Rules {
  const wanted = (name: RuleFile): string => {
    const [arriving, own] = [theirs?.[name] ?? "", mine[name] ?? ""];
    if (base) return own === (base[name] ?? "") ? arriving : own;
    if (name === "sparse-checkout") return isNewTree ? arriving : own;
    if (name === "user-attributes" || !own) return arriving;
    const known = own.split("\n");
    const more = arriving.split("\n").filter((line) => line !== "" && !known.includes(line));
    return more.length > 0 ? `${own.trimEnd()}\n${more.join("\n")}\n` : own;
  };
  const names: RuleFile[] = theirs ? ["exclude", "attributes", "sparse-checkout", "user-attributes"] : [];
  return Object.fromEntries(
    names.flatMap((name) => (wanted(name) === (mine[name] ?? "") ? [] : [[name, wanted(name)]])),
  );
}

const isDefined = (config: GitConfig, filter: string): boolean =>
  !!(config.get(`filter.${filter}.clean`) || config.get(`filter.${filter}.process`));

const isRequired = (config: GitConfig, filter: string): boolean => config.get(`filter.${filter}.required`) === "true";

/** Those that an attribute names, and that the config defines or insists on. */
export function filtersOf(config: GitConfig, top: string, tracked: string[], rules: Rules): string[] {
  if (config.all(/^filter\./).length === 0) return [];
  const files = new Set([".gitattributes", ...tracked.filter((path) => path.endsWith("/.gitattributes"))]);
  const texts = [rules.attributes, rules["user-attributes"], ...[...files].map((path) => textWithin(top, path))];
  const named = [...texts.join("\n").matchAll(/^(?![ \t]*#).*\sfilter=([^\0- ]+)/gm)].map(([, name = ""]) => name);
  return [...new Set(named)].filter((name) => isDefined(config, name) || isRequired(config, name)).sort();
}

const hasLfs = (): boolean => Bun.which("git-lfs", { PATH: process.env.PATH }) !== null;

/** The source's filters that this computer cannot run. `maySetUp`: git-lfs need only be installed. */
export const missingFilters = (filters: Checkout["filters"] = [], config: GitConfig, maySetUp = true): string[] =>
  filters.filter((name) =>
    name === "lfs" ? !hasLfs() || !(maySetUp || isDefined(config, name)) : !isDefined(config, name),
  );

/** Those of the filters that a new repository here would lack. */
export async function filtersLacked({ root, userHome }: Home, filters: string[]): Promise<string[]> {
  if (filters.length === 0) return [];
  const none = join(root, "none");
  const config = await configIn({ top: root, gitDir: none, commonDir: none }, { ...process.env, HOME: userHome });
  return missingFilters(filters, config);
}

/**
 * Left to itself, git stores a file as it is when its filter is missing or fails, which for git-crypt is the secret in
 * plain text. With `required` it refuses.
 */
export function filterChanges(
  { filters = [] }: Checkout,
  config: GitConfig,
  missing: string[],
  isNewTree: boolean,
): SettingChange[] {
  return filters.flatMap((name) => {
    const setsUp = name === "lfs" && !missing.includes(name) && !isDefined(config, name);
    const insists = (isNewTree || missing.includes(name)) && !isRequired(config, name);
    return Object.entries(setsUp ? LFS_FILTER : insists ? { required: "true" } : {}).map(([key, value]) => ({
      key: `filter.${name}.${key}`,
      values: [value],
      isOfTree: true,
    }));
  });
}

/** Those of the index's paths that pass through one of these filters. */
export async function filteredBy(repository: Repository, filters: string[], paths: string[]): Promise<string[]> {
  if (filters.length === 0) return [];
  const settings: [string, string][] = [["core.attributesFile", join(repository.gitDir, "info/user-attributes")]];
  const fields = await git(repository, ["check-attr", "--cached", "-z", "--stdin", "filter"], {
    input: paths,
    settings,
  });
  return fields.filter((_, at) => at % 3 === 0 && filters.includes(fields[at + 2] ?? ""));
}
