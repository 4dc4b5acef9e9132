/** The user's files of which there is no copy, which the sandbox keeps read-only. */
import { join, relative } from "node:path";
import { IndexFile } from "../../git/index-file";
import { repositoryAround } from "../../git/repository";
import { parentOf } from "../../os/file-names";
import type { Recorder } from "./recorder";
import type { Seen } from "./seen";

/** Each path costs a mount, so a folder stands for more than this many in it. */
const MAX_PER_FOLDER = 20;

/** Whether git, or git-lfs, has each file as it is. */
const tracked = new WeakMap<Seen, boolean>();

function noteTracked(workspace: string, files: Map<string, Seen>): void {
  const repository = files.size > 0 ? repositoryAround(workspace) : undefined;
  const index = repository && IndexFile.of(repository);
  for (const seen of files.values()) tracked.set(seen, false);
  if (!repository || !index) return;
  const prefix = join(relative(repository.top, workspace), "/").replace(/^\//, "");
  index.paths.forEach((path, at) => {
    const seen = path.startsWith(prefix) ? files.get(path.slice(prefix.length)) : undefined;
    if (seen && index.matches(at, seen)) tracked.set(seen, true);
  });
}

function grouped(paths: string[], depth = 0): string[] {
  const groups = Map.groupBy(paths, (path) => path.split("/", depth + 1).join("/"));
  return [...groups].flatMap(([top, inner]) => {
    const listed = inner.includes(top) ? [top] : grouped(inner, depth + 1);
    return listed.length > MAX_PER_FOLDER ? top : listed;
  });
}

/** Relative to the workspace. What the task made itself is not among them, nor is what git has. */
export function uncopiedPaths({ index, copies, outputs }: Recorder, task: string): string[] {
  const files = [...copies.uncopied].flatMap((path) => {
    const seen = index.files.get(path);
    return seen?.why && !seen.copy && !outputs.has(task, seen) ? [[path, seen] as const] : [];
  });
  noteTracked(index.workspace, new Map(files.filter(([, seen]) => !tracked.has(seen))));
  const folders = [...index.unlisted].filter(
    ([path, why]) => (why === "crowded" || why === "worktree") && !outputs.covers(task, path),
  );
  const paths = [...folders, ...files.filter(([, seen]) => !tracked.get(seen))].map(([path]) => path);
  // A name that is not UTF-8 cannot be passed to the sandbox.
  const nameable = (path: string): string => (path.isWellFormed() ? path : nameable(parentOf(path)));
  return grouped(paths.map(nameable).filter(Boolean)).sort();
}
