/** The grants that the user writes down: the paths in them, and the standing ones in the config. */
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { type Boundary, kindOf, nameIn } from "../../task/boundary";
import { isWithin } from "../../task/policy/paths";
import type { Standing } from "../../task/policy/standing";
import { type Config, tablesAround } from "../home/config";
import { pathAndParents, realPathOf, tryLstat } from "../os/fs";
import type { Variables } from "../os/variables";

const expanded = (path: string, folder: string, { HOME = homedir() }: Variables): string =>
  resolve(
    folder,
    path.replace(/^~(?=\/|$)/, () => HOME),
  );

/** Links are followed as far as the workspace. One inside it may have come with a repository, or from a command. */
function realUpTo(workspace: string, path: string): string {
  const entry = pathAndParents(path).findLast((outer) => isWithin(workspace, realPathOf(outer)));
  return entry ? join(realPathOf(entry), relative(entry, path)) : realPathOf(path);
}

/** Spells a boundary's path as needs do: a folder by its real path, and a secret file from the workspace if it is in it. */
function withPath(
  boundary: Boundary,
  workspace: string,
  variables: Variables,
  follow: (path: string) => string,
): Boundary {
  const kind = kindOf(boundary);
  if ((kind !== "read" && kind !== "write" && kind !== "secret") || nameIn(boundary) === "") return boundary;
  const real = follow(expanded(nameIn(boundary), workspace, variables));
  return `${kind}:${kind === "secret" && isWithin(`${workspace}/`, real) ? relative(workspace, real) : real}`;
}

/** For one that the user has just typed. */
export function checkedGrant(given: Boundary, workspace: string, variables: Variables): Boundary {
  const boundary = withPath(given, workspace, variables, realPathOf);
  const isLinked = boundary !== withPath(given, workspace, variables, (path) => realUpTo(workspace, path));
  if (isLinked && kindOf(boundary) !== "read")
    throw new Refusal(`${nameIn(given)} is a link in the workspace. If you mean where it leads, allow ${boundary}.`);
  if (kindOf(boundary) !== "write") return boundary;
  if (nameIn(boundary) === "/") throw new Refusal("The whole disk cannot be added. Name a folder, or allow host.");
  // A file in the workspace is read-only if it is too large to copy.
  const stats = tryLstat(nameIn(boundary));
  if (!stats?.isDirectory() && !(stats && isWithin(workspace, nameIn(boundary))))
    throw new Refusal(`There is no folder ${nameIn(boundary)} to add. Make it first.`);
  return boundary;
}

/**
 * The innermost folder's mode holds, and the grants of all the folders around the workspace add up.
 * A worktree has those of its `project`.
 */
export function standingFor(config: Config, workspace: string, variables: Variables, project = workspace): Standing {
  const tables = [config, ...tablesAround(config, project, variables.HOME ?? homedir())];
  const spelt = (boundary: Boundary) => withPath(boundary, workspace, variables, (path) => realUpTo(workspace, path));
  return {
    mode: tables.findLast(({ mode }) => mode)?.mode ?? "ask",
    allow: [...new Set(tables.flatMap(({ allow }) => allow).map(spelt))],
  };
}
