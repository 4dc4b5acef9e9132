/** Keeps two tasks, or two sub-agents, in one folder from overwriting each other's edits unseen. */
import { statSync } from "node:fs";
import { Refusal } from "../../../sync/refusal";
import type { TaskCache } from "../../agent/device/task-cache";
import type { Plan } from "../../agent/ports";
import { shortId } from "../../task/commands";
import { isBelow } from "../../task/fold/runs";
import { isWithin } from "../../task/policy/paths";
import type { Run, TaskState } from "../../task/state";

/** For `write`, which replaces a whole file. `edit` needs no guard: it changes only text that it has matched. */
export async function requireSeen(
  { check, action }: Plan,
  state: TaskState,
  run: Run,
  taskCache: Pick<TaskCache, "loadList" | "summaries">,
): Promise<void> {
  const { target = "" } = action;
  if (typeof check !== "object" || check.before.hash === null) return;
  const { path, hash } = check.before;
  const began = (run.opened ?? state.term.opened).at;
  if (statSync(target).mtimeMs < began) return;
  const hasSeen = run.steps.findLast(({ intent, receipt }) => {
    const wrote = intent?.body?.check;
    const versions = [...(receipt?.body?.read ?? []), ...(typeof wrote === "object" ? [wrote.after] : [])];
    return versions.some((version) => version.path === path && version.hash === hash);
  });
  if (hasSeen) return;
  const sibling = [...state.runs.values()].find(
    (other) => run.parent && (other.closed?.at ?? Infinity) >= began && !isBelow(run, other) && !isBelow(other, run),
  );
  if (sibling)
    throw new Refusal(`${path} has changed unseen, and sub-agent ${sibling.id} works here too. Read the file first.`);
  await taskCache.loadList();
  const other = taskCache.summaries.values().find(({ id, owner, workspace, updatedAt }) => {
    return (
      id !== state.id && owner === state.term.owner && updatedAt >= began && workspace && isWithin(workspace, target)
    );
  });
  if (other)
    throw new Refusal(
      `${path} has changed unseen, and task ${shortId(other.id)} works in this folder too. Read the file first.`,
    );
}
