/** Putting staged files in place. The plan is stored first, so that a crash at any point can be finished. */
import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { Hash } from "../../../../sync/record";
import { Refusal } from "../../../../sync/refusal";
import { Checkout, versionsIn } from "../../../agent/transfer/manifest";
import type { Home } from "../../home/home";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { onDisk } from "../../os/file-names";
import { flush } from "../../os/flush";
import { lstatIfPresent, textIfPresent, writeAtomically } from "../../os/fs";
import { withParents } from "../../undo/baseline";
import { journalOf } from "../../undo/journal";
import { backUp, enact } from "../../workspace/apply-edits";
import { Edit, filesAmong, isFolder } from "../../workspace/version";
import { follow } from "../send/hash-cache";
import { discard, stagingOf } from "../staging";
import { StandbyCopy } from "../standby-copy";
import { applyRefUpdate, RefUpdate } from "./git";
import { Prefab } from "./prefab";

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
      /** The `roots` of its `Prefab`. */
      built: z.optional(z.array(z.string())),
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

/** Returns `kept`. */
export async function carryOut(home: Home, task: string, { work, ...plan }: ReceivePlan): Promise<string[]> {
  const { incoming, mirror } = stagingOf(home, task);
  const { workspace, restoring } = plan;
  if (work) {
    const objects = restoring ? new StandbyCopy(mirror).objects : join(incoming, "objects");
    if (!existsSync(objects)) throw stagedFilesGone();
    const journal = journalOf(home, task);
    mkdirSync(journal.objects, { recursive: true, mode: 0o700 });
    for (const { hash, size } of filesAmong(versionsIn(work.journal))) {
      if (isTimeToYield()) await yieldToLoop();
      const [staged, kept] = [join(objects, hash), join(journal.objects, hash)];
      if (lstatIfPresent(kept)?.size !== size && lstatIfPresent(staged)?.size === size) copyFileSync(staged, kept);
    }
    mkdirSync(dirname(workspace), { recursive: true });
    const { built = [], edits } = work;
    const { made, left } =
      built.length > 0 ? await new Prefab(incoming).install(workspace, built, edits) : { left: edits };
    mkdirSync(workspace, { recursive: true });
    await backUp(workspace, work.taken, journal.attic);
    const arrived = follow(left, objects);
    const undone = await enact(workspace, left, objects, !restoring, made);
    arrived(workspace);
    // A folder that the task removed stays if it holds ignored files, which is no clash.
    plan.kept = [...undone].filter(({ before, after }) => after || !isFolder(before)).map(({ path }) => path);
    if (work.git) await applyRefUpdate(join(incoming, "git"), workspace, work.git.checkout, work.git.graft);
    const written = new Set(["", ...withParents([...built, ...left.map(({ path }) => path)])]);
    await flush(
      workspace,
      work.git ? undefined : [dirname(workspace), ...[...written].map((path) => onDisk(workspace, path))],
    );
    await journal.revise(async () => ({ result: undefined, edits: work.journal }));
    savePlan(home, task, plan);
  }
  await discard(incoming);
  return plan.kept ?? [];
}
