/** Works out what a manifest means for one folder here: what conflicts, what must be fetched, and the plan. */
import { type Edit, isOfFolder } from "../../../agent/history/edits";
import { isFile, same } from "../../../agent/history/version";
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
import { isSecretFile } from "../../workspace/secret-files";
import { lstatWithin } from "../../workspace/version";
import type { ArrivingRepository } from "../repository/arrival";
import { storeBlobs } from "../repository/blobs";
import { userOf } from "../repository/read";
import { stagingOf } from "../staging";
import type { ReceivePlan } from "./apply";
import { isSmallFile, MERGEABLE, SHOWN_CONFLICTS, tryMerge } from "./conflicts";
import type { Wanted } from "./download";
import { areOneFile, type Base, type Conflict, type Reconciled, reconcile, refuseCollisions } from "./reconcile";
import { setUpFor } from "./set-up";
import { checkPaths } from "./target";

const MAX_CONFLICTS_LISTED = 1000;
const REPOSITORIES_AT_ONCE = 4;

export interface Landing {
  history: History;
  task: string;
  workspace: string;
  /** The manifest's hash. */
  hash: string;
  manifest: Manifest;
  base?: Base;
  request?: Body<"handoff"> | null;
  /** The term that the task comes from. */
  term: string;
  notes?: string[];
}

const named = (lead: string, paths: string[]): string[] =>
  paths.length > 0 ? [`${lead}: ${listed(paths.map((path) => path.toWellFormed()))}`] : [];

export class ReceivePlanner {
  private reconciled: Reconciled = { edits: [], conflicts: [], unexplained: [], byHand: [] };
  private readonly choose: ReturnType<typeof chooser>;
  private readonly merged: Edit[] = [];
  private readonly marked: string[] = [];

  private readonly included: Set<string>;
  /** What handoffs have written to the ignored and secret files here. */
  private brought?: Edit[];
  private fetched?: Promise<unknown>;

  private constructor(
    private readonly landing: Landing,
    private readonly repositories: ArrivingRepository[],
  ) {
    this.choose = chooser(landing.request);
    this.included = new Set(landing.manifest.included);
  }

  /** Throws a `Refusal` for what could not, or must not, be written there. */
  static async create(landing: Landing, repositories: ArrivingRepository[]): Promise<ReceivePlanner> {
    const { history, task, workspace, manifest, base } = landing;
    const changed = manifest.history.flatMap(({ changes }) => changes);
    for (const all of [manifest.entries, changed]) for (const { path } of all) refuseReservedName(path);
    const planner = new ReceivePlanner(landing, repositories);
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
    return planner;
  }

  get hasConflicts(): boolean {
    return this.open.length + this.clashing.length > 0;
  }

  private get clashing(): ArrivingRepository[] {
    return this.repositories.filter(({ hasConflict }) => hasConflict);
  }

  /** An ignored or secret file is often one computer's own. So it is no conflict, and is never shown or merged. */
  private isLocal(path: string): boolean {
    return isSecretFile(this.landing.workspace, path) || covers(this.included, path);
  }

  private choiceFor(conflict: Conflict) {
    const { path, before } = conflict;
    if (!this.isLocal(path)) return this.choose(path, versionsDigest(conflict));
    const { history, workspace } = this.landing;
    this.brought ??= history.log
      .entriesIn(workspace)
      .flatMap(({ kind, edits }) => (kind === "handoff" ? edits.filter((edit) => this.isLocal(edit.path)) : []));
    const last = this.brought.findLast((edit) => edit.path === path);
    return !before || (last && same(last.after, before)) ? "take" : "keep";
  }

