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
import { refuseMisread } from "../../windows/names";
import { hasObject } from "../../workspace/objects";
import { type Edit, statsIn } from "../../workspace/version";
import { stagingOf } from "../staging";
import type { ReceivePlan } from "./apply";
import { attempt, isSmallFile, SHOWN_CONFLICTS } from "./conflicts";
import type { Wanted } from "./download";
import { planRefUpdate, type RefUpdate, type Survey, stageRefUpdate, survey } from "./git";
import { areOneFile, type Contest, reconcile, refuseCollisions } from "./reconcile";
import { checkPaths } from "./target";

const MAX_CONFLICTS_LISTED = 1000;

export class ReceivePlanner {
  /** The repository that the folder has now. */
  found: Survey;
  private graft: RefUpdate | undefined;
  private edits: Edit[] = [];
  /** Those that the user's choice has not settled. */
  private contests: Contest[] = [];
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
  static async survey(
    home: Home,
    task: string,
    workspace: string,
    list: StoredManifest,
    base?: Pick<StoredManifest, "manifest">,
    choice?: ConflictChoice,
  ) {
    const { manifest } = list;
    for (const named of [manifest.entries, manifest.edits]) for (const { path } of named) refuseMisread(path);
    const landing = new ReceivePlanner(home, task, workspace, list, base?.manifest, choice);
    const side = choice === "keep" || choice === "take" ? choice : undefined;
    refuseCollisions(manifest, (a, b) => areOneFile(a, b, workspace, stagingOf(home, task).incoming));
    const { edits, contests } = await reconcile(workspace, manifest, base?.manifest, side);
    const paths = [...edits, ...(side ? [] : contests), ...manifest.edits].map(({ path }) => path);
    checkPaths(home, workspace, paths);
    landing.edits = edits;
    landing.contests = side ? [] : contests;
    landing.taken = side === "take" ? contests.map(({ path }) => path) : [];
    landing.found = manifest.git && (await survey(workspace, manifest.git));
    landing.graft = manifest.git && planRefUpdate(landing.found, manifest.git, base?.manifest.git, side);
    return landing;
  }

  get isContested(): boolean {
    return this.contests.length > 0 || this.isGitContested;
  }

  /** False too if the folder's repository is to stay as it is. */
  get needsCommits(): boolean {
    const { graft, found } = this;
    return !!graft && (!found || graft.pose !== undefined || graft.refs.length + graft.kept.length > 0);
  }

  private get isGitContested(): boolean {
    return this.list.manifest.git !== undefined && !this.graft;
  }

  /** Those that are to be merged, or else the few that are shown. */
  private get examined(): Contest[] {
    return this.choice ? this.contests : this.contests.slice(0, SHOWN_CONFLICTS);
  }

  /** What `settle` needs. `stores` are folders here that hold files by their hash. */
  contestedFiles(stores: string[]): Wanted[] {
    if (this.contests.length === 0) return [];
    const offered = new Set(filesIn(this.list.manifest).map(({ hash }) => hash));
    const stored = indexOf(stores);
    return this.examined.flatMap(({ path, after, base }) =>
      [after, base]
        .filter(isSmallFile)
        .filter(({ hash }) => offered.has(hash))
        .map(({ hash, size }) => ({ hash, size, name: path, twin: stored.get(hash) })),
    );
  }

  /** Merges what the user asked to have merged, and says what still conflicts. */
  async settle(objects: string): Promise<{ conflicts: string[]; shown: string; notes: string[] }> {
    const journal = journalOf(this.home, this.task).objects;
    const obstacles = new Map<string, string>();
    if (this.isGitContested) obstacles.set(".git", "both changed the branch, its commit or what is staged");
    const [clean, marked]: [string[], string[]] = [[], []];
    for (const contest of this.examined) {
      if (isTimeToYield()) await yieldToLoop();
      const { obstacle, stage } = attempt(this.workspace, contest, objects, journal);
      if (stage && (this.choice === "markers" || (this.choice === "merge" && !obstacle))) {
        this.merged.push(stage());
        (obstacle ? marked : clean).push(contest.path.toWellFormed());
      } else obstacles.set(contest.path, obstacle ?? "different lines changed, so it can be merged");
    }
    const unexamined = this.contests.slice(this.examined.length).map(({ path }) => path);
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
      if (version.kind === "file" && hashes.has(version.hash) && statsIn(workspace, path))
        here.set(version.hash, onDisk(workspace, path));
    const stored = indexOf(stores);
    for (const file of wanted) file.twin = stored.get(file.hash) ?? here.get(file.hash);
    return wanted;
  }

  /** `packs` hold the commits that the folder's repository lacks. */
  async plan(packs: string[]): Promise<ReceivePlan> {
    const { home, task, workspace, base, graft, merged } = this;
    const told = this.list.manifest.edits;
    const checkout = this.needsCommits ? this.list.manifest.git : undefined;
    if (checkout) {
      const { incoming } = stagingOf(home, task);
      mkdirSync(incoming, { recursive: true, mode: 0o700 });
      const absent = checkout.absent.filter((path) => !statsIn(workspace, path));
      await stageRefUpdate(join(incoming, "git"), packs, this.found, checkout, absent);
    }
    const travelled = new Set([...(base?.edits ?? []), ...told].map(({ path }) => path));
    const local = base ? (await journalOf(home, task).edits()).filter(({ path }) => !travelled.has(path)) : [];
    const work = {
      edits: [...this.edits, ...merged],
      taken: [...this.taken, ...merged.map(({ path }) => path)],
      git: checkout && graft && { checkout, graft },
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
