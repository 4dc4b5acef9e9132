/**
 * Reads a repository's objects for the guard. A command can overwrite any object, and give a commit other parents with
 * a graft. So each object is checked against its id, and parents are read from the checked commits.
 */
import type { Repository } from "../../git/repository";
import { git, gitBytes } from "../../git/run-git";

const MAX_COMMITS = 2000;

export const objectId = (type: string, content: Buffer, like: string): string =>
  new Bun.CryptoHasher(like.length === 40 ? "sha1" : "sha256")
    .update(`${type} ${content.length}\0`)
    .update(content)
    .digest("hex");

export const revList = (repository: Repository, args: string[], input?: string[]): Promise<string[]> =>
  git(repository, ["rev-list", "--ignore-missing", ...args], { input, isPartial: true });

/** The contents of those that exist, by their ids, in the order of `names`. */
export async function readObjects(repository: Repository, names: string[]): Promise<Map<string, Buffer>> {
  const output = await gitBytes(repository, ["cat-file", "--batch"], { input: [...new Set(names)], isPartial: true });
  const found = new Map<string, Buffer>();
  for (let [at, end] = [0, output.indexOf("\n")]; end >= 0; end = output.indexOf("\n", at)) {
    const [, id, type = "", size] = /^(\w+) (\w+) (\d+)$/.exec(output.toString("latin1", at, end)) ?? [];
    const content = output.subarray(end + 1, end + 1 + Number(size ?? 0));
    at = end + 1 + (id ? content.length + 1 : 0);
    if (id && objectId(type, content, id) === id) found.set(id, content);
  }
  return found;
}

/** The root trees of these commits and of their latest ancestors, the newest first. */
export async function treesFrom(repository: Repository, tips: string[]): Promise<string[]> {
  if (tips.length === 0) return [];
  const latest = await revList(repository, [`-${MAX_COMMITS}`, "--stdin"], tips);
  const commits = await readObjects(repository, [...latest, ...tips.slice(0, MAX_COMMITS)]);
  const headerOf = (id: string) => /^tree (\w+)\n((?:parent \w+\n)*)/.exec(commits.get(id)?.toString("latin1") ?? "");
  const reached = new Set(tips);
  for (const id of reached) for (const parent of headerOf(id)?.[2]?.match(/\w{40,}/g) ?? []) reached.add(parent);
  return [...commits.keys()].flatMap((id) => (reached.has(id) && headerOf(id)?.[1]) || []);
}

function entryIn(tree: Buffer, name: string, idBytes: number): string[] {
  for (let at = 0; at < tree.length; ) {
    const end = tree.indexOf(0, at);
    if (end < 0) break;
    if (tree.toString("utf8", tree.indexOf(" ", at) + 1, end) === name)
      return [tree.toString("hex", end + 1, end + 1 + idBytes)];
    at = end + 1 + idBytes;
  }
  return [];
}

/** The distinct contents that a path has in these trees. */
export async function versionsIn(repository: Repository, trees: string[], path: string): Promise<Buffer[]> {
  let objects = await readObjects(repository, trees);
  for (const name of path.split("/"))
    objects = await readObjects(
      repository,
      [...objects].flatMap(([id, tree]) => entryIn(tree, name, id.length / 2)),
    );
  return [...objects.values()];
}
