/** Finds a clone of the task's project that this computer has already, so that only the difference need travel. */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { type Checkout, tipsOf } from "../../../agent/transfer/checkout";
import { isWithin } from "../../../task/policy/paths";
import { projectAt } from "../../git/addresses";
import { configValues, repositoryAt } from "../../git/repository";
import type { Home } from "../../home/home";
import { realPathOf, textIfPresent } from "../../os/fs";
import { foldersUnder } from "../find-folder";
import { lookUp } from "./pack";
import { type Reading, readRepository, userOf } from "./read";
import { rethrowUnlessRefusal } from "./scratch";
import { isPartial, projectsIn } from "./settings";

export interface Project {
  checkout: Checkout;
  /** Its folder on the computer where the task began. */
  folder: string;
  /** The folders that tasks have used on this computer, which may lie outside the user's home. */
  known: string[];
}

/** Whether all its objects are in its own folder, for another repository to use. */
export const canLend = ({ repository, checkout }: Reading, theirs: Checkout): boolean =>
  checkout.format === theirs.format &&
  checkout.shallow.length === 0 &&
  !isPartial(checkout) &&
  !existsSync(join(repository.commonDir, "objects/info/alternates"));

/** It shares a remote with the project, was cloned from its folder, or has its name and one of its commits. */
export async function findClone(home: Home, { checkout, folder, known }: Project): Promise<Reading | undefined> {
  const projects = projectsIn(checkout.settings);
  const isProject = (address: string) => projects.includes(projectAt(address)) || projectAt(address).endsWith(folder);
  const own = realPathOf(home.root);
  const searched = foldersUnder(home.userHome).flatMap(({ path, isRepository }) => (isRepository ? [path] : []));
  for (const tops of [new Set(known), searched])
    for (const top of tops) {
      const repository = isWithin(own, top) || top === realPathOf(home.userHome) ? undefined : repositoryAt(top);
      if (repository?.commonDir !== join(top, ".git")) continue;
      const remotes = textIfPresent(join(repository.commonDir, "config")).match(/^\s*\[remote [^[]*/gm) ?? [];
      const isNamed = configValues(remotes.join("\n"), "url").some(isProject);
      if (!isNamed && basename(top) !== basename(folder)) continue;
      const found = await readRepository(repository, userOf(home)).catch(rethrowUnlessRefusal);
      if (found && canLend(found, checkout) && (isNamed || (await lookUp(repository, tipsOf(checkout))).size > 0))
        return found;
    }
  return undefined;
}
