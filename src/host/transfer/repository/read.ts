/** Reads the state of a repository, on either side of a handoff. */
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import { type Checkout, REMOVED, SUBMODULE } from "../../../agent/transfer/checkout";
import { isSecretPath } from "../../../task/policy/paths";
import type { GitConfig } from "../../git/config";
import { isGenuine, type Repository } from "../../git/repository";
import { configIn, git } from "../../git/run-git";
import type { Home } from "../../home/home";
import { ifPresent, lstatIfPresent, textIfPresent } from "../../os/fs";
import type { Variables } from "../../os/variables";
import { isSecretFile } from "../../workspace/secret-files";
import { isRacy, lstatWithin, stampOf } from "../../workspace/version";
import { filtersOf, rulesOf } from "./attributes";
import { settingsOf } from "./settings";
import { readStashes } from "./stashes";

export const UNFINISHED = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};
const GIT_STORES = ["HEAD", "index", "logs", "objects", "packed-refs", "refs", "shallow"];
/** In the git folder: the files that baton marked skip-worktree for this computer alone. */
export const OWN_SKIPS = "baton-skipped";
const RULE_FILES = ["exclude", "attributes", "sparse-checkout", "user-attributes"].map((name) => `info/${name}`);
const STAMPED = ["", ...GIT_STORES, "config", "config.worktree", "logs/refs/stash", ...RULE_FILES];
const REF_FORMAT = "%(refname) %(objectname) %(symref) %(if)%(worktreepath)%(then)used%(end) %(HEAD)";
const CACHED_MS = 10 * 60_000;

export interface Reading {
  repository: Repository;
  checkout: Checkout;
  config: GitConfig;
  /** The paths that the index names, and those of them that are submodules. */
  tracked: string[];
  links: string[];
  /** The branches that other worktrees have checked out. */
  elsewhere: string[];
  /** The stashes and remotes that cannot travel, for the user to read. */
  leftBehind: string[];
}

/** What git finds the user's own config by. */
export const userOf = ({ userHome }: Home): Variables => ({ ...process.env, HOME: userHome });

export const writeOwnSkips = ({ gitDir }: Repository, paths: string[]): void =>
  writeFileSync(join(gitDir, OWN_SKIPS), paths.map((path) => JSON.stringify(path)).join("\n"));

export const shallowOf = ({ commonDir }: Repository): string[] =>
  textIfPresent(join(commonDir, "shallow")).split("\n").filter(Boolean);

/**
 * A sandboxed command can write inside `.git`, and git runs here with no sandbox. So a repository counts only if its
 * pointers and links cannot lead git to read or write another of the user's files.
 */
