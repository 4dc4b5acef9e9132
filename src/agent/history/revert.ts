/** Undo, rewind and restore: each works out the edits that take some entries back, in the folder as it is now. */
import type { Bytes } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import type { RevertPreview } from "../../task/messages/files";
import type { Language, Left, Revert, Reverted } from "../../task/records";
import type { TaskState } from "../../task/state";
import { positionOf, turnsFrom } from "../../task/turns";
import { FILES_WORDING, type Reason } from "../../task/wording/files";
import {
  type Edit,
  type Entry,
  editsByPath,
  isCredited,
  isOfFolder,
  netOf,
  reversed,
  shownPath,
  shownPaths,
} from "./edits";
import { bytesAsText, MAX_TEXT_BYTES, merge, textAsBytes } from "./merge";
import { gitFolderOf } from "./names";
import { isAmong, type TaskFiles } from "./task-files";
import { differsInProtection, identical, isFile, isSameInode, protectedLike, same, type Version } from "./version";

/** What becomes of one path. */
interface Item {
  /** From what the folder has to what it will have. */
  edit: Edit;
  /** What that takes out of the task's diff. */
  changes: Edit[];
  merged?: Bytes;
  /** Set if the path, or some of its changes, stay. */
  why?: Reason;
  isLost?: boolean;
}

/** The edits of the turns from `turn` on. What a later undo or conflict has already dropped whole stays dropped. */
function editsSince(state: TaskState, entries: Entry[], turn: string): Edit[] {
  if (turn === state.root.hash) return netOf(entries);
  const turns = turnsFrom(state, turn);
  if (entries.some((entry) => entry.kind === "step" && !entry.turn && !isOlderThan(state, entry, turn)))
    throw new Refusal("An earlier version of baton kept this task's changes without their turns. Use baton undo.");
  const first = entries.findIndex((entry) => turns.has(entry.turn ?? ""));
  // A handoff's entry, which drops what a conflict settled, belongs to no turn.
  const later = first < 0 ? [] : entries.slice(first).filter((entry) => !entry.turn || turns.has(entry.turn));
  const standing = new Set(netOf(entries).map(({ path }) => path));
  const lastKind = new Map(later.flatMap(({ kind, changes }) => changes.map(({ path }) => [path, kind] as const)));
  const stepped = new Set(
    later.flatMap(({ kind, changes }) => (kind === "step" ? changes.map(({ path }) => path) : [])),
  );
  return netOf(later).filter(({ path }) => stepped.has(path) && (standing.has(path) || lastKind.get(path) === "step"));
}

const isOlderThan = ({ timeline }: TaskState, { at }: Entry, turn: string): boolean =>
  timeline.some((item) => item.kind === "input" && item.input.id === turn && item.input.source.at > at);

/** Takes one edit out of `now`, by a three-way merge if somebody has changed the file since. */
async function withoutEdit(files: TaskFiles, now: Item, { path, before, after }: Edit): Promise<Item | Reason> {
  const current = now.edit.after;
  const result = (version: Version, merged?: Bytes): Item => {
    const keepsProtection = before?.kind === after?.kind && !differsInProtection(before, after);
    return {
      ...now,
      merged,
      edit: { ...now.edit, after: keepsProtection ? protectedLike(version, current) : version },
    };
  };
  if (same(current, before) && !same(before, after)) return now;
  if (before?.kind === "unkept") return before.why;
  if (after?.kind === "unkept" && after.why !== "large" && after.why !== "full") return after.why;
  if (same(current, after) || (isFile(current) && isFile(after) && current.hash === after.hash)) return result(before);
  if (!isFile(before) || !isFile(after) || !isFile(current)) return "edited";
  if (before.hash === after.hash) return result(protectedLike(current, before), now.merged);
  if ([before, after, current].some(({ size }) => size > MAX_TEXT_BYTES)) return "edited";
  const base = bytesAsText(await files.read(after, path));
  const ours = bytesAsText(now.merged ?? (await files.read(current, path)));
  const theirs = bytesAsText(await files.read(before, path));
  if (base === undefined || ours === undefined || theirs === undefined) return "edited";
  const { text, clashes } = merge(base, ours, theirs);
  const bytes = textAsBytes(text);
  return clashes.length > 0 ? "edited" : result({ ...before, hash: files.hash(bytes), size: bytes.length }, bytes);
}

const unchanged = ({ path, before }: Edit, why: Reason, isLost?: boolean): Item => ({
  edit: { path, before, after: before },
  changes: [],
  why,
  isLost,
});

