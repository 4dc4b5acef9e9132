/** Which protected paths git may change, in a command that rewrites a working tree. */
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import { followDotGit, isGenuine, type Repository } from "../../git/repository";
import { pathAndParents, tryLstat } from "../../os/fs";
import { isPublicFile } from "../../workspace/secret-files";
import { unchangedAmong } from "./git-history";
import { isSmallEnough } from "./git-tree";

/** The one of `repositories` whose working tree holds this path. */
function treeOf(path: string, repositories: Repository[]): Repository | undefined {
  const top = pathAndParents(dirname(path)).find(followDotGit);
  return repositories.find((repository) => repository.top === top && isGenuine(repository));
}

/** The one of `repositories` whose config this is, or in whose working tree it lies, if it can be checked afterwards. */
export function repositoryToUnlock(path: string, repositories: Repository[]): Repository | undefined {
  const configured = repositories.find((one) => path === join(one.commonDir, "config") && isGenuine(one));
  if (configured) return tryLstat(path)?.isFile() ? configured : undefined;
  const tree = treeOf(path, repositories);
  if (!tree || relative(tree.top, path).split("/").includes(".git")) return undefined;
  const holdsGit = ({ commonDir }: Repository) => isWithin(commonDir, path) || isWithin(path, commonDir);
  return !repositories.some(holdsGit) && isSmallEnough(path) ? tree : undefined;
}

/** `git show` gives any command a committed file, so git's own commands lose nothing by having it in place. */
export async function committedAmong(secrets: string[], repositories: Repository[]): Promise<string[]> {
  const committed: string[] = [];
  for (const [tree, paths] of Map.groupBy(secrets, (path) => treeOf(path, repositories))) {
    if (!tree) continue;
    const names = paths.map((path) => relative(tree.top, path));
    committed.push(...(await unchangedAmong(tree, names)).map((name) => join(tree.top, name)));
  }
  return committed.filter((path) => !isPublicFile(path));
}
