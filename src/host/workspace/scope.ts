/** Which of a folder's paths are the user's private ones or baton's own. No history holds those, and none travels. */
import { dirname } from "node:path";
import { isPrivatePath, isWithin } from "../../task/policy/paths";
import { repositoryAround } from "../git/repository";
import type { Home } from "../home/home";
import { realPathOf } from "../os/fs";

/** The result takes a path relative to `workspace`. */
export function privacyIn(workspace: string, home: Home): (path: string) => boolean {
  const userHome = realPathOf(home.userHome);
  const own = [home.root, home.config, dirname(home.socket)]
    .map(realPathOf)
    .filter((path) => isWithin(workspace, path))
    // A workspace that is baton's home itself still leaves the history out, or each step would copy the last one's copies.
    .map((path) => (path === workspace ? realPathOf(home.snapshots) : path));
  if (own.length === 0 && !isWithin(workspace, userHome)) return () => false;
  const prefix = workspace.replace(/\/?$/, "/");
  return (path) =>
    isPrivatePath(prefix + path, workspace, userHome) || own.some((folder) => isWithin(folder, prefix + path));
}

/** What is the task's in baton's home: a workspace that baton made, with the rest of the repository that it is in. */
export function managedTopOf(workspace: string, home: Home): string | undefined {
  const isManaged = (folder: string) => isWithin(realPathOf(home.workspaces), dirname(folder));
  if (!isManaged(workspace)) return undefined;
  const top = repositoryAround(workspace)?.top;
  return top && isManaged(top) ? top : workspace;
}
