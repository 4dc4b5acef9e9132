/**
 * A clean tracked file is already in git's objects, so a large repository need not be read before its first command.
 * A command could delete those objects, so they are hard-linked into baton's home, and read from there.
 */
import { existsSync, linkSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { IndexFile } from "../../git/index-file";
import { isGenuine, type Repository, repositoryAround } from "../../git/repository";
import { git, gitBytes } from "../../git/run-git";
import { hasCode, textIfPresent, tryLstat } from "../../os/fs";
import type { Seen } from "./seen";

/** Fewer files than this are copied about as quickly as git starts. */
export const MIN_LINKED_FILES = 1000;
const BATCH_BYTES = 64 * 1024 * 1024;

/** A function that notes, in each file that git has a true copy of, the id of that copy. */
export type GitVoucher = (
  files: ReadonlyMap<string, Seen>,
  vouch: (path: string, seen: Seen, id: string) => void,
) => void;

/** False if they are on another disk, or on one with no hard links. */
function linkObjects(from: string, to: string): boolean {
  for (const folder of readdirSync(from, { withFileTypes: true })) {
    if (!folder.isDirectory() || !/^([0-9a-f]{2}|pack)$/.test(folder.name)) continue;
    mkdirSync(join(to, folder.name), { recursive: true, mode: 0o700 });
    for (const file of readdirSync(join(from, folder.name), { withFileTypes: true })) {
      if (!file.isFile() || !/^[0-9a-f]+$|\.(pack|idx)$/.test(file.name)) continue;
      try {
        linkSync(`${from}/${folder.name}/${file.name}`, `${to}/${folder.name}/${file.name}`);
      } catch (error) {
        if (hasCode(error, "EXDEV", "EPERM", "ENOTSUP", "EACCES", "ENOSPC")) return false;
        if (!hasCode(error, "EEXIST", "ENOENT")) throw error;
      }
    }
  }
  return true;
}

/** A filter could change a file's bytes and not its size. Line-end conversion always changes the size. */
async function filteredPaths(repository: Repository, { paths }: IndexFile): Promise<Set<string>> {
  const files = paths.filter((path) => path.endsWith(".gitattributes")).map((path) => join(repository.top, path));
  const rules = [...files, join(repository.commonDir, "info/attributes")].map(textIfPresent);
  if (!rules.some((text) => /filter|encoding/.test(text))) return new Set();
  return new Set(
    await git(repository, ["ls-files", "-z", "--", ".", ":(exclude,attr:!filter !working-tree-encoding)"]),
  );
}

export class GitCopies {
  private readonly linked: Repository;

  constructor(
    private readonly workspace: string,
    folder: string,
  ) {
    this.linked = { top: folder, gitDir: join(folder, "git"), commonDir: join(folder, "git") };
  }

  /** Links the objects, and has git say which blobs are there at the size of their files. Undefined if none can be used. */
  async link(): Promise<GitVoucher | undefined> {
    const repository = repositoryAround(this.workspace);
    const objects = repository && isGenuine(repository) ? join(repository.commonDir, "objects") : "";
    const index = repository && tryLstat(objects)?.isDirectory() && IndexFile.of(repository);
    if (!repository || !index || index.paths.length < MIN_LINKED_FILES) return undefined;
    const { gitDir } = this.linked;
    mkdirSync(join(gitDir, "refs"), { recursive: true, mode: 0o700 });
    writeFileSync(join(gitDir, "HEAD"), "ref: refs/heads/none\n");
    writeFileSync(
      join(gitDir, "config"),
      `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${index.format}\n`,
    );
    if (!linkObjects(objects, join(gitDir, "objects"))) return undefined;

    const input = index.paths.map((_, at) => index.idAt(at));
    const [output, filtered] = await Promise.all([
      gitBytes(this.linked, ["cat-file", "--buffer", "--batch-check=%(objectsize)"], { input }),
      filteredPaths(repository, index),
    ]);
    const sizes = output.toString("latin1").split("\n");
    const prefix = join(this.workspace, "/").slice(join(repository.top, "/").length);
    return (files, vouch) =>
      index.paths.forEach((full, at) => {
        const path = full.slice(prefix.length);
        const seen = full.startsWith(prefix) && !filtered.has(full) ? files.get(path) : undefined;
        if (seen && Number(sizes[at]) === seen.size && index.matches(at, seen)) vouch(path, seen, input[at] ?? "");
      });
  }

  /** Yields each file with its bytes, checked against the blob's id. A blob that is damaged or gone is passed over. */
  async *read(files: Seen[]): AsyncGenerator<[Seen, Buffer]> {
    if (!existsSync(this.linked.gitDir)) return;
    for (const batch of batchesOf(files)) {
      const input = batch.map(({ copy = "" }) => copy);
      const output = await gitBytes(this.linked, ["cat-file", "--buffer", "--batch"], { input, isPartial: true });
      let at = 0;
      for (const seen of batch) {
        const start = output.indexOf("\n", at) + 1;
        const [id, , size] = output.toString("latin1", at, start).trim().split(" ");
        at = size === undefined ? start : start + Number(size) + 1;
        const bytes = output.subarray(start, start + Number(size ?? 0));
        const hasher = new Bun.CryptoHasher(id?.length === 64 ? "sha256" : "sha1");
        if (hasher.update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === seen.copy) yield [seen, bytes];
      }
    }
  }
}

function* batchesOf(files: Seen[]): Generator<Seen[]> {
  let [batch, bytes]: [Seen[], number] = [[], 0];
  for (const seen of files) {
    bytes += seen.size;
    if (batch.push(seen) && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
