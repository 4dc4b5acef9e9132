/** Works out what a manifest means for one folder here: what conflicts, what must be fetched, and the plan. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type Edit, isOfFolder } from "../../../agent/history/edits";
import { isFile } from "../../../agent/history/version";
import { filesIn, type Manifest } from "../../../agent/transfer/manifest";
import { chooser, entriesSince, versionsDigest } from "../../../agent/transfer/settlement";
import type { Body, Conflict as ShownConflict } from "../../../task/records";
import { listed } from "../../../task/view/environment-change";
import type { History } from "../../history/history";
import { requireRoom } from "../../history/store/space";
import { taskFilesOf } from "../../history/task-files";
import { newId } from "../../history/watch/recorder";
import { spaceToWrite } from "../../history/writer";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { covers, onDisk, withParents } from "../../os/file-names";
import { lstatIfPresent, nearestExisting } from "../../os/fs";
import { refuseReservedName } from "../../windows/names";
import { lstatWithin } from "../../workspace/version";
import { stagingOf } from "../staging";
import type { ReceivePlan } from "./apply";
import { isSmallFile, SHOWN_CONFLICTS, tryMerge } from "./conflicts";
import type { Wanted } from "./download";
import {
  deletedByCommits,
  gitDigest,
  inspectRepository,
  type Pack,
  planRefUpdate,
  type RefUpdate,
  stageRefUpdate,
  type TargetRepository,
} from "./git";
import { areOneFile, type Base, type Conflict, type Reconciled, reconcile, refuseCollisions } from "./reconcile";
import { checkPaths } from "./target";

const MAX_CONFLICTS_LISTED = 1000;

export interface Landing {
  history: History;
  task: string;
  workspace: string;
  /** The manifest's hash. */
  hash: string;
  manifest: Manifest;
  base?: Base;
  request?: Body<"handoff"> | null;
}

const named = (lead: string, paths: string[]): string[] =>
  paths.length > 0 ? [`${lead}: ${listed(paths.map((path) => path.toWellFormed()))}`] : [];

export class ReceivePlanner {
  /** The repository that the folder has now. */
  found: TargetRepository;
  private refUpdate: RefUpdate | undefined;
  private reconciled: Reconciled = { edits: [], conflicts: [], unexplained: [], byHand: [] };
  private readonly choose: ReturnType<typeof chooser>;
  private readonly merged: Edit[] = [];
  private readonly marked: string[] = [];

  private constructor(private readonly landing: Landing) {
    this.choose = chooser(landing.request);
  }

  /** Throws a `Refusal` for what could not, or must not, be written there. */
  static async create(landing: Landing): Promise<ReceivePlanner> {
    const { history, task, workspace, manifest, base } = landing;
    const changed = manifest.history.flatMap(({ changes }) => changes);
    for (const all of [manifest.entries, changed]) for (const { path } of all) refuseReservedName(path);
    const planner = new ReceivePlanner(landing);
    refuseCollisions(manifest, (a, b) => areOneFile(a, b, workspace, stagingOf(history.home, task).incoming));
    await history.folder(workspace).settle();
    planner.reconciled = await reconcile(
      workspace,
      manifest,
      base,
      (conflict) => planner.choiceFor(conflict) === "take",
    );
    checkPaths(
      history.home,
      workspace,
      [...planner.reconciled.edits, ...planner.open, ...changed].map(({ path }) => path),
    );
    planner.found = manifest.git && (await inspectRepository(workspace, manifest.git));
    const choice = planner.choose(".git", gitDigest(planner.found, manifest.git));
    const side = choice === "keep" || choice === "take" ? choice : undefined;
    planner.refUpdate = manifest.git && planRefUpdate(planner.found, manifest.git, base?.git, side);
    return planner;
  }

  get hasConflicts(): boolean {
    return this.open.length > 0 || this.hasGitConflict;
  }

  /** False too if the folder's repository is to stay as it is. */
  get needsCommits(): boolean {
    const { refUpdate, found } = this;
    return !!refUpdate && (!found || refUpdate.pose !== undefined || refUpdate.refs.length + refUpdate.kept.length > 0);
  }

