/** Which folder a task gets on this device, and where a handoff may never write. */
import { accessSync, constants, existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import type { PastFolder } from "../../../agent/transfer/lineage";
import { isSecretPath, isWithin } from "../../../task/policy/paths";
import { repositoryAt } from "../../git/repository";
import type { Home } from "../../home/home";
import { folded, isGitName, parentOf, rawPath } from "../../os/file-names";
import { hasCode, lstatIfPresent, realPathOf } from "../../os/fs";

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

export function chooseTarget(home: Home, task: string, dir: string | undefined, stays: PastFolder[]): PastFolder {
  const managed = join(realPathOf(home.workspaces), task);
  const stayAt = (workspace: string) => stays.find((stay) => stay.workspace === workspace);
  if (dir === undefined) {
    const [last] = stays;
    return last && existsSync(last.workspace) ? last : (stayAt(managed) ?? { workspace: managed });
  }
  const expanded = dir.replace(/^~(?=\/|$)/, () => homedir());
  if (!isAbsolute(expanded) || dir.includes("\0")) throw new Refusal(`--dir must be a full path, and ${dir} is not.`);
  const workspace = realPathOf(resolve(expanded));
  if (lstatIfPresent(workspace)?.isDirectory() === false)
    throw new Refusal(`${dir} is not a folder. Choose another --dir.`);
  const known = stayAt(workspace);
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

/** A managed folder that does not exist yet. */
export function freshFolder(home: Home, task: string): string {
  const first = join(realPathOf(home.workspaces), task);
  let folder = first;
  for (let count = 2; lstatIfPresent(folder); count++) folder = `${first}-${count}`;
  return folder;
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
