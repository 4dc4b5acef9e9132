/** The instruction files on this computer's disk. */
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { utf8 } from "../../../sync/bytes";
import { GUIDE_NAMES, guidesFrom } from "../../agent/loop/instructions";
import { isSecretPath, isWithin } from "../../task/policy/paths";

const upwardsFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upwardsFrom(dirname(folder))];

export function instructionsOf(workspace: string) {
  const folders = upwardsFrom(workspace);
  /** As in git, a repository that someone else owns above the workspace does not count. */
  const isRoot = (folder: string) =>
    existsSync(join(folder, ".git")) && statSync(join(folder, ".git")).uid === statSync(workspace).uid;
  const depth = () => Math.max(0, folders.findIndex(isRoot));

  return guidesFrom({
    workspace,
    depth,
    /** A repository could make one a link to any of the user's files, so only its own plain files count. */
    async start(name, most) {
      const path = join(workspace, name);
      if (!existsSync(path) || !statSync(path).isFile()) return undefined;
      const real = realpathSync(path);
      const mayBeAbove = GUIDE_NAMES.includes(basename(real)) || !isWithin(workspace, path);
      if (!isWithin(folders[mayBeAbove ? depth() : 0] ?? workspace, real) || isSecretPath(real)) return undefined;
      const file = Bun.file(real);
      const bytes = await file
        .slice(0, most)
        .bytes()
        .catch(() => utf8("[It cannot be read.]"));
      return { bytes, size: file.size };
    },
  });
}
