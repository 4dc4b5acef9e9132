/** Tells a task's model of the other tasks in its folder, and keeps its commits off a branch that it has not been told of. */
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import type { Plan } from "../../agent/ports";
import { shortId } from "../../task/commands";
import { othersLine } from "../../task/context/workspace";
import { writersIn } from "../../task/shared-folder";
import { type Call, hasEnded, type TaskState } from "../../task/state";
import type { Summary } from "../../task/view/summary";
import { branchOf, repositoryAround } from "../git/repository";
import type { ToolContext } from "../home/tool-context";

/** The subcommands that add to the branch that is checked out, move it or send it. */
const COMMITS = /^(commit|merge|pull|rebase|cherry-pick|revert|am|reset|push)$/;
const SWITCHES = /^(checkout|switch|bisect)$/;

/** By git folder: the branch that a task's command last checked out there. */
const chosen = new Map<string, { branch: string | undefined; task: string; at: number }>();
/** The commands that are running and may commit. */
const committing = new Set<{ gitDir: string; task: string }>();

type Tasks = Pick<Device, "key" | "taskCache">;

/** This reaches another task's model and devices, which must not hear of a private task, nor of any task's goal. */
const nameOf = (task: Summary | undefined): string =>
  task && !task.private ? `task ${shortId(task.id)}` : "another task";

const othersOf = ({ key, taskCache }: Tasks, { task, workspace }: Pick<ToolContext, "task" | "workspace">) =>
  writersIn(taskCache.summaries.values(), key, workspace).filter(({ id }) => id !== task);

export class SharedFolder {
  /** Those that were there when it opened, for the environment. */
  readonly others: string[] | undefined;
  private readonly told: Set<string>;

  constructor(
    private readonly tasks: Tasks,
    private readonly context: Pick<ToolContext, "task" | "workspace">,
  ) {
    const others = othersOf(tasks, context);
    this.others = others.length > 0 ? others.map(nameOf) : undefined;
    this.told = new Set(others.map(({ id }) => id));
  }

  /** Throws a `Refusal` for a command that would commit on, or take away, another task's branch. */
  guard(plan: Plan, state: TaskState, call: Call): Plan {
    const { task, workspace } = this.context;
    const repository = plan.git?.length ? repositoryAround(workspace) : undefined;
    const gitDir = repository?.gitDir ?? "";
    const [commits, switches] = [COMMITS, SWITCHES].map(
      (kind) => repository && plan.git?.some((name) => kind.test(name)),
    );
    if (commits && repository) this.requireKnown(branchOf(repository), gitDir, state, call);
    const rival = switches && [...committing].find((other) => other.gitDir === gitDir && other.task !== task);
    if (rival)
      throw new Refusal(
        `Nothing was run: ${this.nameOf(rival.task)} is running a command that commits on this branch. Try again later.`,
      );
    const execute: Plan["execute"] = async (execution) => {
      const [running, before] = [{ gitDir, task }, repository && branchOf(repository)];
      if (commits) committing.add(running);
      const result = await plan.execute(execution).finally(() => {
        committing.delete(running);
        const branch = repository && branchOf(repository);
        if (branch !== before) chosen.set(gitDir, { branch, task, at: Date.now() });
      });
      const fresh = othersOf(this.tasks, this.context).filter(({ id }) => !this.told.has(id) && this.told.add(id));
      return fresh.length > 0
        ? { ...result, text: `${result.text ?? ""}\n[${othersLine(fresh.map(nameOf))}]` }
        : result;
    };
    return { ...plan, execute };
  }

  private nameOf(task: string): string {
    return nameOf(this.tasks.taskCache.summaries.get(task));
  }

  /** The model has been told once it has had the refusal as a result, and has replied since. */
  private requireKnown(branch: string | undefined, gitDir: string, { term }: TaskState, { run, reply }: Call): void {
    const choice = chosen.get(gitDir);
    const chooser = choice?.branch === branch ? choice : undefined;
    if (chooser?.task === this.context.task) return;
    const other = chooser && this.tasks.taskCache.summaries.get(chooser.task);
    const isOthers = chooser && (chooser.at > term.opened.at || (other && !hasEnded(other)));
    const known = term.environment?.body?.branch;
    if (!isOthers && (!known || branch === known || branch?.startsWith("detached"))) return;
    const lead = `Nothing was run: this folder is on the branch ${branch}`;
    const isTold = run.steps.findLast(
      ({ call, receipt }) => call.reply !== reply && receipt?.body?.output?.includes(`${lead},`),
    );
    if (isTold) return;
    const why = isOthers
      ? `which ${this.nameOf(chooser.task)} checked out for its own work`
      : `and no longer on ${known}`;
    throw new Refusal(`${lead}, ${why}. If your work belongs there, run the command again. If not, ask the user.`);
  }
}
