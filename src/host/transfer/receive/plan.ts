/** Works out what a manifest means for one folder here: what conflicts, what must be fetched, and the plan. */
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { filesIn, type Manifest } from "../../../agent/transfer/manifest";
import type { StoredManifest } from "../../../agent/transfer/stored-manifest";
import type { ConflictChoice } from "../../../task/records";
import type { Home } from "../../home/home";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { onDisk } from "../../os/file-names";
import { ifPresent } from "../../os/fs";
import { journalOf } from "../../undo/journal";
import { refuseReservedName } from "../../windows/names";
import { hasObject } from "../../workspace/objects";
import { type Edit, lstatWithin } from "../../workspace/version";
import { stagingOf } from "../staging";
import type { ReceivePlan } from "./apply";
import { isSmallFile, SHOWN_CONFLICTS, tryMerge } from "./conflicts";
import type { Wanted } from "./download";
import { inspectRepository, planRefUpdate, type RefUpdate, stageRefUpdate, type TargetRepository } from "./git";
import { areOneFile, type Conflict, reconcile, refuseCollisions } from "./reconcile";
import { checkPaths } from "./target";

const MAX_CONFLICTS_LISTED = 1000;

export class ReceivePlanner {
  /** The repository that the folder has now. */
  found: TargetRepository;
  private refUpdate: RefUpdate | undefined;
  private edits: Edit[] = [];
  /** Those that the user's choice has not settled. */
  private conflicting: Conflict[] = [];
  private taken: string[] = [];
  private readonly merged: Edit[] = [];

  private constructor(
    private readonly home: Home,
    private readonly task: string,
    private readonly workspace: string,
    private readonly list: StoredManifest,
    private readonly base: Manifest | undefined,
    private readonly choice: ConflictChoice | undefined,
  ) {}

  /** Throws a `Refusal` for what could not, or must not, be written there. */
  static async create(
    home: Home,
    task: string,
    workspace: string,
    list: StoredManifest,
    base?: Pick<StoredManifest, "manifest">,
    choice?: ConflictChoice,
  ) {
    const { manifest } = list;
    for (const named of [manifest.entries, manifest.edits]) for (const { path } of named) refuseReservedName(path);
    const planner = new ReceivePlanner(home, task, workspace, list, base?.manifest, choice);
    const side = choice === "keep" || choice === "take" ? choice : undefined;
    refuseCollisions(manifest, (a, b) => areOneFile(a, b, workspace, stagingOf(home, task).incoming));
    const { edits, conflicting } = await reconcile(workspace, manifest, base?.manifest, side);
    const paths = [...edits, ...(side ? [] : conflicting), ...manifest.edits].map(({ path }) => path);
    checkPaths(home, workspace, paths);
    planner.edits = edits;
    planner.conflicting = side ? [] : conflicting;
    planner.taken = side === "take" ? conflicting.map(({ path }) => path) : [];
    planner.found = manifest.git && (await inspectRepository(workspace, manifest.git));
    planner.refUpdate = manifest.git && planRefUpdate(planner.found, manifest.git, base?.manifest.git, side);
    return planner;
  }

  get hasConflicts(): boolean {
    return this.conflicting.length > 0 || this.hasGitConflict;
  }

  /** False too if the folder's repository is to stay as it is. */
  get needsCommits(): boolean {
    const { refUpdate, found } = this;
    return !!refUpdate && (!found || refUpdate.pose !== undefined || refUpdate.refs.length + refUpdate.kept.length > 0);
  }

  private get hasGitConflict(): boolean {
    return this.list.manifest.git !== undefined && !this.refUpdate;
  }

  /** Those that are to be merged, or else the few that are shown. */
  private get examined(): Conflict[] {
    return this.choice ? this.conflicting : this.conflicting.slice(0, SHOWN_CONFLICTS);
  }

  /** What `settle` needs. `stores` are folders here that hold files by their hash. */
  conflictingFiles(stores: string[]): Wanted[] {
    if (this.conflicting.length === 0) return [];
    const offered = new Set(filesIn(this.list.manifest).map(({ hash }) => hash));
    const stored = indexOf(stores);
    return this.examined.flatMap(({ path, after, base }) =>
      [after, base]
        .filter(isSmallFile)
        .filter(({ hash }) => offered.has(hash))
        .map(({ hash, size }) => ({ hash, size, name: path, localCopy: stored.get(hash) })),
    );
  }

