/**
 * For a target that is another clone of the task's repository: finds the files that are unchanged from a commit in the
 * task's history, which may be replaced with no conflict.
 */
import { createReadStream } from "node:fs";
import { type Copyable, isExecutable, same } from "../../../agent/history/version";
import type { Checkout } from "../../../agent/transfer/checkout";
import type { ManifestFile } from "../../../agent/transfer/manifest";
import { IndexFile } from "../../git/index-file";
import { git } from "../../git/run-git";
import { onDisk, parentsOf, rawPath } from "../../os/file-names";
import { lstatWithin, readVersion } from "../../workspace/version";
import type { Reading } from "./read";
import type { Scratch } from "./scratch";

async function isBlob({ repository, checkout }: Reading, path: string, version: Copyable, mode: string, id: string) {
  const hasher = new Bun.CryptoHasher(checkout.format);
  if (version.kind === "link") {
    const target = rawPath(version.target);
    return (
      mode === "120000" &&
      hasher
        .update(`blob ${Buffer.byteLength(target)}\0`)
        .update(target)
        .digest("hex") === id
    );
  }
  if (version.kind !== "file" || mode !== (isExecutable(version.mode) ? "100755" : "100644")) return false;
  hasher.update(`blob ${version.size}\0`);
  for await (const chunk of createReadStream(onDisk(repository.top, path))) hasher.update(chunk);
  return hasher.digest("hex") === id;
}

/**
 * The clone's files that are as in its HEAD, by their paths in the workspace, where the clone is at `module`. Undefined
 * if it has commits or staged changes of its own.
 */
export async function cleanPartOf(scratch: Scratch, theirs: Checkout, module: string, files: ManifestFile[]) {
  const found = scratch.lender;
  if (!found?.checkout.head || found.checkout.staged.length > 0 || !theirs.head) return undefined;
  const { repository, checkout } = found;
  const { head } = found.checkout;
  if (!(await scratch.isAncestor(head, theirs.head))) return undefined;

  const arriving = new Map(files.map(({ path, version }) => [path, version]));
  const absent = new Set(theirs.absent);
  // A file that a filter or `autocrlf` has converted is not its blob, and only the index says that it is unchanged.
  const index = IndexFile.of(repository);
  const places = new Map(index?.paths.map((path, at) => [path, at]));
  const clean = new Map<string, Copyable>();
  for (const line of await git(repository, ["ls-tree", "-r", "-z", head])) {
    const path = line.slice(line.indexOf("\t") + 1);
    const whole = module ? `${module}/${path}` : path;
    const [mode = "", , id = ""] = line.split(/[ \t]/);
    const version = absent.has(path) ? null : await readVersion(repository.top, path);
    if ((version?.kind !== "file" && version?.kind !== "link") || same(version, arriving.get(whole) ?? null)) continue;
    const [at, stats] = [places.get(path), lstatWithin(repository.top, path)];
    const isIndexed = at !== undefined && stats && index?.idAt(at) === id && index.matches(at, stats);
    if (!isIndexed && !(await isBlob(found, path, version, mode, id))) continue;
    for (const parent of parentsOf(whole)) clean.set(parent, { kind: "folder" });
    clean.set(whole, version);
  }
  // Only the branch that is checked out is known to be behind the task's.
  const refs = checkout.branch && checkout.branch === theirs.branch ? { [checkout.branch]: head } : {};
  const { format, branch, staged, shallow } = checkout;
  const base: Checkout = { format, branch, head, staged, refs, shallow, absent: [] };
  return { entries: [...clean].map(([path, version]) => ({ path, version })), checkout: base };
}
