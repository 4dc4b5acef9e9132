/** The owner's part of a handoff: deciding what travels, and describing it. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isSecretPath } from "../../task/paths";
import type { Home } from "../home";
import { readCheckout } from "./checkout";
import { isTimeToRest, realPathOf, rest } from "./disk";
import { repositoryAround } from "./git";
import { journalOf } from "./journal";
import { MAX_WORKSPACE_BYTES, type Manifest } from "./manifest";
import { covers, isWithin, onDisk, parentsOf } from "./names";
import { trackedIn } from "./run-git";
import { MAX_FILES, statsIn, statsOf, versionOf } from "./version";
import { isIgnored, type Omission, walk } from "./walk";

const MAX_LISTED = 200;

type Why = Omission | "secret";

export async function describe(home: Home, task: string, workspace: string) {
  if (!existsSync(workspace)) throw new Refusal(`The task's folder, ${workspace}, is gone.`);
  const repository = repositoryAround(workspace);
  const own = repository?.top === workspace ? await readCheckout(repository) : undefined;
  const tracked = await trackedIn(workspace);
  const stayed = new Map<string, Why>();
  const paths = await choose(home, workspace, tracked, stayed);

  const entries: Manifest["entries"] = [];
  for (const path of paths) {
    if (isTimeToRest()) await rest();
    const version = await versionOf(onDisk(workspace, path), statsOf(onDisk(workspace, path)));
    if (version?.kind === "unkept") stayed.set(path, version.why === "special" ? "special" : "unreadable");
    else if (version) entries.push({ path, version });
  }

  const travels = new Set([...paths, ...tracked]);
  const parsed = new Map();
  const all = await journalOf(home, task).edits();
  const behind = new Set(stayed.keys());
  const gone = all.map(({ path }) => path).filter((path) => covers(behind, path) && !statsIn(workspace, path));
  const edits = all.filter(
    ({ path }) => !isSecretPath(path) && (path === "." || travels.has(path) || !isIgnored(workspace, path, parsed)),
  );
  const manifest: Manifest = { entries, stayed: [...behind], gone, git: own, edits };

  const listed = [...stayed].filter(([path]) => !own || path !== ".git");
  const rank = ([path, why]: [string, Why]) => Number(why === "ignored" && !isSecretPath(path));
  listed.sort((a, b) => rank(a) - rank(b));
  const leftBehind = listed.slice(0, MAX_LISTED).map(([path]) => path.toWellFormed());
  if (listed.length > MAX_LISTED) leftBehind.push(`and ${listed.length - MAX_LISTED} more`);
  if (own) leftBehind.push(".git/hooks", ".git/config");
  else if (repository) leftBehind.push(repository.gitDir);
  return { manifest, leftBehind };
}

/** The paths that travel, each after its folder. It stops at a limit before any file is read. */
async function choose(home: Home, workspace: string, tracked: string[], stayed: Map<string, Why>): Promise<string[]> {
  const batons = [home.root, home.config].map(realPathOf).filter((path) => !isWithin(path, workspace));
  const stays = (path: string, isFolder: boolean): boolean => {
    const isSecret =
      isSecretPath(isFolder ? `${path}/` : path) || batons.some((own) => isWithin(own, join(workspace, path)));
    if (isSecret) stayed.set(path, "secret");
    return isSecret;
  };
  const paths = new Set<string>();
  const totals = new Map<string, { files: number; bytes: number }>();
  let bytes = 0;
  const add = (path: string, size: number) => {
    const top = parentsOf(path)[0] ?? path;
    const total = totals.get(top) ?? { files: 0, bytes: 0 };
    totals.set(top, { files: total.files + 1, bytes: total.bytes + size });
    bytes += size;
    const over = paths.add(path).size > MAX_FILES ? "files" : bytes > MAX_WORKSPACE_BYTES && "bytes";
    if (!over) return;
    const limit = over === "files" ? `${MAX_FILES} files` : `${MAX_WORKSPACE_BYTES / 2 ** 30} GB`;
    const [largest] = [...totals].sort(([, a], [, b]) => b[over] - a[over]).map(([name]) => name);
    throw new Refusal(
      `The folder is over the limit of ${limit}. The largest part is ${largest}: list it in .gitignore.`,
    );
  };

  const found = walk(workspace, {
    skip: ({ path, kind }) => stays(path, kind === "folder"),
    onOmitted: (path, why) => stayed.set(path, why),
  });
  for (const { path, kind } of found) {
    if (isTimeToRest()) await rest();
    add(path, kind === "file" ? (statsOf(onDisk(workspace, path))?.size ?? 0) : 0);
  }

  const ignored = new Set([...stayed].filter(([, why]) => why === "ignored").map(([path]) => path));
  for (const path of tracked) {
    const stats = covers(ignored, path) ? statsIn(workspace, path) : undefined;
    if (!stats || stats.isDirectory() || stays(path, false)) continue;
    for (const parent of parentsOf(path)) if (!paths.has(parent)) add(parent, 0);
    add(path, stats.size);
    stayed.delete(path);
  }
  return [...paths];
}
