/** Lists the files of a repository that decide what git executes: its configs, hooks and worktree pointers. */
import { dirname, join, resolve } from "node:path";
import { configValues, type Repository } from "../../git/repository";
import { tryLstat, tryReaddir, tryReadText } from "../../os/fs";

export interface GitControls {
  readOnly: string[];
  /** Only what exists can be mounted read-only. These mean nothing when empty, so they are created. */
  mustExist: { path: string; folder: boolean }[];
  /** These would mean something even when empty. */
  mustNotExist: string[];
  /** Each linked worktree's own git folder, and the `.git` file in its working tree. */
  linked: { folder: string; dotGit: string }[];
}

export function gitControlsOf({ top, commonDir }: Repository, home: string): GitControls {
  const controls: GitControls = { readOnly: [], mustExist: [], mustNotExist: [], linked: [] };
  const from = (folder: string, path: string) => resolve(folder, path.replace(/^~(?=\/)/, home));

  function keepHooks(folder: string): void {
    const links = tryReaddir(folder).filter(
      (name) => !name.endsWith(".sample") && tryLstat(join(folder, name))?.isSymbolicLink(),
    );
    controls.readOnly.push(folder, ...links.map((name) => join(folder, name)));
  }

  function keepConfig(file: string): string {
    if (controls.readOnly.includes(file)) return "";
    controls.readOnly.push(file);
    const config = tryReadText(file) ?? "";
    for (const path of configValues(config, "hookspath")) keepHooks(from(top, path));
    for (const path of configValues(config, "path")) keepConfig(from(dirname(file), path));
    return config;
  }

  function keepFolder(folder: string): void {
    const [config, hooks] = [join(folder, "config"), join(folder, "hooks")];
    const perTree = /^\s*worktreeconfig\b/im.test(keepConfig(config));
    keepHooks(hooks);
    controls.mustExist.push({ path: config, folder: false }, { path: hooks, folder: true });
    controls.mustExist.push({ path: join(folder, "info"), folder: true });
    controls.mustNotExist.push(join(folder, "commondir"));
    const trees = tryReaddir(join(folder, "worktrees")).map((name) => join(folder, "worktrees", name));
    for (const tree of trees) {
      controls.readOnly.push(join(tree, "commondir"), join(tree, "gitdir"));
      controls.linked.push({ folder: tree, dotGit: resolve(tree, tryReadText(join(tree, "gitdir"))?.trim() ?? "") });
    }
    for (const tree of perTree ? [folder, ...trees] : []) {
      keepConfig(join(tree, "config.worktree"));
      controls.mustExist.push({ path: join(tree, "config.worktree"), folder: false });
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
