/** Lists the files of a repository that decide what git executes: its configs, hooks and worktree pointers. */
import { dirname, join, resolve } from "node:path";
import { configValues, type Repository } from "../../git/repository";
import { tryLstat, tryReaddir, tryReadText } from "../../os/fs";

/** Paths that must stay as they are. */
export interface Controls {
  kept: string[];
  /** Must exist in order to be kept, and mean nothing when empty. */
  needed: { path: string; folder: boolean }[];
  /** Must not come into being, and would mean something even when empty. */
  barred: string[];
}

export function controlsOf({ top, commonDir }: Repository, home: string): Controls {
  const controls: Controls = { kept: [], needed: [], barred: [] };
  const from = (folder: string, path: string) => resolve(folder, path.replace(/^~(?=\/)/, home));

  function keepHooks(folder: string): void {
    const links = tryReaddir(folder).filter(
      (name) => !name.endsWith(".sample") && tryLstat(join(folder, name))?.isSymbolicLink(),
    );
    controls.kept.push(folder, ...links.map((name) => join(folder, name)));
  }

  function keepConfig(file: string): string {
    if (controls.kept.includes(file)) return "";
    controls.kept.push(file);
    const config = tryReadText(file) ?? "";
    for (const path of configValues(config, "hookspath")) keepHooks(from(top, path));
    for (const path of configValues(config, "path")) keepConfig(from(dirname(file), path));
    return config;
  }

  function keepFolder(folder: string): void {
    const [config, hooks] = [join(folder, "config"), join(folder, "hooks")];
    const perTree = /^\s*worktreeconfig\b/im.test(keepConfig(config));
    keepHooks(hooks);
    controls.needed.push({ path: config, folder: false }, { path: hooks, folder: true });
    controls.needed.push({ path: join(folder, "info"), folder: true });
    controls.barred.push(join(folder, "commondir"));
    const trees = tryReaddir(join(folder, "worktrees")).map((name) => join(folder, "worktrees", name));
    for (const tree of trees) controls.kept.push(join(tree, "commondir"), join(tree, "gitdir"));
    for (const tree of perTree ? [folder, ...trees] : []) {
      keepConfig(join(tree, "config.worktree"));
      controls.needed.push({ path: join(tree, "config.worktree"), folder: false });
    }
    keepModules(join(folder, "modules"));
  }

  /** A submodule's name may have several parts. */
  function keepModules(folder: string): void {
    if (!tryLstat(folder)?.isDirectory()) return;
    if (tryLstat(join(folder, "config"))?.isFile()) keepFolder(folder);
    else for (const name of tryReaddir(folder)) keepModules(join(folder, name));
  }

  keepFolder(commonDir);
  return controls;
}
