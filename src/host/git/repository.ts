/** Finds a git repository, and reads what its files say about it. Nothing here starts a process. */
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../../task/policy/paths";
import { textIfPresent, tryLstat, tryReadText, tryRealpath } from "../os/fs";
import type { Variables } from "../os/variables";

export interface Repository {
  /** The top of the working tree. */
  top: string;
  /** Holds HEAD and the index. */
  gitDir: string;
  /** Holds objects, branches and config. It differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** The real path that a one-line pointer file names after `prefix`. */
function pointerIn(file: string, prefix = ""): string | undefined {
  const text = tryReadText(file);
  return text?.startsWith(prefix) ? tryRealpath(resolve(dirname(file), text.slice(prefix.length).trim())) : undefined;
}

/** The values of a key in a config file's text, in any section. */
export const configValues = (config: string, key: string): string[] =>
  [...config.matchAll(new RegExp(`^\\s*${key}\\s*=\\s*"?(.*?)"?\\s*$`, "gim"))].flatMap(([, value]) => value || []);

/**
 * Where a folder's `.git` leads, even if no working repository is there yet. A `commondir` file counts only if it names
 * the place that git itself would: two folders above a linked worktree's own.
 */
export function followDotGit(top: string): Repository | undefined {
  const dotGit = join(top, ".git");
  const stats = tryLstat(dotGit);
  if (!stats) return undefined;
  if (stats.isDirectory()) return { top, gitDir: dotGit, commonDir: dotGit };
  const gitDir = stats.isFile() ? pointerIn(dotGit, "gitdir:") : tryRealpath(dotGit);
  if (!gitDir) return undefined;
  const main = dirname(dirname(gitDir));
  return { top, gitDir, commonDir: pointerIn(join(gitDir, "commondir")) === main ? main : gitDir };
}

/**
 * Whether this is a plain clone, or a linked worktree or submodule whose git folder names `top` as its own. Any
 * command can write a `.git` or `commondir` file that points at another of the user's repositories.
 */
export function isGenuine({ top, gitDir, commonDir }: Repository): boolean {
  const dotGit = join(top, ".git");
  if (gitDir !== commonDir) {
    const isListed = basename(dirname(gitDir)) === "worktrees" && !isWithin(top, gitDir);
    return isListed && pointerIn(join(gitDir, "gitdir")) === dotGit && !!tryLstat(join(commonDir, "objects"));
  }
  if (tryLstat(join(gitDir, "commondir"))) return false;
  if (gitDir === dotGit) return true;
  return configValues(tryReadText(join(gitDir, "config")) ?? "", "worktree").some(
    (tree) => resolve(gitDir, tree) === top,
  );
}

/** The repository whose working tree starts exactly at this folder. */
export function repositoryAt(top: string): Repository | undefined {
  const found = followDotGit(top);
  return found && existsSync(join(found.gitDir, "HEAD")) ? found : undefined;
}

export function repositoryAround(folder: string): Repository | undefined {
  return repositoryAt(folder) ?? (dirname(folder) === folder ? undefined : repositoryAround(dirname(folder)));
}

/** The rules of the user's own ignore file, which holds in every repository. A config's includes are not followed. */
export function globalIgnores({ HOME, USERPROFILE, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL }: Variables): string {
  const home = HOME || USERPROFILE;
  if (!home) return "";
  const folder = join(XDG_CONFIG_HOME || join(home, ".config"), "git");
  const configs = GIT_CONFIG_GLOBAL ? [GIT_CONFIG_GLOBAL] : [join(folder, "config"), join(home, ".gitconfig")];
  const settings = configs.flatMap((file) => [
    ...(tryReadText(file) ?? "").matchAll(/^\s*excludesfile\s*=[ \t]*(?:"(.*?)"|([^#;\r\n]*))/gim),
  ]);
  const [, quoted, bare] = settings.at(-1) ?? [];
  const named = (quoted ?? bare?.trim())?.replace(/^~(?=\/)/, () => home);
  return tryReadText(resolve(home, named ?? join(folder, "ignore"))) ?? "";
}

export function branchOf({ gitDir }: Repository): string | undefined {
  const head = textIfPresent(join(gitDir, "HEAD")).trim();
  const branch = /^ref: refs\/heads\/(.+)/.exec(head)?.[1] ?? `detached at ${head.slice(0, 7)}`;
  // A repository that keeps its refs in a reftable has this placeholder for a HEAD.
  return branch === ".invalid" ? undefined : branch;
}

/** The repository is named by its origin, with any credentials removed, or else by its folder. */
export async function describeRepository(
  folder: string,
): Promise<{ repository?: string; branch?: string; enclosing?: string }> {
  const found = repositoryAround(folder);
  if (!found) return {};
  const origin = /^\s*\[remote "origin"\][^[]*?^\s*url\s*=\s*(.+)/m.exec(
    textIfPresent(join(found.commonDir, "config")),
  )?.[1];
  return {
    repository: origin?.trim().replace(/(?<=:\/\/).*@|\?.*/g, "") ?? basename(found.top),
    branch: branchOf(found),
    enclosing: found.top === folder ? undefined : found.top,
  };
}
