/** Which folder a task gets on this device, and where a handoff may never write. */
import { accessSync, constants, existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import type { PastFolder } from "../../../agent/transfer/lineage";
import { mayTravel } from "../../../agent/transfer/path";
import { isSecretPath, isWithin, runsLater } from "../../../task/policy/paths";
import { repositoryAt } from "../../git/repository";
import type { Home } from "../../home/home";
import { folded, isGitName, parentOf, rawPath } from "../../os/file-names";
import { hasCode, lstatIfPresent, realPathOf, tryReaddir } from "../../os/fs";
import { whereIs } from "../find-folder";

const HOME_DOT_FILE = /^\/(root|(home|users|var\/home)\/[^/]+)\/\./;

/** The result says why a real, absolute path is no place for a task's files, if it is not. */
function pathChecker(home: Home): (path: string) => string | undefined {
  const batons = [home.root, home.config, dirname(home.socket)].map((path) => folded(realPathOf(path)));
  const dotted = folded(`${join(realPathOf(homedir()), "/")}.`);
  return (given) => {
    const path = folded(given);
    if (batons.some((own) => isWithin(own, path))) return "is baton's own";
    if (path.startsWith(dotted) || HOME_DOT_FILE.test(path)) return "is among a home folder's dot-files";
    return undefined;
  };
}

/** A stay whose folder has been renamed or moved has its new path. `project` is the folder where the task began. */
export function chooseTarget(
  home: Home,
  task: string,
  dir: string | undefined,
  stays: PastFolder[],
  project = "",
): PastFolder {
  const moved = (hint?: string) =>
    stays.values().map((stay) => ({ ...stay, workspace: whereIs(home, task, stay.workspace, hint) }));
  if (dir === undefined) {
    const [last] = moved();
    if (last && existsSync(last.workspace)) return last;
    const own = join(realPathOf(home.workspaces), task);
    const earlier = stays.find(({ workspace }) => isWithin(own, workspace) && existsSync(workspace));
    return earlier ?? { workspace: freshFolder(home, task, project) };
  }
  const expanded = dir.replace(/^~(?=\/|$)/, () => homedir());
  if (!isAbsolute(expanded) || dir.includes("\0")) throw new Refusal(`--dir must be a full path, and ${dir} is not.`);
  const workspace = realPathOf(resolve(expanded));
  if (lstatIfPresent(workspace)?.isDirectory() === false)
    throw new Refusal(`${dir} is not a folder. Choose another --dir.`);
  const known = moved(workspace).find((stay) => stay.workspace === workspace);
  if (known) return known;

  const holdsHome = [homedir(), home.root].some((own) => isWithin(folded(workspace), folded(realPathOf(own))));
  const isPrivate = workspace.split("/").some(isGitName) || isSecretPath(`${workspace}/`);
  const flaw =
    pathChecker(home)(workspace) ??
    pathChecker(home)(resolve(expanded)) ??
    (holdsHome ? "holds the home folder or baton's own" : isPrivate && "holds git's or secret files");
  if (flaw) throw new Refusal(`${dir} ${flaw}. Choose another --dir.`);
  return { workspace };
}

export const isManaged = (home: Home, folder: string): boolean => isWithin(realPathOf(home.workspaces), folder);

/** A managed folder that does not exist yet. It has the project's name, by which tools such as Docker Compose go. */
export function freshFolder(home: Home, task: string, project: string): string {
  const given = project.split(/[\\/]/).findLast(Boolean)?.toWellFormed() ?? "";
  const isUsable =
    mayTravel(given) && !/[<>:"|?*\p{Cc}]/u.test(given) && !isSecretPath(`${given}/`) && !runsLater(given);
  const first = join(realPathOf(home.workspaces), task);
  let parent = first;
  for (let count = 2; tryReaddir(parent).length > 0; count++) parent = `${first}-${count}`;
  return join(parent, isUsable ? given : "project");
}

/** Refuses now, while the handoff can still be declined, what could not or must not be written after the release. */
export function checkPaths(home: Home, workspace: string, paths: string[]): void {
  const check = pathChecker(home);
  // A task that the user began among the dot-files, or that lives in a managed folder, may go back there.
  const isExempt = check(workspace) !== undefined;
  const batonRoot = realPathOf(home.root);
  const repository = repositoryAt(workspace);
  const closed = [repository?.gitDir, repository?.commonDir, isWithin(batonRoot, workspace) ? undefined : batonRoot]
    .filter((folder) => folder !== undefined)
    .map((folder) => folded(realPathOf(folder)));
  const folders = new Set([workspace]);
  for (const path of paths) {
    const full = `${workspace}/${path}`;
    const isClosed = closed.some((folder) => isWithin(folder, folded(full)));
    const flaw = isClosed ? "is git's or baton's own" : !isExempt && check(full);
    if (flaw) throw new Refusal(`A handoff may not write ${full}, which ${flaw}. Choose another --dir.`);
    folders.add(parentOf(full));
  }
  // A folder that is yet to be made needs the one above it. The loop reaches what it adds.
  for (const folder of folders) {
    if (existsSync(rawPath(folder))) checkWritable(folder);
    else folders.add(dirname(folder));
  }
}

function checkWritable(folder: string): void {
  try {
    accessSync(rawPath(folder), constants.W_OK);
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTDIR"))
      throw new Refusal(`${folder} cannot be written to. Change its permissions, or choose another --dir.`);
  }
}
