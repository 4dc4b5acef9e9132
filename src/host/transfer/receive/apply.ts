/**
 * Saves a receive plan, and applies it to the workspace. It is saved first, so that it can be finished after a crash.
 */
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { Hash } from "../../../../sync/record";
import { Refusal } from "../../../../sync/refusal";
import { Edit, Entry, fromOldEdit, OldEdit, standingChanges } from "../../../agent/history/edits";
import type { Skipped } from "../../../agent/history/task-files";
import { isFile, isFolder, same } from "../../../agent/history/version";
import { cancelling } from "../../../agent/transfer/settlement";
import { Changes } from "../../../task/records";
import type { History } from "../../history/history";
import type { Scope } from "../../history/store/log";
import type { Home } from "../../home/home";
import { flushSync } from "../../os/flush";
import { lstatIfPresent, textIfPresent, writeAtomically } from "../../os/fs";
import { GitTrust } from "../../sandbox/guard/git-trust";
import { storageOf } from "../../sandbox/storage";
import { readVersion, sha256 } from "../../workspace/version";
import { keepManifest } from "../manifests";
import { applyRepository, RepositoryPlan } from "../repository/apply";
import { Foreign } from "../repository/foreign";
import { discardIncoming, stagingOf } from "../staging";

const Paths = z.array(z.string());

const Work = z.object({
  edits: z.array(Edit),
  /** For the workspace's own repository, and for its submodules. */
  git: z.optional(RepositoryPlan),
  modules: z._default(z.array(RepositoryPlan), []),
  /** The repository is made here, and the task may have made the one that it is a copy of. */
  isTasks: z.optional(z.boolean()),
  /** The task's entries, and the ids of those that the folder has not had. */
  history: z._default(z.array(Entry), []),
  fresh: z._default(Paths, []),
  /** The paths at which a conflict dropped the task's change, or merged it with the folder's. */
  dropped: z._default(Paths, []),
  merged: z._default(Paths, []),
  /** For the folder itself, if it has to be made. */
  mode: z.optional(z.number()),
  /** In place of `history`, in a plan that version 0.2.0 saved. */
  journal: z.optional(z.array(OldEdit)),
});
type Work = z.infer<typeof Work>;

const ReceivePlan = z.object({
  manifest: Hash,
  workspace: z.string(),
  /** Of its entry in the folder's log. */
  id: z.optional(z.string()),
  /** Set for a takeover, whose files come from the standby's copy: the term in which it was planned. */
  restoring: z.optional(z.string()),
  /** For a takeover: the folder will lack some of what the task had. */
  isPartial: z.optional(z.boolean()),
  /** What the folder keeps although the arriving files lack it. */
  unexplained: z.optional(z.array(Edit)),
  /** By the path of each repository, what it has that is not the task's. */
  foreign: z.optional(z.record(z.string(), Foreign)),
  /** The command that installs the dependencies, and the term that the task comes from. */
  setup: z.optional(z.object({ command: z.string(), after: z.string() })),
  /** For a takeover: what the user and the agent are told. */
  notes: z.optional(z.array(z.string())),
  /** Once carried out: the paths that it left alone, because the user changed them after it was made. */
  kept: z.optional(Paths),
  /** Once carried out, if it dropped some of the task's changes: those that stand. */
  changes: z.optional(Changes),
  /** Unset once it has been carried out. */
  work: z.optional(Work),
});
export type ReceivePlan = z.infer<typeof ReceivePlan>;

export function savePlan(home: Home, task: string, plan: ReceivePlan): void {
  const { folder, plan: file } = stagingOf(home, task);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeAtomically(file, JSON.stringify(plan));
  for (const path of [file, folder, dirname(folder)]) flushSync(path);
}

export const planOf = (home: Home, task: string): ReceivePlan | undefined =>
  ReceivePlan.safeParse(JSON.parse(textIfPresent(stagingOf(home, task).plan) || "null")).data;

export const stagedFilesGone = () =>
  new Refusal(
    "The task's staged files are gone from this device. Take the task over on the one that it left.",
    "unknown",
  );

