/** A repository's side of a handoff, on the owner: what it has checked out, and the objects that the target lacks. */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import type { Checkout } from "../../../agent/transfer/manifest";
import { isSecretPath } from "../../../task/policy/paths";
import { isGenuine, type Repository } from "../../git/repository";
import { git } from "../../git/run-git";
import { ifPresent, lstatIfPresent, textIfPresent } from "../../os/fs";
import { isRacy, stampOf } from "../../workspace/version";

const UNFINISHED = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};
const GIT_STORES = ["HEAD", "index", "logs", "objects", "packed-refs", "refs", "shallow"];
const CACHED_REPOSITORIES = 4;
const [REMOVED, SUBMODULE] = ["000000", "160000"];

export const shallowOf = ({ commonDir }: Repository): string[] =>
  textIfPresent(join(commonDir, "shallow")).split("\n").filter(Boolean);

/**
 * A sandboxed command can write inside `.git`, and git runs here with no sandbox. So a repository counts only if its
 * pointers and links cannot lead git to read or write another of the user's files.
 */
function refuseIfRedirected(repository: Repository): void {
  const { top, gitDir, commonDir } = repository;
  const links = [...new Set([gitDir, commonDir])].flatMap((folder) =>
    GIT_STORES.flatMap((name) => linksAt(join(folder, name), name === "objects" ? 1 : Infinity)),
  );
  if (isGenuine(repository) && links.length === 0) return;
  const pointer = links[0] ?? join(top, ".git");
  throw new Refusal(`${pointer} leads outside the repository. A handoff needs a plain clone, worktree or submodule.`);
}

function linksAt(path: string, depth: number): string[] {
  const stats = lstatIfPresent(path);
  if (stats?.isSymbolicLink()) return [path];
  if (!stats?.isDirectory() || depth === 0) return [];
  return readdirSync(path).flatMap((name) => linksAt(join(path, name), depth - 1));
}

/** For a HEAD that is detached, or on a branch with no commit yet. */
async function readHead(repository: Repository) {
  const [[branch = null], [head = null], [format]] = await Promise.all([
    git(repository, ["symbolic-ref", "-q", "HEAD"], { optional: true }),
    git(repository, ["rev-parse", "-q", "--verify", "HEAD"], { optional: true }),
    git(repository, ["rev-parse", "--show-object-format"]),
  ]);
  return { branch, head, isSha256: format === "sha256" };
}

/** Secret files count as they are in HEAD, whatever is staged. `tracked` are the paths that the index names. */
export async function readRepository(repository: Repository): Promise<{ checkout: Checkout; tracked: string[] }> {
  refuseIfRedirected(repository);
  const unfinished = (what: string) =>
    new Refusal(`${repository.top} is in the middle of a git ${what}. Finish or abort it, then hand off again.`);
  for (const [file, what] of Object.entries(UNFINISHED))
    if (existsSync(join(repository.gitDir, file))) throw unfinished(what);

  const [lines, index] = await Promise.all([
    git(repository, ["for-each-ref", "--format=%(refname) %(objectname) %(HEAD)", "refs/heads", "refs/tags"]),
    git(repository, ["ls-files", "-z", "-t"]),
  ]);
  const refs = lines.map((line) => line.split(" "));
  const [name, id] = refs.find(([, , mark]) => mark === "*") ?? [];
  const { branch, head, isSha256 } =
    name && id ? { branch: name, head: id, isSha256: id.length === 64 } : await readHead(repository);
  const format = isSha256 ? "sha256" : "sha1";
  const tree = head ?? Bun.CryptoHasher.hash(format, "tree 0\0", "hex");
  const flags = ["--cached", "--raw", "-z", "--no-renames", "--ita-invisible-in-index", "--ignore-submodules=none"];
  const fields = await git(repository, ["diff-index", ...flags, tree, "--"]);

  const staged: Checkout["staged"] = [];
  const withheld = new Set<string>();
  for (let at = 0; at < fields.length; at += 2) {
    const [line = "", path = ""] = fields.slice(at, at + 2);
    const [, mode = "", , id = "", status] = line.split(" ");
    if (status === "U") throw unfinished("conflict");
    if (mode === REMOVED || !isSecretPath(path)) staged.push({ path, mode, id });
    else if (status === "A") withheld.add(path);
  }
  // Each line is a status letter, a space and the path. S marks a file that a sparse checkout leaves out.
  const absent = index
    .filter((line) => line.startsWith("S") || isSecretPath(line.slice(2)))
    .map((line) => line.slice(2));
  const checkout: Checkout = {
    format,
    branch,
    head,
    staged,
    refs: Object.fromEntries(refs),
    absent: absent.filter((path) => !withheld.has(path)),
    shallow: shallowOf(repository),
  };
  return { checkout, tracked: index.map((line) => line.slice(2)) };
}

/** Changes whenever HEAD, the index or a ref does. Empty if one has changed too recently to tell. */
function stampOfRepository({ gitDir, commonDir }: Repository): string {
  const inside = (folder: string) =>
    (ifPresent(() => readdirSync(folder, { recursive: true, encoding: "utf8" })) ?? []).map((name) =>
      join(folder, name),
    );
  const stores = [gitDir, commonDir].flatMap((folder) => ["", ...GIT_STORES].map((name) => join(folder, name)));
  const all = [...stores, ...["refs", "reftable"].flatMap((name) => inside(join(commonDir, name)))].map(lstatIfPresent);
  return all.some((stats) => stats && isRacy(stats)) ? "" : all.map(stampOf).join();
}

let last: { stamp: string; read: Awaited<ReturnType<typeof readRepository>> }[] = [];

/** As `readRepository`, with no process started while the repository is as it was at one of the last few calls. */
export async function cachedRepository(repository: Repository) {
  const stamp = stampOfRepository(repository);
  const read = last.find((known) => stamp && known.stamp === stamp)?.read ?? (await readRepository(repository));
  last = [{ stamp, read }, ...last.filter((known) => known.read !== read)].slice(0, CACHED_REPOSITORIES);
  return read;
}

export const tipsOf = ({ head, refs }: Checkout): string[] => [...new Set(Object.values(refs).concat(head ?? []))];

/** All that a copy of the checkout needs is reachable from these. */
export const rootsOf = (checkout: Checkout): string[] => [
  ...tipsOf(checkout),
  ...checkout.staged.filter(({ mode }) => mode !== REMOVED && mode !== SUBMODULE).map(({ id }) => id),
];

/** Writes a pack of what the checkout needs beyond the history of `haves`. */
export async function packObjects(repository: Repository, checkout: Checkout, haves: string[], to: string) {
  const looked = await git(repository, ["cat-file", "--batch-check=%(objectname)"], { input: haves });
  const shared = looked.filter((line) => !line.includes(" ")).map((id) => `^${id}`);
  const input = [...rootsOf(checkout), ...shared];
  // What is packed already is sent as it is, so the quick level applies to loose objects only.
  const flags = ["--revs", "--stdout", "--delta-base-offset", "--compression=1", "-q"];
  await git(repository, ["pack-objects", ...flags], { input, to });
}
