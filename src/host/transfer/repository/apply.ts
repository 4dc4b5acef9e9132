/** After the release: writes what was planned, and built in a scratch repository, to a repository of the user's. */
import {
  appendFileSync,
  constants,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../../../sync/refusal";
import { Content } from "../../../agent/history/version";
import { Checkout, Rules } from "../../../agent/transfer/checkout";
import { GitConfig } from "../../git/config";
import { type Repository, repositoryAt } from "../../git/repository";
import { type GitOptions, git } from "../../git/run-git";
import type { Storage } from "../../history/store/storage";
import { flush, flushTree } from "../../os/flush";
import { hasCode, lstatIfPresent, textIfPresent } from "../../os/fs";
import { lstatWithin } from "../../workspace/version";
import { folderOfRules, LFS_HOOK } from "./attributes";
import { blockFor, blockIn, excludeOf, withBlock, withoutBlock } from "./ignores";
import { lfsPathOf, lookUp } from "./pack";
import { OWN_SKIPS, readRepository, shallowOf, userOf } from "./read";
import { headStateOf, isTracking, RefUpdate } from "./refs";
import { createRepository, scratchAt } from "./scratch";
import type { SettingChange } from "./settings";
import { changeStashes } from "./stashes";

export const RepositoryPlan = z.object({
  /** Of a submodule. */
  path: z._default(z.string(), ""),
  checkout: Checkout,
  /** The ref update. Unset if only settings change. */
  graft: z.optional(RefUpdate),
  /** Set if the folder is to be a linked worktree: the common git folder of the repository that it belongs to. */
  worktreeOf: z.optional(z.string()),
  settings: z._default(z.array(z.object({ key: z.string(), values: z.array(z.string()), isOfTree: z.boolean() })), []),
  rules: z._default(Rules, {}),
  /** Set if baton's block of `info/exclude` is to change: the user's own rules, and the files that no commit may take in. */
  ignores: z.optional(z.object({ rules: z.string(), paths: z.array(z.string()) })),
  /** LFS objects, which the store holds. */
  large: z._default(z.array(Content), []),
  needsLfsHook: z.optional(z.boolean()),
});
export type RepositoryPlan = z.infer<typeof RepositoryPlan>;

export function refuseIfLocked({ gitDir }: Repository): void {
  const lock = join(gitDir, "index.lock");
  if (existsSync(lock)) throw new Refusal(`Another git process is at work. If none is, remove ${lock}.`);
}

/** The files of gitrepository-layout(5). `git worktree add` would run hooks and filters, and wants an empty folder. */
function addWorktree(top: string, commonDir: string): Repository {
  if (!existsSync(join(commonDir, "objects")))
    throw new Refusal(`The repository at ${commonDir} is gone. Put it back.`);
  const name = `${basename(top).replace(/[^\w-]/g, "-")}-${Bun.hash.crc32(top).toString(16)}`;
  const gitDir = join(commonDir, "worktrees", name);
  mkdirSync(gitDir, { recursive: true });
  // A branch with no commit, until the task's is checked out.
  const files = { commondir: "../..", gitdir: join(top, ".git"), HEAD: `ref: refs/heads/${name}` };
  for (const [file, line] of Object.entries(files)) writeFileSync(join(gitDir, file), `${line}\n`);
  writeFileSync(join(top, ".git"), `gitdir: ${gitDir}\n`);
  return { top, gitDir, commonDir };
}

class RepositoryWriter {
  /** For the flush at the end. */
  private readonly written: string[] = [];
  private readonly options: GitOptions = {};

  constructor(
    private readonly storage: Storage,
    private readonly repository: Repository,
    private readonly scratch: Repository,
    private readonly plan: RepositoryPlan,
  ) {}

  /** `isNew`: all of its git folder has just been made. */
  async write(isNew: boolean): Promise<void> {
    const { repository, plan } = this;
    await this.writeSettings();
    if (plan.graft) await this.writeRefs(plan.graft);
    const written = [...new Set([...this.written, ...this.written.map(dirname)])];
    if (isNew) await flushTree(repository.gitDir, [...written, repository.top, join(repository.top, ".git")]);
    else await flush(repository.commonDir, written);
  }

  /** It comes first, so that no crash leaves a repository that commits without its filters. */
  private async writeSettings(): Promise<void> {
    const { repository, plan } = this;
    const { gitDir, commonDir } = repository;
    const changes = [...plan.settings];
    const [rules, { ignores }, exclude] = [{ ...plan.rules }, plan, excludeOf(repository)];
    if (ignores || rules.exclude !== undefined) {
      const block = ignores ? blockFor(ignores.rules, ignores.paths, blockIn(exclude)) : blockIn(exclude);
      rules.exclude = withBlock(rules.exclude ?? withoutBlock(exclude), block);
    }
    for (const [name, text] of Object.entries(rules)) {
      const file = await this.put(folderOfRules(repository, name), `info/${name}`, (draft) =>
        writeFileSync(draft, text),
      );
      if (name === "user-attributes") changes.push({ key: "core.attributesfile", values: [file], isOfTree: true });
    }
    // What is set for one of several working trees must not change how the others commit.
    const isShared = gitDir !== commonDir || existsSync(join(gitDir, "config.worktree"));
    const own = isShared ? changes.filter(({ isOfTree }) => isOfTree) : [];
    const common = changes.filter((change) => !own.includes(change));
    if (own.length > 0) common.push({ key: "extensions.worktreeconfig", values: ["true"], isOfTree: false });
    await this.configure(commonDir, "config", common);
    await this.configure(gitDir, "config.worktree", own);
    if (plan.needsLfsHook && !lstatIfPresent(join(commonDir, "hooks/pre-push")))
      await this.put(commonDir, "hooks/pre-push", (draft) => writeFileSync(draft, LFS_HOOK, { mode: 0o755 }));
  }

  private async configure(folder: string, name: string, changes: SettingChange[]): Promise<void> {
    if (changes.length === 0) return;
    await this.put(folder, name, async (draft) => {
      const mode = lstatIfPresent(join(folder, name))?.mode;
      if (lstatIfPresent(join(folder, name))?.isSymbolicLink())
        throw new Refusal(`${join(folder, name)} is a link, so baton does not change it. Replace it with a copy.`);
      writeFileSync(draft, textIfPresent(join(folder, name)).replace(/[^\n]$/, "$&\n"), { mode });
      const config = (...args: string[]) => git(this.repository, ["config", "--file", draft, ...args]);
      const present = new Set(await config("--list", "--name-only"));
      for (const { key } of changes) if (present.has(key)) await config("--unset-all", key);
      const added = changes.flatMap(({ key, values }) => values.map((value) => ({ scope: "local", key, value })));
      appendFileSync(draft, new GitConfig(added).toString());
    });
  }

  private async writeObjects(): Promise<void> {
    const { repository, scratch, plan, storage } = this;
    const { commonDir } = repository;
    const [present, known] = [await lookUp(repository, plan.checkout.shallow), shallowOf(repository)];
    for (const id of plan.checkout.shallow)
      if (!present.has(id) && !known.includes(id)) appendFileSync(join(commonDir, "shallow"), `${id}\n`);
    const files = readdirSync(join(scratch.gitDir, "objects"), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && basename(entry.parentPath) !== "info")
      .map(({ parentPath, name }) => relative(scratch.gitDir, join(parentPath, name)).replaceAll("\\", "/"));
    // Git notices a pack by its index, so that goes last.
    for (const path of files.sort().reverse())
      if (!lstatWithin(commonDir, path))
        await this.put(commonDir, path, (draft) => linkOrCopy(join(scratch.gitDir, path), draft));
    for (const object of plan.large.filter(({ hash }) => !lstatWithin(commonDir, lfsPathOf(hash))))
      await this.put(commonDir, lfsPathOf(object.hash), async (draft) => {
        if (!(await storage.store.copyTo(object, draft)))
          throw new Refusal(`The copy of the LFS object ${object.hash} is damaged.`);
      });
  }

  /** What the user has committed, staged or checked out since the plan was made stays. */
  private async writeRefs(update: RefUpdate): Promise<void> {
    const { repository, scratch, options } = this;
    const theirs = this.plan.checkout;
    const begun = join(scratch.top, ".git/begun");
    const { checkout: now, elsewhere, config } = await readRepository(repository, userOf(this.storage.home));
    // Recent versions of git also take hooks from the config, whatever `core.hooksPath` says.
    options.settings = config.all(/^hook\..*\.event$/).map(({ key }) => [key, ""]);
    const wasBegun = existsSync(begun) || existsSync(join(scratch.top, "begun"));
    const moves = update.pose !== undefined && (wasBegun || headStateOf(now) === update.pose);
    await this.writeObjects();

    const kept = new Set([
      ...update.kept,
      ...(update.pose !== undefined && !moves && theirs.head ? [theirs.head] : []),
    ]);
    const refs = { ...now.refs };
    const commands: string[] = [];
    for (const { name, from, to } of update.refs) {
      const isFree = (moves || name !== now.branch) && !elsewhere.includes(name);
      if ((refs[name] ?? null) === from && isFree) {
        commands.push(`update ${name} ${to} ${from ?? ""}`);
        refs[name] = to;
      } else if (refs[name] !== to && !isTracking(name)) kept.add(to);
    }
    const replaced = update.refs.flatMap(({ name, from }) => (from && !isTracking(name) ? from : []));
    const input = [...replaced, ...Object.values(refs).map((id) => `^${id}`)];
    const orphans = new Set(replaced.length > 0 ? await git(repository, ["rev-list", "--stdin"], { input }) : []);
    for (const id of replaced) if (orphans.has(id)) kept.add(id);
    for (const id of kept) commands.push(`update refs/baton/kept/${id} ${id}`);

    if (moves) {
      refuseIfLocked(repository);
      writeFileSync(begun, "");
      for (const name of [OWN_SKIPS, "index"].filter((name) => existsSync(join(scratch.gitDir, name))))
        await this.put(repository.gitDir, name, (draft) => copyFile(join(scratch.gitDir, name), draft));
    }
    const run = (args: string[], input?: string[]) => git(repository, args, { ...options, input });
    await run(["update-ref", "-m", "baton: handoff", "--stdin"], commands);
    const isOnBranch =
      theirs.branch && (refs[theirs.branch] ?? null) === theirs.head && !elsewhere.includes(theirs.branch);
    if (moves && theirs.branch && (isOnBranch || !theirs.head)) await run(["symbolic-ref", "HEAD", theirs.branch]);
    else if (moves && theirs.head) await run(["update-ref", "--no-deref", "HEAD", theirs.head]);
    for (const [name, target] of Object.entries(theirs.symbolic ?? {}))
      if (!now.symbolic?.[name] && !refs[name] && refs[target]) await run(["symbolic-ref", name, target]);
    await changeStashes(repository, update.pushed, update.dropped, options);
    const changed = [...commands.map((command) => command.split(" ")[1] ?? ""), "refs/stash", "logs/refs/stash"];
    this.written.push(join(repository.gitDir, "HEAD"), ...changed.map((name) => join(repository.commonDir, name)));
  }

  /** Has `write` make the file beside its place, and renames it. No symbolic link is followed on the way there. */
  private async put(root: string, path: string, write: (draft: string) => unknown): Promise<string> {
    let folder = root;
    for (const name of path.split("/").slice(0, -1)) {
      folder = join(folder, name);
      if (!lstatIfPresent(folder)) mkdirSync(folder);
      else if (!lstatIfPresent(folder)?.isDirectory()) throw new Refusal(`${folder} is not a folder. Move it away.`);
    }
    const file = join(root, path);
    rmSync(`${file}.baton`, { force: true });
    await write(`${file}.baton`);
    renameSync(`${file}.baton`, file);
    this.written.push(file);
    return file;
  }
}

async function linkOrCopy(from: string, to: string): Promise<void> {
  try {
    linkSync(from, to);
  } catch (error) {
    if (!hasCode(error, "EXDEV", "EPERM", "ENOTSUP", "EISDIR")) throw error;
    await copyFile(from, to, constants.COPYFILE_FICLONE);
  }
}

/** May be repeated. A submodule whose folder the user has replaced is passed over. */
export async function applyRepository(storage: Storage, incoming: string, workspace: string, plan: RepositoryPlan) {
  const { path, checkout, worktreeOf } = plan;
  if (path && !lstatWithin(workspace, path)?.isDirectory()) return;
  const top = join(workspace, path);
  const found = repositoryAt(top);
  const repository = found ?? (worktreeOf ? addWorktree(top, worktreeOf) : await createRepository(top, checkout));
  await new RepositoryWriter(storage, repository, scratchAt(incoming, path), plan).write(!found);
}
