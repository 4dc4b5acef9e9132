/** Works out what one arriving repository, the workspace's own or a submodule, means for this computer. */
import { join } from "node:path";
import type { Checkout, Flags } from "../../../agent/transfer/checkout";
import { listed } from "../../../task/view/environment-change";
import { GitConfig } from "../../git/config";
import { configIn } from "../../git/run-git";
import type { Variables } from "../../os/variables";
import type { RepositoryPlan } from "./apply";
import { filterChanges, missingFilters, ruleChanges, rulesOf } from "./attributes";
import { type Foreign, foreignIn } from "./foreign";
import { blockFor, blockIn, excludeOf } from "./ignores";
import { gitDigest, headStateOf, type Present, planRefUpdate, type RefUpdate } from "./refs";
import { newRepository, type Scratch } from "./scratch";
import { isConversion, remotesRefused, settingChanges, settingsOf } from "./settings";

/** What is done with the repository that lends its objects: it is updated, gets a worktree, or is only copied from. */
export type Placement = "update" | "worktree" | "copy";

export interface Arriving {
  /** Of a submodule, or "". */
  path: string;
  theirs: Checkout;
  /** As it was when the two sides last met. */
  base: Checkout | undefined;
  scratch: Scratch;
  placement: Placement;
  /** Its remotes and settings are the user's word, and not a worker's or the task's own. */
  isTrusted: boolean;
  /** The user's own ignore rules, and the ignored or secret files that arrive, from the top of the workspace. */
  ignores: { rules: string; paths: string[] };
}

const UNBORN = { branch: null, head: null, staged: [], flags: undefined };
const FLAGS = ["skip", "assume", "intent"] as const;

/** A flag that either side has set or cleared since `base`. */
function mergedFlags(theirs: Flags | undefined, mine: Flags | undefined, base: Flags | undefined): Flags {
  const [skip = [], assume = [], intent = []] = FLAGS.map((flag) => {
    const [arriving, own, old] = [new Set((theirs ?? mine)?.[flag]), new Set(mine?.[flag]), new Set(base?.[flag])];
    return [...arriving.intersection(own).union(arriving.union(own).difference(old))].sort();
  });
  return { skip, assume, intent };
}

/** As a new worktree of it has it: with nothing checked out. */
export const asWorktree = ({ checkout, elsewhere }: Present): Present => ({
  checkout: { ...checkout, ...UNBORN },
  elsewhere: [...elsewhere, ...(checkout.branch ? [checkout.branch] : [])],
});

export class ArrivingRepository {
  /** Its name among a handoff's conflicts. */
  readonly name: string;
  readonly digest: string;
  /** Unset: both sides have changed it, and the user must choose. */
  private readonly update: RefUpdate | undefined;
  private readonly present: Present | undefined;
  private readonly theirs: Checkout;
  private readonly refused: string[];
  private readonly flags: Flags;

  constructor(
    readonly arriving: Arriving,
    choose: (name: string, digest: string) => string | undefined,
  ) {
    const { path, theirs, scratch, placement, isTrusted } = arriving;
    const { lender } = scratch;
    const isWorktree = placement === "worktree";
    this.present = placement === "copy" ? undefined : lender && isWorktree ? asWorktree(lender) : lender;
    const mine = this.present?.checkout;
    const base = mine && arriving.base && { ...arriving.base, ...(isWorktree && UNBORN) };
    // A remote that the user has removed here does not come back.
    const mayAdd = (name: string) => isTrusted && !base?.settings?.[`remote.${name}.url`];
    this.refused = remotesRefused(theirs.settings, mine?.settings, mayAdd);
    const isRefused = (ref: string) => this.refused.some((name) => ref.startsWith(`refs/remotes/${name}/`));
    const refs = Object.fromEntries(Object.entries(theirs.refs).filter(([name]) => !isRefused(name)));

    this.name = path ? `${path}/.git` : ".git";
    this.digest = gitDigest(mine, theirs);
    const choice = choose(this.name, this.digest);
    const side = choice === "keep" || choice === "take" ? choice : undefined;
    const { branch, head } = theirs;
    const isOvertaken = branch && mine?.refs[branch] && ![head, base?.refs[branch]].includes(mine.refs[branch]);
    // A new worktree has to have something checked out. If the branch is to stay the user's, that is the task's commit.
    const isDetached = isWorktree && isOvertaken && (side === "keep" || (!side && head === base?.refs[branch]));
    this.theirs = { ...theirs, refs, branch: isDetached ? null : branch };
    this.update = planRefUpdate(this.present, this.theirs, base, side);

    this.flags = mergedFlags(theirs.flags, mine?.flags, base?.flags);
    const hasNewFlags = !Bun.deepEquals(this.flags, mergedFlags(undefined, mine?.flags, undefined));
    const freezes =
      lender && missingFilters(theirs.filters, lender.config, isTrusted).some((name) => !mine?.filters?.includes(name));
    if (this.update && (hasNewFlags || freezes) && headStateOf(mine) === headStateOf(theirs))
      this.update.pose ??= headStateOf(mine);
  }

  get hasConflict(): boolean {
    return !this.update;
  }

