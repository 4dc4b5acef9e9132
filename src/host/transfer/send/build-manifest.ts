/** Decides which of a workspace's files travel in a handoff, and lists them with their hashes in a manifest. */
import { existsSync, type Stats } from "node:fs";
import { relative } from "node:path";
import ignore from "ignore";
import { Refusal } from "../../../../sync/refusal";
import { MAX_WORKSPACE_BYTES, type Manifest } from "../../../agent/transfer/manifest";
import { commandLine } from "../../../task/plain";
import { isSecretPath, isWithin } from "../../../task/policy/paths";
import type { TaskState } from "../../../task/state";
import { repositoryAround } from "../../git/repository";
import { trackedIn } from "../../git/run-git";
import type { Home } from "../../home/home";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { byWalk, covers, onDisk, parentOf, parentsOf } from "../../os/file-names";
import { lstatIfPresent, realPathOf } from "../../os/fs";
import type { Inventory } from "../../undo/baseline";
import { journalOf } from "../../undo/journal";
import { isFolder, lstatWithin, MAX_FILES, stampOf } from "../../workspace/version";
import { isIgnored, type Omission, walk } from "../../workspace/walk";
import { readRepository } from "./git";
import { type CachedVersion, type HashCache, hashCacheOf, readForCache, saveHashCache } from "./hash-cache";

const MAX_LISTED = 200;
const NAMED_PARTS = 3;

type Why = Omission | "secret" | "excluded";

/** What is at each path, or else the stats of a file that may have to be read. */
type Chosen = Map<string, CachedVersion | Stats>;

const FOLDER: CachedVersion = { stamp: "", version: { kind: "folder" } };
const sizeOf = (found: CachedVersion | Stats): number =>
  "stamp" in found ? (found.version?.kind === "file" ? found.version.size : 0) : found.size;

export async function buildManifest(home: Home, { id: task, handoff }: TaskState, workspace: string) {
  const exclude = handoff?.request.body?.exclude ?? [];
  const journal = journalOf(home, task);
  // A first offer may rely on inotify, because every file is checked before the release.
  const { edits: all, inventory } = await journal.currentState(workspace, !handoff || handoff.offer !== undefined);
  // A file that arrived changed may have kept its stamp, as one written through a memory map can.
  const isDoubted = handoff?.answer?.kind === "decline";
  const baseline = isDoubted ? undefined : journal.baselineOf(workspace);
  if (!existsSync(workspace)) throw new Refusal(`The task's folder, ${workspace}, is gone.`);
  const repository = repositoryAround(workspace);
  const { checkout: own, tracked } =
    repository?.top === workspace ? await readRepository(repository) : { tracked: await trackedIn(workspace) };
  const stayed = new Map<string, Why>();
  const excluded =
    exclude.length > 0 ? ignore({ ignorecase: false, allowRelativePaths: true }).add(exclude) : undefined;
  const isExcluded = (path: string) => excluded?.ignores(path) ?? false;
  const paths = await choose(home, workspace, tracked, stayed, isExcluded, isDoubted ? undefined : inventory);
  own?.absent.push(...tracked.filter(isExcluded));

  const entries: Manifest["entries"] = [];
  const earlier = isDoubted ? undefined : hashCacheOf(workspace);
  const cache: HashCache = new Map();
  const recall = (path: string, stamp: string) => {
    const old = earlier?.get(path);
    return old?.stamp === stamp ? old : baseline?.recall(path, stamp);
  };
  for (const [path, found] of paths) {
    if (isTimeToYield()) await yieldToLoop();
    const known = recall(path, "stamp" in found ? found.stamp : stampOf(found));
    const cached = known ?? ("stamp" in found ? found : await readForCache(onDisk(workspace, path), found));
    const { stamp, version } = cached;
    if (stamp) cache.set(path, cached);
    if (version?.kind === "unkept") stayed.set(path, version.why === "special" ? "special" : "unreadable");
    else if (version) entries.push({ path, version });
  }
  saveHashCache(workspace, cache);

  const inGit = new Set(tracked);
  const parsed = new Map();
  const behind = new Set(stayed.keys());
  const gone = all.map(({ path }) => path).filter((path) => covers(behind, path) && !lstatWithin(workspace, path));
  const edits = all.filter(
    ({ path }) =>
      path === "." ||
      (!isSecretPath(path) &&
        !isExcluded(path) &&
        (paths.has(path) || inGit.has(path) || !isIgnored(workspace, path, parsed))),
  );
  const manifest: Manifest = { entries, stayed: [...behind].sort(), gone, git: own, edits };

  const listed = [...stayed].sort(([a], [b]) => (a < b ? -1 : 1)).filter(([path]) => !own || path !== ".git");
  const rank = ([path, why]: [string, Why]) => Number(why === "ignored" && !isSecretPath(path));
  listed.sort((a, b) => rank(a) - rank(b));
  const leftBehind = listed.slice(0, MAX_LISTED).map(([path]) => path.toWellFormed());
  if (listed.length > MAX_LISTED) leftBehind.push(`and ${listed.length - MAX_LISTED} more`);
  if (own) leftBehind.push(".git/hooks", ".git/config");
  else if (repository) leftBehind.push(repository.gitDir);
  return { manifest, leftBehind };
}

