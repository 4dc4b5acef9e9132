/** The commits that a repository's branches, tags and stashes name, and the refs that bring back those it has dropped. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ifAccessible, tryLstat, tryReadText } from "../../os/fs";

export const STASH_LOG = "logs/refs/stash";
const ID = /^[0-9a-f]{40,64}$/;

export interface Tips {
  /** Each ref's id, by its full name. The stash is not among them. */
  refs: Map<string, string>;
  /** Each stash's line in the reflog, by its id, oldest first. */
  stashes: Map<string, string>;
}

export interface Dropped {
  id: string;
  /** Unset for a stash. */
  ref?: string;
  /** The branch's reflog still has it, as after an amend or a rebase. */
  isLogged?: boolean;
}

const textAt = (gitDir: string, path: string): string =>
  (tryLstat(join(gitDir, path))?.isFile() && tryReadText(join(gitDir, path))) || "";

/** A remote's branches can be fetched again, and git drops the refs of a bisect or a rebase by itself. */
const isUsers = (ref: string): boolean => /^refs\/(heads|tags|notes)\//.test(ref) && !/\.\.|\.lock$|\\/.test(ref);

/** Loose refs are read first, as git does, so that none is missed while they are being packed. */
export function tipsIn(gitDir: string): Tips {
  const loose = ["refs/heads", "refs/tags", "refs/notes"].flatMap((folder) =>
    (ifAccessible(() => readdirSync(join(gitDir, folder), { recursive: true, encoding: "utf8" })) ?? []).map((name) => {
      const ref = `${folder}/${name.replaceAll("\\", "/")}`;
      return [ref, textAt(gitDir, ref).trim()] as const;
    }),
  );
  const packed = [...textAt(gitDir, "packed-refs").matchAll(/^(\w+) (.+)$/gm)].map(
    ([, id = "", ref = ""]) => [ref, id] as const,
  );
  const stashes = textAt(gitDir, STASH_LOG).matchAll(/^\w+ ([0-9a-f]{40,64}) .*\n/gm);
  return {
    refs: new Map([...packed, ...loose].filter(([ref, id]) => isUsers(ref) && ID.test(id))),
    stashes: new Map([...stashes].map(([line, id = ""]) => [id, line])),
  };
}

export const idsOf = ({ refs, stashes }: Tips): Set<string> => new Set([...refs.values(), ...stashes.keys()]);

/** The old tips that no ref names now, but for those that have only been committed on. Some may still be reachable. */
export function droppedTips(gitDir: string, old: Tips, now: Tips): Dropped[] {
  const named = idsOf(now);
  const moved = [...old.refs].flatMap(([ref, id]) => {
    if (named.has(id)) return [];
    const log = textAt(gitDir, `logs/${ref}`);
    const isParent = new RegExp(`^${id} ${now.refs.get(ref)} [^\\t]*\\tcommit: `, "m").test(log);
    return isParent ? [] : { id, ref, isLogged: log.includes(id) };
  });
  return [...moved, ...[...old.stashes.keys()].flatMap((id) => (named.has(id) ? [] : { id }))];
}

/** The text of each file in `.git` that names `dropped` again. A ref that has moved on stays, and gets a neighbour. */
export function filesNaming(dropped: Dropped[], old: Tips, now: Tips): Map<string, string> {
  const files = new Map<string, string>();
  for (const { id, ref } of dropped)
    if (ref) files.set(now.refs.has(ref) ? `${ref}-was-${id.slice(0, 7)}` : ref, `${id}\n`);
  const back = new Set(dropped.flatMap(({ id, ref }) => (ref ? [] : id)));
  if (back.size === 0) return files;
  const stashes = new Map([...[...old.stashes].filter(([id]) => back.has(id) || now.stashes.has(id)), ...now.stashes]);
  return files.set(STASH_LOG, [...stashes.values()].join("")).set("refs/stash", `${[...stashes.keys()].at(-1)}\n`);
}
