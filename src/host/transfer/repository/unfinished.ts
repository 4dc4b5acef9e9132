/** A merge, rebase, cherry-pick or revert that a repository is in the middle of, and how one is set aside. */
import { copyFileSync, mkdtempSync, renameSync } from "node:fs";
import { join } from "node:path";
import { ObjectId } from "../../../agent/transfer/checkout";
import type { Repository } from "../../git/repository";
import { git, withoutHooks } from "../../git/run-git";
import { lstatIfPresent, textIfPresent } from "../../os/fs";
import { lstatWithin } from "../../workspace/version";
import { refuseIfLocked } from "./apply";
import { refuseIfRedirected, UNFINISHED } from "./read";

const COMPANIONS = "MERGE_MSG MERGE_MODE MERGE_RR MERGE_AUTOSTASH AUTO_MERGE REBASE_HEAD SQUASH_MSG sequencer".split(
  " ",
);
/** The reflog's message for the move of HEAD out of a rebase. */
export const SET_ASIDE = "baton: set aside a rebase";

/** When git last wrote each of its marks of an operation, and the paths in conflict. Undefined if there is neither. */
export async function unfinishedIn(repository: Repository) {
  refuseIfRedirected(repository);
  const times = Object.keys(UNFINISHED).flatMap((name) => lstatIfPresent(join(repository.gitDir, name)) ?? []);
  const entries = await git(repository, ["ls-files", "-z", "--unmerged"]);
  const conflicts = entries.map((entry) => entry.slice(entry.indexOf("\t") + 1));
  return times.length + conflicts.length > 0
    ? { times: times.map(({ mtimeMs }) => Number(mtimeMs)), conflicts }
    : undefined;
}

/**
 * As `--abort`, but it leaves the working files alone and loses nothing: the index and git's notes of the operation go
 * to a `baton-cut-` folder in the git folder, and its commits under refs/baton/kept. May be repeated.
 */
export async function setAside(repository: Repository): Promise<void> {
  refuseIfLocked(repository);
  const { gitDir } = repository;
  const settings = await withoutHooks(repository);
  const run = (args: string[], input?: string[]) => git(repository, args, { settings, input });
  const read = (name: string) => (lstatWithin(gitDir, name)?.isFile() ? textIfPresent(join(gitDir, name)).trim() : "");
  const ofRebase = (name: string) => read(`rebase-merge/${name}`) || read(`rebase-apply/${name}`);
  const isId = (id: string) => ObjectId.safeParse(id).success;

  const folder = mkdtempSync(join(gitDir, "baton-cut-"));
  if (lstatIfPresent(join(gitDir, "index"))) copyFileSync(join(gitDir, "index"), join(folder, "index"));
  const [branch, start] = [ofRebase("head-name"), ofRebase("orig-head")];
  const reached = branch ? await run(["rev-parse", "HEAD"]) : [];
  const kept = new Set([...reached, ofRebase("autostash"), read("MERGE_AUTOSTASH")].filter(isId));
  await run(
    ["update-ref", "--stdin"],
    [...kept].map((id) => `update refs/baton/kept/${id} ${id}`),
  );
  if (branch.startsWith("refs/heads/")) await run(["symbolic-ref", "-m", SET_ASIDE, "HEAD", branch]);
  else if (isId(start)) await run(["update-ref", "-m", SET_ASIDE, "--no-deref", "HEAD", start]);
  await run(["read-tree", "--reset", "-i", "HEAD"]);
  for (const name of [...COMPANIONS, ...Object.keys(UNFINISHED)])
    if (lstatIfPresent(join(gitDir, name))) renameSync(join(gitDir, name), join(folder, name));
}