/** Finishes a write that a crash cut short, or else makes the edits. */
async function writeOnce(history: History, scope: Scope, id: string, { edits, mode }: Work): Promise<Skipped> {
  const { task, folder } = scope;
  await history.folder(folder).settle();
  const skipped: Skipped = new Map();
  if (history.log.has(scope, id)) {
    const made = new Set(
      history.log.entriesOf(scope).flatMap((entry) => (entry.id === id ? entry.edits.map(({ path }) => path) : [])),
    );
    for (const { path, after } of edits)
      if (!made.has(path) && !same(await readVersion(folder, path), after)) skipped.set(path, "edited");
    return skipped;
  }
  if (!lstatIfPresent(folder)) {
    mkdirSync(dirname(folder), { recursive: true });
    mkdirSync(folder, { mode: (mode ?? 0o777) | 0o700 });
    flushSync(dirname(folder));
  }
  return edits.length > 0
    ? history.write(task, folder, { id, kind: "handoff", at: Date.now(), edits, changes: [] })
    : skipped;
}

/** Adds the entries that came with the task, and those that take out of its diff what the folder did not take. */
function logEntries({ log }: History, scope: Scope, id: string, work: Work, skipped: Skipped): boolean {
  const idOf = (seed: string) => sha256(Buffer.from(id + seed)).slice(0, 16);
  const old: Entry[] = work.journal
    ? [{ id: idOf(""), kind: "step" as const, at: 0, changes: work.journal.map(fromOldEdit) }]
    : [];
  const ids = new Set(work.fresh);
  const fresh = work.history.filter((entry) => ids.has(entry.id));
  const merges = work.edits.filter(({ path }) => work.merged.includes(path) && !skipped.has(path));
  const dropped = new Set([...work.dropped, ...work.merged, ...skipped.keys()]);
  const settling = cancelling(fresh, dropped, idOf);
  const turn = fresh.findLast(({ changes }) => changes.some(({ path }) => work.merged.includes(path)))?.turn;
  const credited = merges.filter(({ path }) =>
    settling.some(({ changes }) => changes.some((edit) => edit.path === path)),
  );
  if (credited.length > 0)
    settling.push({ id: idOf("merges"), kind: "handoff", turn, at: Date.now(), changes: credited });
  for (const entry of [...old, ...work.history, ...settling].filter((each) => !log.has(scope, each.id))) {
    // An entry from an earlier version holds all of the task's changes to its paths, so it replaces those of another.
    const paths = new Set(entry.kind === "step" && !entry.turn ? entry.changes.map(({ path }) => path) : []);
    for (const other of paths.size > 0 ? log.entriesOf(scope) : [])
      if (other.kind === "step" && !other.turn)
        log.add(scope, { ...other, changes: other.changes.filter(({ path }) => !paths.has(path)) });
    log.add(scope, { ...entry, edits: [] });
  }
  return settling.length > 0;
}

/** May be repeated. Returns the plan as it is saved afterwards, with `kept` and without `work`. */
export async function applyPlan(history: History, task: string, { work, ...plan }: ReceivePlan): Promise<ReceivePlan> {
  const { home, store, log } = history;
  const { workspace, restoring, manifest, id = manifest.slice(0, 16) } = plan;
  if (work) {
    const scope = { task, folder: workspace };
    const skipped = await writeOnce(history, scope, id, work);
    // A folder that the task removed stays if it holds other files, which is no clash.
    for (const edit of work.edits) if (!edit.after && isFolder(edit.before)) skipped.delete(edit.path);
    plan.kept = [...skipped.keys()].sort();
    if (restoring && work.edits.some(({ path, after }) => isFile(after) && skipped.get(path) === "damaged"))
      plan.isPartial = true;
    if (work.isTasks) await new GitTrust(storageOf({ home, task })).record([workspace], []);
    for (const repository of [...(work.git ? [work.git] : []), ...work.modules])
      await applyRepository(history, stagingOf(home, task).incoming, workspace, repository);
    store.commit(() => {
      if (logEntries(history, scope, id, work, skipped)) plan.changes = standingChanges(log.changesOf(scope));
      keepManifest(history, task, { hash: manifest, size: store.sizeOf(manifest) ?? 0 });
    });
    savePlan(home, task, plan);
  }
  await discardIncoming(home, task);
  return plan;
}
