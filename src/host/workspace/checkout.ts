/** A repository's side of a handoff, on the owner: what it has checked out, and the objects that the target lacks. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isSecretPath } from "../../task/paths";
import { textIn } from "./disk";
import type { Repository } from "./git";
import type { Checkout } from "./manifest";
import { git } from "./run-git";

const UNFINISHED = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};
const [REMOVED, SUBMODULE] = ["000000", "160000"];

export const shallowOf = ({ commonDir }: Repository): string[] =>
  textIn(join(commonDir, "shallow")).split("\n").filter(Boolean);

/** Secret files count as they are in HEAD, whatever is staged. */
export async function readCheckout(repository: Repository): Promise<Checkout> {
  const unfinished = (what: string) =>
    new Refusal(`${repository.top} is in the middle of a git ${what}. Finish or abort it, then hand off again.`);
  for (const [file, what] of Object.entries(UNFINISHED))
    if (existsSync(join(repository.gitDir, file))) throw unfinished(what);

  const [[named], [branch = null], [head = null], refs, index] = await Promise.all([
    git(repository, ["rev-parse", "--show-object-format"]),
    git(repository, ["symbolic-ref", "-q", "HEAD"], { optional: true }),
    git(repository, ["rev-parse", "-q", "--verify", "HEAD"], { optional: true }),
    git(repository, ["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags"]),
    git(repository, ["ls-files", "-z", "-t"]),
  ]);
  const format = named === "sha256" ? named : "sha1";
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
  return {
    format,
    branch,
    head,
    staged,
    refs: Object.fromEntries(refs.map((line) => line.split(" "))),
    absent: absent.filter((path) => !withheld.has(path)),
    shallow: shallowOf(repository),
  };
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
  await git(repository, ["pack-objects", "--revs", "--stdout", "--delta-base-offset", "-q"], { input, to });
}
