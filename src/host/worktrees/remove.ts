/** Removes a worktree, but only one that holds nothing unmerged. */
import { existsSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { same } from "../../agent/history/version";
import { isWithin } from "../../task/policy/paths";
import { hasEnded } from "../../task/state";
import type { Summary } from "../../task/view/summary";
import { repositoryAt } from "../git/repository";
import { git, withoutHooks } from "../git/run-git";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import { isRebuilt } from "../workspace/generated";
import { lstatWithin, readVersion } from "../workspace/version";
import { type WalkEntry, walk } from "../workspace/walk";
import { unapplied } from "./apply";
import { worktreeQueue } from "./create";
import { allWorktrees, noteOf, repositoriesOf, saveWorktree, type Worktree, worktreeOf } from "./worktree";

/** A merged worktree stays for this long after its task's last use, in case the user goes on with it. */
export const KEPT_MS = 24 * 3_600_000;

/** The tasks of the device whose key is `self`, and the environment that git is found by. */
export interface Surroundings {
  home: Home;
  self: string;
  tasks(): Summary[];
  variables: Variables;
}

/** The first few of the ignored files and nested repositories that would be lost with it. */
async function unlistedWork({ top, project, madeAt }: Worktree): Promise<string[]> {
  const [roots, own]: [WalkEntry[], string[]] = [[], []];
  const note = (path: string, why: string, kind?: WalkEntry["kind"]) =>
    kind ? roots.push({ path, kind }) : path !== ".git" && why !== "special" && why !== "ignored" && own.push(path);
  for (const _ of walk(top, { onOmitted: note }));
  const skip = ({ path, kind }: WalkEntry) => isRebuilt(top, path, kind === "folder");
  for (const root of roots.filter((entry) => !skip(entry)))
    for (const { path, kind } of root.kind === "folder"
      ? walk(top, { from: root.path, isUnfiltered: true, skip, onOmitted: note })
      : [root]) {
      if (own.length > 20) return own;
      // One that is older is a copy of the project's.
      if (kind === "folder" || (lstatWithin(top, path)?.ctimeMs ?? 0) < madeAt) continue;
      if (!same(await readVersion(top, path), await readVersion(project, path))) own.push(path);
    }
  return own;
}

/** What it holds that the project has not: files, and commits that are on no branch. */
export async function unmergedIn({ home, variables }: Surroundings, worktree: Worktree): Promise<string[]> {
  const { own } = repositoriesOf(worktree);
  const loose = await git(own, [
    "rev-list",
    "--abbrev-commit",
    "-1",
    "HEAD",
    "--not",
    "--branches",
    "--tags",
    "--remotes",
  ]);
  const files = [...(await unapplied(home, worktree, variables)), ...(await unlistedWork(worktree))];
  return [...new Set([...files, ...loose.map((id) => `the commit ${id}`)])].map((path) => path.toWellFormed());
}

/** The tasks that work in it, or that have left it and may come back. */
const usersOf = ({ tasks }: Surroundings, { task, top }: Worktree): Summary[] =>
  tasks().filter(
    ({ id, workspace, folder, forgotten }) =>
      !forgotten && (id === task || [workspace, folder].some((each) => each && isWithin(top, each))),
  );

/** A branch goes too if another has all of its commits. Returns its name if it stays. */
async function dropBranch({ project, branch }: Worktree): Promise<string | undefined> {
  const [repository, name] = [repositoryAt(project), `refs/heads/${branch}`];
  const format = "--format=%(objectname) %(worktreepath)";
  const [tip, place] = (repository && (await git(repository, ["for-each-ref", format, name]))[0]?.split(" ")) || [];
  if (!repository || !tip) return undefined;
  const own = await git(repository, ["rev-list", "-1", tip, "--not", `--exclude=${branch}`, "--branches"]);
  if (own.length > 0 || place) return branch;
  await git(repository, ["update-ref", "-d", name, tip], { settings: await withoutHooks(repository) });
  return undefined;
}

/** With `unmerged` it stays. `branch` is set if that stays, for its commits. Throws a `Refusal` if a task still needs it. */
export function removeWorktree(around: Surroundings, task: string): Promise<{ unmerged: string[]; branch?: string }> {
  const { home, self } = around;
  const requireUnused = (worktree: Worktree) => {
    for (const user of usersOf(around, worktree))
      if (user.owner !== self) throw new Refusal("Its task is on another device. Hand that back first.");
      else if (!hasEnded(user)) throw new Refusal("A task is at work in that worktree. Stop it first.");
  };
  return worktreeQueue.run(async () => {
    const worktree = worktreeOf(home, task);
    if (!worktree || worktree.isRemoved) return { unmerged: [] };
    requireUnused(worktree);
    const unmerged = existsSync(worktree.top) ? await unmergedIn(around, worktree) : [];
    if (unmerged.length > 0) return { unmerged };
    requireUnused(worktree);
    // From here on, a task that goes on gets a new one.
    saveWorktree(home, { ...worktree, isRemoved: true });
    const project = repositoryAt(worktree.project);
    if (project)
      await git(project, ["worktree", "remove", "--force", worktree.top], { isPartial: !existsSync(worktree.top) });
    rmSync(dirname(worktree.top), { recursive: true, force: true });
    return { unmerged, branch: await dropBranch(worktree) };
  });
}

const ifRemovable = (around: Surroundings, task: string) =>
  removeWorktree(around, task).catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));

/** For a task whose history is being erased. Call it first, since that says what has been applied. */
export async function forgetWorktree(around: Surroundings, task: string): Promise<void> {
  await ifRemovable(around, task);
  if (worktreeOf(around.home, task)?.isRemoved) rmSync(noteOf(around.home, task));
}

export async function expireWorktrees(around: Surroundings, now: number): Promise<void> {
  for (const worktree of allWorktrees(around.home)) {
    const usedAt = Math.max(worktree.madeAt, ...usersOf(around, worktree).map(({ updatedAt }) => updatedAt));
    if (now - usedAt > KEPT_MS) await ifRemovable(around, worktree.task);
  }
}
