/**
 * Quarantines the git hooks, git config and editor settings that a command has just created. They did not exist when
 * its sandbox started, so no read-only mount covered them, and they would run later with no sandbox.
 */
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import { tryLstat, tryReaddir, tryReadlink, tryReadText, tryRealpath } from "../../os/fs";
import type { Opening } from "../../shell/shell";
import type { Quarantine } from "./protected-paths";

export interface NewPaths {
  gitFolders: string[];
  /** A project's settings for agents and editors. */
  settings: string[];
}

const SAFE_KEYS = new Map(
  Object.entries({
    core: "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks worktree autocrlf sparsecheckout sparsecheckoutcone",
    extensions: "objectformat refstorage",
    remote: "url fetch tagopt promisor partialclonefilter",
    branch: "remote merge",
    submodule: "url active",
    user: "name email",
    commit: "gpgsign",
  }).map(([section, keys]) => [section, keys.split(" ")]),
);

function safePart(config: string): string {
  let keys: string[] = [];
  const lines = config.split("\n").filter((line) => {
    const section = /^\[(\w+)( "[^"\\]*")?\]$/.exec(line)?.[1];
    if (section) keys = SAFE_KEYS.get(section.toLowerCase()) ?? [];
    const key = /^\s*(\w+) = .*(?<!\\)$/.exec(line)?.[1]?.toLowerCase() ?? "";
    return line === "" || section !== undefined || keys.includes(key);
  });
  return lines.join("\n");
}

/** Whether the user let this command write the path. A grant of a whole folder does not count. */
export const isApproved = (open: Opening[], path: string): boolean =>
  open.some((each) => each.write && !each.isHeld && (isWithin(each.path, path) || isWithin(path, each.path)));

/** Returns the paths that it changed. `open` says which the user let this command write. */
export function quarantineNewPaths(
  { gitFolders, settings }: NewPaths,
  open: Opening[],
  quarantine: Quarantine,
): string[] {
  const approved = (path: string) => isApproved(open, path);
  // Through a linked folder this would rename a file somewhere else.
  const planted = settings.filter((path) => !approved(path) && tryRealpath(dirname(path)) === dirname(path));
  for (const path of planted) quarantine(path);
  return [...planted, ...gitFolders.flatMap((folder) => stripRepository(folder, approved, quarantine))];
}

/**
 * Strips a new repository to what `git init` and `git clone` write: `git status` above it would run what its config
 * names.
 */
function stripRepository(gitFolder: string, approved: (path: string) => boolean, quarantine: Quarantine): string[] {
  const hooks = join(gitFolder, "hooks");
  const config = join(gitFolder, "config");
  const isLive = (name: string) => !/\.(sample|blocked-\w+)$/.test(name);
  const scripts = tryReadlink(hooks)
    ? [hooks]
    : tryReaddir(hooks).flatMap((name) => (isLive(name) ? join(hooks, name) : []));
  // Through a link, the text could be that of a file which the command may not read.
  const text = tryReadlink(config) ? "" : (tryReadText(config) ?? "");
  const plain = safePart(text);
  const suspects = [
    ...scripts,
    join(gitFolder, "commondir"),
    ...(tryReadlink(config) || plain !== text ? [config] : []),
  ];
  const changed = suspects.filter((path) => tryLstat(path) && !approved(path));
  for (const path of changed) quarantine(path);
  if (changed.includes(config)) writeFileSync(config, plain, { flag: "wx" });
  return changed;
}
