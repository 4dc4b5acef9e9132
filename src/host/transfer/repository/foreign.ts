/**
 * What a repository had of its own when a task arrived in it: other branches, stashes and remotes. They are not the
 * task's, so it does not carry them off.
 */
import * as z from "zod/mini";
import type { Checkout } from "../../../agent/transfer/checkout";
import type { Present, RefUpdate } from "./refs";
import { nameIn, remotesIn } from "./settings";

export const Foreign = z.object({
  refs: z.record(z.string(), z.string()),
  stashes: z.array(z.string()),
  remotes: z.array(z.string()),
});
export type Foreign = z.infer<typeof Foreign>;

export function foreignIn(mine: Checkout, theirs: Checkout, update: RefUpdate | undefined): Foreign {
  const updated = new Set(update?.refs.map(({ name }) => name));
  const arriving = new Set(theirs.stashes?.map(({ id }) => id));
  return {
    refs: Object.fromEntries(
      Object.entries(mine.refs).filter(([name, id]) => !updated.has(name) && theirs.refs[name] !== id),
    ),
    stashes: mine.stashes?.flatMap(({ id }) => (arriving.has(id) ? [] : id)) ?? [],
    remotes: remotesIn(mine.settings).filter((name) => !remotesIn(theirs.settings).includes(name)),
  };
}

/** A branch that another worktree has checked out is not the task's either, once it differs from what `arrived`. */
export function withoutForeign(
  { checkout, elsewhere }: Present,
  foreign: Foreign,
  arrived: Checkout | undefined,
): Checkout {
  const isOfRemote = (name: string) => foreign.remotes.some((remote) => name.startsWith(`refs/remotes/${remote}/`));
  const isForeign = (name: string, id: string) =>
    foreign.refs[name] === id || isOfRemote(name) || (elsewhere.includes(name) && arrived?.refs[name] !== id);
  const kept = <T>(all: Record<string, T> = {}, isKept: (name: string, value: T) => boolean) =>
    Object.fromEntries(Object.entries(all).filter(([name, value]) => isKept(name, value)));
  return {
    ...checkout,
    refs: kept(checkout.refs, (name, id) => name === checkout.branch || !isForeign(name, id)),
    symbolic: kept(checkout.symbolic, (name) => !isOfRemote(name)),
    stashes: checkout.stashes?.filter(({ id }) => !foreign.stashes.includes(id)),
    settings: kept(checkout.settings, (key) => !foreign.remotes.includes(nameIn("remote", key) ?? "")),
  };
}