async function checked(files: TaskFiles, item: Item): Promise<Item> {
  const { path, before, after } = item.edit;
  const needsCopy = isFile(after) && !item.merged && !(isFile(before) && before.hash === after.hash);
  return needsCopy && !(await files.holds(after, path)) ? unchanged(item.edit, "damaged", true) : item;
}

/** Takes back a path's edits, latest first, as far as one that is not known to be the task's. */
async function undoPath(files: TaskFiles, path: string, runs: Edit[], all: boolean): Promise<Item> {
  const last = runs.findLastIndex((run) => !all && !isCredited(run));
  const own = runs.slice(last + 1);
  const now = await files.version(path, runs.at(-1)?.after ?? null);
  const isLocal = runs.some((run) => run.isLocal) || undefined;
  let item: Item = { edit: { path, before: now, after: now, isLocal }, changes: reversed(own), why: runs[last]?.doubt };
  for (const run of own.toReversed()) {
    const next = await withoutEdit(files, item, run);
    if (typeof next === "string")
      return unchanged(item.edit, next, run.before?.kind === "unkept" || next === "crowded");
    item = next;
  }
  return checked(files, item);
}

/** A secret file that was only moved needs no copy. These items move it back, in place of those that give it up. */
async function withMovesBack(files: TaskFiles, edits: Edit[], items: Item[]): Promise<Item[]> {
  const arrived = edits.filter(({ before, after }) => !before && after?.kind === "unkept");
  const moves = new Map<string, Item>();
  for (const from of edits.filter(
    ({ before, after }) => before?.kind === "unkept" && before.why === "secret" && !after,
  )) {
    const to = arrived.find(({ path, after }) => isSameInode(after, from.before) && !moves.has(path));
    if (!to || (await files.version(from.path, null)) || !(await files.version(to.path, to.after))) continue;
    for (const edit of reversed([from, { ...to, after: from.before }]))
      moves.set(edit.path, { edit, changes: reversed([edit.path === to.path ? to : from]) });
  }
  return items.map((item) => moves.get(item.edit.path) ?? item);
}

/** A step that destroyed a file which cannot be restored may have put its content in the files that it made. */
function sparingOnlyCopies(items: Item[], entries: Entry[]): Item[] {
  const lost = new Set(items.flatMap(({ edit, isLost }) => (isLost && !edit.before ? edit.path : [])));
  const destroyers = entries.filter(({ changes }) => changes.some(({ path, after }) => !after && lost.has(path)));
  const steps = new Set(destroyers.map(({ id, step }) => step ?? id));
  const edits = entries.flatMap(({ id, step, changes }) => (steps.has(step ?? id) ? changes : []));
  const made = new Set(edits.flatMap(({ path, before }) => (before ? [] : path)));
  return items.map((item) => {
    const isSpared = made.has(item.edit.path) && item.edit.before && !item.edit.after;
    return isSpared ? unchanged(item.edit, "onlyCopy") : item;
  });
}

/** A mistyped path must not pass for one that has nothing to take back. */
function requireKnown(only: string[] | undefined, edits: Edit[], author: string): void {
  const unknown = only?.find((named) => named && !edits.some((edit) => isAmong([named], edit)));
  if (unknown) throw new Refusal(`${author} did not change ${unknown}.`);
}

async function planUndo(state: TaskState, files: TaskFiles, revert: Revert): Promise<Item[]> {
  const entries = await files.entries();
  const edits = revert.turn ? editsSince(state, entries, revert.turn) : netOf(entries);
  requireKnown(
    revert.only,
    entries.flatMap(({ changes }) => changes),
    "The task",
  );
  const declined = new Set(revert.except);
  const items: Item[] = [];
  for (const [path, runs] of editsByPath(edits.filter((edit) => isAmong(revert.only, edit)))) {
    const item = await undoPath(files, path, runs, !!revert.all);
    items.push(declined.has(gitFolderOf(path) ?? path) ? unchanged(item.edit, "declined") : item);
  }
  const wanted = edits.filter(
    (edit) => isAmong(revert.only, edit) && !declined.has(edit.path) && (revert.all || isCredited(edit)),
  );
  const all = await withMovesBack(files, wanted, items);
  return revert.all ? all : sparingOnlyCopies(all, entries);
}