  private get hasGitConflict(): boolean {
    return this.landing.manifest.git !== undefined && !this.refUpdate;
  }

  private choiceFor(conflict: Conflict) {
    return this.choose(conflict.path, versionsDigest(conflict));
  }

  private settledAs(choice: "keep" | "take"): string[] {
    return this.reconciled.conflicts.flatMap((conflict) => (this.choiceFor(conflict) === choice ? conflict.path : []));
  }

  /** The conflicts that neither side has won. */
  private get open(): Conflict[] {
    return this.reconciled.conflicts.filter((conflict) => !["keep", "take"].includes(this.choiceFor(conflict) ?? ""));
  }

  /** Those that are to be merged, and the few that are shown. */
  private get examined(): Conflict[] {
    return this.open.filter((conflict, at) => at < SHOWN_CONFLICTS || this.choiceFor(conflict));
  }

  /** What `settle` needs. */
  conflictingFiles(): Wanted[] {
    const { examined } = this;
    const offered = new Set(examined.length > 0 ? filesIn(this.landing.manifest).map(({ hash }) => hash) : []);
    return examined.flatMap(({ path, after, base }) =>
      [after, base]
        .filter(isSmallFile)
        .flatMap(({ hash, size }) => (offered.has(hash) ? { hash, size, name: path } : [])),
    );
  }

  /** Merges what the user asked to have merged, and says what still conflicts. */
  async settle(): Promise<{ conflicts: ShownConflict[]; shown: string; merged: Edit[] }> {
    const { history, task, workspace, manifest } = this.landing;
    const files = await taskFilesOf(history.home, task, workspace);
    const obstacles = new Map<string, string>();
    if (this.hasGitConflict) obstacles.set(".git", "both changed the branch, its commit or what is staged");
    for (const conflict of this.examined) {
      if (isTimeToYield()) await yieldToLoop();
      const [{ obstacle, stage }, choice] = [await tryMerge(conflict, files), this.choiceFor(conflict)];
      if (stage && (choice === "markers" || (choice === "merge" && !obstacle))) {
        this.merged.push(stage(history.store));
        if (obstacle) this.marked.push(conflict.path);
      } else if (conflict.isMixed)
        obstacles.set(
          conflict.path,
          "another task changed it too: take brings both tasks' changes, and merge only this one's",
        );
      else obstacles.set(conflict.path, obstacle ?? "different lines changed, so it can be merged");
    }
    const done = new Set(this.merged.map(({ path }) => path));
    const conflicts = [
      ...(this.hasGitConflict ? [{ path: ".git", versions: gitDigest(this.found, manifest.git) }] : []),
      ...this.open.flatMap((one) =>
        done.has(one.path) ? [] : { path: one.path.toWellFormed(), versions: versionsDigest(one) },
      ),
    ];
    const listedOnes = conflicts.slice(0, MAX_CONFLICTS_LISTED);
    const shown = [...obstacles].slice(0, SHOWN_CONFLICTS).map(([path, obstacle]) => `  ${path}: ${obstacle}`);
    const rest = listedOnes.slice(shown.length).map(({ path }) => path);
    if (rest.length > 0) shown.push(`  and ${rest.length} more: ${rest.join(", ")}`);
    return { conflicts: listedOnes, shown: shown.join("\n").toWellFormed(), merged: this.merged };
  }

  /** All that the plan needs, with where this device may have it already. */
  files(): Wanted[] {
    const { workspace, manifest, base, history, task } = this.landing;
    const unknown = manifest.history.filter(({ id }) => !history.log.has({ task, folder: workspace }, id));
    const arriving = this.reconciled.edits.flatMap(({ path, before, after }) => {
      const earlier = isFile(before) ? onDisk(workspace, path) : undefined;
      return isFile(after) ? [{ hash: after.hash, size: after.size, name: path, earlier }] : [];
    });
    const wanted: Wanted[] = [...filesIn({ history: unknown }), ...arriving];
    const hashes = new Set(wanted.map(({ hash }) => hash));
    const here = new Map<string, string | Buffer>();
    for (const { path, version } of base?.entries ?? [])
      if (isFile(version) && hashes.has(version.hash) && lstatWithin(workspace, path))
        here.set(version.hash, onDisk(workspace, path));
    for (const file of wanted) file.localCopy = here.get(file.hash);
    return wanted;
  }

