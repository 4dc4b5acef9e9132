/** Moves a task's workspace between devices. Until the release, the target writes only in baton's home. */
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Link } from "../../../sync/link";
import { messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import type { Device } from "../../agent/device/device";
import { filesOf } from "../../agent/history/edits";
import type { Content } from "../../agent/history/version";
import type { Applied, Mover, Staged } from "../../agent/ports";
import { commonManifest, departureOf, type PastFolder, pastFoldersOn } from "../../agent/transfer/lineage";
import type { Manifest } from "../../agent/transfer/manifest";
import { entriesSince } from "../../agent/transfer/settlement";
import type { Artifact, Origin } from "../../task/records";
import type { Handoff, TaskState } from "../../task/state";
import { listed } from "../../task/view/environment-change";
import { repositoryAt } from "../git/repository";
import { historyOf } from "../history/history";
import { migrateJournal } from "../history/migrate";
import type { Home } from "../home/home";
import { flushTree } from "../os/flush";
import { ifPresent } from "../os/fs";
import { discardCutSteps, withCutCommits } from "./cut-steps";
import { rememberFolder } from "./find-folder";
import { findManifest, keepManifest, readManifest } from "./manifests";
import { migrateStaging } from "./migrate";
import { applyPlan, planOf, type ReceivePlan, savePlan, stagedFilesGone } from "./receive/apply";
import { Source } from "./receive/download";
import { planLanding } from "./receive/landing";
import { siblingOf } from "./receive/project-folder";
import type { Base } from "./receive/reconcile";
import { chooseTarget, freshFolder } from "./receive/target";
import { filledFrom, onto, type Patched } from "./restore-from-phone";
import { buildManifest } from "./send/build-manifest";
import { othersWorkIn } from "./send/others-work";
import { discard, discardIncoming, isMoving, stagingOf } from "./staging";
import { copiesOf, latestCopyOf, updateCopy } from "./standby-copy";
import { projectOf, senderOf, wishesOf, withSecrets } from "./wishes";

export { serveFiles } from "./send/serve";

/** One for each folder that is copied here, so that its tasks do not each fetch the same files. */
const mirroring = new Map<string, SerialQueue>();
/** The plans just saved, which would take a while to read back. */
const plans = new WeakMap<Handoff, ReceivePlan>();

const isFilled = (stay: PastFolder | undefined) => !!stay && !!ifPresent(() => readdirSync(stay.workspace))?.length;
const sourceOf = ({ term }: TaskState): string => `${term.owner} ${term.environment?.body?.workspace}`;

const whileMirroring = <T>(home: Home, state: TaskState, work: () => Promise<T>): Promise<T> =>
  mirroring.getOrInsertComputed(`${home.root} ${sourceOf(state)}`, () => new SerialQueue()).run(work);

/** Erases a task's copies of files: its standby copy, what transfers have left, and its share of each folder's history. */
export async function eraseFiles(
  home: Home,
  state: TaskState,
  self: string,
  what: "artifacts" | "history",
): Promise<void> {
  const [history, folders] = [historyOf(home), pastFoldersOn(state, self).map(({ workspace }) => workspace)];
  const { folder, outgoing } = stagingOf(home, state.id);
  if (folders[0] && what === "artifacts") await migrateJournal(history, state.id, folders[0]);
  await whileMirroring(home, state, async () => {
    await discard(join(folder, "mirror"));
    history.store.commit(() => history.log.pin(state.id, "standby", undefined));
    // Files that are on their way here are no copy: the handoff still needs them.
    if (!isMoving(state)) await Promise.all([discardIncoming(home, state.id), discard(outgoing)]);
    await history.forget(state.id, what, folders);
  });
}

export function createMover(home: Home, device: Pick<Device, "key" | "taskCache" | "roster">): Mover {
  const history = historyOf(home);
  const { store, log } = history;
  const packOf = (pack: Content) => store.largeFile(pack.hash) ?? store.read(pack) ?? new Uint8Array();
  /** An emptied folder has nothing of the user's, and its files must not count as deleted by them. */
  const baseOf = (state: TaskState, stay: PastFolder, arriving: Origin): (Manifest & Base) | undefined => {
    const manifest = isFilled(stay) ? findManifest(history, commonManifest(state, stay, arriving)) : undefined;
    return manifest && { ...manifest, isOwn: true };
  };
  const hasFolder = (state: TaskState) =>
    isFilled(chooseTarget(home, state.id, undefined, pastFoldersOn(state, device.key).slice(0, 1)));

  async function migrate(state: TaskState): Promise<void> {
    const [last] = pastFoldersOn(state, device.key);
    if (last) await migrateJournal(history, state.id, last.workspace);
    await migrateStaging(history, state.id);
  }

  async function pack(state: TaskState) {
    const workspace = state.term.environment?.body?.workspace;
    if (!workspace) throw new Refusal("The task has no folder yet. Hand it off once it has started.");
    const { opened } = state.term;
    if (opened.kind === "claim" && opened.body?.failure && planOf(home, state.id)?.work)
      throw new Refusal(opened.body.failure);
    await migrate(state);
    const departures = pastFoldersOn(state, device.key).map(
      (stay) => [stay.workspace, departureOf(state, stay.term)] as const,
    );
    const latest = new Map(departures.filter(([, left]) => left).toReversed());
    const offers = [state.handoffs.findLast(({ phase }) => phase === "claimed"), state.handoff];
    const needed = [...offers.map((handoff) => handoff?.offer?.body?.manifest.hash), ...latest.values()];
    rememberFolder(home, state.id, workspace);
    const wishes = wishesOf(home, device, state, workspace);
    const { manifest, leftBehind } = await buildManifest(history, state, workspace, wishes, (built) =>
      keepManifest(history, state.id, built, needed),
    );
    return { manifest: { name: "manifest", ...manifest }, leftBehind };
  }

  /** A project's earlier folder is used again only if it holds no other task's work that has not gone home. */
  async function targetOf(state: TaskState): Promise<{ stay: PastFolder; base?: Base; notes: string[] }> {
    const dir = state.handoff?.request.body?.dir;
    const chosen = chooseTarget(home, state.id, dir, pastFoldersOn(state, device.key), projectOf(state));
    const own = { stay: chosen, base: baseOf(state, chosen, { term: state.term.opened.hash }), notes: [] };
    const sibling = chosen.term ? undefined : await siblingOf(device, state);
    if (!sibling || (dir !== undefined && sibling.workspace !== chosen.workspace)) return own;
    const stay = { workspace: sibling.workspace };
    await migrateStaging(history, sibling.task);
    await migrateJournal(history, sibling.task, stay.workspace);
    await history.folder(stay.workspace).settle();
    const base = isFilled(stay) ? findManifest(history, sibling.manifest) : undefined;
    const others = base ? await othersWorkIn(history, { task: state.id, folder: stay.workspace }, base) : [];
    if (others.length === 0) return { stay, base, notes: [] };
    const note = `That folder holds another task's changes, which stay there: ${listed(others)}`.toWellFormed();
    return dir === undefined ? own : { stay, base, notes: [note] };
  }

  async function fetchFor(state: TaskState, artifact: Artifact, source: Source): Promise<Staged> {
    const { id: task } = state;
    const { stay, base, notes } = await targetOf(state);
    const contents: Content[] = [];
    const pin = (...more: Content[]) => {
      contents.push(...more);
      store.commit(() => log.pin(task, "incoming", { copies: [artifact], contents }));
    };
    let objectBytes = 0;
    const fetch = async (module: string, haves: string[]) => {
      const { pack, large } = await source.fetchObjects(module, haves, (one, more) => pin(one, ...more));
      objectBytes += large.reduce((sum, { size }) => sum + size, pack.size);
      return { packs: [packOf(pack)], large };
    };
    const met = base?.isOwn ? commonManifest(state, stay, { term: state.term.opened.hash }) : undefined;
    await source.fetchManifest(artifact, pin, latestCopyOf(history, task, sourceOf(state)) ?? met);
    const offered = withSecrets(readManifest(history, artifact.hash), state, device.key);
    // A phone has no git, so a repository that it had the task from needs nothing.
    const isAsLent =
      source.owner.peer.kind === "phone" && !!repositoryAt(stay.workspace) && Bun.deepEquals(offered.git, base?.git);
    const manifest = isAsLent ? { ...offered, git: undefined } : offered;
    const [{ workspace }, request] = [stay, state.handoff?.request.body];
    const sender = senderOf(device, state);
    const planner = await planLanding({
      history,
      task,
      workspace,
      hash: artifact.hash,
      manifest,
      base: await withCutCommits(home, state, device.key, workspace, base),
      request,
      notes,
      fetch,
      ...sender,
    });

    await source.download(planner.conflictingFiles(), true);
    const { conflicts, shown } = await history.using(async () => {
      const settled = await planner.settle();
      if (settled.merged.length > 0) pin(...filesOf(settled.merged));
      return settled;
    });
    if (conflicts.length > 0) return { conflicts, shown };
    const files = planner.files();
    planner.requireRoom(files);
    await planner.fetchObjects(files);
    await source.download(files, true);
    const planned = await planner.plan();
    planner.requireRoom([], objectBytes);
    // The release that follows the accept is final, so what was staged has to outlast a power cut too.
    store.commit();
    if (planned.plan.work?.git || planned.plan.work?.modules.length) await flushTree(stagingOf(home, task).incoming);
    savePlan(home, task, planned.plan);
    if (state.handoff) plans.set(state.handoff, planned.plan);
    return { workspace: planned.plan.workspace, notes: planned.notes };
  }

  /** What a cut or a changed file interrupts is kept for the next try. What is declined is not. */
  async function stage(state: TaskState, artifact: Artifact, owner: Link): Promise<Staged> {
    await migrate(state);
    await discardCutSteps(home, state, device.key);
    const source = new Source(owner, { task: state.id, manifest: artifact.hash }, history);
    try {
      const staged = await fetchFor(state, artifact, source);
      if ("conflicts" in staged) await discardIncoming(home, state.id);
      return staged;
    } catch (error) {
      if (source.isInterrupted) store.commit();
      else
        await discardIncoming(home, state.id)
          .then(() => history.collect(false))
          .catch(console.error);
      throw error;
    }
  }

  async function apply(state: TaskState, artifact: Artifact, workspace: string): Promise<Applied> {
    await migrate(state);
    const plan = (state.handoff && plans.get(state.handoff)) ?? planOf(home, state.id);
    if (state.handoff) plans.delete(state.handoff);
    if (plan?.manifest !== artifact.hash || plan.workspace !== workspace) throw stagedFilesGone();
    return applyPlan(history, state.id, plan).then(
      ({ kept = [], changes }) => ({ kept, changes }),
      (error) => ({ kept: [], failure: `The task's files are not in place yet. ${messageOf(error)}` }),
    );
  }

  async function mirror(state: TaskState, { hash, size }: Artifact, owner: Link): Promise<void> {
    await migrate(state);
    const [stay] = pastFoldersOn(state, device.key);
    const left =
      stay && owner.peer.kind === "phone" ? baseOf(state, stay, { term: state.term.opened.hash }) : undefined;
    const source = new Source(owner, { task: state.id, manifest: hash }, history);
    await whileMirroring(home, state, () => updateCopy(history, source, { hash, size }, sourceOf(state), left));
    history.tidy();
  }

  async function planRestore(state: TaskState, stay: PastFolder, hash: string, copied: string): Promise<ReceivePlan> {
    const { id: task } = state;
    const copy = copiesOf(history, task).find(({ manifest }) => manifest.hash === hash);
    const found = copy && findManifest(history, hash);
    const whole = found && withSecrets(found, state, device.key);
    if (!copy || !whole) throw new Refusal("This device no longer has its standby copy of the task's files.");
    const origin = { term: copied, copy: hash };
    const planIn = async (target: PastFolder) => {
      const base = baseOf(state, target, origin);
      let files: Patched = { manifest: whole, isPartial: false };
      if (copy.fromPhone && base) files = onto(base, whole, store);
      else if (copy.fromPhone) {
        const own = entriesSince(whole.history, baseOf(state, stay, origin)?.history);
        files = await filledFrom(
          stay.workspace,
          whole,
          new Set(own.flatMap(({ changes }) => changes.map(({ path }) => path))),
          store,
        );
      }
      const fetch = async (path: string) => {
        const packs = copy.packs.filter(({ module = "" }) => module === path);
        return { packs: packs.map(packOf), large: packs.flatMap(({ large = [] }) => large) };
      };
      const [{ workspace }, { manifest }] = [target, files];
      const planner = await planLanding({
        history,
        task,
        workspace,
        hash,
        manifest,
        base: await withCutCommits(home, state, device.key, workspace, base),
        fetch,
        ...senderOf(device, state),
      });
      if (planner.hasConflicts) return undefined;
      planner.requireRoom([]);
      const { plan, notes } = await planner.plan();
      store.commit(() =>
        log.pin(task, "incoming", { contents: copy.fromPhone ? filesOf(plan.work?.edits ?? []) : [] }),
      );
      return { ...plan, notes, isPartial: files.isPartial || undefined };
    };
    // Whatever makes the earlier folder unfit, a fresh one will do. A fault that is not the folder's recurs there.
    const earlier = await planIn(stay).catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
    const plan = earlier ?? (await planIn({ workspace: freshFolder(home, task, projectOf(state)) }));
    if (!plan) throw new Error("a fresh folder had conflicts");
    return plan;
  }

  async function restore(state: TaskState, artifact: Artifact | undefined, copied = state.term.opened.hash) {
    const { id: task, term } = state;
    await migrate(state);
    await discardCutSteps(home, state, device.key);
    const stay = chooseTarget(home, task, undefined, pastFoldersOn(state, device.key), projectOf(state));
    if (!artifact) {
      mkdirSync(stay.workspace, { recursive: true });
      return { workspace: stay.workspace };
    }
    return whileMirroring(home, state, async () => {
      let plan = planOf(home, task);
      if (plan?.manifest !== artifact.hash || plan.restoring !== term.opened.hash) {
        plan = {
          ...(await history.using(() => planRestore(state, stay, artifact.hash, copied))),
          restoring: term.opened.hash,
        };
        savePlan(home, task, plan);
      }
      const { workspace, isPartial, notes } = await applyPlan(history, task, plan);
      return { workspace, isPartial, notes: notes?.length ? notes : undefined };
    });
  }

  function setupOf({ id, terms, term }: TaskState): string | undefined {
    const { workspace, setup } = planOf(home, id) ?? {};
    const isCurrent = workspace === term.environment?.body?.workspace && setup?.after === terms.at(-2)?.opened.hash;
    return isCurrent ? setup?.command : undefined;
  }

  return { pack, stage, apply, mirror, restore, hasFolder, setupOf };
}
