/** Makes a task's worktree and branch from the commit that its folder is at. */
import { constants, existsSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import { shortId } from "../../task/commands";
import { type Repository, repositoryAt } from "../git/repository";
import { git } from "../git/run-git";
import { historyOf } from "../history/history";
import type { Home } from "../home/home";
import { onDisk, parentOf, parentsOf } from "../os/file-names";
import { flushSync } from "../os/flush";
import { ifPresent } from "../os/fs";
import type { Variables } from "../os/variables";
import { IncludeRules } from "../workspace/included";
import { lstatWithin } from "../workspace/version";
import { appliedVersions } from "./differences";
import {
  checkoutSettings,
  noteOf,
  projectAround,
  projectFolderOf,
  saveWorktree,
  type Worktree,
  worktreeOf,
  worktreesIn,
} from "./worktree";

/** git cannot add or remove two worktrees of a repository at once. */
export const worktreeQueue = new SerialQueue();

/** Throws a `Refusal` if the folder can have no worktree. */
export async function baseIn(folder: string): Promise<{ project: Repository; base: string }> {
  const project = projectAround(folder);
  const [base] = await git(project, ["rev-parse", "--verify", "--quiet", "HEAD^{commit}"], { optional: true });
  if (!base) throw new Refusal(`A worktree starts from a commit, and ${project.top} has none. Make one first.`);
  return { project, base };
}

async function freeBranch(project: Repository, task: string): Promise<string> {
  const first = `baton-${shortId(task)}`;
  const taken = await git(project, ["for-each-ref", "--format=%(refname:lstrip=2)", `refs/heads/${first}*`]);
  let branch = first;
  for (let count = 2; taken.includes(branch); count++) branch = `${first}-${count}`;
  return branch;
}

/** Makes `to` have at this path what `from` has. It never writes through a link. */
async function copyPath(from: string, to: string, path: string): Promise<void> {
  const [stats, target] = [lstatWithin(from, path), onDisk(to, path)];
  if (parentsOf(path).some((parent) => lstatWithin(to, parent)?.isDirectory() === false)) return;
  if (!(stats?.isDirectory() && lstatWithin(to, path)?.isDirectory()))
    await rm(target, { recursive: true, force: true });
  if (!stats) return;
  mkdirSync(onDisk(to, parentOf(path)), { recursive: true });
  if (stats.isDirectory()) mkdirSync(target, { recursive: true, mode: stats.mode | 0o700 });
  else if (stats.isSymbolicLink()) ifPresent(() => symlinkSync(readlinkSync(onDisk(from, path), "buffer"), target));
  else if (stats.isFile()) await copyFile(onDisk(from, path), target, constants.COPYFILE_FICLONE);
}

/** The user's own instructions and settings, which git ignores and which the task would have had in the folder. */
const PERSONAL = ["CLAUDE.local.md", ".claude/settings.local.json"];

/** Returns the secret files that it left out. */
async function copyIncluded(project: string, top: string, typed: string[]): Promise<string[]> {
  const rules = new IncludeRules(project, [...PERSONAL, ...typed]);
  const withheld: string[] = [];
  for (const entry of rules.ignoredMatches())
    if (rules.withholds(entry)) withheld.push(entry.path);
    else await copyPath(project, top, entry.path);
  return withheld;
}

/** For one that no task has worked in: a crash or a failure cut its making short. */
async function discard(project: Repository, top: string): Promise<void> {
  if (repositoryAt(top)) await git(project, ["worktree", "remove", "--force", "--force", top], { isPartial: true });
  await rm(dirname(top), { recursive: true, force: true });
}

export interface WorktreeOrder {
  task: string;
  folder: string;
  /** The user's own patterns for ignored files to copy. */
  include: string[];
  variables: Variables;
}

/** Gives the task's worktree. In place of one that was removed, also by hand, it makes another, with what the task had applied. */
export function openWorktree(home: Home, { task, folder, include, variables }: WorktreeOrder): Promise<Worktree> {
  return worktreeQueue.run(async () => {
    const earlier = worktreeOf(home, task);
    if (earlier && !earlier.isRemoved && existsSync(earlier.top)) return earlier;
    const { project, base } = await baseIn(folder);
    const [top, inner] = [join(worktreesIn(home), task, basename(project.top)), relative(project.top, folder)];
    if (existsSync(dirname(top))) await discard(project, top);
    mkdirSync(dirname(top), { recursive: true, mode: 0o700 });
    const branch = await freeBranch(project, task);
    const settings = await checkoutSettings(project, variables);
    try {
      // git may still list one that was deleted by hand.
      const options = ["--quiet", "--no-checkout", "--detach", "--force"];
      await git(project, ["worktree", "add", ...options, top, base], { settings });
      const own = projectAround(top);
      await git(own, ["read-tree", "--reset", "-u", base], { settings: await checkoutSettings(own, variables) });
      const withheld = await copyIncluded(project.top, top, include);
      const applied = earlier ? appliedVersions(historyOf(home), task, projectFolderOf(earlier)).keys() : [];
      for (const path of applied) await copyPath(project.top, top, join(inner, path));
      mkdirSync(join(top, inner), { recursive: true });
      await git(own, ["update-ref", "-m", "baton: worktree", `refs/heads/${branch}`, base, ""], { settings });
      await git(own, ["symbolic-ref", "HEAD", `refs/heads/${branch}`], { settings });
      const worktree = { task, project: project.top, top, inner, branch, base, madeAt: Date.now(), withheld };
      saveWorktree(home, worktree);
      // Without its note, it would be taken for one whose making was cut short.
      for (const path of [noteOf(home, task), worktreesIn(home)]) flushSync(path);
      return worktree;
    } catch (error) {
      await discard(project, top);
      throw error;
    }
  });
}