export function refuseIfRedirected(repository: Repository): void {
  const { top, gitDir, commonDir } = repository;
  const links = [...new Set([gitDir, commonDir])].flatMap((folder) =>
    GIT_STORES.flatMap((name) => linksAt(join(folder, name), name === "objects" ? 1 : Infinity)),
  );
  if (isGenuine(repository) && links.length === 0) return;
  const pointer = links[0] ?? join(top, ".git");
  throw new Refusal(
    `${pointer} leads outside the repository. A handoff needs a plain clone, worktree or submodule. If a worktree was moved, run git worktree repair in it.`,
  );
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

/** How the index differs from `tree`: a line of modes and ids, by path. */
async function differences(repository: Repository, tree: string, intents: "visible" | "invisible") {
  const flags = ["--cached", "--raw", "-z", "--no-renames", `--ita-${intents}-in-index`, "--ignore-submodules=none"];
  const fields = await git(repository, ["diff-index", ...flags, tree, "--"]);
  return new Map(fields.flatMap((line, at) => (at % 2 === 0 ? [[fields[at + 1] ?? "", line] as const] : [])));
}

const unfinished = ({ top }: Repository, what: string) =>
  new Refusal(`${top} is in the middle of a git ${what}. Finish or abort it, then hand off again.`);

/** Secret files count as they are in HEAD, whatever is staged. `entries` are what `ls-files -v --stage` gives. */
async function readIndex(repository: Repository, entries: string[], tree: string, emptyBlob: string) {
  const all = await differences(repository, tree, "visible");
  // An intent to add looks like a staged empty file.
  const mayIntend = all.values().some((line) => line.includes(emptyBlob));
  const real = mayIntend ? await differences(repository, tree, "invisible") : all;
  const staged: Checkout["staged"] = [];
  const withheld = new Set<string>();
  for (const [path, line] of real) {
    const [, mode = "", , id = "", status] = line.split(" ");
    if (status === "U") throw unfinished(repository, "conflict");
    if (mode === REMOVED || !isSecretPath(path)) staged.push({ path, mode, id });
    else if (status === "A") withheld.add(path);
  }
  const intent = [...all].flatMap(([path, line]) => (real.get(path) === line || isSecretPath(path) ? [] : path));

  // An entry starts with S if it is skip-worktree, and with a small letter if it is assume-unchanged.
  const pathOf = (entry: string) => entry.slice(entry.indexOf("\t") + 1);
  const where = (test: (entry: string) => boolean) => entries.filter(test).map(pathOf);
  const ownSkips = new Set(textIfPresent(join(repository.gitDir, OWN_SKIPS)).split("\n"));
  const skipped = where((entry) => /^s/i.test(entry));
  const skip = skipped.filter((path) => !ownSkips.has(JSON.stringify(path)) && lstatWithin(repository.top, path));
  const tracked = entries.map(pathOf);
  const secrets = tracked.filter((path) => isSecretFile(repository.top, path));
  return {
    staged,
    absent: [...new Set([...skipped, ...secrets])].filter((path) => !withheld.has(path)),
    flags: { skip, assume: where((entry) => /^[a-z]/.test(entry)), intent },
    tracked,
    links: where((entry) => entry.startsWith(SUBMODULE, 2)),
  };
}

export async function readRepository(repository: Repository, user: Variables): Promise<Reading> {
  refuseIfRedirected(repository);
  for (const [file, what] of Object.entries(UNFINISHED))
    if (existsSync(join(repository.gitDir, file))) throw unfinished(repository, what);

  const kinds = ["heads", "tags", "remotes", "notes", "stash"].map((kind) => `refs/${kind}`);
  const [lines, entries, config] = await Promise.all([
    git(repository, ["for-each-ref", `--format=${REF_FORMAT}`, ...kinds]),
    git(repository, ["ls-files", "-z", "-v", "--stage"]),
    configIn(repository, user),
  ]);
  const all = lines.map((line) => {
    const [name = "", id = "", target, used, mark] = line.split(" ");
    return { name, id, target, isUsed: !!used, isCurrent: mark === "*" };
  });
  const refs = all.filter(({ name }) => !name.startsWith("refs/stash"));
  const current = refs.find(({ isCurrent }) => isCurrent);
  const { branch, head, isSha256 } = current
    ? { branch: current.name, head: current.id, isSha256: current.id.length === 64 }
    : await readHead(repository);
  const format = isSha256 ? "sha256" : "sha1";
  const idOfEmpty = (type: string) => Bun.CryptoHasher.hash(format, `${type} 0\0`, "hex");
  const [{ tracked, links, ...index }, { stashes, withheld }] = await Promise.all([
    readIndex(repository, entries, head ?? idOfEmpty("tree"), idOfEmpty("blob")),
    refs.length < all.length ? readStashes(repository) : { stashes: [], withheld: [] },
  ]);
  const { settings, identity, stranded } = settingsOf(config, repository.top);
  const rules = rulesOf(config, repository, user);
  const symbolic = refs.filter(({ name, target = "" }) =>
    [name, target].every((ref) => ref.startsWith("refs/remotes/")),
  );
  const checkout: Checkout = {
    format,
    branch,
    head,
    ...index,
    refs: Object.fromEntries(refs.flatMap((ref) => (symbolic.includes(ref) ? [] : [[ref.name, ref.id]]))),
    symbolic: Object.fromEntries(symbolic.map(({ name, target = "" }) => [name, target])),
    shallow: shallowOf(repository),
    stashes,
    settings,
    identity,
    rules,
    filters: filtersOf(config, repository.top, tracked, rules),
  };
  const elsewhere = refs.flatMap(({ name, isUsed }) => (isUsed && name !== branch ? name : []));
  const leftBehind = [
    ...withheld.map(({ message }) => `the stash "${message}" (it holds a secret file)`.toWellFormed()),
    ...stranded.map((name) => `the remote ${name} (its address cannot travel)`),
  ];
  return { repository, checkout, config, tracked, links, elsewhere, leftBehind };
}

/** Changes whenever HEAD, the index, a ref or a setting does. Empty if one has changed too recently to tell. */
function stampOfRepository({ top, gitDir, commonDir }: Repository, { HOME = "" }: Variables): string {
  const inside = (folder: string) =>
    (ifPresent(() => readdirSync(folder, { recursive: true, encoding: "utf8" })) ?? []).map((name) =>
      join(folder, name),
    );
  const all = [
    ...[...new Set([gitDir, commonDir])].flatMap((folder) => STAMPED.map((name) => join(folder, name))),
    ...["refs", "reftable"].flatMap((name) => inside(join(commonDir, name))),
    ...[".gitconfig", ".config/git/config", ".config/git/attributes"].map((name) => join(HOME, name)),
    join(top, ".gitattributes"),
  ].map(lstatIfPresent);
  return all.some((stats) => stats && isRacy(stats)) ? "" : all.map(stampOf).join();
}

const cache = new Map<string, { stamp: string; reading: Reading; expiry: Timer }>();

/** As `readRepository`, with no process started while the repository is as it was at a recent call. */
export async function cachedRepository(repository: Repository, user: Variables): Promise<Reading> {
  const [key, stamp] = [`${user.HOME} ${repository.top}`, stampOfRepository(repository, user)];
  const known = cache.get(key);
  const reading = stamp && known?.stamp === stamp ? known.reading : await readRepository(repository, user);
  clearTimeout(cache.get(key)?.expiry);
  cache.set(key, { stamp, reading, expiry: setTimeout(() => cache.delete(key), CACHED_MS).unref() });
  return reading;
}
