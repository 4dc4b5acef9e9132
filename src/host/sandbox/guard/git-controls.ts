/** Where a git repository keeps its data, and which of its files decide what git executes. */
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import { namesIn, realOf, statOf, textOf } from "../disk";

export interface Repository {
  /** The top of the working tree. */
  top: string;
  /** Holds the objects, config and hooks, for every working tree of the repository. */
  common: string;
  /** Whether `common` names this working tree as its own. Anyone can write a `.git` file that points anywhere. */
  genuine: boolean;
}

/** Paths that must stay as they are. */
export interface Controls {
  kept: string[];
  /** Must exist in order to be kept, and mean nothing when empty. */
  needed: { path: string; folder: boolean }[];
  /** Must not come into being, and would mean something even when empty. */
  barred: string[];
}

const pointer = (file: string, prefix = "") => {
  const text = textOf(file);
  return text?.startsWith(prefix) ? realOf(resolve(dirname(file), text.slice(prefix.length).trim())) : undefined;
};

const valuesOf = (config: string, key: string): string[] =>
  [...config.matchAll(new RegExp(`^\\s*${key}\\s*=\\s*"?(.*?)"?\\s*$`, "gim"))].flatMap(([, value]) => value || []);

export function repositoryAt(top: string): Repository | undefined {
  const dotGit = join(top, ".git");
  const stats = statOf(dotGit);
  if (!stats) return undefined;
  if (stats.isDirectory()) return { top, common: dotGit, genuine: true };
  const own = stats.isFile() ? pointer(dotGit, "gitdir:") : realOf(dotGit);
  if (!own) return undefined;
  if (pointer(join(own, "gitdir")) === dotGit) {
    const common = dirname(dirname(own));
    const isListed = basename(dirname(own)) === "worktrees" && !isWithin(top, own);
    return { top, common, genuine: isListed && statOf(join(common, "objects")) !== undefined };
  }
  const trees = valuesOf(textOf(join(own, "config")) ?? "", "worktree");
  return { top, common: own, genuine: trees.some((tree) => resolve(own, tree) === top) };
}

export function controlsOf({ top, common }: Repository, home: string): Controls {
  const controls: Controls = { kept: [], needed: [], barred: [] };
  const from = (folder: string, path: string) => resolve(folder, path.replace(/^~(?=\/)/, home));

  function keepHooks(folder: string): void {
    const links = namesIn(folder).filter(
      (name) => !name.endsWith(".sample") && statOf(join(folder, name))?.isSymbolicLink(),
    );
    controls.kept.push(folder, ...links.map((name) => join(folder, name)));
  }

  function keepConfig(file: string): string {
    if (controls.kept.includes(file)) return "";
    controls.kept.push(file);
    const config = textOf(file) ?? "";
    for (const path of valuesOf(config, "hookspath")) keepHooks(from(top, path));
    for (const path of valuesOf(config, "path")) keepConfig(from(dirname(file), path));
    return config;
  }

  function keepFolder(folder: string): void {
    const [config, hooks] = [join(folder, "config"), join(folder, "hooks")];
    const perTree = /^\s*worktreeconfig\b/im.test(keepConfig(config));
    keepHooks(hooks);
    controls.needed.push({ path: config, folder: false }, { path: hooks, folder: true });
    controls.needed.push({ path: join(folder, "info"), folder: true });
    controls.barred.push(join(folder, "commondir"));
    const trees = namesIn(join(folder, "worktrees")).map((name) => join(folder, "worktrees", name));
    for (const tree of trees) controls.kept.push(join(tree, "commondir"), join(tree, "gitdir"));
    for (const tree of perTree ? [folder, ...trees] : []) {
      keepConfig(join(tree, "config.worktree"));
      controls.needed.push({ path: join(tree, "config.worktree"), folder: false });
    }
    keepModules(join(folder, "modules"));
  }

  /** A submodule's name may have several parts. */
  function keepModules(folder: string): void {
    if (!statOf(folder)?.isDirectory()) return;
    if (statOf(join(folder, "config"))?.isFile()) keepFolder(folder);
    else for (const name of namesIn(folder)) keepModules(join(folder, name));
  }

  keepFolder(common);
  return controls;
}
