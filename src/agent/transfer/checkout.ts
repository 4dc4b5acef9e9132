/** A git repository's state, as a manifest holds it. What is optional here, version 0.2.0 did not send. */
import * as z from "zod/mini";
import { Path } from "./path";

export const ObjectId = z.string().check(z.regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/));
const RefName = z.string().check(z.regex(/^refs\/(heads|tags|remotes|notes)\/[^\0- ]+$/));
const RemoteRef = z.string().check(z.regex(/^refs\/remotes\/[^\0- ]+$/));

/** The paths whose index entries are skip-worktree, assume-unchanged, or intent-to-add. */
export const Flags = z.object({ skip: z.array(Path), assume: z.array(Path), intent: z.array(Path) });
export type Flags = z.infer<typeof Flags>;

export const Stash = z.object({ id: ObjectId, message: z.string().check(z.regex(/^[^\0\n]*$/)) });
export type Stash = z.infer<typeof Stash>;

/** The texts of `info/exclude`, `info/attributes`, `info/sparse-checkout`, and the user's own attributes file. */
export const Rules = z.partialRecord(
  z.enum(["exclude", "attributes", "sparse-checkout", "user-attributes"]),
  z.string(),
);
export type Rules = z.infer<typeof Rules>;

/** Settings of git's config, each with all its values. */
export const Settings = z.record(z.string(), z.array(z.string()));
export type Settings = z.infer<typeof Settings>;

export const Checkout = z.object({
  format: z.enum(["sha1", "sha256"]),
  /** Null when HEAD is detached. */
  branch: z.nullable(RefName),
  /** Null before the first commit. */
  head: z.nullable(ObjectId),
  /** How the index differs from HEAD. Mode 000000 is a removal. */
  staged: z.array(z.object({ path: Path, mode: z.string().check(z.regex(/^\d{6}$/)), id: ObjectId })),
  refs: z.record(RefName, ObjectId),
  /** Such as `origin/HEAD`, with the ref that each stands for. */
  symbolic: z.optional(z.record(RemoteRef, RemoteRef)),
  /** Tracked files that git must not take for deleted: secret ones, and those excluded or marked skip-worktree. */
  absent: z.array(Path),
  shallow: z.array(ObjectId),
  /** Oldest first. */
  stashes: z.optional(z.array(Stash)),
  flags: z.optional(Flags),
  settings: z.optional(Settings),
  /** The user's name and address, for a computer that has none. */
  identity: z.optional(Settings),
  rules: z.optional(Rules),
  /** The names of the filters that its files pass through on their way into a commit. Their commands never travel. */
  filters: z.optional(z.array(z.string().check(z.regex(/^[^\0- ]+$/)))),
});
export type Checkout = z.infer<typeof Checkout>;

/** A workspace's own repository, with the submodules that are checked out, each before those inside it. */
export const Checkouts = z.extend(Checkout, {
  modules: z.optional(z.array(z.object({ path: Path, checkout: Checkout }))),
  /** The task may have made it, so nothing in it is the user's word. */
  isTasks: z.optional(z.boolean()),
});
export type Checkouts = z.infer<typeof Checkouts>;

/** By path. The workspace's own is "". */
export function checkoutsIn(git: Checkouts | undefined): Map<string, Checkout> {
  if (!git) return new Map();
  const { modules = [], isTasks, ...own } = git;
  return new Map([["", own], ...modules.map(({ path, checkout }) => [path, checkout] as const)]);
}

export const [REMOVED, SUBMODULE] = ["000000", "160000"];

export const tipsOf = ({ head, refs, stashes = [] }: Checkout): string[] => [
  ...new Set([...Object.values(refs), ...(head ? [head] : []), ...stashes.map(({ id }) => id)]),
];

/** All that a copy of the checkout needs is reachable from these. */
export const rootsOf = (checkout: Checkout): string[] => [
  ...tipsOf(checkout),
  ...checkout.staged.filter(({ mode }) => mode !== REMOVED && mode !== SUBMODULE).map(({ id }) => id),
];
