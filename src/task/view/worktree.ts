/** What every view says of a task's own worktree. */
import type { Environment, Language } from "../records";
import { branchOf, type TaskState } from "../state";
import { WORKTREE_WORDING } from "../wording/worktree";
import { listed } from "./environment-change";

/** Unset if it has none, or is on a device that has only a copy. */
export function worktreeIn(state: TaskState): Environment["worktree"] {
  const worktree = state.term.environment?.body?.worktree;
  return worktree && { ...worktree, branch: branchOf(state) ?? worktree.branch };
}

export function worktreeLines({ branch, folder, withheld }: NonNullable<Environment["worktree"]>, language: Language) {
  const words = WORKTREE_WORDING[language];
  return [words.place(branch, folder), ...(withheld ? [words.withheld(listed(withheld))] : [])];
}