  /** False too if the repository's refs and index are to stay as they are. */
  get needsObjects(): boolean {
    const { update, present } = this;
    const changes = update ? update.refs.length + update.kept.length + update.pushed.length : 0;
    return !!update && (!present || update.pose !== undefined || changes > 0);
  }

  /**
   * `isThere` says whether the folder will have a file. `deleted` are the files that the folder's repository tracks,
   * and that the arriving commits and index drop. All those paths are from the top of the workspace.
   */
  async plan(user: Variables, isThere: (path: string) => boolean) {
    const { path, scratch, placement, isTrusted } = this.arriving;
    const { theirs, present, refused, needsObjects } = this;
    const { lender } = scratch;
    const within = (file: string) => (path ? `${path}/${file}` : file);
    const graft = needsObjects ? this.update : undefined;
    if (graft) await scratch.ready();
    const isNewTree = !lender || placement !== "update";
    const { config, mine } = await this.settingsHere(user, isNewTree);
    // Only the user's word has git run a program in a repository that they already have, be it only git-lfs.
    const missing = missingFilters(theirs.filters, config, isTrusted || !present);
    const absent = theirs.absent.filter((file) => !isThere(within(file)));
    const [index] = await Promise.all([
      graft?.pose === undefined ? undefined : scratch.writeIndex(this.flags, absent, missing),
      graft && scratch.checkNames(graft.refs.map(({ name }) => name)),
      graft && placement === "copy" && scratch.copyLent(),
    ]);

    const base = isNewTree ? undefined : this.arriving.base;
    const { lacksObjects, large } = scratch;
    const settings = settingChanges({
      theirs,
      mine,
      base: base?.settings,
      refused,
      isNewTree,
      isTrusted,
      lacksObjects,
    });
    const filters = filterChanges(theirs, config, missing, !present);
    const rules = isTrusted || !present ? ruleChanges(theirs.rules, mine.rules, base?.rules, isNewTree) : {};
    const usesLfs = !!theirs.filters?.includes("lfs") && !missing.includes("lfs");
    const needsLfsHook = usesLfs && (!present || filters.some(({ key }) => key === "filter.lfs.clean"));
    const worktreeOf = placement === "worktree" ? lender?.repository.commonDir : undefined;
    const ignores = this.newIgnores();
    const plan: RepositoryPlan | undefined =
      graft || ignores || settings.length + filters.length + Object.keys(rules).length > 0
        ? {
            path,
            checkout: theirs,
            graft,
            worktreeOf,
            settings: [...settings, ...filters],
            rules,
            ignores,
            large,
            needsLfsHook,
          }
        : undefined;

    const converted = isNewTree ? [] : settings.filter(isConversion).map(({ key, values }) => `${key}=${values}`);
    const where = path ? ` in ${path}` : "";
    const frozen = index?.frozen.length ? `: ${listed(index.frozen.map(within))}` : "";
    const notes = [
      missing.length > 0 &&
        `This computer lacks the git filter ${missing.join(", ")}, so no commit here can add or change the files that need it${frozen}. Their changes still travel with the task.`,
      converted.length > 0 && `Set${where} so that commits hold what they would have before: ${converted.join(", ")}`,
      isNewTree && refused.length > 0 && `These remotes were not set up${where}: ${refused.join(", ")}`,
      theirs.branch !== this.arriving.theirs.branch &&
        `${this.arriving.theirs.branch?.replace("refs/heads/", "")} has other commits here, so the task is on its own last commit, with no branch.`,
    ].filter((note) => typeof note === "string");
    const arrived = new Set(index?.tracked);
    const deleted =
      index && theirs.head && lender && !isNewTree ? lender.tracked.filter((file) => !arrived.has(file)) : [];
    const foreign: Foreign | undefined = present && foreignIn(present.checkout, theirs, this.update);
    return { plan, notes, deleted: deleted.map(within), foreign };
  }

  /** Undefined if the repository has them all. */
  private newIgnores(): RepositoryPlan["ignores"] {
    const { path, scratch, isTrusted, ignores } = this.arriving;
    const old = this.present && scratch.lender ? blockIn(excludeOf(scratch.lender.repository)) : "";
    const prefix = path && `${path}/`;
    const paths = ignores.paths.flatMap((file) => (file.startsWith(prefix) ? file.slice(prefix.length) : []));
    const rules = isTrusted || !this.present ? ignores.rules : old;
    return blockFor(rules, paths, old) === old ? undefined : { rules, paths };
  }

  /** The config and rules that the folder's repository has, or would start with. */
  private async settingsHere(user: Variables, isNewTree: boolean) {
    const { lender, repository } = this.arriving.scratch;
    if (lender && !isNewTree) return { config: lender.config, mine: { rules: {}, ...lender.checkout } };
    const shared = this.present && lender;
    const whole =
      shared?.config ?? (await configIn({ ...newRepository(join(repository.top, "none")), top: repository.top }, user));
    const config = new GitConfig(whole.settings.filter(({ scope }) => scope !== "worktree"));
    const { exclude, attributes } = shared?.checkout.rules ?? {};
    const rules = { exclude, attributes, ...rulesOf(config, undefined, user) };
    return { config, mine: { ...settingsOf(config, shared?.repository.top ?? "/"), rules } };
  }
}
