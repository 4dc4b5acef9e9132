/** Tasks' own worktrees. This loads only for a task that has one. */
export { applyingOf } from "./apply";
export { baseIn, openWorktree } from "./create";
export { expireWorktrees, forgetWorktree, removeWorktree, unmergedIn } from "./remove";
export { allWorktrees, projectFolderOf, workspaceOf, worktreeAround } from "./worktree";