export async function filesThatTravel(home: Home, workspace: string): Promise<{ name: string; size: number }[]> {
  const paths = await choose(home, workspace, await trackedIn(workspace), new Map(), () => false, undefined);
  return [...paths].flatMap(([name, found]) => ("size" in found && found.isFile() ? { name, size: found.size } : []));
}

/** The paths that travel, each after its folder. It stops at a limit before any file is read. */
async function choose(
  home: Home,
  workspace: string,
  tracked: string[],
  stayed: Map<string, Why>,
  isExcluded: (path: string) => boolean,
  inventory: Inventory | undefined,
) {
  const inside = [home.root, home.config].map(realPathOf).filter((path) => isWithin(workspace, path));
  const batons = inside.map((path) => relative(workspace, path)).filter(Boolean);
  const stays = (path: string, isFolder: boolean, mayBeSecret = true): boolean => {
    const spelled = isFolder ? `${path}/` : path;
    const isSecret = (mayBeSecret && isSecretPath(spelled)) || batons.some((own) => isWithin(own, path));
    const why = isSecret ? "secret" : isExcluded(spelled) && "excluded";
    if (why) stayed.set(path, why);
    return why !== false;
  };
  const paths: Chosen = new Map();
  let bytes = 0;
  const add = (path: string, found: CachedVersion | Stats | undefined) => {
    if (!found) return;
    bytes += sizeOf(found);
    if (paths.set(path, found).size > MAX_FILES) throw overLimit(`${MAX_FILES} files`, paths, () => 1);
    if (bytes > MAX_WORKSPACE_BYTES) throw overLimit(`${MAX_WORKSPACE_BYTES / 2 ** 30} GB`, paths, (size) => size);
  };

  if (inventory) {
    const { known, omitted } = inventory;
    const travels = (path: string) => !path.includes("/") || paths.has(parentOf(path));
    for (const seen of known.sort(byWalk)) {
      const { path, version } = seen;
      if (omitted.has(path) || !travels(path)) continue;
      // The journal reads no secret file.
      if (stays(path, isFolder(version), version?.kind !== "file")) continue;
      add(path, version?.kind === "unkept" ? lstatIfPresent(onDisk(workspace, path)) : seen);
    }
    for (const [path, why] of omitted) if (travels(path)) stayed.set(path, why);
  } else {
    const found = walk(workspace, {
      skip: ({ path, kind }) => stays(path, kind === "folder"),
      onOmitted: (path, why) => stayed.set(path, why),
    });
    for (const { path, kind } of found) {
      if (isTimeToYield()) await yieldToLoop();
      add(path, kind === "folder" ? FOLDER : lstatIfPresent(onDisk(workspace, path)));
    }
  }

  const ignored = new Set([...stayed].filter(([, why]) => why === "ignored").map(([path]) => path));
  for (const path of ignored.size > 0 ? tracked : []) {
    const stats = !paths.has(path) && covers(ignored, path) ? lstatWithin(workspace, path) : undefined;
    if (!stats || stats.isDirectory() || stays(path, false)) continue;
    for (const parent of parentsOf(path)) if (!paths.has(parent)) add(parent, FOLDER);
    add(path, stats);
    stayed.delete(path);
  }
  return paths;
}

/** Names the heaviest parts among those seen so far, going down while one part holds nearly all. */
function overLimit(limit: string, paths: Chosen, measure: (size: number) => number): Refusal {
  const weights = new Map<string, number>();
  for (const [path, found] of paths)
    for (const part of ["", ...parentsOf(path), path])
      weights.set(part, (weights.get(part) ?? 0) + measure(sizeOf(found)));
  const heaviestIn = (folder: string) =>
    [...weights].filter(([path]) => path && parentOf(path) === folder).sort(([, a], [, b]) => b - a);
  const whole = weights.get("") ?? 0;
  const narrowed = (path: string, weight: number): string => {
    const [inner] = heaviestIn(path);
    return inner && inner[1] > 0.9 * weight ? narrowed(...inner) : path;
  };
  const parts = heaviestIn("").filter(([, weight], at) => at === 0 || (at < NAMED_PARTS && weight > whole / 10));
  const names = parts.map((part) => narrowed(...part).toWellFormed());
  const flags = commandLine(names.flatMap((name) => ["--exclude", `/${name.replace(/[\\*?[]/g, "\\$&")}`]));
  return new Refusal(
    `The folder is over the limit of ${limit}. Most of that is in ${names.join(", ")}. ` +
      `Hand off with ${flags}, or list it in .gitignore.`,
  );
}
