/**
 * A repository's side of a handoff, on the target. Objects and the new index are built and checked in a scratch
 * repository; the user's is written only after the release.
 */
import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../../../sync/refusal";
import { type Checkout, ObjectId } from "../../../agent/transfer/manifest";
import { type Repository, repositoryAt } from "../../git/repository";
import { git } from "../../git/run-git";
import { lstatWithin, sha256 } from "../../workspace/version";
import { readRepository, rootsOf, shallowOf, tipsOf } from "../send/git";

export const RefUpdate = z.object({
  /** Branches and tags to set, if they are still `from`. */
  refs: z.array(z.object({ name: z.string(), from: z.nullable(ObjectId), to: ObjectId })),
  /** Set if HEAD and the index are to change: what they must still be. */
  pose: z.optional(z.string()),
  /** Commits that lose their branch to the other side's, and get a ref under refs/baton/kept. */
  kept: z.array(ObjectId),
});
export type RefUpdate = z.infer<typeof RefUpdate>;

const headStateOf = (checkout: Checkout | undefined): string =>
  checkout?.head || checkout?.staged.length ? JSON.stringify([checkout.branch, checkout.head, checkout.staged]) : "";

/** A file, or a small pack's bytes. */
export type Pack = string | Uint8Array;

/** Binds a choice for `.git` to the two sides as they were shown. */
export const gitDigest = (found: TargetRepository, theirs: Checkout | undefined): string =>
  sha256(Buffer.from(`${headStateOf(found?.checkout)} ${headStateOf(theirs)}`)).slice(0, 32);

export const newRepository = (top: string): Repository => ({
  top,
  gitDir: join(top, ".git"),
  commonDir: join(top, ".git"),
});

async function create(top: string, { format }: Checkout): Promise<Repository> {
  const repository = newRepository(top);
  mkdirSync(join(repository.gitDir, "hooks"), { recursive: true });
  await git(repository, ["init", "-q", "--template=", `--object-format=${format}`]);
  return repository;
}

/** What the target's repository has now, if it has one. */
export async function inspectRepository(workspace: string, theirs: Checkout) {
  const repository = repositoryAt(workspace);
  if (!repository) {
    if (lstatWithin(workspace, ".git"))
      throw new Refusal(`${workspace} has a .git that is no repository. Use another --dir.`);
    return undefined;
  }
  const { checkout, tracked } = await readRepository(repository);
  if (checkout.format !== theirs.format) throw new Refusal(`${workspace} is another repository. Use another --dir.`);
  refuseIfLocked(repository);
  const lines = await git(repository, ["for-each-ref", "--format=%(refname) %(worktreepath)", "refs/heads"]);
  const inUse = lines.filter((line) => !line.endsWith(" ")).map((line) => line.slice(0, line.indexOf(" ")));
  return { repository, checkout, tracked, elsewhere: inUse.filter((name) => name !== checkout.branch) };
}
export type TargetRepository = Awaited<ReturnType<typeof inspectRepository>>;

