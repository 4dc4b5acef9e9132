/** Offers a new task a worktree, when another is writing in its folder. */
import { oneLine, visible } from "../../src/task/plain";
import { WORKTREE_WORDING } from "../../src/task/wording/worktree";
import { confirm } from "./decision";
import type { Ui } from "./page";

/** If the user turns both down, the goal goes back to the input line. */
export function offerWorktree(ui: Ui, rival: string, goal: string, start: (isApart: boolean) => unknown): void {
  const words = WORKTREE_WORDING[ui.language];
  confirm(ui, {
    title: words.offer,
    lines: [words.rival(visible(oneLine(rival, 60))), words.fromCommit],
    yes: words.separate,
    run: () => start(true),
    also: { label: words.share, run: () => start(false) },
    onCancel: () => ui.composer.editor.set(goal),
  });
}