  /** Refuses unless the folder's disk takes the files and `extra`, and baton's takes `fetched` and what they replace. */
  requireRoom(fetched: Wanted[], extra = 0): void {
    const { history, workspace } = this.landing;
    const edits = [...this.reconciled.edits, ...this.merged];
    const contents = [...fetched, ...edits.map(({ before }) => before).filter(isFile)];
    const unstored = new Map(
      contents.flatMap((file) => (history.store.has(file) ? [] : [[file.hash, file.size] as const])),
    );
    const stored = unstored.values().reduce((sum, size) => sum + size, 0);
    const isOneDisk = lstatIfPresent(nearestExisting(workspace))?.dev === lstatIfPresent(history.home.snapshots)?.dev;
    requireRoom(workspace, spaceToWrite(edits) + extra + (isOneDisk ? stored : 0));
    requireRoom(history.home.snapshots, stored);
  }

  /** `packs` hold the commits that the folder's repository lacks. The notes tell the user and the agent what it settles. */
  async plan(packs: Pack[]): Promise<{ plan: ReceivePlan; notes: string[] }> {
    const { history, task, workspace, hash, manifest, base } = this.landing;
    const { refUpdate, merged, marked, found } = this;
    const checkout = this.needsCommits ? manifest.git : undefined;
    const scratch = join(stagingOf(history.home, task).incoming, "git");
    if (checkout) {
      mkdirSync(scratch, { recursive: true, mode: 0o700 });
      const absent = checkout.absent.filter((path) => !lstatWithin(workspace, path));
      await stageRefUpdate(scratch, packs, found, checkout, absent);
    }
    const { edits, unexplained, byHand } = this.reconciled;
    const mayExplain = checkout?.head && found && refUpdate?.pose !== undefined && unexplained.length > 0;
    const committed = withParents(mayExplain ? await deletedByCommits(scratch, found) : []);
    const kept = unexplained.filter(({ path, isClean }) => !isClean || !committed.has(path));
    const holding = withParents(kept.map(({ path }) => path));
    const deletions = unexplained.filter(({ path }) => !holding.has(path));

    const [id, won] = [newId(), new Set(this.settledAs("keep"))];
    const fresh = entriesSince(manifest.history, base?.history);
    const blocked = fresh.flatMap(({ changes }) => changes.flatMap(({ path }) => (covers(won, path) ? path : [])));
    const work = {
      edits: [...edits, ...merged, ...deletions].map(({ path, before, after }) => ({ path, before, after })),
      git: checkout && refUpdate && { checkout, graft: refUpdate },
      history: manifest.history,
      fresh: fresh.map((entry) => entry.id),
      dropped: [...new Set(blocked)],
      merged: merged.map(({ path }) => path),
      mode: manifest.mode,
    };
    const own = entriesSince(history.log.changesOf({ task, folder: workspace }), manifest.history);
    const undone = own.flatMap(({ kind, changes }) => (kind === "step" || kind === "handoff" ? [] : changes));
    const pathsOf = (some: Edit[]) => [...new Set(some.flatMap((edit) => (isOfFolder(edit) ? [] : edit.path)))];
    const notes = [
      ...named(
        "Merged with that folder's changes",
        pathsOf(merged).filter((path) => !marked.includes(path)),
      ),
      ...named("These files now hold conflict markers to resolve", marked),
      ...named("That folder's version was kept, so the task's change is dropped", [...won]),
      ...named(
        `That folder's version was replaced (baton restore ${id.slice(0, 8)} brings it back)`,
        this.settledAs("take"),
      ),
      ...named("Missing where the task was, though it did not delete them, so they are kept here", pathsOf(kept)),
      ...named("Changed there by somebody other than the task, and brought along", base?.isOwn ? byHand : []),
      ...named("The user undid the task's changes to these here while it was away", pathsOf(undone)),
    ];
    return { plan: { manifest: hash, workspace, id, unexplained: kept, work }, notes };
  }
}
