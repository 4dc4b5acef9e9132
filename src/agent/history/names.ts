/** Paths inside a workspace: relative, with `/` between names. A byte that is not UTF-8 is held as a lone surrogate. */

/** "" for a path at the top. */
export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));

/** The folders above a path, outermost first. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let end = path.indexOf("/"); end > 0; end = path.indexOf("/", end + 1)) parents.push(path.slice(0, end));
  return parents;
}

export const withParents = (paths: Iterable<string>): Set<string> =>
  new Set([...paths].flatMap((path) => [...parentsOf(path), path]));

/** Whether the set holds the path or a folder above it. */
export const covers = (paths: Pick<ReadonlySet<string>, "has">, path: string): boolean =>
  paths.has(path) || parentsOf(path).some((parent) => paths.has(parent));

/** Two names with one folded form are the same file on a disk that ignores case and accents' encoding. */
export const folded = (path: string): string => path.normalize("NFC").toLowerCase();

/** Includes the spellings that macOS and Windows disks take for `.git`. */
export const isGitName = (name: string): boolean =>
  /^[.gG\x80-\uffff]/.test(name) && /^(\.git[. ]*|git~1)$/i.test(name.replace(/\p{Cf}/gu, ""));

/** The `.git` folder that a path is in. Lists show that in place of its many files. */
export const gitFolderOf = (path: string): string | undefined => /^(.*?\/)?\.git(?=\/)/s.exec(path)?.[0];

/** The order of a walk: by name, with each folder's contents straight after it. */
export function byWalk({ path: a }: { path: string }, { path: b }: { path: string }): number {
  let at = 0;
  while (at < a.length && at < b.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return rankOf(a, at) - rankOf(b, at);
}

const rankOf = (path: string, at: number): number =>
  at === path.length ? -1 : path[at] === "/" ? 0 : path.charCodeAt(at);

export const byPath = (a: { path: string }, b: { path: string }): number =>
  a.path < b.path ? -1 : Number(a.path > b.path);
