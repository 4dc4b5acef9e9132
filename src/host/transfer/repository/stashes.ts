/** A repository's stashes, which git keeps as the reflog of one ref. */
import type { Stash } from "../../../agent/transfer/checkout";
import { isSecretPath } from "../../../task/policy/paths";
import type { Repository } from "../../git/repository";
import { type GitOptions, git } from "../../git/run-git";

const MAX_REMEMBERED = 1000;
const holdsSecret = new Map<string, boolean>();

/** Oldest first. */
async function listStashes(repository: Repository): Promise<Stash[]> {
  const query = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--"];
  const lines = await git(repository, query, { isPartial: true });
  return lines.reverse().map((line) => ({ id: line.split(" ", 1).join(), message: line.slice(line.indexOf(" ") + 1) }));
}

/** Its second parent holds the index, and its third the untracked files. */
async function hasSecretFile(repository: Repository, id: string): Promise<boolean> {
  const names = ["-r", "-z", "--name-only"];
  const lists = await Promise.all([
    git(repository, ["diff-tree", ...names, "--diff-filter=d", `${id}^1`, id]),
    git(repository, ["diff-tree", ...names, "--diff-filter=d", `${id}^1`, `${id}^2`], { isPartial: true }),
    git(repository, ["ls-tree", ...names, `${id}^3`], { isPartial: true }),
  ]);
  return lists.flat().some(isSecretPath);
}

/** One that holds a secret file, as after `git stash -u`, is `withheld`. */
export async function readStashes(repository: Repository): Promise<{ stashes: Stash[]; withheld: Stash[] }> {
  const all = await listStashes(repository);
  const withheld: Stash[] = [];
  if (holdsSecret.size > MAX_REMEMBERED) holdsSecret.clear();
  for (const stash of all) {
    const isSecret = holdsSecret.get(stash.id) ?? (await hasSecretFile(repository, stash.id));
    holdsSecret.set(stash.id, isSecret);
    if (isSecret) withheld.push(stash);
  }
  return { stashes: all.filter((stash) => !withheld.includes(stash)), withheld };
}

/** What the task has stashed, and the ids of what it has popped or dropped, since the two sides last met. */
export function stashChanges(theirs: Stash[] | undefined, mine: Stash[] = [], base: Stash[] = []) {
  const isIn = (stashes: Stash[], { id }: Stash) => stashes.some((other) => other.id === id);
  return {
    pushed: (theirs ?? []).filter((stash) => !isIn(mine, stash) && !isIn(base, stash)),
    dropped: mine.flatMap((stash) => (theirs && isIn(base, stash) && !isIn(theirs, stash) ? stash.id : [])),
  };
}

/** May be repeated. */
export async function changeStashes(repository: Repository, pushed: Stash[], dropped: string[], options: GitOptions) {
  const present = pushed.length + dropped.length > 0 ? await listStashes(repository) : [];
  const added = pushed.filter(({ id }) => !present.some((stash) => stash.id === id));
  for (const { id, message } of added)
    await git(repository, ["update-ref", "--create-reflog", "-m", message || "baton", "refs/stash", id], options);
  const all = [...present, ...added];
  if (all.length > 0 && all.every(({ id }) => dropped.includes(id)))
    return void (await git(repository, ["update-ref", "-d", "refs/stash"], options));
  // They are counted from the newest, so dropping the oldest first leaves the others' numbers as they are.
  for (const [at, { id }] of all.entries())
    if (dropped.includes(id))
      await git(
        repository,
        ["reflog", "delete", "--updateref", "--rewrite", `refs/stash@{${all.length - 1 - at}}`],
        options,
      );
}
