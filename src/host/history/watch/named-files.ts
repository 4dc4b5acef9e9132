/** Copies the files that a command line names, before it runs, also those that a folder's history leaves out. */
import { join, relative } from "node:path";
import { isSecretPath, isWithin } from "../../../task/policy/paths";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { covers, isGitName, parentOf, parentsOf } from "../../os/file-names";
import { ifAccessible } from "../../os/fs";
import type { IgnoreFile } from "../../workspace/ignore-file";
import { isRebuilt } from "../../workspace/scope";
import { lstatWithin } from "../../workspace/version";
import { isIgnored, walk } from "../../workspace/walk";
import { MAX_FILE_BYTES } from "../store/space";
import type { Footprint } from "./attribution";
import type { Recorder } from "./recorder";
import { isRegular } from "./seen";

/** Of the ignored files that a command names, or in a folder that it removes, only this many are copied. */
export const MAX_NAMED_FILES = 5000;
const MAX_SMALL_FOLDER_FILES = 1000;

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
  const isDisposable = (path: string) => isRebuilt(path) && isIgnored(workspace, `${path}/.`);
  const statsOf = (path: string) => ifAccessible(() => lstatWithin(workspace, path));
  if (isDisposable(folder)) return { unindexed, unheld };
  const found = walk(workspace, {
    from: folder,
    isUnfiltered: true,
    skip: ({ path }) => isDisposable(path) || (index.isPrivate(path) && unheld.push(path) > 0),
    // A `.git` file only points at a history that is elsewhere.
    onOmitted: (path, why) =>
      why !== "special" && !outputs.covers(task, path) && statsOf(path)?.isDirectory() && unheld.push(path),
  });
  for (const { path, kind } of found) {
    if (isTimeToYield()) await yieldToLoop();
    if (outputs.covers(task, path) && (kind === "folder" || outputs.hasFile(task, path, statsOf(path)))) continue;
    const seen = files.get(path);
    const isHeld = seen && (kind !== "file" || seen.copy) && !covers(index.omitted, path);
    if (!isHeld && unindexed.push(path) > MAX_NAMED_FILES) return { unindexed: [], unheld: [folder] };
  }
  return { unindexed: outputs.covers(task, folder) ? unindexed : [folder, ...unindexed], unheld };
}

/** The files of an ignored folder of which a command may change any, or none if they are too many or too large. */
function smallContentsOf({ index }: Recorder, folder: string): string[] {
  const { workspace } = index;
  const skip = ({ path }: { path: string }) => isRebuilt(path) || index.isPrivate(path);
  const isSkipped = [...parentsOf(folder), folder].some((path) => skip({ path }));
  if (isSkipped || !isIgnored(workspace, `${folder}/.`)) return [];
  const paths: string[] = [];
  let bytes = 0;
  for (const { path } of walk(workspace, { from: folder, isUnfiltered: true, skip })) {
    bytes += ifAccessible(() => lstatWithin(workspace, path))?.size ?? 0;
    if (paths.push(join(workspace, path)) > MAX_SMALL_FOLDER_FILES || bytes > MAX_FILE_BYTES) return [];
  }
  return paths;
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
  const isOwn = (path: string) => outputs.hasFile(task, path, statsOf(path));
  const filesAmong = (paths: string[]) =>
    inside(workspace, paths).filter(
      (path) => statsOf(path)?.isFile() && !isSecretPath(path) && !index.isPrivate(path) && !isOwn(path),
    );
  const foldersAmong = (paths: string[]) =>
    new Set(inside(workspace, paths).filter((path) => statsOf(path)?.isDirectory()));
  const wiped = foldersAmong(wipes);
  const reached = [...foldersAmong([...changes, ...mentions])]
    .filter((folder) => !covers(wiped, folder))
    .flatMap((folder) => ifAccessible(() => smallContentsOf(recorder, folder)) ?? []);
  const named = filesAmong(changes);
  const rules = new Map<string, IgnoreFile>();
  const ignored = named.length > MAX_NAMED_FILES ? named.filter((path) => isIgnored(workspace, path, rules)) : [];
  const unheld = ignored.slice(MAX_NAMED_FILES);
  const changed = [...new Set(named).difference(new Set(unheld))];
  const mentioned = filesAmong([...mentions, ...reached]);
  for (const folder of [...wiped].filter((path) => !covers(wiped, parentOf(path)))) {
    const contents = await contentsOf(recorder, folder, task);
    changed.push(...contents.unindexed);
    unheld.push(...contents.unheld);
  }
  if (changed.length + mentioned.length > 0) await look([...changed, ...mentioned]);
  await copies.copyNamed(changed);
  await copies.copyNamed(
    mentioned.filter((path) => !index.files.get(path)?.copy),
    MAX_FILE_BYTES,
  );
  const lacksCopy = (path: string) => {
    const seen = index.files.get(path);
    return seen && isRegular(seen) && !seen.copy;
  };
  return [...new Set([...unheld, ...changed.filter(lacksCopy)])];
}
