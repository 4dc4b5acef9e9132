/** Finds the folder that a task's project had on this device, by the other tasks that have moved between the two. */
import { existsSync } from "node:fs";
import type { Device } from "../../../agent/device/device";
import { departureOf } from "../../../agent/transfer/lineage";
import type { TaskState, Term } from "../../../task/state";

/** Only this many of the latest tasks that both devices have had a part in are looked at. */
export const MAX_SIBLINGS = 50;

export interface Sibling {
  workspace: string;
  /** The task that last went between the two folders, and the manifest that it went with. */
  task: string;
  manifest: string | undefined;
}

type SiblingSearch = Pick<Device, "key" | "taskCache" | "roster">;

const folderOf = (term: Term | undefined) => term?.environment?.body?.workspace;

export async function siblingOf(
  { key, taskCache, roster }: SiblingSearch,
  state: TaskState,
): Promise<Sibling | undefined> {
  // A phone's folder has the same name for every project, and only carries what a computer gave it.
  const onComputers = ({ terms }: TaskState) => terms.filter(({ owner }) => roster.introduced[owner]?.kind !== "phone");
  const from = onComputers(state).at(-1);
  if (!from || from.owner === key) return undefined;
  const isThere = (term: Term | undefined) => term?.owner === from.owner && folderOf(term) === folderOf(from);
  const all = [...taskCache.summaries.values()].filter(({ id, forgotten }) => id !== state.id && !forgotten);
  const others = all.filter(({ parties }) => parties.includes(key) && parties.includes(from.owner));
  let latest: (Sibling & { at: number }) | undefined;
  for (const { id, updatedAt } of others.sort((a, b) => b.updatedAt - a.updatedAt).slice(0, MAX_SIBLINGS)) {
    if (latest && updatedAt < latest.at) break;
    await taskCache.with(id, ({ state: other }) => {
      const terms = onComputers(other);
      for (const [at, term] of terms.entries()) {
        const before = terms[at - 1];
        const here = isThere(before) ? term : isThere(term) ? before : undefined;
        const workspace = here?.owner === key && folderOf(here);
        if (!workspace || term.opened.kind !== "claim" || term.opened.at < (latest?.at ?? 0)) continue;
        const manifest = departureOf(other, other.terms[other.terms.indexOf(term) - 1]?.opened.hash);
        latest = { workspace, task: id, manifest, at: term.opened.at };
      }
    });
  }
  const workspace = latest?.workspace;
  const isInUse = all.some(
    (other) =>
      other.owner === key && other.workspace === workspace && !["done", "failed", "stopped"].includes(other.status),
  );
  return workspace && existsSync(workspace) && !isInUse ? latest : undefined;
}
