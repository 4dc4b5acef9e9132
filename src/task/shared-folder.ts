/** Tasks that work in one folder at once. */
import { isWithin } from "./policy/paths";
import type { Summary } from "./view/summary";

/** The tasks under way on `owner` that may write in this folder, in one around it or in one inside it. */
export function writersIn(tasks: Iterable<Summary>, owner: string, folder: string): Summary[] {
  const writers: Summary[] = [];
  for (const task of tasks) {
    const { status, workspace, typed, readOnly } = task;
    if ((status !== "running" && status !== "waiting" && status !== "queued") || typed || readOnly) continue;
    if (task.owner === owner && workspace && (isWithin(workspace, folder) || isWithin(folder, workspace)))
      writers.push(task);
  }
  return writers;
}

/** The task that is a reason to offer a new one a worktree. Only a repository can have one. */
export const rivalIn = (tasks: Iterable<Summary>, owner: string, folder: string): Summary | undefined =>
  writersIn(tasks, owner, folder).find(({ branch, workspace = "" }) => branch && isWithin(workspace, folder));