  /** Merges what the user asked to have merged, and says what still conflicts. */
  async settle(objects: string): Promise<{ conflicts: string[]; shown: string; notes: string[] }> {
    const journal = journalOf(this.home, this.task).objects;
    const obstacles = new Map<string, string>();
    if (this.hasGitConflict) obstacles.set(".git", "both changed the branch, its commit or what is staged");
    const [clean, marked]: [string[], string[]] = [[], []];
    for (const conflict of this.examined) {
      if (isTimeToYield()) await yieldToLoop();
      const { obstacle, stage } = tryMerge(this.workspace, conflict, objects, journal);
      if (stage && (this.choice === "markers" || (this.choice === "merge" && !obstacle))) {
        this.merged.push(stage());
        (obstacle ? marked : clean).push(conflict.path.toWellFormed());
      } else obstacles.set(conflict.path, obstacle ?? "different lines changed, so it can be merged");
    }
    const unexamined = this.conflicting.slice(this.examined.length).map(({ path }) => path);
    const conflicts = [...obstacles.keys(), ...unexamined].map((path) => path.toWellFormed());
    const shown = [...obstacles].slice(0, SHOWN_CONFLICTS).map(([path, obstacle]) => `  ${path}: ${obstacle}`);
    if (conflicts.length > shown.length) shown.push(`  and ${conflicts.length - shown.length} more`);
    const notes = [
      ...(clean.length > 0 ? [`Merged with that folder's changes: ${clean.join(", ")}`] : []),
      ...(marked.length > 0 ? [`These files now hold conflict markers to resolve: ${marked.join(", ")}`] : []),
    ];
    return { conflicts: conflicts.slice(0, MAX_CONFLICTS_LISTED), shown: shown.join("\n").toWellFormed(), notes };
  }

  /** All that the plan needs, with where this device may have it already. */
  files(stores: string[]): Wanted[] {
    const { workspace } = this;
    const kept = journalOf(this.home, this.task).objects;
    const forUndo = filesIn({ entries: [], edits: this.list.manifest.edits }).filter((file) => !hasObject(kept, file));
    const arriving = this.edits.flatMap(({ path, before, after }) => {
      const earlier = before?.kind === "file" ? onDisk(workspace, path) : undefined;
      return after?.kind === "file" ? [{ hash: after.hash, size: after.size, name: path, earlier }] : [];
    });
    const wanted: Wanted[] = [...forUndo, ...arriving];
    const hashes = new Set(wanted.map(({ hash }) => hash));
    const here = new Map<string, string | Buffer>();
    for (const { path, version } of this.base?.entries ?? [])
      if (version.kind === "file" && hashes.has(version.hash) && lstatWithin(workspace, path))
        here.set(version.hash, onDisk(workspace, path));
    const stored = indexOf(stores);
    for (const file of wanted) file.localCopy = stored.get(file.hash) ?? here.get(file.hash);
    return wanted;
  }

  /** `packs` hold the commits that the folder's repository lacks. */
  async plan(packs: string[]): Promise<ReceivePlan> {
    const { home, task, workspace, base, refUpdate, merged } = this;
    const told = this.list.manifest.edits;
    const checkout = this.needsCommits ? this.list.manifest.git : undefined;
    if (checkout) {
      const { incoming } = stagingOf(home, task);
      mkdirSync(incoming, { recursive: true, mode: 0o700 });
      const absent = checkout.absent.filter((path) => !lstatWithin(workspace, path));
      await stageRefUpdate(join(incoming, "git"), packs, this.found, checkout, absent);
    }
    const travelled = new Set([...(base?.edits ?? []), ...told].map(({ path }) => path));
    const local = base ? (await journalOf(home, task).edits()).filter(({ path }) => !travelled.has(path)) : [];
    const work = {
      edits: [...this.edits, ...merged],
      taken: [...this.taken, ...merged.map(({ path }) => path)],
      git: checkout && refUpdate && { checkout, graft: refUpdate },
      journal: [...local, ...told],
    };
    return { manifest: this.list.hash, workspace, work };
  }
}

/** By hash. */
const indexOf = (stores: string[]): Map<string, string> =>
  new Map(
    stores.flatMap((store) =>
      (ifPresent(() => readdirSync(store)) ?? []).map((hash) => [hash, `${store}/${hash}`] as const),
    ),
  );
