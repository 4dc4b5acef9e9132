/** What every view says of a task's own worktree. */
import type { Environment, Language } from "../records";
import type { TaskState } from "../state";
import { WORKTREE_WORDING } from "../wording/worktree";
import { listed } from "./environment-change";

/** Unset if it has none, or is on a device that has only a copy. */
export const worktreeIn = ({ term }: TaskState): Environment["worktree"] => term.environment?.body?.worktree;

export function worktreeLines({ branch, folder, withheld }: NonNullable<Environment["worktree"]>, language: Language) {
  const words = WORKTREE_WORDING[language];
  return [words.place(branch, folder), ...(withheld ? [words.withheld(listed(withheld))] : [])];
}
