/** The phone's `Mover` port: receives a workspace in a handoff, and builds its manifest for the way back. */
import type { Link } from "../../../sync/link";
import { Refusal } from "../../../sync/refusal";
import type { Edit } from "../../agent/history/edits";
import { parentsOf } from "../../agent/history/names";
import { isFolder, same } from "../../agent/history/version";
import type { Mover, Staged } from "../../agent/ports";
import { departureOf } from "../../agent/transfer/lineage";
import { filesIn } from "../../agent/transfer/manifest";
import { megabytes, phoneFilesOf } from "../../agent/transfer/phone-files";
import { chooser, versionsDigest } from "../../agent/transfer/settlement";
import { Remote } from "../../agent/transfer/source";
import type { Artifact, Conflict } from "../../task/records";
import type { TaskState } from "../../task/state";
import { positionOf } from "../../task/turns";
import { PHONE_WORDING } from "../../task/wording/phone";
import { PHONE_OWNER_WORDING } from "../../task/wording/phone-owner";
import { keep, OWNER_PARTS } from "../lazy-parts";
import { pickedFor } from "../preferences";
import type { HostContext } from "./context";
import { ROOT } from "./paths";
import type { StoredManifest, Workspace } from "./workspace";

/** Besides the files, for the records and for the task's own writing. */
const SPARE_BYTES = 5 * 1024 * 1024;

/** The changes of the phone's last term that exist nowhere else, because a takeover ended it before they were sent. */
export function undelivered(state: TaskState, self: string, workspace: Workspace): Edit[] {
  const at = state.terms.findLastIndex(({ owner }) => owner === self);
  const [term, next] = [state.terms[at]?.opened.hash, state.terms[at + 1]?.opened];
  if (!term || departureOf(state, term)) return [];
  const origin = next?.kind === "seize" ? next.body?.origin : undefined;
  return workspace.changes(origin?.term === term ? origin.copy : undefined).filter(({ after }) => !isFolder(after));
}

/** As on a computer: what only the phone changed stays, and what both changed needs the user's choice. */
function reconcile(
  state: TaskState,
  own: Edit[],
  { manifest }: StoredManifest,
): { kept: Edit[]; replaced: Edit[]; conflicts: Conflict[] } {
  const theirs = new Map(own.length > 0 ? manifest.entries.map(({ path, version }) => [path, version]) : []);
  const choose = chooser(state.handoff?.request.body);
  const [kept, replaced, conflicts]: [Edit[], Edit[], Conflict[]] = [[], [], []];
  for (const { path, before, after } of own) {
    const arriving = theirs.get(path) ?? null;
    if (same(arriving, after)) continue;
    const versions = versionsDigest({ before: after, after: arriving });
    const choice = choose(path, versions);
    const fits =
      !isFolder(arriving) && parentsOf(path).every((up) => !theirs.has(up) || theirs.get(up)?.kind === "folder");
    if (fits && (same(arriving, before) || choice === "keep")) kept.push({ path, before: arriving, after });
    else if (choice === "take") replaced.push({ path, before: after, after: arriving });
    else conflicts.push({ path, versions });
  }
  return { kept, replaced, conflicts };
}

/** Just after pairing, the service worker may still be storing the page. */
async function workerInstalled(): Promise<void> {
  const registration = await navigator.serviceWorker?.getRegistration();
  const worker = registration?.active ? undefined : registration?.installing;
  if (worker) await new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
}

async function stage(context: HostContext, state: TaskState, manifest: Artifact, owner: Link): Promise<Staged> {
  const { device } = context;
  const { store } = device.platform;
  const words = PHONE_OWNER_WORDING[state.language];
  const workspace = await context.workspace(state.id);
  const remote = new Remote(owner, { task: state.id, manifest: manifest.hash });
  // Cache the code, or the page could not start again while the computer is off.
  const cached = Promise.all([keep(...OWNER_PARTS), workerInstalled()]);
  cached.catch(() => {});
  // Not awaited: some browsers prompt the user, and a handoff must not need a tap.
  void navigator.storage?.persist();
  const list = await workspace.fetchList(manifest, remote).catch((error) => {
    throw error instanceof Refusal && error.code === "full" ? new Refusal(words.noRoom(megabytes(SPARE_BYTES))) : error;
  });
  if (!list) throw new Refusal(words.filesGone);
  const { conflicts } = reconcile(state, undelivered(state, device.key, workspace), list);
  if (conflicts.length > 0) return { conflicts, shown: words.unmerged(conflicts.map(({ path }) => path).join(", ")) };

  const { entries, history } = list.manifest;
  const files = filesIn({ entries });
  const { taken, isWhole } = phoneFilesOf(
    state,
    files,
    await pickedFor(store, state.id),
    history.flatMap(({ changes }) => changes.map(({ path }) => path)),
  );
  const missing = workspace.missing(taken);
  const bytes = missing.reduce((sum, { size }) => sum + size, SPARE_BYTES);
  // Safari 16 gives no estimate. A full storage then shows when the files are written.
  const { quota = Infinity, usage = 0 } = (await navigator.storage?.estimate?.()) ?? {};
  const full = () => new Refusal(words.noRoom(megabytes(bytes)));
  if (quota - usage < bytes) throw full();
  await workspace.fetch(missing, remote).catch((error) => {
    throw error instanceof Refusal && error.code === "full" ? full() : error;
  });

  await cached.catch((error) => {
    throw error instanceof DOMException && error.name === "QuotaExceededError" ? full() : error;
  });
  const said = PHONE_WORDING[state.language];
  const notes = [
    isWhole ? said.allFiles(files.length) : said.someFiles(taken.length, files.length, owner.peer.name),
    said.lacks,
    ...((await navigator.storage?.persisted()) ? [] : [words.mayEvict]),
  ];
  return { workspace: ROOT, notes };
}

export function moverOf(context: HostContext): Mover {
  const inTurn = async <T>({ id }: TaskState, use: (workspace: Workspace) => Promise<T>): Promise<T> => {
    const workspace = await context.workspace(id);
    return workspace.serial.run(() => use(workspace));
  };
  const gone = ({ language }: TaskState) => new Refusal(PHONE_OWNER_WORDING[language].filesGone);
  const computersOnly = () => Promise.reject(new Refusal("A phone is no standby, and takes no task by force."));
  return {
    stage: (state, manifest, owner) => inTurn(state, () => stage(context, state, manifest, owner)),
    apply: (state, manifest) =>
      inTurn(state, async (workspace) => {
        const offer = state.handoff?.offer?.hash;
        const list = await workspace.list(manifest.hash);
        if (!list || !offer) throw gone(state);
        if (workspace.arrival?.offer === offer) return { kept: [] };
        const settled = reconcile(state, undelivered(state, context.device.key, workspace), list);
        await workspace.arrive({ offer, list, lender: state.term.owner }, settled, positionOf(state));
        return { kept: [] };
      }),
    pack: (state) =>
      inTurn(state, async (workspace) => {
        const list = await workspace.pack();
        if (!list) throw gone(state);
        return { manifest: { name: "manifest", hash: list.hash, size: list.size }, leftBehind: [] };
      }),
    mirror: computersOnly,
    restore: computersOnly,
    hasFolder: () => false,
  };
}
