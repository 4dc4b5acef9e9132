/** What a repository's files say about it. Nothing here starts a process. */
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Variables } from "../home/home";
import { textOf } from "../sandbox/disk";
import { textIn } from "../workspace/disk";

export interface Repository {
  /** The top of the working tree. */
  top: string;
  /** Holds HEAD and the index. */
  gitDir: string;
  /** Holds objects, branches and config. It differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** The repository whose working tree starts exactly at this folder. */
export function repositoryAt(top: string): Repository | undefined {
  const pointer = /^gitdir: (.+)/.exec(textIn(join(top, ".git")))?.[1];
  const gitDir = resolve(top, pointer ?? ".git");
  if (!existsSync(join(gitDir, "HEAD"))) return undefined;
  return { top, gitDir, commonDir: resolve(gitDir, textIn(join(gitDir, "commondir")).trim()) };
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
    ...(textOf(file) ?? "").matchAll(/^\s*excludesfile\s*=[ \t]*(?:"(.*?)"|([^#;\r\n]*))/gim),
  ]);
  const [, quoted, bare] = settings.at(-1) ?? [];
  const named = (quoted ?? bare?.trim())?.replace(/^~(?=\/)/, () => home);
  return textOf(resolve(home, named ?? join(folder, "ignore"))) ?? "";
}

/** The repository is named by its origin, with any credentials removed, or else by its folder. */
export async function describeRepository(folder: string): Promise<{ repository?: string; branch?: string }> {
  const found = repositoryAround(folder);
  if (!found) return {};
  const origin = /^\s*\[remote "origin"\][^[]*?^\s*url\s*=\s*(.+)/m.exec(textIn(join(found.commonDir, "config")))?.[1];
  const head = textIn(join(found.gitDir, "HEAD")).trim();
  const branch = /^ref: refs\/heads\/(.+)/.exec(head)?.[1] ?? `detached at ${head.slice(0, 7)}`;
  return {
    repository: origin?.trim().replace(/(?<=:\/\/).*@|\?.*/g, "") ?? basename(found.top),
    // A repository that keeps its refs in a reftable has this placeholder for a HEAD.
    branch: branch === ".invalid" ? undefined : branch,
  };
}
