/** Stores the commits that a step has left unreachable, as edits that put a pack and the refs to it back in `.git`. */
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Edit } from "../../../agent/history/edits";
import { type Content, same } from "../../../agent/history/version";
import { git } from "../../git/run-git";
import { lstatIfPresent } from "../../os/fs";
import { readVersion, unkept } from "../../workspace/version";
import { MAX_FOLDER_BYTES } from "../store/space";
import type { Storage } from "../store/storage";
import { type Dropped, filesNaming, idsOf, type Tips } from "./git-tips";

export interface Comparison {
  workspace: string;
  /** Relative to the workspace. */
  gitDir: string;
  /** A copy of that folder from before the step, which has the objects that it pruned. */
  copy: string;
  old: Tips;
  now: Tips;
}

/** `lost` are those of the `candidates` that no ref reaches. */
export async function storeDropped(
  storage: Storage,
  { workspace, gitDir, copy, old, now }: Comparison,
  candidates: Dropped[],
): Promise<{ lost: Dropped[]; edits: Edit[] }> {
  const live = join(workspace, gitDir);
  const repository = { top: dirname(live), gitDir: live, commonDir: live };
  // git writes its temporary files among the first objects, which must not be the user's.
  const variables = {
    GIT_OBJECT_DIRECTORY: join(copy, "objects"),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(live, "objects")),
  };
  const input = [...candidates.map(({ id }) => id), ...[...idsOf(now)].map((id) => `^${id}`)];
  const listing = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin"];
  const objects = new Set(await git(repository, [...listing, "--not", "--remotes"], { input, variables }));
  const lost = candidates.filter(({ id }) => objects.has(id));
  const edits: Edit[] = [];
  if (lost.length === 0) return { lost, edits };
  const add = async (inner: string, content: Content, mode: number) => {
    const [path, before] = [`${gitDir}/${inner}`, { kind: "file", ...content, mode } as const];
    const after = await readVersion(workspace, path);
    if (!same(before, after)) edits.push({ path, before, after, isLocal: true });
  };
  const scratch = mkdtempSync(`${copy}-`);
  try {
    await git(repository, ["pack-objects", "-q", join(scratch, "pack")], { input: [...objects], variables });
    const names = readdirSync(scratch).filter((name) => /\.(pack|idx)$/.test(name));
    const size = names.reduce((sum, name) => sum + (lstatIfPresent(join(scratch, name))?.size ?? 0), 0);
    if (size > Math.min(MAX_FOLDER_BYTES, storage.room(true))) return { lost, edits: [unstored(gitDir)] };
    for (const name of names)
      await add(`objects/pack/${name}`, await storage.store.addFile(join(scratch, name)), 0o444);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  for (const [name, text] of filesNaming(lost, old, now)) await add(name, storage.store.add(Buffer.from(text)), 0o644);
  return { lost, edits };
}

/** Says that commits may have gone of which there is no copy. */
export const unstored = (gitDir: string): Edit => ({
  path: `${gitDir}/refs`,
  before: unkept("repository"),
  after: null,
  isLocal: true,
});
