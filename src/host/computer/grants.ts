/** The grants that the user writes down: the paths in them, and the standing ones in the config. */
import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { type Boundary, kindOf, nameIn } from "../../task/boundary";
import { isWithin } from "../../task/policy/paths";
import type { Standing } from "../../task/policy/standing";
import type { Config } from "../home/config";
import { realPathOf, tryLstat } from "../os/fs";
import type { Variables } from "../os/variables";

const realOf = (path: string, folder: string, { HOME = homedir() }: Variables): string =>
  realPathOf(
    resolve(
      folder,
      path.replace(/^~(?=\/|$)/, () => HOME),
    ),
  );

/** Spells a boundary's path as needs do: a folder by its real path, and a secret file from the workspace if it is in it. */
export function withRealPath(boundary: Boundary, workspace: string, variables: Variables): Boundary {
  const kind = kindOf(boundary);
  if ((kind !== "read" && kind !== "write" && kind !== "secret") || nameIn(boundary) === "") return boundary;
  const real = realOf(nameIn(boundary), workspace, variables);
  return `${kind}:${kind === "secret" && isWithin(`${workspace}/`, real) ? relative(workspace, real) : real}`;
}

/** For one that the user has just typed. */
export function checkedGrant(given: Boundary, workspace: string, variables: Variables): Boundary {
  const boundary = withRealPath(given, workspace, variables);
  if (kindOf(boundary) !== "write") return boundary;
  if (nameIn(boundary) === "/") throw new Refusal("The whole disk cannot be added. Name a folder, or allow host.");
  if (!tryLstat(nameIn(boundary))?.isDirectory())
    throw new Refusal(`There is no folder ${nameIn(boundary)} to add. Make it first.`);
  return boundary;
}

/** The innermost folder's mode holds, and the grants of all the folders around the workspace add up. */
export function standingFor(config: Config, workspace: string, variables: Variables): Standing {
  const around = Object.entries(config.folders)
    .map(([folder, table]) => ({ ...table, folder: realOf(folder, "/", variables) }))
    .filter(({ folder }) => isWithin(folder, workspace))
    .sort((a, b) => a.folder.length - b.folder.length);
  const tables = [config, ...around];
  return {
    mode: tables.findLast(({ mode }) => mode)?.mode ?? "ask",
    allow: [
      ...new Set(tables.flatMap(({ allow }) => allow).map((boundary) => withRealPath(boundary, workspace, variables))),
    ],
  };
}
