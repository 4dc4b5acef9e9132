/** Where a step may write, and what a command line says of the files that it changes, for the copies that undo needs and for whose change is whose. */

import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Refusal } from "../../../sync/refusal";
import type { Plan } from "../../agent/ports";
import { namesOf } from "../../task/boundary";
import { grantsOf } from "../../task/delegation";
import { isWithin } from "../../task/policy/paths";
import { isReadOnly } from "../../task/policy/policy";
import { changes, UNKNOWN } from "../../task/shell/effects";
import { knownPart } from "../../task/shell/need";
import { effectsOf } from "../../task/shell/script";
import type { Run, TaskState } from "../../task/state";
import { repositoryAround } from "../git/repository";
import type { Footprint } from "../history/watch/attribution";
import type { ToolContext } from "../home/tool-context";
import { tryLstat, tryRealpath } from "../os/fs";
import { resolvePaths, userHomeOf } from "./command-files";

/** Programs that write only where their arguments and redirections say. */
const PLAIN_PROGRAMS = new Set(
  "sleep echo printf true false : test [ wait cd pwd date seq ls cat head tail wc touch tee mkdir rm rmdir cp mv chmod truncate".split(
    " ",
  ),
);

/** Undefined for a plan that runs no command. */
export async function footprintOf(context: ToolContext, { action, need }: Plan): Promise<Footprint | undefined> {
  if (action.kind !== "command") return undefined;
  const home = userHomeOf(context);
  const { paths, programs, effectKinds } = effectsOf(action.text, context.workspace, { HOME: home, TMPDIR: "/tmp" });
  const parts = paths.flatMap((path) => {
    const { named } = knownPart(path);
    if (!named) return [];
    // Of `rm -r "$X"/old` only the folder above is known, which is too much to call named.
    if (UNKNOWN.test(path.path)) return changes(path.use) ? { ...named, use: "mention" as const } : [];
    // `rm data/*` stands for its folder, and names each file in it too.
    return named.contents && changes(path.use) ? [named, path] : named;
  });
  // A typed command may name baton's own files, which `resolvePaths` refuses.
  const files = await resolvePaths(context, parts, home, true).catch((error) =>
    error instanceof Refusal ? [] : Promise.reject(error),
  );
  const changed = files.filter(({ use }) => changes(use));
  // `cp a data` and `mv a data` replace data/a.
  const targets = changed.filter(({ is, use }) => is === "folder" && (use === "write" || use === "make"));
  const sources = files.filter(({ use }) => use === "read" || use === "move");
  const replaced = targets.flatMap((folder) => sources.map(({ real }) => join(folder.real, basename(real))));
  // What `find data | xargs rm` or `rm $(ls data/*)` changes is among what it lists.
  const isIndirect = programs.has("xargs") || paths.some(({ path, use }) => changes(use) && UNKNOWN.test(path));
  const isLiteral = paths.every(({ path, use }) => !changes(use) || !(UNKNOWN.test(path) || /[*?[{]/.test(path)));
  const isPlain = programs.size > 0 && programs.values().every((name) => PLAIN_PROGRAMS.has(name));
  return {
    changes: [...changed.map(({ real }) => real), ...replaced.filter((path) => existsSync(path))],
    wipes: changed.flatMap(({ real, use }) => (use === "wipe" ? real : [])),
    mentions: files.flatMap(({ real, use }) => (use === "mention" || (use === "list" && isIndirect) ? real : [])),
    isClosed: isPlain && isLiteral && !effectKinds.has("unclear") && files.every(({ use }) => use !== "script"),
    // A server on this machine can write for a command that sleeps.
    isConfined: !need.boundaries.includes("host") && !need.cautions.includes("local"),
  };
}

/**
 * Which of the `uncopied` paths a command must find read-only, as real paths. It may change one if its card named that
 * as `unheld`, or if all that it can change there is files that it names, which have just been copied.
 */
export function keptReadOnly(workspace: string, uncopied: string[], unheld: string[], footprint?: Footprint): string[] {
  const { changes = [], wipes = [] } = footprint?.isClosed ? footprint : {};
  const isCopied = (path: string) => wipes.includes(path) || !tryLstat(path)?.isDirectory();
  return uncopied
    .map((path) => join(workspace, path))
    .filter((path) => {
      const overlaps = (other: string) => isWithin(path, other) || isWithin(other, path);
      const named = changes.filter(overlaps);
      return (
        !unheld.some((other) => overlaps(resolve(workspace, other))) && !(named.length > 0 && named.every(isCopied))
      );
    });
}

/** The outermost folders outside the workspace that the user has let a run change without asking. */
export function addedFolders(workspace: string, { trust }: TaskState, run: Run): string[] {
  const granted = isReadOnly(trust) ? [] : grantsOf(trust, run, Date.now()).map(({ boundary }) => boundary);
  const folders = [...new Set(namesOf("write", granted))].filter(
    (path) => path !== "/" && !isWithin(workspace, path) && tryRealpath(path) === path && tryLstat(path)?.isDirectory(),
  );
  return folders.filter((path) => !folders.some((other) => other !== path && isWithin(other, path)));
}

/** git's subcommands that can leave a commit with no ref, or prune one that has none. */
const DROPPING = /^(stash|branch|tag|update-ref|reflog|gc|prune|repack|filter-\w+)$/;

/** The `.git` that these subcommands may drop commits from, if the workspace is a subfolder or a linked worktree. */
export function outerGitDir(workspace: string, git: string[] = []): string | undefined {
  const { commonDir } = (git.some((name) => DROPPING.test(name)) && repositoryAround(workspace)) || {};
  return commonDir && basename(commonDir) === ".git" && !isWithin(workspace, commonDir) ? commonDir : undefined;
}
