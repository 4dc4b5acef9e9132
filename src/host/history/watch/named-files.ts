/** Copies the files that a command line names, before it runs, also those that a folder's history leaves out. */
import { relative } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { covers, isGitName, parentOf } from "../../os/file-names";
import { ifAccessible } from "../../os/fs";
import { isRebuilt } from "../../workspace/generated";
import { isSecretFile } from "../../workspace/secret-files";
import { lstatWithin } from "../../workspace/version";
import { isIgnored, walk } from "../../workspace/walk";
import { MAX_FILE_BYTES } from "../store/space";
import type { Footprint } from "./attribution";
import type { Recorder } from "./recorder";
import { isRegular } from "./seen";

/** Of the files that no scan lists, and that a command names or removes with their folder, only this many are copied. */
export const MAX_NAMED_FILES = 5000;

/** Those that are in the workspace and are not git's, relative to it. */
export const inside = (workspace: string, paths: string[]): string[] =>
  paths
    .filter((path) => path !== workspace && isWithin(workspace, path))
    .map((path) => relative(workspace, path))
    .filter((path) => !path.split("/").some(isGitName));

/** What lies in a folder that is about to go and is not in the index yet, and what can have no copy. */
async function contentsOf({ index, outputs }: Recorder, folder: string, task: string) {
  const { workspace, files } = index;
  const [unindexed, unheld]: [string[], string[]] = [[], []];
  const isDisposable = (path: string, isFolder = true) =>
    index.unlisted.get(path) === "rebuilt" ||
    (!files.has(path) && isRebuilt(workspace, path, isFolder) && isIgnored(workspace, isFolder ? `${path}/.` : path));
  const statsOf = (path: string) => ifAccessible(() => lstatWithin(workspace, path));
  if (isDisposable(folder) || (index.unlisted.has(folder) && outputs.covers(task, folder)))
    return { unindexed, unheld };
  const found = walk(workspace, {
    from: folder,
    isUnfiltered: true,
    skip: ({ path, kind }) => isDisposable(path, kind === "folder") || (index.isPrivate(path) && unheld.push(path) > 0),
    // A `.git` file only points at a history that is elsewhere.
    onOmitted: (path, why) =>
      why !== "special" && !outputs.covers(task, path) && statsOf(path)?.isDirectory() && unheld.push(path),
  });
  for (const { path, kind } of found) {
    if (isTimeToYield()) await yieldToLoop();
    const seen = files.get(path);
    const isHeld = seen && (kind !== "file" || seen.copy || outputs.has(task, seen)) && !covers(index.unlisted, path);
    if (!isHeld && unindexed.push(path) > MAX_NAMED_FILES) return { unindexed: [], unheld: [folder] };
  }
  return { unindexed: [folder, ...unindexed], unheld };
}

/**
 * Returns the paths that the command destroys by name and of which baton holds no copy. `look` brings the index up to
 * date with some paths. A secret file that is named itself is left out, since that asks anyway.
 */
export async function copyNamedFiles(
  recorder: Recorder,
  { changes, wipes, mentions }: Footprint,
  task: string,
  look: (paths: string[]) => Promise<void>,
): Promise<string[]> {
  const { index, copies, outputs } = recorder;
  const { workspace } = index;
  const statsOf = (path: string) => ifAccessible(() => lstatWithin(workspace, path));
  const isOwn = (path: string) => outputs.has(task, index.files.get(path));
  const filesAmong = (paths: string[]) =>
    inside(workspace, paths).filter(
      (path) => statsOf(path)?.isFile() && !isSecretFile(workspace, path) && !index.isPrivate(path),
    );
  const wiped = new Set(inside(workspace, wipes).filter((path) => statsOf(path)?.isDirectory()));
  const isRebuiltFile = (path: string) => index.unlisted.get(path) === "rebuilt";
  const named = filesAmong(changes).filter((path) => !isRebuiltFile(path));
  const unheld = named.filter((path) => covers(index.unlisted, path)).slice(MAX_NAMED_FILES);
  const changed = [...new Set(named).difference(new Set(unheld))];
  const mentioned = filesAmong(mentions);
  for (const folder of [...wiped].filter((path) => !covers(wiped, parentOf(path)))) {
    const contents = await contentsOf(recorder, folder, task);
    changed.push(...contents.unindexed);
    unheld.push(...contents.unheld);
  }
  if (changed.length + mentioned.length > 0) await look([...changed, ...mentioned]);
  await copies.copyNamed(changed.filter((path) => !isOwn(path)));
  await copies.copyNamed(
    mentioned.filter((path) => !index.files.get(path)?.copy && !isOwn(path)),
    MAX_FILE_BYTES,
  );
  const lacksCopy = (path: string) => {
    const seen = index.files.get(path);
    return seen && isRegular(seen) && !seen.copy && !isOwn(path);
  };
  return [...new Set([...unheld, ...changed.filter(lacksCopy)])];
}