/** `base` is the checkout as it was when the task left. Undefined: both sides changed it, and the user must choose. */
export function planRefUpdate(
  found: TargetRepository,
  theirs: Checkout,
  base?: Checkout,
  choice?: "keep" | "take",
): RefUpdate | undefined {
  const mine = found?.checkout;
  const own = mine?.refs ?? {};
  const clashes = (name: string) =>
    !own[name] && Object.keys(own).some((other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`));
  const isBlocked = (name: string) => found?.elsewhere.includes(name) || clashes(name);
  const isMovable = (name: string) =>
    !isBlocked(name) && [undefined, base?.refs[name], theirs.refs[name]].includes(own[name]);

  const isClean = !base && mine?.head === theirs.head && mine.staged.length === 0;
  const isUntouched = isClean || ["", headStateOf(base)].includes(headStateOf(mine));
  const isSettled =
    mine?.branch === theirs.branch &&
    (headStateOf(theirs) === headStateOf(mine) || (base && headStateOf(theirs) === headStateOf(base)));
  const isFree = isUntouched && (!theirs.branch || isMovable(theirs.branch));
  if (!isSettled && !isFree && !choice) return undefined;
  const moves = !isSettled && (isFree || choice === "take");
  if (moves && theirs.branch && isBlocked(theirs.branch))
    throw new Refusal(
      `${theirs.branch} is checked out in another worktree there, or its name is taken. Use another --dir.`,
    );

  const refUpdate: RefUpdate = { refs: [], kept: [], pose: moves ? headStateOf(mine) : undefined };
  for (const [name, to] of Object.entries(theirs.refs)) {
    const from = own[name] ?? null;
    const isCurrent = moves && name === theirs.branch;
    if (from === to || (!isCurrent && found && to === base?.refs[name])) continue;
    if (isCurrent || (isMovable(name) && (moves || name !== mine?.branch))) refUpdate.refs.push({ name, from, to });
    else refUpdate.kept.push(to);
    if (isCurrent && from && !isMovable(name)) refUpdate.kept.push(from);
  }
  const loser = isSettled || isFree ? null : moves ? mine?.head : theirs.head;
  return { ...refUpdate, kept: refUpdate.kept.concat(loser ?? []) };
}

/** Makes the scratch repository, and proves there that `applyRefUpdate` will have all it needs. */
export async function stageRefUpdate(
  scratch: string,
  packs: Pack[],
  found: TargetRepository,
  theirs: Checkout,
  absent: string[],
) {
  rmSync(scratch, { recursive: true, force: true });
  const repository = await create(scratch, theirs);
  const shallow = [...theirs.shallow, ...(found?.checkout.shallow ?? [])];
  if (shallow.length > 0) writeFileSync(join(repository.gitDir, "shallow"), `${shallow.join("\n")}\n`);
  if (found)
    writeFileSync(join(repository.gitDir, "objects/info/alternates"), join(found.repository.commonDir, "objects"));
  for (const pack of packs) await git(repository, ["index-pack", "--stdin"], { from: pack });
  const haves = found ? tipsOf(found.checkout).map((id) => `^${id}`) : [];
  await git(repository, ["rev-list", "--objects", "--quiet", "--stdin"], { input: [...rootsOf(theirs), ...haves] });
  const input = Object.entries(theirs.refs).map(([name, id]) => `create ${name} ${id}`);
  await git(repository, ["update-ref", "--stdin"], { input });
  if (theirs.branch) await git(repository, ["check-ref-format", theirs.branch]);

  await git(repository, ["read-tree", theirs.head ?? "--empty"]);
  const staged = theirs.staged.map(({ mode, id, path }) => `${mode} ${id}\t${path}`);
  if (staged.length > 0) await git(repository, ["update-index", "-z", "--index-info"], { input: staged });
  if (absent.length > 0) await git(repository, ["update-index", "--skip-worktree", "-z", "--stdin"], { input: absent });
}

/** After `stageRefUpdate`: the files that the folder's repository tracks, and that the arriving commits and index drop. */
export async function deletedByCommits(scratch: string, { tracked }: NonNullable<TargetRepository>): Promise<string[]> {
  const arriving = new Set(await git(newRepository(scratch), ["ls-files", "-z"]));
  return tracked.filter((path) => !arriving.has(path));
}

/** May be repeated. What the user has committed, staged or checked out since the plan was made stays. */
export async function applyRefUpdate(
  scratch: string,
  workspace: string,
  theirs: Checkout,
  refUpdate: RefUpdate,
): Promise<void> {
  const source = newRepository(scratch);
  const begun = join(scratch, "begun");
  const repository = repositoryAt(workspace) ?? (await create(workspace, theirs));
  const { checkout: now } = await readRepository(repository);
  const moves = refUpdate.pose !== undefined && (existsSync(begun) || headStateOf(now) === refUpdate.pose);

  const lacking = await git(repository, ["cat-file", "--batch-check"], { input: theirs.shallow });
  const cut = lacking.filter((line) => line.endsWith(" missing")).map((line) => line.replace(" missing", ""));
  const known = shallowOf(repository);
  for (const id of cut) if (!known.includes(id)) appendFileSync(join(repository.commonDir, "shallow"), `${id}\n`);
  // Git notices a pack by its index, so that goes last.
  for (const name of readdirSync(join(source.gitDir, "objects/pack")).sort().reverse())
    await install(join(source.gitDir, "objects/pack", name), join(repository.commonDir, "objects/pack", name));

  const kept = new Set([
    ...refUpdate.kept,
    ...(refUpdate.pose !== undefined && !moves && theirs.head ? [theirs.head] : []),
  ]);
  const updates: string[] = [];
  for (const { name, from, to } of refUpdate.refs) {
    const current = now.refs[name] ?? null;
    if (current === from && (moves || name !== now.branch)) updates.push(`update ${name} ${to} ${from ?? ""}`);
    else if (current !== to) kept.add(to);
  }
  for (const id of kept) updates.push(`update refs/baton/kept/${id} ${id}`);

  const settings = await withoutHooks(repository);
  if (moves) {
    refuseIfLocked(repository);
    writeFileSync(begun, "");
    await install(join(source.gitDir, "index"), join(repository.gitDir, "index"));
  }
  await git(repository, ["update-ref", "-m", "baton: handoff", "--stdin"], { input: updates, settings });
  if (moves && theirs.branch) await git(repository, ["symbolic-ref", "HEAD", theirs.branch], { settings });
  else if (moves && theirs.head) await git(repository, ["update-ref", "--no-deref", "HEAD", theirs.head], { settings });
}

async function install(from: string, to: string): Promise<void> {
  rmSync(`${to}.baton`, { force: true });
  await copyFile(from, `${to}.baton`);
  renameSync(`${to}.baton`, to);
}

function refuseIfLocked({ gitDir }: Repository): void {
  const lock = join(gitDir, "index.lock");
  if (existsSync(lock)) throw new Refusal(`Another git process is at work. If none is, remove ${lock}.`);
}

/** Recent versions of git also take hooks from the config, whatever `core.hooksPath` says. */
async function withoutHooks(repository: Repository): Promise<[string, string][]> {
  const query = ["config", "-z", "--name-only", "--get-regexp", "^hook\\..*\\.event$"];
  return (await git(repository, query, { optional: true })).map((key) => [key, ""]);
}
