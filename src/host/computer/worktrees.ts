/** The way from this computer's tasks to their worktrees, whose code a task without one never loads. */
import { existsSync } from "node:fs";
import type { Device } from "../../agent/device/device";
import type { Applying } from "../../agent/history/task-files";
import { isWithin } from "../../task/policy/paths";
import type { Environment } from "../../task/records";
import type { TaskState } from "../../task/state";
import { branchOf, repositoryAt } from "../git/repository";
import type { Home } from "../home/home";
import { realPathOf } from "../os/fs";
import type { Variables } from "../os/variables";

const load = () => import("../worktrees");

export class Worktrees {
  constructor(
    private readonly home: Home,
    private readonly variables: Variables,
    private readonly device: () => Device,
  ) {}

  /** Throws a `Refusal` if a task in this folder can have none. */
  async check(folder: string): Promise<void> {
    await (await load()).baseIn(folder);
  }

  /** Where a task that is at `folder` works. Its worktree is made if this is its start, or if that was removed. */
  async place(
    { id, root, terms, term }: TaskState,
    folder: string,
    variables: Variables,
  ): Promise<{ folder: string; worktree?: Environment["worktree"] }> {
    const isStart = !!root.body?.worktree && terms.length === 1 && !term.environment;
    if (!isStart && !this.mayHold(folder)) return { folder };
    const { openWorktree, projectFolderOf, workspaceOf, worktreeAround } = await load();
    const known = isStart ? undefined : worktreeAround(this.home, folder);
    if (!isStart && !known) return { folder };
    const [task, from] = known ? [known.task, projectFolderOf(known)] : [id, realPathOf(folder)];
    const made = await openWorktree(this.home, {
      task,
      folder: from,
      include: root.body?.worktree?.include ?? [],
      variables,
    });
    const withheld = made.withheld.length > 0 ? made.withheld : undefined;
    return { folder: isStart ? workspaceOf(made) : folder, worktree: { folder: from, branch: made.branch, withheld } };
  }

  /** Undefined if the folder is in no worktree. */
  async applying(folder: string): Promise<Applying | undefined> {
    if (!this.mayHold(folder)) return undefined;
    const { applyingOf, worktreeAround } = await load();
    const worktree = worktreeAround(this.home, folder);
    return worktree && applyingOf(this.home, worktree, this.variables);
  }

  async list() {
    const [{ allWorktrees, unmergedIn }, around] = await Promise.all([load(), this.surroundings()]);
    const rows = [];
    for (const worktree of allWorktrees(this.home).filter(({ isRemoved }) => !isRemoved)) {
      const { task, top: path, project } = worktree;
      const own = repositoryAt(path);
      const branch = (own && branchOf(own)) ?? worktree.branch;
      // One that cannot be compared is not known to be merged.
      const unmerged = existsSync(path) ? await unmergedIn(around, worktree).catch(() => null) : [];
      rows.push({ task, path, project, branch, unmerged });
    }
    return rows;
  }

  async tasks(): Promise<{ id: string }[]> {
    return (await load()).allWorktrees(this.home).flatMap(({ task, isRemoved }) => (isRemoved ? [] : { id: task }));
  }

  async remove(task: string) {
    return (await load()).removeWorktree(await this.surroundings(), task);
  }

  async forget(task: string): Promise<void> {
    if (existsSync(this.home.worktrees)) await (await load()).forgetWorktree(await this.surroundings(), task);
  }

  async expire(): Promise<void> {
    if (existsSync(this.home.worktrees)) await (await load()).expireWorktrees(await this.surroundings(), Date.now());
  }

  private mayHold(folder: string): boolean {
    return folder.includes("worktrees") && isWithin(realPathOf(this.home.worktrees), folder);
  }

  private async surroundings() {
    const { home, variables } = this;
    const { key, taskCache } = this.device();
    await taskCache.loadList();
    return { home, self: key, tasks: () => [...taskCache.summaries.values()], variables };
  }
}
