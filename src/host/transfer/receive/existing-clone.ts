/**
 * For a target that is another clone of the task's repository: finds the files that are unchanged from a commit in the
 * task's history, which may be replaced with no conflict.
 */
import { createReadStream } from "node:fs";
import { type Copyable, isExecutable, same } from "../../../agent/history/version";
import type { Manifest } from "../../../agent/transfer/manifest";
import { git } from "../../git/run-git";
import { onDisk, parentsOf, rawPath } from "../../os/file-names";
import { readVersion } from "../../workspace/version";
import { newRepository, type Pack, stageRefUpdate, type TargetRepository } from "./git";

/** The clone's files that are as in its HEAD. Undefined if it has commits or staged changes of its own. */
export async function cleanPartOf(
  found: NonNullable<TargetRepository>,
  theirs: Manifest,
  packs: Pack[],
  scratch: string,
) {
  const { repository, checkout } = found;
  if (!checkout.head || checkout.staged.length > 0 || !theirs.git?.head) return undefined;
  await stageRefUpdate(scratch, packs, found, theirs.git, []);
  const ahead = await git(newRepository(scratch), ["rev-list", "-1", checkout.head, `^${theirs.git.head}`]);
  if (ahead.length > 0) return undefined;

  const arriving = new Map(theirs.entries.map(({ path, version }) => [path, version]));
  const absent = new Set(theirs.git.absent);
  const clean = new Map<string, Copyable>();
  for (const line of await git(repository, ["ls-tree", "-r", "-z", checkout.head])) {
    const path = line.slice(line.indexOf("\t") + 1);
    const [mode, , id] = line.split(/[ \t]/);
    const version = absent.has(path) ? null : await readVersion(repository.top, path);
    if ((version?.kind !== "file" && version?.kind !== "link") || same(version, arriving.get(path) ?? null)) continue;
    const hasher = new Bun.CryptoHasher(checkout.format);
    if (version.kind === "link") {
      const target = rawPath(version.target);
      hasher.update(`blob ${Buffer.byteLength(target)}\0`).update(target);
    } else {
      hasher.update(`blob ${version.size}\0`);
      for await (const chunk of createReadStream(onDisk(repository.top, path))) hasher.update(chunk);
    }
    const ownMode = version.kind === "link" ? "120000" : isExecutable(version.mode) ? "100755" : "100644";
    if (ownMode !== mode || hasher.digest("hex") !== id) continue;
    for (const parent of parentsOf(path)) clean.set(parent, { kind: "folder" });
    clean.set(path, version);
  }
  // Only the branch that is checked out is known to be behind the task's.
  const refs = checkout.branch && checkout.branch === theirs.git.branch ? { [checkout.branch]: checkout.head } : {};
  return { entries: [...clean].map(([path, version]) => ({ path, version })), git: { ...checkout, refs } };
}
