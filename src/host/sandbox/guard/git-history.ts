/** Says whether a version of a protected file is the user's, so that git may put it in one working tree. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../../git/repository";
import { git } from "../../git/run-git";
import { ifAccessible, tryLstat, tryReaddir } from "../../os/fs";
import { needProgram, type ProgramSearch } from "../../os/programs";
import { madeFolder } from "../storage";
import { objectId, readObjects, revList, treesFrom, versionsIn } from "./git-objects";
import type { GitTrust } from "./git-trust";

/** A merge is recognised among this many of a file's latest versions. */
const MAX_MERGED_VERSIONS = 6;
/** How many of HEAD's latest moves are searched for the steps that led to a version. */
const MAX_MOVES = 50;
const CONFLICT_MARKER = /^(<{7}|={7}|>{7})$/;

/** git may have changed the line ends, and labels its conflict markers by how the merge was asked for. */
const comparable = (content: Buffer): string =>
  content
    .toString("latin1")
    .replaceAll("\r\n", "\n")
    .replace(/^\|{7}.*?^(?=={7}$)/gms, "")
    .replace(/^(<{7}|>{7}) .*/gm, "$1");

const linesOf = (content: Buffer): Set<string> => new Set(comparable(content).split("\n"));

async function indexOf(repository: Repository, paths: string[]): Promise<Map<string, string>> {
  const rows = await git(repository, ["--literal-pathspecs", "ls-files", "-s", "-z", "--", ...paths], {
    isPartial: true,
  });
  return new Map(rows.map((row) => [row.slice(row.indexOf("\t") + 1), row.split(" ")[1] ?? ""]));
}

/** Those of these paths that are tracked, and hold what the index holds. */
export async function unchangedAmong(repository: Repository, paths: string[]): Promise<string[]> {
  return [...(await indexOf(repository, paths))].flatMap(([path, id]) => {
    const file = join(repository.top, path);
    const content = tryLstat(file)?.isFile() && ifAccessible(() => readFileSync(file));
    return content && objectId("blob", content, id) === id ? path : [];
  });
}

/** It serves one command. Each `path` is from the top of the tree. */
export class GitHistory {
  private readonly folder: string;
  private trusted?: { tips: number; trees: string[] };

  constructor(
    private readonly repository: Repository,
    private readonly trust: GitTrust,
    private readonly search: ProgramSearch,
  ) {
    this.folder = trust.folderOf(repository);
  }

  /** Trusts a version that was in the working tree while it was protected, or that was accepted there. */
  addSeen(path: string, content: Buffer): void {
    const file = join(madeFolder(this.seenOf(path)), Bun.SHA256.hash(content, "hex"));
    if (!tryLstat(file)) writeFileSync(file, content);
  }

  /** Whether this is a trusted version, or git's merge of trusted ones. `before` is what the command found there. */
  async vouchesFor(path: string, content: Buffer, before: Buffer | undefined): Promise<boolean> {
    const isAmong = (versions: Buffer[], one: Buffer) => versions.map(comparable).includes(comparable(one));
    if (isAmong(this.seen(path), content)) return true;
    const committed = await versionsIn(this.repository, await this.trees(), path);
    if (isAmong(committed, content)) return true;
    // One command can check out and merge several times. The reflog only suggests the steps: each is checked in turn.
    const moves = await revList(this.repository, ["--walk-reflogs", `-${MAX_MOVES}`, "HEAD"]);
    const passed = await readObjects(
      this.repository,
      moves.map((id) => `${id}:${path}`),
    );
    const ours = before ? [before] : [];
    for (const step of [...[...passed.values()].slice(0, MAX_MERGED_VERSIONS).reverse(), content]) {
      const versions = [...this.seen(path), ...committed];
      if (!isAmong(versions, step) && !(await this.isMerge(step, ours, versions))) continue;
      ours.unshift(step);
      if (!isAmong(committed, step)) this.addSeen(path, step);
    }
    return isAmong(ours, content);
  }

  /** Whether git has dropped the file from its index, and can bring this content back. */
  async hasPutAway(path: string, content: Buffer): Promise<boolean> {
    const { repository } = this;
    const [[head = ""], listed] = await Promise.all([revList(repository, ["-1", "HEAD"]), indexOf(repository, [path])]);
    const forms = [content, Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1")];
    const ids = forms.map((form) => objectId("blob", form, head));
    return listed.size === 0 && (await readObjects(repository, ids)).size > 0;
  }

  private async trees(): Promise<string[]> {
    const tips = this.trust.tipsOf(this.repository);
    if (this.trusted?.tips !== tips.length)
      this.trusted = { tips: tips.length, trees: await treesFrom(this.repository, tips) };
    return this.trusted.trees;
  }

  private seenOf(path: string): string {
    return join(this.folder, Bun.SHA256.hash(path, "hex"));
  }

  /** The newest first. */
  private seen(path: string): Buffer[] {
    const files = tryReaddir(this.seenOf(path)).map((name) => join(this.seenOf(path), name));
    const timeOf = (file: string) => tryLstat(file)?.mtimeMs ?? 0;
    return files.sort((a, b) => timeOf(b) - timeOf(a)).map((file) => readFileSync(file));
  }

  /** Whether git makes `content` when it merges one of `versions` into one of `ours`. */
  private async isMerge(content: Buffer, ours: Buffer[], versions: Buffer[]): Promise<boolean> {
    const distinct = (all: Buffer[]) => [...new Map(all.map((one) => [comparable(one), one])).values()];
    const bases = [...distinct(versions).slice(0, 2 * MAX_MERGED_VERSIONS), Buffer.alloc(0)];
    for (const own of distinct(ours)) {
      const ownLines = linesOf(own);
      const added = [...linesOf(content)].filter((line) => !ownLines.has(line) && !CONFLICT_MARKER.test(line));
      const others = distinct(versions).filter((one) => new Set(added).isSubsetOf(linesOf(one)));
      for (const other of others.slice(0, MAX_MERGED_VERSIONS))
        for (const base of bases.filter((one) => !one.equals(other) && !one.equals(own)))
          for (const sides of [
            [own, base, other],
            [other, base, own],
          ])
            if (comparable(await this.merged(sides)) === comparable(content)) return true;
    }
    return false;
  }

  private async merged(sides: Buffer[]): Promise<Buffer> {
    const cwd = madeFolder(this.folder);
    const files = sides.map((content, at) => {
      writeFileSync(join(cwd, `side-${at}`), content);
      return `side-${at}`;
    });
    const cmd = [needProgram("git", this.search), "merge-file", "-p", ...files];
    const env = { GIT_DIR: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    return Buffer.from(await new Response(Bun.spawn({ cmd, cwd, env, stderr: "ignore" }).stdout).arrayBuffer());
  }
}
