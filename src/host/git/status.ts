/** A few lines on the state of a repository, for the model: what is under way, what is uncommitted, and the last commits. */
import { join, relative } from "node:path";
import { oneLine } from "../../task/plain";
import { tryLstat } from "../os/fs";
import type { Variables } from "../os/variables";
import { globalIgnores, isGenuine, type Repository, repositoryAround } from "./repository";
import { git, withoutFilters } from "./run-git";

/** About 5,000 files. The first request waits for `git status`, which takes longer the more there are. */
const MAX_INDEX_BYTES = 512 * 1024;
/** For a slow disk. */
const timeoutMs = 1000;
const MAX_FILES = 10;
const MAX_COMMITS = 3;
const MAX_LINE_CHARS = 72;

const UNDER_WAY = {
  MERGE_HEAD: "A merge",
  "rebase-merge": "A rebase",
  "rebase-apply": "A rebase",
  CHERRY_PICK_HEAD: "A cherry-pick",
  REVERT_HEAD: "A revert",
  BISECT_LOG: "A bisect",
};

async function changesIn(repository: Repository, folder: string, variables: Variables): Promise<string[]> {
  if ((tryLstat(join(repository.gitDir, "index"))?.size ?? 0) > MAX_INDEX_BYTES) return [];
  const within = `:(literal)${relative(repository.top, folder) || "."}`;
  const options = ["--porcelain", "--branch", "-z", "--no-renames", "--ignore-submodules=all", "--", within];
  const settings = await withoutFilters(repository, timeoutMs);
  const [head = "", ...all] = await git(repository, ["status", ...options], { settings, timeoutMs });
  const rules = globalIgnores(variables);
  const ignored = rules && all.length > 0 ? (await import("ignore")).default().add(rules) : undefined;
  const entries = all.filter((entry) => !(entry.startsWith("?") && ignored?.ignores(entry.slice(3))));
  const upstream = /\.\.\.(.+)/.exec(head)?.[1];
  const more = entries.length - MAX_FILES;
  return [
    ...(upstream ? [`Upstream: ${oneLine(upstream, MAX_LINE_CHARS)}`] : []),
    entries.length > 0 ? "Uncommitted:" : "Nothing is uncommitted.",
    ...entries.slice(0, MAX_FILES).map((entry) => entry.slice(0, 3) + oneLine(entry.slice(3), MAX_LINE_CHARS)),
    ...(more > 0 ? [`and ${more} more`] : []),
  ];
}

async function lastCommits(repository: Repository): Promise<string[]> {
  const lines = await git(repository, ["rev-list", "--oneline", `--max-count=${MAX_COMMITS}`, "HEAD", "--"], {
    timeoutMs,
  });
  return ["Last commits:", ...lines.map((line) => oneLine(line, MAX_LINE_CHARS))];
}

/** Started by `prefetchStatus`, by folder. */
const prefetched = new Map<string, Promise<string | undefined>>();

/** Has git work while a new task is checked and stored. The next `statusOf` for the folder gets the result, if it comes soon. */
export function prefetchStatus(folder: string, variables: Variables): void {
  const status = readStatus(folder, variables);
  prefetched.set(folder, status);
  setTimeout(() => prefetched.get(folder) === status && prefetched.delete(folder), timeoutMs).unref();
}

export function statusOf(folder: string, variables: Variables): Promise<string | undefined> {
  const status = prefetched.get(folder) ?? readStatus(folder, variables);
  prefetched.delete(folder);
  return status;
}

/** Never rejects. What git cannot say, as before the first commit or with no git, is left out. */
async function readStatus(folder: string, variables: Variables): Promise<string | undefined> {
  const repository = repositoryAround(folder);
  if (!repository || !isGenuine(repository) || tryLstat(repository.gitDir)?.uid !== tryLstat(folder)?.uid) return;
  const underWay = Object.entries(UNDER_WAY).flatMap(([name, what]) =>
    tryLstat(join(repository.gitDir, name)) ? `${what} is under way.` : [],
  );
  const parts = await Promise.allSettled([changesIn(repository, folder, variables), lastCommits(repository)]);
  return (
    [...underWay, ...parts.flatMap((part) => (part.status === "fulfilled" ? part.value : []))].join("\n") || undefined
  );
}