  private settledAs(choice: "keep" | "take", isLocal = false): string[] {
    const settled = this.reconciled.conflicts.filter((conflict) => this.choiceFor(conflict) === choice);
    return settled.flatMap(({ path }) => (this.isLocal(path) === isLocal ? path : []));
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
    const { history, task, workspace } = this.landing;
    const files = await taskFilesOf(history.home, task, workspace);
    const obstacles = new Map<string, string>();
    for (const { name } of this.clashing) obstacles.set(name, "both changed the branch, its commit or what is staged");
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
      else obstacles.set(conflict.path, obstacle ?? MERGEABLE);
    }
    const done = new Set(this.merged.map(({ path }) => path));
    const conflicts = [
      ...this.clashing.map(({ name, digest }) => ({ path: name, versions: digest })),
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

  /**
   * Gets the git objects that are needed. Returns once `files` are worth asking for: a new folder takes most of them
   * from those objects, and otherwise git packs while they travel.
   */
  async fetchObjects(files: Wanted[]): Promise<void> {
    const waiting = this.repositories.filter(({ needsObjects }) => needsObjects).map(({ arriving }) => arriving);
    const isNew = !lstatWithin(this.landing.workspace, ".git");
    const work = async () => {
      for (let next = waiting.shift(); next; next = waiting.shift()) {
        const { scratch, theirs, path } = next;
        await scratch.ready();
        if (isNew && theirs.head)
          await storeBlobs(this.landing.history.store, scratch.repository, theirs.head, path && `${path}/`, files);
      }
    };
    const workers = Array.from({ length: REPOSITORIES_AT_ONCE }, work);
    // A failure is met only when no git is still writing to the staging folder.
    this.fetched = Promise.allSettled(workers).then(() => Promise.all(workers));
    this.fetched.catch(() => {});
    if (isNew) await this.fetched;
  }

  /** The notes tell the user and the agent what the plan settles. */
  async plan(): Promise<{ plan: ReceivePlan; notes: string[] }> {
    const { history, task, workspace, hash, manifest, base, term } = this.landing;
    const { merged, marked } = this;
    const { edits, unexplained, byHand } = this.reconciled;
    await this.fetched;
    const written = new Set([...edits, ...merged].flatMap(({ path, after }) => (after ? path : [])));
    const has = (path: string) => !!lstatWithin(workspace, path);
    const repositories = [];
    for (const repository of this.repositories) {
      const planned = await repository.plan(userOf(history.home), (path) => written.has(path) || has(path));
      repositories.push({ path: repository.arriving.path, ...planned });
    }
    const committed = withParents(unexplained.length > 0 ? repositories.flatMap(({ deleted }) => deleted) : []);
    const kept = unexplained.filter(({ path, isClean }) => !isClean || !committed.has(path));
    const holding = withParents(kept.map(({ path }) => path));
    const deletions = unexplained.filter(({ path }) => !holding.has(path));

    const [id, won] = [newId(), new Set(this.settledAs("keep"))];
    const fresh = entriesSince(manifest.history, base?.history);
    const blocked = fresh.flatMap(({ changes }) => changes.flatMap(({ path }) => (covers(won, path) ? path : [])));
    const work = {
      edits: [...edits, ...merged, ...deletions].map(({ path, before, after }) => ({ path, before, after })),
      git: repositories[0]?.plan,
      modules: repositories.slice(1).flatMap(({ plan }) => plan ?? []),
      isTasks: manifest.git?.isTasks && !has(".git"),
      history: manifest.history,
      fresh: fresh.map((entry) => entry.id),
      dropped: [...new Set(blocked)],
      merged: merged.map(({ path }) => path),
      mode: manifest.mode,
    };
    const own = entriesSince(history.log.changesOf({ task, folder: workspace }), manifest.history);
    // An entry of only ignored files never travels, so it is not known to have come after the task left.
    const undone = own.flatMap(({ kind, changes }) =>
      kind === "step" || kind === "handoff" ? [] : changes.filter(({ isLocal }) => !isLocal),
    );
    const pathsOf = (some: Edit[]) => [...new Set(some.flatMap((edit) => (isOfFolder(edit) ? [] : edit.path)))];
    const notes = [
      ...(this.landing.notes ?? []),
      ...repositories.flatMap((repository) => repository.notes),
      ...named("Ignored or secret files that came along", manifest.included ?? []),
      ...named("That folder has its own version of these, which is kept", this.settledAs("keep", true)),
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
      ...named(
        "Changed there by somebody other than the task, and brought along",
        base?.isOwn ? byHand.filter((path) => !this.isLocal(path)) : [],
      ),
      ...named("The user undid the task's changes to these here while it was away", pathsOf(undone)),
    ];
    const foreign = Object.fromEntries(repositories.flatMap((one) => (one.foreign ? [[one.path, one.foreign]] : [])));
    const command = setUpFor(manifest, !base?.isOwn, { has, changes: (path) => written.has(path) });
    const setup = command === undefined ? undefined : { command, after: term };
    return { plan: { manifest: hash, workspace, id, unexplained: kept, foreign, setup, work }, notes };
  }
}
