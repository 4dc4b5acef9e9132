/** Decides what becomes of a repository's HEAD, branches, tags and stashes when the task's arrive. */
import * as z from "zod/mini";
import { Refusal } from "../../../../sync/refusal";
import { type Checkout, ObjectId, Stash } from "../../../agent/transfer/checkout";
import { sha256 } from "../../workspace/version";
import { stashChanges } from "./stashes";

export const RefUpdate = z.object({
  /** Refs to set, if they are still `from`. */
  refs: z.array(z.object({ name: z.string(), from: z.nullable(ObjectId), to: ObjectId })),
  /** Set if HEAD and the index are to change: what they must still be. */
  pose: z.optional(z.string()),
  /** Commits that lose their branch to the other side's, and get a ref under refs/baton/kept. */
  kept: z.array(ObjectId),
  pushed: z._default(z.array(Stash), []),
  dropped: z._default(z.array(ObjectId), []),
});
export type RefUpdate = z.infer<typeof RefUpdate>;

/** What the target has. `elsewhere` are the branches that its other worktrees have checked out. */
export interface Present {
  checkout: Checkout;
  elsewhere: string[];
}

export const headStateOf = (checkout: Checkout | undefined): string =>
  checkout?.head || checkout?.staged.length ? JSON.stringify([checkout.branch, checkout.head, checkout.staged]) : "";

/** Binds a choice for `.git` to the two sides as they were shown. */
export const gitDigest = (mine: Checkout | undefined, theirs: Checkout): string =>
  sha256(Buffer.from(`${headStateOf(mine)} ${mine?.refs[theirs.branch ?? ""]} ${headStateOf(theirs)}`)).slice(0, 32);

/** Its commits are the remote's, so none is lost with it. */
export const isTracking = (name: string): boolean => name.startsWith("refs/remotes/");

/** Whether the ref is checked out in another worktree, or its name is a folder of other refs, or the reverse. */
export function isBlocked(found: Present | undefined, name: string): boolean {
  const own = found?.checkout.refs ?? {};
  const clashes = (other: string) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`);
  return !!found?.elsewhere.includes(name) || (!own[name] && Object.keys(own).some(clashes));
}

/** `base` is the checkout as it was when the task left. Undefined: both sides changed it, and the user must choose. */
export function planRefUpdate(
  found: Present | undefined,
  theirs: Checkout,
  base?: Checkout,
  choice?: "keep" | "take",
): RefUpdate | undefined {
  const mine = found?.checkout;
  const own = mine?.refs ?? {};
  const isMovable = (name: string) =>
    !isBlocked(found, name) && [undefined, base?.refs[name], theirs.refs[name]].includes(own[name]);

  const isClean = !base && mine?.head === theirs.head && mine.staged.length === 0;
  const isUntouched = isClean || ["", headStateOf(base)].includes(headStateOf(mine));
  const isSettled =
    mine?.branch === theirs.branch &&
    (headStateOf(theirs) === headStateOf(mine) || (base && headStateOf(theirs) === headStateOf(base)));
  const isFree = isUntouched && (!theirs.branch || isMovable(theirs.branch));
  if (!isSettled && !isFree && !choice) return undefined;
  const moves = !isSettled && (isFree || choice === "take");
  if (moves && theirs.branch && isBlocked(found, theirs.branch))
    throw new Refusal(
      `${theirs.branch} is checked out in another worktree there, or its name is taken. Use another --dir.`,
    );

  const { pushed, dropped } = stashChanges(theirs.stashes, mine?.stashes, found && base?.stashes);
  const update: RefUpdate = {
    refs: [],
    kept: [...dropped],
    pose: moves ? headStateOf(mine) : undefined,
    pushed,
    dropped,
  };
  for (const [name, to] of Object.entries(theirs.refs)) {
    const from = own[name] ?? null;
    const isCurrent = moves && name === theirs.branch;
    if (from === to || (!isCurrent && found && to === base?.refs[name])) continue;
    if (isCurrent || (isMovable(name) && (moves || name !== mine?.branch))) update.refs.push({ name, from, to });
    else if (!isTracking(name)) update.kept.push(to);
  }
  const loser = isSettled || isFree ? null : moves ? mine?.head : theirs.head;
  return { ...update, kept: update.kept.concat(loser ?? []) };
}
