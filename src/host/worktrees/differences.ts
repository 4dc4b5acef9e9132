/** What a worktree has that its project's folder has not been given: whoever changed it, and whether or not it is committed. */
import { mkdtempSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Edit, editsByPath, netOf } from "../../agent/history/edits";
import { type Content, same, type Version } from "../../agent/history/version";
import type { Repository } from "../git/repository";
import { git } from "../git/run-git";
import type { Storage } from "../history/store/storage";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { byPath, isGitName, onDisk, parentsOf } from "../os/file-names";
import type { Variables } from "../os/variables";
import { isSecretFile } from "../workspace/secret-files";
import { digest, lstatWithin, readVersion, versionFromStats } from "../workspace/version";
import { walk } from "../workspace/walk";
import { checkoutSettings, projectFolderOf, repositoriesOf, type Worktree } from "./worktree";

/** Its path is from the top of the repository. `before` is the project's version, and `after` the worktree's. */
export interface Difference extends Edit {
  /** What both last had. */
  base: Version;
}

/** The worktree's version of each path as it was last applied, if that has not been undone. Paths are from `folder`. */
export function appliedVersions({ log }: Storage, task: string, folder: string): Map<string, Version> {
  const entries = log.changesOf({ task, folder });
  const applies = editsByPath(entries.flatMap(({ kind, changes }) => (kind === "apply" ? changes : [])));
  const versions = new Map<string, Version>();
  for (const { path, after } of netOf(entries)) {
    const standing = applies.get(path)?.findLast((edit) => same(edit.after, after));
    if (standing) versions.set(path, standing.merged ?? standing.after);
  }
  return versions;
}

/** Later than the commit that it began at, once either side has merged the other's commits. */
async function commonCommit({ base }: Worktree, project: Repository, own: Repository): Promise<string> {
  const query = (args: string[]) => git(own, args, { isPartial: true });
  const [head = base] = await git(project, ["rev-parse", "--verify", "--quiet", "HEAD"], { optional: true });
  const [common = base] = await query(["merge-base", "HEAD", head]);
  return (await query(["merge-base", base, common]))[0] === base ? common : base;
}

/** The paths that the project's commits have changed since `commit`, even if they were changed back. */
async function committedSince(project: Repository, commit: string): Promise<Set<string>> {
  const options = ["-z", "--format=", "--name-only", "--no-renames", "--no-show-signature"];
  return new Set(await git(project, ["log", ...options, `${commit}..HEAD`, "--"], { isPartial: true }));
}

/** The index is the task's to write, so its names are not taken on trust. */
const isPlain = (path: string): boolean =>
  path.split("/").every((name) => name !== "" && name !== "." && name !== ".." && !isGitName(name));

/** The paths that may differ from a commit, and those that it has. Ignored files and nested repositories are left out. */
async function suspectsIn(own: Repository, commit: string, settings: [string, string][]) {
  const [changed, flagged, tree] = await Promise.all([
    git(own, ["diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", commit], { settings }),
    git(own, ["ls-files", "-z", "-v"]),
    git(own, ["ls-tree", "-r", "-z", commit]),
  ]);
  const nameIn = (line: string) => line.slice(line.indexOf("\t") + 1);
  const committed = new Set(tree.filter((line) => !line.startsWith("160000")).map(nameIn));
  const suspects = new Set(changed);
  // git does not look at a file that is marked assume-unchanged (lower case) or skip-worktree (S), which may be absent.
  for (const line of flagged)
    if (line[0] === "h" || (/^s/i.test(line) && lstatWithin(own.top, line.slice(2)))) suspects.add(line.slice(2));
  const isRepository = (path: string) => !!lstatWithin(own.top, `${path}/.git`);
  const found = walk(own.top, { skip: ({ path, kind }) => kind === "folder" && isRepository(path) });
  for (const { path, kind } of found) {
    if (isTimeToYield()) await yieldToLoop();
    if (kind !== "folder" && !committed.has(path)) suspects.add(path);
  }
  return { suspects, committed };
}

/** Call it while the store is in use: it adds the contents that differ, but for those of secret files. */
export async function differencesIn(storage: Storage, worktree: Worktree, variables: Variables) {
  const { project, own } = repositoriesOf(worktree);
  const settings = await checkoutSettings(own, variables);
  const commit = await commonCommit(worktree, project, own);
  const { suspects, committed } = await suspectsIn(own, commit, settings);
  const applied = new Map(
    [...appliedVersions(storage, worktree.task, projectFolderOf(worktree))].map(([path, version]) => [
      worktree.inner ? `${worktree.inner}/${path}` : path,
      version,
    ]),
  );
  const decided = applied.size > 0 ? await committedSince(project, commit) : undefined;
  const paths = [...new Set([...suspects, ...applied.keys()])].filter(isPlain);
  const stored = (root: string, path: string) => {
    const read = (file: Parameters<typeof digest>[0]): Promise<Content> => storage.store.addFile(file);
    return versionFromStats(onDisk(root, path), lstatWithin(root, path), isSecretFile(root, path) ? digest : read);
  };

  // A checkout gives the commit's files as a working tree has them, which filters and line ends may change.
  const scratch = mkdtempSync(join(dirname(worktree.top), "base-"));
  try {
    const [index, old] = [join(scratch, "index"), join(scratch, "files")];
    const input = paths.filter((path) => committed.has(path));
    if (input.length > 0) {
      await git(own, ["read-tree", commit], { index, settings });
      const options = ["-z", "--stdin", "--ignore-skip-worktree-bits", `--prefix=${old}/`];
      await git(own, ["checkout-index", ...options], { index, input, settings });
    }
    const differences = new Map<string, Difference>();
    const compare = async (path: string, first: Version) => {
      const [before, after] = [await readVersion(project.top, path), await readVersion(own.top, path)];
      // A project that is back at the commit has lost what was applied to it, unless the user committed that first.
      const isLost = same(before, first) && !decided?.has(path);
      const base = applied.has(path) && !isLost ? (applied.get(path) ?? null) : first;
      if (same(after, base) || same(after, before)) return;
      differences.set(path, { path, before, base, after: await stored(own.top, path) });
    };
    for (const path of paths) await compare(path, committed.has(path) ? await stored(old, path) : null);
    const folders = new Set([...committed].flatMap(parentsOf));
    for (const path of new Set([...differences.keys()].flatMap(parentsOf)))
      if (!differences.has(path)) await compare(path, folders.has(path) ? { kind: "folder" } : null);
    return [...differences.values()].sort(byPath);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
