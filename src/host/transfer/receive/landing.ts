/** Chooses how a task's repositories and files land: in the folder itself, or beside a repository of the user's. */
import { join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import { type Checkout, checkoutsIn } from "../../../agent/transfer/checkout";
import { chooser } from "../../../agent/transfer/settlement";
import { isSecretPath } from "../../../task/policy/paths";
import { repositoryAt } from "../../git/repository";
import { lstatIfPresent } from "../../os/fs";
import { lstatWithin } from "../../workspace/version";
import { refuseIfLocked } from "../repository/apply";
import { ArrivingRepository, asWorktree, type Placement } from "../repository/arrival";
import { cleanPartOf } from "../repository/clean-part";
import { canLend, findClone, type Project } from "../repository/find-clone";
import { type Reading, readRepository, userOf } from "../repository/read";
import { isBlocked } from "../repository/refs";
import { type Objects, rethrowUnlessRefusal, Scratch, scratchAt } from "../repository/scratch";
import { stagingOf } from "../staging";
import { type Landing, ReceivePlanner } from "./plan";
import type { Base } from "./reconcile";
import { freshFolder, isManaged } from "./target";

export interface Arrival extends Landing {
  /** Gets the objects of the workspace's repository, or of a submodule, that `haves` do not lead to. */
  fetch(module: string, haves: string[]): Promise<Objects>;
  /** The sender may steer here. A worker could name any project, to be given the user's clone of it. */
  mayDirect: boolean;
  project: Omit<Project, "checkout">;
  /** The task began on this device, in the project's folder. */
  beganHere: boolean;
}

const branchName = ({ branch }: Checkout): string => branch?.replace("refs/heads/", "") ?? "no branch";

class Lander {
  private readonly checkouts: Map<string, Checkout>;
  private readonly isTrusted: boolean;

  constructor(private readonly arrival: Arrival) {
    this.checkouts = checkoutsIn(arrival.manifest.git);
    this.isTrusted = arrival.mayDirect && !arrival.manifest.git?.isTasks;
  }

  async plan(): Promise<ReceivePlanner> {
    const { history, workspace, base, project } = this.arrival;
    const theirs = this.checkouts.get("");
    if (!theirs) return ReceivePlanner.create(this.arrival, []);
    const isNew = this.isTrusted && !lstatIfPresent(workspace) && isManaged(history.home, workspace);
    const clone = isNew ? await findClone(history.home, { ...project, checkout: theirs }) : undefined;
    if (clone) return this.beside(workspace, await this.scratchesFrom(clone), theirs);

    const scratches = await this.scratches((path, checkout) => this.inspect(path, checkout));
    const mine = scratches.get("")?.lender?.checkout;
    const clean = base || !mine ? undefined : await this.cleanBase(scratches);
    // Landing here would mix the task's files with those of the branch that the user is working on.
    const isElsewhere = mine?.head && ![theirs.branch, (base ?? clean)?.git?.branch].includes(mine.branch);
    if (isElsewhere)
      return this.beside(freshFolder(history.home, this.arrival.task, project.folder), scratches, theirs);
    return this.planner(
      { ...this.arrival, base: base ?? clean },
      scratches,
      checkoutsIn((base ?? clean)?.git),
      () => "update",
    );
  }

  /** Leaves the lender's working tree alone. git lets only one worktree have a branch, so the task may need a repository of its own. */
  private async beside(workspace: string, scratches: Map<string, Scratch>, theirs: Checkout): Promise<ReceivePlanner> {
    const scratch = scratches.get("");
    const lender = scratch?.lender;
    if (!scratch || !lender) throw new Error("no repository to land beside");
    const { branch, head, filters } = theirs;
    const tip = lender.checkout.refs[branch ?? ""];
    const left = lender.repository.top === this.arrival.workspace ? this.arrival.base?.git : undefined;
    const isBehind = !!branch && !!tip && !!head && (await scratch.isAncestor(tip, head));
    const isFree = !branch || (!isBlocked(asWorktree(lender), branch) && (!tip || isBehind || !!left));
    // git-crypt looks for its key in each worktree's own git folder, and a reftable is not baton's to write.
    const fits = !filters?.some((name) => name.startsWith("git-crypt")) && !lender.config.get("extensions.refstorage");
    const isWorktree = !!head && isFree && fits;
    const base = {
      ...(left ?? { ...theirs, settings: undefined, stashes: [] }),
      refs: { ...left?.refs, ...(isBehind && { [branch]: tip }) },
    };

    const { top } = lender.repository;
    const why =
      left || top === this.arrival.workspace
        ? `${top} is on ${branchName(lender.checkout)} now, and is left as it is. `
        : "";
    const note = isWorktree
      ? `${why}The task's folder is a git worktree of ${top}, which has its commits too.`
      : `${why}The task's folder is a repository of its own, with the objects that ${top} had.`;
    const lent = new Map(
      [...scratches].map(([path, each]) => [path, isWorktree && !path ? each : this.lending(path, each)]),
    );
    const landing = { ...this.arrival, workspace, base: undefined, notes: [note] };
    return this.planner(landing, lent, new Map([["", base]]), (path) => (isWorktree && !path ? "worktree" : "copy"));
  }

  private planner(
    landing: Landing,
    scratches: Map<string, Scratch>,
    bases: Map<string, Checkout>,
    place: (path: string) => Placement,
  ) {
    const { isTrusted } = this;
    const ignores = this.ignoresIn(landing.workspace);
    const repositories = [...scratches].map(([path, scratch]) => {
      const arriving = {
        path,
        theirs: scratch.theirs,
        base: bases.get(path),
        scratch,
        placement: place(path),
        isTrusted,
        ignores,
      };
      return new ArrivingRepository(arriving, chooser(landing.request));
    });
    return ReceivePlanner.create(landing, repositories);
  }

  /** The folder where the task began has the user's rules already, and lacks one only for a secret file that is new. */
  private ignoresIn(workspace: string) {
    const { manifest, beganHere, project } = this.arrival;
    const { ignores = "", included = [] } = manifest;
    return beganHere && workspace === project.folder
      ? { rules: "", paths: included.filter((path) => isSecretPath(path) && !lstatWithin(workspace, path)) }
      : { rules: ignores, paths: included };
  }

  /** With no lender, if a copy of that one's objects would not be whole. */
  private lending(path: string, scratch: Scratch): Scratch {
    return !scratch.lender || canLend(scratch.lender, scratch.theirs) ? scratch : this.scratch(path, scratch.theirs);
  }

  private scratch(path: string, theirs: Checkout, lender?: Reading): Scratch {
    const { history, task, fetch } = this.arrival;
    const repository = scratchAt(stagingOf(history.home, task).incoming, path);
    return new Scratch(repository, theirs, lender, (haves) => fetch(path, haves));
  }

  private async scratches(lenderOf: (path: string, theirs: Checkout) => Promise<Reading | undefined>) {
    const all = new Map<string, Scratch>();
    for (const [path, theirs] of this.checkouts)
      all.set(path, this.scratch(path, theirs, await lenderOf(path, theirs)));
    return all;
  }

  private scratchesFrom(clone: Reading) {
    const { top } = clone.repository;
    return this.scratches(async (path) => {
      const repository = path && lstatWithin(top, path)?.isDirectory() ? repositoryAt(join(top, path)) : undefined;
      return path
        ? repository && readRepository(repository, userOf(this.arrival.history.home)).catch(rethrowUnlessRefusal)
        : clone;
    });
  }

  /** What the folder's repository has now, if it has one. */
  private async inspect(path: string, theirs: Checkout): Promise<Reading | undefined> {
    const { workspace, history } = this.arrival;
    if (path && !lstatWithin(workspace, path)?.isDirectory()) return undefined;
    const top = join(workspace, path);
    const repository = repositoryAt(top);
    if (!repository && lstatWithin(top, ".git"))
      throw new Refusal(
        `${top} has a .git that leads to no repository. If that was moved, run git worktree repair in it. Or use another --dir.`,
      );
    const found = repository && (await readRepository(repository, userOf(history.home)));
    if (found && found.checkout.format !== theirs.format)
      throw new Refusal(`${top} is another repository. Use another --dir.`);
    if (repository) refuseIfLocked(repository);
    return found;
  }

  /** For a clone that has never had the task, and is behind it: what it holds that is no work of the user's. */
  private async cleanBase(scratches: Map<string, Scratch>): Promise<Base | undefined> {
    const parts = [];
    for (const [path, scratch] of scratches) {
      const part = await cleanPartOf(scratch, scratch.theirs, path, this.arrival.manifest.entries);
      if (part) parts.push({ path, ...part });
      else if (!path) return undefined;
    }
    const [own, ...modules] = parts;
    const git = own && { ...own.checkout, modules: modules.map(({ path, checkout }) => ({ path, checkout })) };
    return { entries: parts.flatMap(({ entries }) => entries), history: [], git };
  }
}

/** Throws a `Refusal` for what could not, or must not, be written there. */
export const planLanding = (arrival: Arrival): Promise<ReceivePlanner> => new Lander(arrival).plan();
