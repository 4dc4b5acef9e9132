/** Reads the files of a set-up: the user's own, and a repository's, which anyone may have written. */
import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { fileText } from "../../../sync/text-encoding";
import type { Scope } from "../../agent/instructions/instructions";
import { isPrivatePath, isSecretPath, isWithin } from "../../task/policy/paths";
import type { ToolContext } from "../home/tool-context";
import { userFoldersOf, withTilde } from "../home/user-folders";
import { ifAccessible, pathAndParents, readInto, tryLstat, tryReaddir, tryRealpath } from "../os/fs";
import { offLimits } from "../tools/locate";

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_LISTED_DEPTH = 6;
/** Links can make a folder hold itself many times over. */
const MAX_LISTED_ENTRIES = 2000;
const UNLISTED = ["node_modules", ".venv", ".git"];
/** A link in a workspace may lead to one of these anywhere in its repository. */
const SHARED_NAMES = ["AGENTS.md", "CLAUDE.md", "SKILL.md"];

/** The workspace and each folder above it, up to its repository's root. As in git, someone else's does not count. */
export function projectFoldersOf(workspace: string): string[] {
  const folders = [...pathAndParents(workspace), "/"];
  const isRoot = (folder: string) => {
    const dotGit = join(folder, ".git");
    return existsSync(dotGit) && tryLstat(dotGit)?.uid === tryLstat(workspace)?.uid;
  };
  return folders.slice(0, Math.max(0, folders.findIndex(isRoot)) + 1);
}

/**
 * The real path of a regular file, unless it is secret. A repository could make one a link to any of the user's files, so
 * of a project's only its own count.
 */
export function realFileOf(context: ToolContext, scope: Scope, path: string): string | undefined {
  const real = tryRealpath(path);
  if (!real || !tryLstat(real)?.isFile() || isSecretPath(real)) return undefined;
  if (scope === "user") return real;
  const { workspace } = context;
  const root = projectFoldersOf(workspace).at(-1) ?? workspace;
  const mayBeAbove = SHARED_NAMES.includes(basename(real)) || !isWithin(workspace, path);
  const { user } = userFoldersOf(context);
  const isClosed =
    relative(root, real).toLowerCase().split("/").includes(".git") ||
    isPrivatePath(real, root, tryRealpath(user) ?? user) ||
    offLimits(context)(real);
  return isWithin(mayBeAbove ? root : workspace, real) && !isClosed ? real : undefined;
}

/** At most `most` bytes of a file. Undefined if this user may not read it. */
export function startOf(real: string, most: number): { bytes: Uint8Array; size: number } | undefined {
  const size = tryLstat(real)?.size ?? 0;
  const buffer = new Uint8Array(Math.min(size, most));
  return ifAccessible(() => ({ bytes: buffer.subarray(0, readInto(buffer, real, 0)), size }));
}

/** The text with LF line ends. Throws a `Refusal` if it cannot be had whole. */
export function wholeText(real: string): string {
  const file = startOf(real, MAX_FILE_BYTES);
  if (!file) throw new Refusal(`${real} cannot be read. Check its permissions.`);
  if (file.size > MAX_FILE_BYTES) throw new Refusal(`${real} is over the limit of ${MAX_FILE_BYTES >> 20} MB.`);
  return fileText(file.bytes).replace(/\r\n?/g, "\n");
}

/** The paths, from `folder`, of the files under it at any depth, in order of name. Links are followed. */
export function filesUnder(folder: string, withHidden = false): string[] {
  let left = MAX_LISTED_ENTRIES;
  const seen = new Set<string>();
  function walk(prefix: string, depth: number): string[] {
    const real = tryRealpath(join(folder, prefix));
    if (!real || depth === 0 || seen.has(real)) return [];
    seen.add(real);
    return tryReaddir(real)
      .sort()
      .flatMap((name) => {
        const stats = left-- > 0 && !UNLISTED.includes(name) && tryLstat(tryRealpath(join(real, name)) ?? "");
        if (!stats || (name.startsWith(".") && !withHidden)) return [];
        return stats.isDirectory() ? walk(`${prefix}${name}/`, depth - 1) : prefix + name;
      });
  }
  return walk("", MAX_LISTED_DEPTH);
}

export const markdownUnder = (folder: string): string[] => filesUnder(folder).filter((path) => /\.md$/i.test(path));

/** How people and models know a file of a set-up. */
export const shownPath = (context: ToolContext, scope: Scope, path: string): string =>
  scope === "user" ? withTilde(context, path) : relative(context.workspace, path);
