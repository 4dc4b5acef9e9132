/** What an agent is told of its worktree, and of the tasks that it shares a folder with. */
import type { Environment } from "../records";
import { listed } from "../view/environment-change";

export const othersLine = (others: string[]): string =>
  `Also at work in this folder: ${listed(others)}. You share its files, git index and branch. Leave changes that are \
not yours as they are, commit only your own files by name, and do not switch branch, stash or reset.`;

export function workspaceLines({ worktree, others }: Partial<Environment>): string[] {
  return [
    worktree &&
      `This is a git worktree of your own, made from the last commit of ${worktree.folder}, where other tasks may be at \
work. Uncommitted and ignored files there did not come along, so you may need to install dependencies. The user merges \
your changes into that folder, committed or not.`,
    worktree?.withheld &&
      `These secret files did not come, and only the user can add them: ${listed(worktree.withheld)}`,
    others && othersLine(others),
  ].flatMap((line) => line ?? []);
}
