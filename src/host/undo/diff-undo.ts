/** `baton diff` and `baton undo`, as the daemon carries them out. */
import { existsSync } from "node:fs";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import { net } from "../../agent/transfer/edits";
import { pastFoldersOn } from "../../agent/transfer/lineage";
import { isForgotten, openChildren, runningSteps, statusOf, type TaskState, unknownSteps } from "../../task/state";
import type { Home } from "../home/home";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { applyEdits, backUp } from "../workspace/apply-edits";
import { lacksObject } from "../workspace/objects";
import { type Edit, isFolder, MAX_FILES, type Unkept } from "../workspace/version";
import { MAX_SNAPSHOT_BYTES, MAX_SNAPSHOT_FILE_BYTES } from "./baseline";
import { type Journal, journalOf } from "./journal";
import { patchOf } from "./patch";

const REASONS: Record<Unkept | "edited" | "unsure" | "damaged", string> = {
  damaged: "baton's copy of it is damaged",
  unsure: "changed by a background process or by you; `baton undo --all` takes it back too",
  edited: "changed by something other than the task",
  secret: "a secret file, of which baton keeps no copy",
  large: `over the limit of ${MAX_SNAPSHOT_FILE_BYTES >> 20} MB a file or ${MAX_SNAPSHOT_BYTES / 2 ** 30} GB a task`,
  special: "not a regular file",
  unreadable: "could not be read",
  moved: "moved here from a place of which baton keeps no copy",
  late: "changed after the crash",
  crowded: `over ${MAX_FILES} files, so what commands changed is not known; list large folders in .gitignore`,
};

export interface Change {
  path: string;
  change: "added" | "deleted" | "modified";
  /** In git's format. Empty for a folder, and where baton has no copy. */
  patch: string;
  note?: string;
}

export interface Undone {
  restored: string[];
  /** The folder with copies of the files as they were before the undo. */
  saved?: string;
  kept: { path: string; reason: string }[];
}

const unkeptIn = (edits: Edit[]): Unkept | undefined =>
  edits.flatMap(({ before, after }) => [before, after]).find((version) => version?.kind === "unkept")?.why;

const isOfFolder = ({ before, after }: Edit): boolean => [before, after].every((one) => !one || isFolder(one));

export async function diff(journal: Journal): Promise<Change[]> {
  const edits = await journal.edits();
  const parents = new Set(edits.map(({ path }) => path.slice(0, path.lastIndexOf("/") + 1)));
  const changes: Change[] = [];
  for (const edit of edits) {
    if (isTimeToYield()) await yieldToLoop();
    const path = isOfFolder(edit) ? `${edit.path}/` : edit.path;
    if (parents.has(path)) continue;
    const change = !edit.before ? "added" : edit.after ? "modified" : "deleted";
    const why = unkeptIn([edit]);
    const shown = why ? { patch: "", note: REASONS[why] } : patchOf(edit, journal.objects);
    changes.push({ path, change, ...(edit.isUnsure && { note: REASONS.unsure }), ...shown });
  }
  return changes;
}

/** `check` runs once no step can start. With `all`, the changes that may be the user's count as the task's. */
export function undo(journal: Journal, workspace: string, { check = () => {}, all = false } = {}): Promise<Undone> {
  return journal.revise(async (recorded) => {
    check();
    const edits = all ? net(recorded.map(({ isUnsure, ...edit }) => edit)) : recorded;
    const paths = [...Map.groupBy(net(edits.filter(({ isUnsure }) => !isUnsure)), ({ path }) => path)];
    const plain = paths.flatMap(([, own]) => (own.length === 1 && !unkeptIn(own) ? own : []));
    const reversed = plain.map(({ path, before, after }) => ({ path, before: after, after: before }));
    // An edit that the user made while a command ran passes for the command's, so nothing is simply thrown away.
    const saved = await backUp(
      workspace,
      plain.map(({ path }) => path),
      journal.backups,
    );
    const undone = await applyEdits(workspace, reversed, journal.objects);
    const done = reversed.filter((edit) => !undone.has(edit));
    const restored = new Set(done.map(({ path }) => path));
    const left = edits.filter(({ path, isUnsure }) => isUnsure || !restored.has(path));
    const kept = [...Map.groupBy(left, ({ path }) => path)].filter(([, own]) => !own.every(isOfFolder));
    const isDamaged = ({ before }: Edit) => lacksObject(journal.objects, before);
    const whyKept = (own: Edit[]) =>
      unkeptIn(own) ?? (own.some(({ isUnsure }) => isUnsure) ? "unsure" : own.some(isDamaged) ? "damaged" : "edited");
    return {
      edits: left,
      result: {
        saved,
        restored: done.map((edit) => (isOfFolder(edit) ? `${edit.path}/` : edit.path)),
        kept: kept.map(([path, own]) => ({ path, reason: REASONS[whyKept(own)] })),
      },
    };
  });
}

type UndoingDevice = Pick<Device, "key" | "roster" | "taskCache">;

function workspaceHere(device: UndoingDevice, state: TaskState): string {
  if (isForgotten(state)) throw new Refusal("That task's history was forgotten, and its changes with it.");
  const workspace = pastFoldersOn(state, device.key)[0]?.workspace;
  if (workspace) return workspace;
  const owner = device.roster.name(state.term.owner);
  throw new Refusal(`That task has never run on this device. Run this on ${owner}, or hand the task over first.`);
}

export function diffTask(home: Home, device: UndoingDevice, id: string) {
  return device.taskCache.with(id, async ({ state }) => {
    const workspace = workspaceHere(device, state);
    return { workspace, movedTo: movedTo(device, state), files: await diff(journalOf(home, id)) };
  });
}

export function undoTask(home: Home, device: UndoingDevice, id: string, all?: boolean) {
  return device.taskCache.with(id, async (task) => {
    const workspace = workspaceHere(device, task.state);
    const check = () => {
      const { state } = task;
      const isAtRest = ["done", "failed", "stopped", "paused"].includes(statusOf(state));
      const waitsOnCrash = unknownSteps(state).length > 0 && openChildren(state).length === 0 && !state.handoff;
      if (runningSteps(state).length > 0 || !(isAtRest || waitsOnCrash))
        throw new Refusal(`That task is still running. Stop it first: baton stop ${id.slice(0, 8)}`);
      if (!existsSync(workspace)) throw new Refusal(`The task's folder, ${workspace}, is gone.`);
    };
    check();
    return {
      workspace,
      movedTo: movedTo(device, task.state),
      ...(await undo(journalOf(home, id), workspace, { check, all })),
    };
  });
}

const movedTo = (device: UndoingDevice, { term }: TaskState): string | undefined =>
  term.owner === device.key ? undefined : device.roster.name(term.owner);
