/**
 * Says whether a version of a protected file is the user's, so that git may put it in the working tree. A command can
 * make any commit and overwrite any object. So only commits count that were there before the task wrote, or that a
 * plain fetch brought, and every object on the way to a file is checked against its id.
 */
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../../git/repository";
import { git, gitBytes } from "../../git/run-git";
import { ifAccessible, tryLstat, tryReaddir, tryReadText } from "../../os/fs";
import { needProgram, type ProgramSearch } from "../../os/programs";
import { madeFolder } from "../storage";

const MAX_COMMITS = 2000;
/** A merge is recognised among this many of a file's latest versions. */
const MAX_MERGED_VERSIONS = 6;

export const objectId = (type: string, content: Buffer, like: string): string =>
  new Bun.CryptoHasher(like.length === 40 ? "sha1" : "sha256")
    .update(`${type} ${content.length}\0`)
    .update(content)
    .digest("hex");

/** git may have changed the line ends, and labels its conflict markers by how the merge was asked for. */
const comparable = (content: Buffer): string =>
  content
    .toString("latin1")
    .replaceAll("\r\n", "\n")
    .replace(/^\|{7}.*?^(?=={7}$)/gms, "")
    .replace(/^(<{7}|>{7}) .*/gm, "$1");

function entryIn(tree: Buffer, name: string, idBytes: number): string[] {
  for (let at = 0; at < tree.length; ) {
    const end = tree.indexOf(0, at);
    if (end < 0) break;
    if (tree.toString("utf8", tree.indexOf(" ", at) + 1, end) === name)
      return [tree.toString("hex", end + 1, end + 1 + idBytes)];
    at = end + 1 + idBytes;
  }
  return [];
}

type Storage = { root: string };
const markerName = (workspace: string): string => `none-${Bun.hash(workspace).toString(36)}`;

/** Call it before the task may write in a workspace that has no repository. One that appears later may be the task's. */
export const noteNoRepository = ({ root }: Storage, workspace: string): void =>
  writeFileSync(join(madeFolder(join(root, "git")), markerName(workspace)), "");

export const wroteWithoutRepository = ({ root }: Storage, workspace: string): boolean =>
  !!tryLstat(join(root, "git", markerName(workspace)));

export class GitHistory {
  private readonly list: string;

  /** `folder` lasts as long as the task. If the task may have made the repository, no commit in it is trusted. */
  constructor(
    private readonly repository: Repository,
    private readonly folder: string,
    private readonly search: ProgramSearch,
    private readonly isTasks: boolean,
  ) {
    this.list = join(folder, "commits");
  }

  /** Call it before the task's first command that may write. */
  async begin(): Promise<void> {
    if (tryLstat(this.list)) return;
    const [recent, tips] = await Promise.all([this.commits([`-${MAX_COMMITS}`, "--all"]), this.tips()]);
    writeFileSync(join(madeFolder(this.folder), "commits"), [...recent, ...tips.slice(0, MAX_COMMITS), ""].join("\n"));
  }

  tips(): Promise<string[]> {
    return this.commits(["--no-walk", "--all"]);
  }

  /** Trusts what the remote branches have gained since `tips`. */
  async addFetched(tips: string[]): Promise<void> {
    const fetched = await this.commits(
      [`-${MAX_COMMITS}`, "--remotes", "--stdin"],
      tips.map((tip) => `^${tip}`),
    );
    appendFileSync(this.list, fetched.map((id) => `${id}\n`).join(""));
  }

  /** Trusts a version that was in the working tree while it was protected, which a stash can bring back. */
  addSeen(path: string, content: Buffer): void {
    const file = join(this.seenOf(path), Bun.SHA256.hash(content, "hex"));
    if (!tryLstat(file)) writeFileSync(join(madeFolder(this.seenOf(path)), Bun.SHA256.hash(content, "hex")), content);
  }

