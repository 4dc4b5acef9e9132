/** Where a task's own worktree is, and what it was made from. That is kept beside it, out of the task's reach. */
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { GitConfig } from "../git/config";
import { isGenuine, type Repository, repositoryAround, repositoryAt } from "../git/repository";
import { withoutFilters, withoutHooks } from "../git/run-git";
import type { Home } from "../home/home";
import { realPathOf, textIfPresent, tryReaddir, writeAtomically } from "../os/fs";
import type { Variables } from "../os/variables";

const Worktree = z.object({
  task: z.string(),
  /** The top of the working tree that it was made from, and its own. */
  project: z.string(),
  top: z.string(),
  /** The folder that the task was started in, from the top of either. */
  inner: z.string(),
  branch: z.string(),
  /** The commit that it began at. */
  base: z.string(),
  madeAt: z.number(),
  /** The secret files that `.worktreeinclude` lists, and that were not copied. */
  withheld: z.array(z.string()),
  isRemoved: z.optional(z.boolean()),
});
export type Worktree = z.infer<typeof Worktree>;

export const worktreesIn = (home: Home): string => realPathOf(home.worktrees);
export const noteOf = (home: Home, task: string): string => join(worktreesIn(home), `${task}.json`);
export const workspaceOf = ({ top, inner }: Worktree): string => join(top, inner);
export const projectFolderOf = ({ project, inner }: Worktree): string => join(project, inner);

export function worktreeOf(home: Home, task: string): Worktree | undefined {
  const text = textIfPresent(noteOf(home, task));
  return text ? Worktree.parse(JSON.parse(text)) : undefined;
}

/** The one that holds a folder, whichever task works there. A fork shares its original's. */
export function worktreeAround(home: Home, folder: string): Worktree | undefined {
  const [task = ""] = relative(worktreesIn(home), folder).split(/[\\/]/);
  return /^[0-9a-f]+$/.test(task) ? worktreeOf(home, task) : undefined;
}

export const allWorktrees = (home: Home): Worktree[] =>
  tryReaddir(worktreesIn(home)).flatMap(
    (name) => (name.endsWith(".json") && worktreeOf(home, name.slice(0, -5))) || [],
  );

export const saveWorktree = (home: Home, worktree: Worktree): void =>
  writeAtomically(noteOf(home, worktree.task), JSON.stringify(worktree));

/** Throws a `Refusal` if a folder is in no repository that can have a worktree. */
export function projectAround(folder: string): Repository {
  const repository = repositoryAround(folder);
  if (repository && isGenuine(repository)) return repository;
  throw new Refusal(`A worktree needs a git repository, and ${folder} is in none. Start the task without one.`);
}

/** Throws a `Refusal` if either is gone, or they no longer belong together. */
export function repositoriesOf({ project, top }: Worktree): { project: Repository; own: Repository } {
  const [theirs, own] = [repositoryAt(project), repositoryAt(top)];
  if (!theirs) throw new Refusal(`The repository ${project} is gone. The task's files are in ${top}.`);
  if (own && isGenuine(own) && own.commonDir === theirs.commonDir) return { project: theirs, own };
  throw new Refusal(
    existsSync(top) ? `${top} is no longer a worktree of ${project}.` : `The task's worktree, ${top}, is gone.`,
  );
}

/**
 * With these, git writes files as it does for the user: their own filters, such as git-lfs, and line ends apply. A
 * filter or a hook that only the repository's config names does not run, since that may be a stranger's.
 */
export async function checkoutSettings(repository: Repository, variables: Variables): Promise<[string, string][]> {
  const config = await GitConfig.read({ variables, workspace: repository.top }, repository.top);
  const filters = config.trusted.all(/^filter\./);
  const ends = config.all(/^core\.(autocrlf|eol|symlinks)$/);
  return [
    ...(await withoutFilters(repository)),
    ...(await withoutHooks(repository)),
    ...[...filters, ...ends].map(({ key, value }): [string, string] => [key, value]),
  ];
}
