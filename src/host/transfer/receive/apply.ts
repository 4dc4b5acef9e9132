/**
 * Saves a receive plan, and applies it to the workspace. It is saved first, so that it can be finished after a crash.
 */
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { Hash } from "../../../../sync/record";
import { Refusal } from "../../../../sync/refusal";
import { Checkout, versionsIn } from "../../../agent/transfer/manifest";
import type { Home } from "../../home/home";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { nameOf, onDisk, rawPath } from "../../os/file-names";
import { flush } from "../../os/flush";
import { lstatIfPresent, textIfPresent, writeAtomically } from "../../os/fs";
import { withParents } from "../../undo/baseline";
import { journalOf } from "../../undo/journal";
import { applyEdits, backUp } from "../../workspace/apply-edits";
import { addObject, hasObject, lacksObject } from "../../workspace/objects";
import { digest, Edit, filesAmong, isFolder } from "../../workspace/version";
import { cacheStagedHashes } from "../send/hash-cache";
import { discard, stagingOf } from "../staging";
import { StandbyCopy } from "../standby-copy";
import { applyRefUpdate, RefUpdate } from "./git";

const ReceivePlan = z.object({
  manifest: Hash,
  workspace: z.string(),
  /** Set for a takeover, whose files come from the mirror: the term in which it was planned. */
  restoring: z.optional(z.string()),
  /** For a takeover: the folder will lack some of what the task had. */
  isPartial: z.optional(z.boolean()),
  /** Once carried out: the paths that it left alone, because the user changed them after it was made. */
  kept: z.optional(z.array(z.string())),
  /** Unset once it has been carried out. */
  work: z.optional(
    z.object({
      edits: z.array(Edit),
      /** The user's files among those that it replaces. */
      taken: z.array(z.string()),
      /** `graft` is the name under which the ref update is stored. */
      git: z.optional(z.object({ checkout: Checkout, graft: RefUpdate })),
      /** What the task has changed so far, including earlier changes here that never travelled. */
      journal: z.array(Edit),
    }),
  ),
});
export type ReceivePlan = z.infer<typeof ReceivePlan>;

export function savePlan(home: Home, task: string, plan: ReceivePlan): void {
  const file = stagingOf(home, task).plan;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeAtomically(file, JSON.stringify(plan));
}

export const planOf = (home: Home, task: string): ReceivePlan | undefined =>
  ReceivePlan.safeParse(JSON.parse(textIfPresent(stagingOf(home, task).plan) || "null")).data;

export const stagedFilesGone = () =>
  new Refusal("The task's staged files are gone from this device. Take the task over on the one that it left.");

/** A plan that version 0.2.0 saved may have files staged in a tree of folders, and not by hash. May be repeated. */
async function moveToObjects(tree: string, objects: string): Promise<void> {
  const folders = existsSync(tree) ? [tree] : [];
  for (const folder of folders)
    for (const name of readdirSync(rawPath(folder), { encoding: "buffer" })) {
      const path = `${folder}/${nameOf(Buffer.from(name))}`;
      const file = rawPath(path);
      if (lstatIfPresent(file)?.isDirectory()) folders.push(path);
      else {
        chmodSync(file, 0o600);
        renameSync(file, join(objects, (await digest(file)).hash));
      }
    }
}

/** Returns the plan as it is saved afterwards, with `kept` and without `work`. */
export async function applyPlan(home: Home, task: string, { work, ...plan }: ReceivePlan): Promise<ReceivePlan> {
  const { incoming, mirror } = stagingOf(home, task);
  const { workspace, restoring } = plan;
  if (work) {
    const objects = restoring ? new StandbyCopy(mirror).objects : join(incoming, "objects");
    if (!existsSync(objects)) throw stagedFilesGone();
    await moveToObjects(join(incoming, "folders"), objects);
    const journal = journalOf(home, task);
    mkdirSync(journal.objects, { recursive: true, mode: 0o700 });
    for (const file of filesAmong(versionsIn(work.journal))) {
      if (isTimeToYield()) await yieldToLoop();
      if (hasObject(objects, file)) await addObject(journal.objects, file, join(objects, file.hash));
    }
    mkdirSync(dirname(workspace), { recursive: true });
    mkdirSync(workspace, { recursive: true });
    await backUp(workspace, work.taken, journal.backups);
    const arrived = cacheStagedHashes(work.edits, objects);
    const undone = await applyEdits(workspace, work.edits, objects, !restoring);
    arrived(workspace);
    // A folder that the task removed stays if it holds ignored files, which is no clash.
    plan.kept = [...undone].filter(({ before, after }) => after || !isFolder(before)).map(({ path }) => path);
    if (restoring && [...undone].some(({ after }) => lacksObject(objects, after))) plan.isPartial = true;
    if (work.git) await applyRefUpdate(join(incoming, "git"), workspace, work.git.checkout, work.git.graft);
    const written = new Set(["", ...withParents(work.edits.map(({ path }) => path))]);
    await flush(
      workspace,
      work.git ? undefined : [dirname(workspace), ...[...written].map((path) => onDisk(workspace, path))],
    );
    await journal.revise(async () => ({ result: undefined, edits: work.journal }));
    savePlan(home, task, plan);
  }
  await discard(incoming);
  return plan;
}
