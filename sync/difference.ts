/**
 * Finds the tasks on which two devices differ, in bytes that grow with the difference and not with the number of
 * tasks. Tasks are grouped by the first digits of their ids, and only a group whose digests differ is looked into.
 * Nothing is remembered between links, so a restored or cloned device is compared like any other.
 */
import * as z from "zod/mini";
import type { Link } from "./link";
import type { Mesh } from "./mesh";
import type { Crypto } from "./ports";
import { Count, Heads, TaskId } from "./record";

/** A group of up to this many tasks is listed, which costs about as much as splitting it. */
const LISTED_TASKS = 8;
const DIGEST_CHARS = 32;
const ID_CHARS = 16;
const DIGITS = [..."0123456789abcdef"];

export const HeadsByTask = z.record(TaskId, Heads);
export type HeadsByTask = z.infer<typeof HeadsByTask>;

/** The heads of the tasks that this device shares with a peer. */
export type SharedWith = (peer: string) => [task: string, heads: Heads][];
type Group = ReturnType<SharedWith>;

/** The asker's digest of each group of one depth: empty where it holds nothing. */
const Question = z.object({
  depth: z.int().check(z.gte(0), z.lte(ID_CHARS)),
  digests: z.record(z.string(), z.string()),
  /** Lists only this many of a group: the first in the order in which the asker should catch up. */
  most: z.optional(Count),
});
const Answer = z.object({ heads: HeadsByTask, split: z.array(z.string()) });

const groupsOf = (tasks: Group, depth: number) => Map.groupBy(tasks, ([task]) => task.slice(0, depth));

/** A record's hash covers its task, its author and all of its lane before it. */
function digestOf(crypto: Crypto, group: Group | undefined): string {
  if (!group) return "";
  const hashes = group.flatMap(([, heads]) => Object.values(heads).map(([, hash]) => hash.slice(0, DIGEST_CHARS)));
  return crypto.hash(hashes.sort().join("")).slice(0, DIGEST_CHARS);
}

export function serveDifferences(mesh: Mesh, crypto: Crypto, sharedWith: SharedWith): void {
  mesh.handle(
    "differences",
    Question,
    (link, { depth, digests, most }) => {
      const groups = groupsOf(sharedWith(link.peer.key), depth);
      const value: z.infer<typeof Answer> = { heads: {}, split: [] };
      for (const [prefix, theirs] of Object.entries(digests)) {
        const group = groups.get(prefix);
        if (!group || (theirs !== "" && digestOf(crypto, group) === theirs)) continue;
        if (theirs !== "" && group.length > LISTED_TASKS) value.split.push(prefix);
        else for (const [task, heads] of group.slice(0, most)) value.heads[task] = heads;
      }
      return { value };
    },
    "link",
  );
}

/** The peer's heads for some tasks. Of any other task, it holds nothing that this device lacks. */
export async function differences(link: Link, crypto: Crypto, sharedWith: SharedWith): Promise<HeadsByTask> {
  const found: HeadsByTask = {};
  for (let [depth, prefixes] = [0, [""]]; prefixes.length > 0 && depth <= ID_CHARS; depth++) {
    const groups = groupsOf(sharedWith(link.peer.key), depth);
    const digests = Object.fromEntries(prefixes.map((prefix) => [prefix, digestOf(crypto, groups.get(prefix))]));
    const { heads, split } = Answer.parse((await link.call("differences", { value: { depth, digests } })).value);
    Object.assign(found, heads);
    prefixes = [...new Set(split)]
      .filter((one) => groups.has(one))
      .flatMap((one) => DIGITS.map((digit) => one + digit));
  }
  return found;
}

/** The heads of the peer's most urgent tasks, whatever this device holds. */
export async function firstHeads(link: Link, most: number): Promise<HeadsByTask> {
  return Answer.parse((await link.call("differences", { value: { depth: 0, digests: { "": "" }, most } })).value).heads;
}