  /** Whether this is a trusted version, or git's merge of one into `before`. `path` is from the top of the tree. */
  async vouchesFor(path: string, content: Buffer, before: Buffer | undefined): Promise<boolean> {
    const seen = tryReaddir(this.seenOf(path)).map((name) => readFileSync(join(this.seenOf(path), name)));
    const wanted = comparable(content);
    if (seen.some((version) => comparable(version) === wanted)) return true;
    const committed = await this.versionsOf(path);
    if (committed.some((version) => comparable(version) === wanted)) return true;
    const versions = [...seen.slice(-MAX_MERGED_VERSIONS), ...committed.slice(0, MAX_MERGED_VERSIONS)];
    for (const base of before ? versions : [])
      for (const other of versions.filter((version) => version !== base))
        for (const sides of [
          [before, base, other],
          [other, base, before],
        ])
          if (comparable(await this.merged(sides)) === wanted) return true;
    return false;
  }

  /** Whether git has dropped the file from its index, and can bring this content back. */
  async hasPutAway(path: string, content: Buffer): Promise<boolean> {
    const [[head = ""], listed] = await Promise.all([this.commits(["-1", "HEAD"]), this.index([path])]);
    const forms = [content, Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1")];
    return listed.size === 0 && (await this.objects(forms.map((form) => objectId("blob", form, head)))).length > 0;
  }

  /** Those of these paths that are tracked, and hold what the index holds. */
  async unchanged(paths: string[]): Promise<string[]> {
    const index = paths.length > 0 ? await this.index(paths) : [];
    return [...index].flatMap(([path, id]) => {
      const file = join(this.repository.top, path);
      const content = tryLstat(file)?.isFile() && ifAccessible(() => readFileSync(file));
      return content && objectId("blob", content, id) === id ? path : [];
    });
  }

  private async index(paths: string[]): Promise<Map<string, string>> {
    const rows = await git(this.repository, ["--literal-pathspecs", "ls-files", "-s", "-z", "--", ...paths], {
      isPartial: true,
    });
    return new Map(rows.map((row) => [row.slice(row.indexOf("\t") + 1), row.split(" ")[1] ?? ""]));
  }

  private seenOf(path: string): string {
    return join(this.folder, "seen", Bun.SHA256.hash(path, "hex"));
  }

  private commits(args: string[], input?: string[]): Promise<string[]> {
    return git(this.repository, ["rev-list", ...args], { input, isPartial: true });
  }

  private async versionsOf(path: string): Promise<Buffer[]> {
    if (this.isTasks) return [];
    const commits = tryReadText(this.list)?.split("\n").filter(Boolean) ?? [];
    const idBytes = (commits[0]?.length ?? 0) / 2;
    let ids = (await this.objects(commits)).map((commit) => commit.toString("latin1", 5, 5 + 2 * idBytes));
    for (const name of path.split("/")) ids = (await this.objects(ids)).flatMap((tree) => entryIn(tree, name, idBytes));
    return this.objects(ids);
  }

  /** The contents of those that exist, and that hash to their ids. */
  private async objects(ids: string[]): Promise<Buffer[]> {
    const output = await gitBytes(this.repository, ["cat-file", "--batch"], {
      input: [...new Set(ids)],
      isPartial: true,
    });
    const found: Buffer[] = [];
    for (let [at, end] = [0, output.indexOf("\n")]; end >= 0; end = output.indexOf("\n", at)) {
      const [id = "", type = "", size] = output.toString("latin1", at, end).split(" ");
      const content = output.subarray(end + 1, end + 1 + Number(size ?? 0));
      at = end + 1 + (size === undefined ? 0 : content.length + 1);
      if (size !== undefined && objectId(type, content, id) === id) found.push(content);
    }
    return found;
  }

  private async merged(sides: (Buffer | undefined)[]): Promise<Buffer> {
    const files = sides.map((content = Buffer.alloc(0), at) => {
      writeFileSync(join(this.folder, `side-${at}`), content);
      return `side-${at}`;
    });
    const cmd = [needProgram("git", this.search), "merge-file", "-p", ...files];
    const env = { GIT_DIR: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
    return Buffer.from(
      await new Response(Bun.spawn({ cmd, cwd: this.folder, env, stderr: "ignore" }).stdout).arrayBuffer(),
    );
  }
}
