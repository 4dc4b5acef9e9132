/** Moves a task's workspace between devices. Until the release, the target writes only under its `staging` folder. */
import { mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Link } from "../../../sync/link";
import { Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import type { Device } from "../../agent/device/device";
import type { Mover, Staged } from "../../agent/ports";
import { commonManifest, departureOf, type PastFolder, pastFoldersOn } from "../../agent/transfer/lineage";
import type { StoredManifest } from "../../agent/transfer/stored-manifest";
import type { Artifact, Origin } from "../../task/records";
import type { Handoff, TaskState } from "../../task/state";
import { repositoryAt } from "../git/repository";
import type { Home } from "../home/home";
import { flush } from "../os/flush";
import { ifPresent } from "../os/fs";
import { journalOf } from "../undo/journal";
import { applyPlan, planOf, type ReceivePlan, savePlan, stagedFilesGone } from "./receive/apply";
import { Source } from "./receive/download";
import { cleanPartOf } from "./receive/existing-clone";
import { ReceivePlanner } from "./receive/plan";
import { siblingOf } from "./receive/project-folder";
import { chooseTarget, freshFolder } from "./receive/target";
import { filledFrom, onto, type Patched } from "./restore-from-phone";
import { buildManifest } from "./send/build-manifest";
import { tipsOf } from "./send/git";
import { discard, stagingOf } from "./staging";
import { StandbyCopy } from "./standby-copy";

export { serveFiles } from "./send/serve";

const mirroring = new Map<string, SerialQueue>();
/** The plans just saved, which would take a while to read back. */
const plans = new WeakMap<Handoff, ReceivePlan>();

const isFilled = (stay: PastFolder | undefined) => !!stay && !!ifPresent(() => readdirSync(stay.workspace))?.length;

/** What stayed on an earlier device is missing here too, and a third device that has it must not take that for a deletion. */
function neverArrived(arrival: StoredManifest | undefined, left: StoredManifest | undefined): string[] {
  const unseen = new Set(arrival?.manifest.stayed);
  if (unseen.size > 0) for (const { path } of left?.manifest.entries ?? []) unseen.delete(path);
  return [...unseen];
}

function withMirror<T>(home: Home, task: string, use: (mirror: StandbyCopy) => Promise<T>): Promise<T> {
  const folder = stagingOf(home, task).mirror;
  const serial = mirroring.get(folder) ?? new SerialQueue();
  mirroring.set(folder, serial);
  return serial.run(() => use(new StandbyCopy(folder)));
}

/** Deletes a standby's copy of the files and, unless a handoff is using it, whatever transfers have left. */
export async function discardCopies(home: Home, task: string, isMoving: boolean): Promise<void> {
  const { mirror, incoming, outgoing } = stagingOf(home, task);
  await withMirror(home, task, () => Promise.all((isMoving ? [mirror] : [mirror, incoming, outgoing]).map(discard)));
}

export function createMover(home: Home, device: Pick<Device, "key" | "taskCache" | "roster">): Mover {
  /** An emptied folder has nothing of the user's, and its files must not count as deleted by them. */
  const baseOf = (state: TaskState, stay: PastFolder, arriving: Origin) =>
    isFilled(stay) ? stagingOf(home, state.id).lists.get(commonManifest(state, stay, arriving)) : undefined;
  const hasFolder = (state: TaskState) => isFilled(pastFoldersOn(state, device.key)[0]);

  async function pack(state: TaskState) {
    const workspace = state.term.environment?.body?.workspace;
    if (!workspace) throw new Refusal("The task has no folder yet. Hand it off once it has started.");
    const { manifest, leftBehind } = await buildManifest(home, state, workspace);
    const { lists } = stagingOf(home, state.id);
    const departures = pastFoldersOn(state, device.key).map(
      (stay) => [stay.workspace, departureOf(state, stay.term)] as const,
    );
    const latest = new Map(departures.filter(([, left]) => left).toReversed());
    const arrival = state.handoffs.findLast(({ phase }) => phase === "claimed")?.offer?.body?.manifest.hash;
    const unseen = neverArrived(lists.get(arrival), lists.get(latest.get(workspace)));
    const whole = { ...manifest, stayed: [...new Set([...manifest.stayed, ...unseen])].sort() };
    const offered = lists.get(state.handoff?.offer?.body?.manifest.hash);
    const { hash, size } = offered && Bun.deepEquals(offered.manifest, whole) ? offered : lists.add(whole);
    lists.prune([hash, arrival, offered?.hash, ...latest.values()]);
    return { manifest: { name: "manifest", hash, size }, leftBehind };
  }

  async function fetchFor(state: TaskState, source: Source): Promise<Staged> {
    const { dir, conflicts: choice } = state.handoff?.request.body ?? {};
    const stays = pastFoldersOn(state, device.key);
    const chosen = chooseTarget(home, state.id, dir, stays);
    const found = chosen.term ? undefined : await siblingOf(device, state);
    const sibling = dir === undefined || found?.workspace === chosen.workspace ? found : undefined;
    const stay = sibling ? { workspace: sibling.workspace } : chosen;
    const { lists, incoming, mirror } = stagingOf(home, state.id);
    const objects = join(incoming, "objects");
    const shared = sibling && isFilled(stay) ? stagingOf(home, sibling.task).lists.get(sibling.manifest) : undefined;
    const base = shared ?? baseOf(state, stay, { term: state.term.opened.hash });
    const offered = await source.list(lists, base);
    // A phone has no git, so a repository that it had the task from needs nothing.
    const isAsLent =
      source.owner.peer.kind === "phone" &&
      !!repositoryAt(stay.workspace) &&
      Bun.deepEquals(offered.manifest.git, base?.manifest.git);
    const list = isAsLent ? { ...offered, manifest: { ...offered.manifest, git: undefined } } : offered;
    let planner = await ReceivePlanner.create(home, state.id, stay.workspace, list, base, choice);
    if (!base && planner.found) {
      const pack = await source.commits(tipsOf(planner.found.checkout));
      await source.download([pack], objects);
      const clean = await cleanPartOf(planner.found, list.manifest, [join(objects, pack.hash)], join(incoming, "git"));
      // Naming the task's changes in other folders here keeps them out of this one's journal.
      const manifest = clean && { ...clean, stayed: [], gone: [], edits: await journalOf(home, state.id).edits() };
      if (manifest) planner = await ReceivePlanner.create(home, state.id, stay.workspace, list, { manifest }, choice);
    }
    const stores = [journalOf(home, state.id).objects, new StandbyCopy(mirror).objects];

    await source.download(planner.conflictingFiles(stores), objects);
    const { conflicts, shown, notes } = await planner.settle(objects);
    if (conflicts.length > 0) return { conflicts, shown };
    const commits = planner.needsCommits && source.commits(planner.found ? tipsOf(planner.found.checkout) : []);
    // Git packs while the files travel. If it fails, that is met once they have.
    if (commits) commits.catch(() => {});
    await source.download(planner.files(stores), objects);
    const packs = commits ? [await commits] : [];
    await source.download(packs, objects);
    const plan = await planner.plan(packs.map(({ hash }) => join(objects, hash)));
    savePlan(home, state.id, plan);
    if (state.handoff) plans.set(state.handoff, plan);
    // The release that follows the accept is final, so what was staged has to outlast a power cut too.
    const staging = dirname(incoming);
    const files = [...readdirSync(objects).map((name) => join(objects, name)), stagingOf(home, state.id).plan];
    await flush(staging, packs.length > 0 ? undefined : [...files, objects, incoming, staging, dirname(staging)]);
    return { workspace: stay.workspace, notes };
  }

  /** What a cut or a changed file interrupts is kept for the next try. What is declined is not. */
  async function stage(state: TaskState, artifact: Artifact, owner: Link): Promise<Staged> {
    const { incoming } = stagingOf(home, state.id);
    const source = new Source(owner, { task: state.id, manifest: artifact.hash });
    try {
      const staged = await fetchFor(state, source);
      if ("conflicts" in staged) await discard(incoming);
      return staged;
    } catch (error) {
      if (!source.isInterrupted) await discard(incoming);
      throw error;
    }
  }

  async function apply(state: TaskState, artifact: Artifact, workspace: string): Promise<string[]> {
    const plan = (state.handoff && plans.get(state.handoff)) ?? planOf(home, state.id);
    if (state.handoff) plans.delete(state.handoff);
    if (plan?.manifest !== artifact.hash || plan.workspace !== workspace) throw stagedFilesGone();
    return (await applyPlan(home, state.id, plan)).kept ?? [];
  }

  function mirror(state: TaskState, { hash }: Artifact, owner: Link) {
    const [stay] = pastFoldersOn(state, device.key);
    const left =
      stay && owner.peer.kind === "phone" ? baseOf(state, stay, { term: state.term.opened.hash }) : undefined;
    return withMirror(home, state.id, (own) => own.update(new Source(owner, { task: state.id, manifest: hash }), left));
  }

  async function restore(state: TaskState, artifact: Artifact | undefined, copied = state.term.opened.hash) {
    const { id: task, term } = state;
    const stay = chooseTarget(home, task, undefined, pastFoldersOn(state, device.key));
    if (!artifact) {
      mkdirSync(stay.workspace, { recursive: true });
      return { workspace: stay.workspace };
    }
    return withMirror(home, task, async (own) => {
      let plan = planOf(home, task);
      if (plan?.manifest !== artifact.hash || plan.restoring !== term.opened.hash) {
        const copy = own.copies().find(({ list }) => list.hash === artifact.hash);
        if (!copy) throw new Refusal("This device no longer has its standby copy of the task's files.");
        const packs = copy.packs.map((hash) => join(own.objects, hash));
        const planIn = async (target: PastFolder) => {
          const base = baseOf(state, target, { term: copied, copy: artifact.hash });
          let files: Patched = { list: copy.list, isPartial: false };
          if (copy.fromPhone)
            files = base
              ? onto(base, copy.list, own.objects)
              : await filledFrom(stay.workspace, copy.list, own.objects);
          const planner = await ReceivePlanner.create(home, task, target.workspace, files.list, base);
          return planner.hasConflicts
            ? undefined
            : { ...(await planner.plan(packs)), isPartial: files.isPartial || undefined };
        };
        // Whatever makes the earlier folder unfit, a fresh one will do. A fault that is not the folder's recurs there.
        const earlier = await planIn(stay).catch((error) =>
          error instanceof Refusal ? undefined : Promise.reject(error),
        );
        const made = earlier ?? (await planIn({ workspace: freshFolder(home, task) }));
        if (!made) throw new Error("a fresh folder had conflicts");
        plan = { ...made, restoring: term.opened.hash };
        savePlan(home, task, plan);
      }
      const { workspace, isPartial } = await applyPlan(home, task, plan);
      return { workspace, isPartial };
    });
  }

  return { pack, stage, apply, mirror, restore, hasFolder };
}
