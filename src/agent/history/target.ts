/** A task with a worktree has two folders. This decides which of them a revert is for. */
import { Refusal } from "../../../sync/refusal";
import type { RevertPreview } from "../../task/messages/files";
import type { Language, Revert, Reverted } from "../../task/records";
import type { TaskState } from "../../task/state";
import { netOf } from "./edits";
import { previewRevert, revertFiles } from "./revert";
import { type Applying, isAmong, type TaskFiles } from "./task-files";

function worktreeOf({ root }: TaskState, { worktree }: TaskFiles): Applying {
  if (worktree) return worktree;
  throw new Refusal(
    root.body?.worktree
      ? "The task has left its worktree. Hand it back to the computer where it began, and apply it there."
      : "That task has no worktree, so its changes are in its folder already.",
  );
}

/** An undo takes back what has been applied, if anything has, and else the changes in the worktree. */
async function targetOf(
  files: TaskFiles,
  { turn, entry, only, files: hasFiles }: Revert,
  id?: string,
): Promise<TaskFiles> {
  const { worktree } = files;
  if (!worktree || !hasFiles) return files;
  const entries = await worktree.project.entries();
  const isProjects =
    entries.some((one) => one.id === entry || one.id === id) ||
    (!turn && !entry && netOf(entries).some((edit) => isAmong(only, edit)));
  if (isProjects) return worktree.project;
  if (worktree.isRemoved) throw new Refusal("The task's worktree was removed, when it held nothing unmerged.");
  return files;
}

export async function previewIn(
  state: TaskState,
  files: TaskFiles,
  revert: Revert,
  language: Language,
): Promise<RevertPreview> {
  const folder = files.worktree?.project.workspace;
  if (revert.apply) return { ...(await worktreeOf(state, files).preview(revert.apply, language)), folder };
  const target = await targetOf(files, revert);
  return { ...(await previewRevert(state, target, revert, language)), ...(target !== files && { folder }) };
}

export async function revertIn(
  state: TaskState,
  files: TaskFiles,
  revert: Revert,
  entry: { id: string; at: number; language: Language },
): Promise<Reverted> {
  const { project } = files.worktree ?? {};
  // After a crash an `apply` may have its entry already, which `revertFiles` then finds.
  const isFresh = revert.apply && !(await project?.entries())?.some(({ id }) => id === entry.id);
  if (revert.apply && isFresh)
    return { ...(await worktreeOf(state, files).apply(revert.apply, entry)), folder: project?.workspace };
  const target = await targetOf(files, revert, entry.id);
  return {
    ...(await revertFiles(state, target, revert, entry)),
    ...(target !== files && { folder: target.workspace }),
  };
}