/** Puts back exactly what an entry replaced. What it added goes too, unless that has changed since. */
async function planRestore(files: TaskFiles, id: string, only: string[] | undefined): Promise<Item[]> {
  const entry = (await files.localEntries()).find((each) => each.id === id);
  if (!entry) throw new Refusal(`${files.workspace} has no entry ${id}. See the list with: baton restore`);
  requireKnown(only, entry.edits, "That entry");
  const [credited, standing] = [editsByPath(entry.changes), editsByPath(netOf(await files.entries()))];
  const items: Item[] = [];
  for (const { path, before, after, isLocal } of entry.edits.filter((edit) => isAmong(only, edit))) {
    const now = await files.version(path, after);
    const edit = { path, before: now, after: before, isLocal };
    const runs = standing.get(path) ?? [];
    const undone = (same(now, after) && credited.get(path)) || (same(now, runs.at(-1)?.after ?? null) ? runs : []);
    if (before?.kind === "unkept") items.push(unchanged(edit, before.why, true));
    else if (!before && now && !same(now, after)) items.push(unchanged(edit, "edited"));
    else items.push(await checked(files, { edit, changes: identical(now, before) ? [] : reversed(undone) }));
  }
  const named = entry.edits.filter((edit) => isAmong(only, edit));
  return withMovesBack(files, named, items);
}

const plan = async (state: TaskState, files: TaskFiles, revert: Revert): Promise<Item[]> =>
  !revert.files ? [] : revert.entry ? planRestore(files, revert.entry, revert.only) : planUndo(state, files, revert);

const isEffective = ({ edit }: Item): boolean => !identical(edit.before, edit.after);

/** A folder that stays because of what is in it is not worth a line. */
function leftAmong(items: Item[], language: Language): Left[] {
  const left = items.flatMap(({ edit, why, isLost }) => {
    if (!why || (!isLost && edit.before?.kind === "folder" && isOfFolder(edit))) return [];
    return {
      path: (!isLost && gitFolderOf(edit.path)) || edit.path,
      reason: FILES_WORDING[language].reason[why],
      ...(isLost && { lost: true }),
    };
  });
  return [...new Map(left.map((one) => [one.path, one])).values()];
}

export async function previewRevert(
  state: TaskState,
  files: TaskFiles,
  revert: Revert,
  language: Language,
): Promise<RevertPreview> {
  const items = await plan(state, files, revert);
  const shown = new Map(items.filter(isEffective).map((item) => [shownPath(item.edit), item]));
  return {
    files: [...shown.values()].map(({ edit, changes, merged }) => ({
      path: shownPath(edit),
      action: merged ? "merge" : edit.after ? "restore" : "remove",
      ...(!isOfFolder(edit) && changes.some(({ doubt }) => doubt === "long") && { doubted: true }),
    })),
    kept: leftAmong(items, language),
  };
}

/** Takes back what some steps did, as if they had never run. What somebody else may have changed stays. */
export async function discardSteps(
  files: TaskFiles,
  steps: string[],
  { id, at }: { id: string; at: number },
): Promise<void> {
  const entries = await files.entries();
  if (entries.some((entry) => entry.id === id)) return;
  const own = entries.filter(({ step }) => steps.includes(step ?? ""));
  const planned: Item[] = [];
  for (const [path, runs] of editsByPath(netOf(own))) planned.push(await undoPath(files, path, runs, false));
  const items = sparingOnlyCopies(await withMovesBack(files, netOf(own).filter(isCredited), planned), own);
  const edits = items.filter(isEffective).map(({ edit }) => edit);
  const changes = items.flatMap((item) => item.changes);
  const made = items.flatMap(({ merged }) => (merged ? [merged] : []));
  if (edits.length + changes.length > 0) await files.write({ id, kind: "handoff", at, edits, changes }, made);
}

/** `id` names the new entry. If that exists, a crash came after the write, and nothing is done again. */
export async function revertFiles(
  state: TaskState,
  files: TaskFiles,
  revert: Revert,
  { id, at, language }: { id: string; at: number; language: Language },
): Promise<Reverted> {
  const earlier = revert.files && (await files.entries()).some((entry) => entry.id === id);
  if (earlier) {
    const edits = (await files.localEntries()).find((entry) => entry.id === id)?.edits ?? [];
    return { entry: id, restored: shownPaths(edits), kept: [] };
  }
  const items = await plan(state, files, revert);
  const edits = items.filter(isEffective).map(({ edit }) => edit);
  const changes = items.flatMap((item) => item.changes);
  if (edits.length + changes.length === 0) return { restored: [], kept: leftAmong(items, language) };
  const kind = revert.entry ? "restore" : revert.turn ? "rewind" : "undo";
  const made = items.flatMap(({ merged }) => (merged ? [merged] : []));
  const skipped = await files.write({ id, kind, turn: positionOf(state).turn, at, edits, changes }, made);
  const outcome = items.map((item) => {
    const why = skipped.get(item.edit.path);
    return why ? unchanged(item.edit, why, why === "damaged" || why === "unwritable") : item;
  });
  const restored = shownPaths(outcome.filter(isEffective).map(({ edit }) => edit));
  return { ...(restored.length > 0 && { entry: id }), restored, kept: leftAmong(outcome, language) };
}
