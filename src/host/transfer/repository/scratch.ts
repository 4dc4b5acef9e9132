/**
 * A repository in baton's home, in which the arriving objects and the new index are built and checked. The user's is
 * written only after the release.
 */
import { constants, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { memoize } from "../../../../sync/memoize";
import { Refusal } from "../../../../sync/refusal";
import type { Content } from "../../../agent/history/version";
import { type Checkout, type Flags, rootsOf, tipsOf } from "../../../agent/transfer/checkout";
import type { Repository } from "../../git/repository";
import { git } from "../../git/run-git";
import { onDisk, parentOf } from "../../os/file-names";
import { sha256 } from "../../workspace/version";
import { filteredBy } from "./attributes";
import { lookUp } from "./pack";
import { type Reading, writeOwnSkips } from "./read";
import { isPartial } from "./settings";

/** `packs` are files, or small packs' bytes. `large` are LFS objects, which the store holds. */
export interface Objects {
  packs: (string | Uint8Array)[];
  large: Content[];
}

export const newRepository = (top: string): Repository => ({
  top,
  gitDir: join(top, ".git"),
  commonDir: join(top, ".git"),
});

export async function createRepository(top: string, { format }: Checkout): Promise<Repository> {
  const repository = newRepository(top);
  mkdirSync(join(repository.gitDir, "hooks"), { recursive: true });
  await git(repository, ["init", "-q", "--template=", `--object-format=${format}`]);
  return repository;
}

/** `path` is that of a submodule, or "" for the workspace's own. */
export const scratchAt = (incoming: string, path: string): Repository =>
  newRepository(join(incoming, path ? `git-${sha256(Buffer.from(path)).slice(0, 16)}` : "git"));

export class Scratch {
  /** Set by `ready`, if the objects are those of a partial clone and no repository here has the rest. */
  lacksObjects = false;
  large: Content[] = [];

  /** `lender` is a repository here whose objects need not travel. `fetch` gets those that `haves` do not lead to. */
  constructor(
    readonly repository: Repository,
    readonly theirs: Checkout,
    readonly lender: Reading | undefined,
    private readonly fetch: (haves: string[]) => Promise<Objects>,
  ) {}

  /** Gets the objects, and proves that they are all that the checkout needs. */
  readonly ready = memoize(async () => {
    const { repository, theirs, lender } = this;
    const haves = lender ? tipsOf(lender.checkout) : [];
    const known = new Set(haves);
    const unknown = [...new Set(rootsOf(theirs))].filter((id) => !known.has(id));
    const isHere = lender && (await lookUp(lender.repository, unknown)).size === unknown.length;
    const [objects] = await Promise.all([isHere ? undefined : this.fetch(haves), this.create()]);
    const isWhole = () => this.walk(haves).then(() => true, rethrowUnlessRefusal);
    if (!objects && (await isWhole())) return;
    const { packs, large } = objects ?? (await this.fetch(haves));
    this.large = large;
    for (const pack of packs) await git(repository, ["index-pack", "--stdin"], { from: pack });
    if (!isPartial(theirs)) return this.walk(haves);
    this.lacksObjects = !(await isWhole());
    if (this.lacksObjects) await this.walk(haves, "--missing=allow-any");
    // This marker tells git that what the pack lacks can be had from the remote.
    const folder = join(repository.gitDir, "objects/pack");
    for (const name of this.lacksObjects ? readdirSync(folder) : [])
      if (name.endsWith(".pack")) writeFileSync(join(folder, name.replace(/pack$/, "promisor")), "");
  });

  async isAncestor(older: string, newer: string): Promise<boolean> {
    await this.ready();
    return (await git(this.repository, ["rev-list", "-1", older, `^${newer}`])).length === 0;
  }

  /** For a repository of its own: takes a copy of the lender's objects, which costs nothing where there are reflinks. */
  async copyLent(): Promise<void> {
    const from = this.lender && join(this.lender.repository.commonDir, "objects");
    const filter = (path: string) =>
      !/[\\/]objects[\\/](info|tmp_[^\\/]*|pack[\\/](tmp_|multi-pack)[^\\/]*)$/.test(path);
    const options = { recursive: true, force: false, mode: constants.COPYFILE_FICLONE, filter };
    if (from) await cp(from, join(this.repository.gitDir, "objects"), options);
  }

  /** Has git check the names of the refs that are to be set. */
  async checkNames(names: string[]): Promise<void> {
    const { branch, symbolic = {} } = this.theirs;
    const all = new Set([...names, ...(branch ? [branch] : []), ...Object.entries(symbolic).flat()]);
    await git(this.repository, ["update-ref", "--no-deref", "--stdin"], {
      input: [...all].map((name) => `verify ${name}`),
    });
  }

  /**
   * `absent` are files that git must not take for deleted. Those that need one of the `missing` filters are marked
   * skip-worktree too, or git would fail whenever it looked at them. Returns the index's paths, and these files.
   */
  async writeIndex(
    flags: Flags,
    absent: string[],
    missing: string[],
  ): Promise<{ tracked: string[]; frozen: string[] }> {
    const { repository, theirs } = this;
    const feed = (paths: string[], ...args: string[]) =>
      paths.length > 0 ? git(repository, args, { input: paths }) : undefined;
    await git(repository, ["read-tree", theirs.head ?? "--empty"]);
    const staged = theirs.staged.map(({ mode, id, path }) => `${mode} ${id}\t${path}`);
    await feed(staged, "update-index", "-z", "--index-info");
    const tracked = await git(repository, ["ls-files", "-z"]);
    const listed = new Set(tracked);
    const among = (paths: string[]) => [...new Set(paths)].filter((path) => listed.has(path));

    mkdirSync(join(repository.gitDir, "info"), { recursive: true });
    for (const name of ["attributes", "user-attributes"] as const)
      writeFileSync(join(repository.gitDir, "info", name), theirs.rules?.[name] ?? "");
    const frozen = await filteredBy(repository, missing, tracked);
    const asked = new Set(flags.skip);
    const own = among([...absent, ...frozen]).filter((path) => !asked.has(path));
    writeOwnSkips(repository, own);
    await feed(among([...own, ...asked]), "update-index", "--skip-worktree", "-z", "--stdin");
    await feed(among(flags.assume), "update-index", "--assume-unchanged", "-z", "--stdin");

    // git wants to see the files that are to be added, and reads none of them.
    const intent = flags.intent.filter((path) => !listed.has(path) && !absent.includes(path));
    for (const path of intent) {
      mkdirSync(onDisk(repository.top, parentOf(path)), { recursive: true });
      writeFileSync(onDisk(repository.top, path), "");
    }
    await feed(intent, "--literal-pathspecs", "add", "-Nf", "--pathspec-from-file=-", "--pathspec-file-nul");
    return { tracked: [...tracked, ...intent], frozen };
  }

  private async create(): Promise<void> {
    const { repository, theirs, lender } = this;
    rmSync(repository.top, { recursive: true, force: true });
    mkdirSync(dirname(repository.top), { recursive: true, mode: 0o700 });
    await createRepository(repository.top, theirs);
    const shallow = [...theirs.shallow, ...(lender?.checkout.shallow ?? [])];
    if (shallow.length > 0) writeFileSync(join(repository.gitDir, "shallow"), `${shallow.join("\n")}\n`);
    if (lender)
      writeFileSync(join(repository.gitDir, "objects/info/alternates"), join(lender.repository.commonDir, "objects"));
  }

  private async walk(haves: string[], ...flags: string[]): Promise<void> {
    const input = [...rootsOf(this.theirs), ...haves.map((id) => `^${id}`)];
    await git(this.repository, ["rev-list", "--objects", "--quiet", "--stdin", ...flags], { input });
  }
}

export const rethrowUnlessRefusal = (error: unknown): Promise<undefined> =>
  error instanceof Refusal ? Promise.resolve(undefined) : Promise.reject(error);
