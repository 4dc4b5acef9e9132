/** On the owner: packs the git objects that a target lacks, and finds the LFS objects that those point to. */
import { join } from "node:path";
import type { Content } from "../../../agent/history/version";
import { type Checkout, rootsOf } from "../../../agent/transfer/checkout";
import type { Repository } from "../../git/repository";
import { git, gitBytes } from "../../git/run-git";
import { lstatWithin } from "../../workspace/version";
import { isPartial } from "./settings";

/** An LFS pointer is smaller than 1024 bytes, and no smaller than its three lines. */
const POINTER_BYTES = { least: 120, most: 1023 };
const POINTER = /^version https:\/\/\S+\/spec\/v1\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})$/gm;
const BLOBS_AT_ONCE = 20_000;

/** Under the common git folder. An LFS object is named by its SHA-256, as a content of baton's store is. */
export const lfsPathOf = (hash: string): string => `lfs/objects/${hash.slice(0, 2)}/${hash.slice(2, 4)}/${hash}`;

/** The type and size of each of these objects that the repository has. */
export async function lookUp(repository: Repository, ids: string[]) {
  const lines = ids.length > 0 ? await git(repository, ["cat-file", "--batch-check"], { input: ids }) : [];
  const found = lines.map((line) => line.split(" ")).filter((fields) => fields.length === 3);
  return new Map(found.map(([id = "", type, size]) => [id, { type, size: Number(size) }]));
}

async function lfsObjectsOf(repository: Repository, objects: string[]): Promise<(Content & { file: string })[]> {
  const sizes = await lookUp(
    repository,
    objects.map((line) => line.split(" ", 1).join()),
  );
  const small = [...sizes].flatMap(([id, { type, size }]) =>
    type === "blob" && size >= POINTER_BYTES.least && size <= POINTER_BYTES.most ? id : [],
  );
  const hashes = new Set<string>();
  for (let at = 0; at < small.length; at += BLOBS_AT_ONCE) {
    const blobs = await gitBytes(repository, ["cat-file", "--batch"], { input: small.slice(at, at + BLOBS_AT_ONCE) });
    for (const [, hash = ""] of blobs.toString("latin1").matchAll(POINTER)) hashes.add(hash);
  }
  // One that was never downloaded is left to the remote, as it is here.
  return [...hashes].flatMap((hash) => {
    const stats = lstatWithin(repository.commonDir, lfsPathOf(hash));
    return stats?.isFile() ? { hash, size: stats.size, file: join(repository.commonDir, lfsPathOf(hash)) } : [];
  });
}

/** Writes a pack of what the checkout needs beyond the history of `haves`. Returns the LFS objects that go with it. */
export async function packObjects(repository: Repository, checkout: Checkout, haves: string[], to: string) {
  const shared = [...(await lookUp(repository, haves)).keys()].map((id) => `^${id}`);
  const input = [...rootsOf(checkout), ...shared];
  const hasLfs = !!lstatWithin(repository.commonDir, "lfs/objects");
  // A partial clone sends what it has. pack-objects would stop at a missing tree, so rev-list does the walk.
  const walk = ["rev-list", "--objects", "--stdin", ...(isPartial(checkout) ? ["--missing=allow-any"] : [])];
  const objects = hasLfs || isPartial(checkout) ? await git(repository, walk, { input }) : undefined;
  // What is packed already is sent as it is, so the quick level applies to loose objects only.
  const flags = ["--stdout", "--delta-base-offset", "--compression=1", "-q", ...(objects ? [] : ["--revs"])];
  await git(repository, ["pack-objects", ...flags], { input: objects ?? input, to });
  return objects && hasLfs ? lfsObjectsOf(repository, objects) : [];
}
