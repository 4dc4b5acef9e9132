/** Three-way comparison of a target folder: as the task left it, as it is now, and as the task has it. */
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import { type Edit, editsByPath, isCredited, netOf } from "../../../agent/history/edits";
import {
  differsInProtection,
  isExecutable,
  isFolder,
  protectionOf,
  same,
  type Version,
} from "../../../agent/history/version";
import type { Manifest } from "../../../agent/transfer/manifest";
import { entriesSince } from "../../../agent/transfer/settlement";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { byPath, covers, folded, onDisk, parentOf, parentsOf } from "../../os/file-names";
import { lstatIfPresent, nearestExisting } from "../../os/fs";
import { lstatWithin, readVersion } from "../../workspace/version";

/** A path that both sides changed. `before` is the folder's version, and `after` the task's. */
export interface Conflict extends Edit {
  base: Version;
  /** The task's version also holds another task's work. */
  isMixed?: boolean;
}

/** What the folder held when it last had these files. `isOwn`: that was for this task, and not for another of its project. */
export type Base = Pick<Manifest, "entries" | "history" | "git"> & { isOwn?: boolean };

export interface Reconciled {
  edits: Edit[];
  conflicts: Conflict[];
  /** What the folder has and the task's files lack, though no step of the task deleted it. `isClean`: as it was left. */
  unexplained: (Edit & { isClean: boolean })[];
  /** The files among `edits` that somebody changed by hand while the task was away. */
  byHand: string[];
}

const versionsOf = (manifest: Base | undefined) =>
  new Map<string, Version>(manifest?.entries.map(({ path, version }) => [path, version]));

/**
 * A path that exists keeps its permissions but for the executable bit, unless the task changed them. A new one gets
 * the sender's, less this device's umask.
 */
export function landed(after: Version, before: Version, isExplicit = false): Version {
  if (after?.kind !== "file" && after?.kind !== "folder") return after;
  const old = before?.kind === after.kind ? protectionOf(before) : undefined;
  const { access, ...plain } = after;
  if (after.mode === undefined) return { ...plain, ...old };
  const wanted = after.mode & (isFolder(after) ? 0o3777 : 0o777);
  if (!old || isExplicit) return { ...plain, ...old, mode: isExplicit ? wanted : wanted & ~process.umask() };
  if (isFolder(after) || isExecutable(old.mode) === isExecutable(wanted)) return { ...plain, ...old };
  return { ...plain, ...old, mode: isExecutable(wanted) ? old.mode | ((old.mode & 0o444) >> 2) : old.mode & ~0o111 };
}

/**
 * With no `base` the folder is foreign: all that it holds is the user's. What only the user changed always stays, and
 * a file goes only if one of the task's entries deleted it. `takes` says whether a conflict gets the task's version.
 */
export async function reconcile(
  workspace: string,
  manifest: Manifest,
  base: Base | undefined,
  takes: (conflict: Conflict) => boolean,
): Promise<Reconciled> {
  const [theirs, was] = [versionsOf(manifest), versionsOf(base)];
  const fresh = entriesSince(manifest.history, base?.history);
  const own = editsByPath(netOf(fresh));
  // A handoff's entry only takes a change out of the task's diff, and deletes nothing.
  const done = fresh.flatMap(({ kind, changes }) => (kind === "handoff" ? [] : changes));
  const deleted = new Set(done.flatMap(({ path, after }) => (after ? [] : path)));
  const [stayed, mixed] = [new Set(manifest.stayed), new Set(base && manifest.mixed)];
  const changesMode = (path: string) =>
    !!own.get(path)?.some((run) => isCredited(run) && differsInProtection(run.before, run.after));
  const isDeletion = (path: string) => {
    const last = own.get(path)?.at(-1);
    return deleted.has(path) && !!last && !last.after && isCredited(last);
  };
  const [edits, conflicts] = [new Map<string, Edit>(), new Map<string, Conflict>()];
  const [unexplained, byHand]: [Reconciled["unexplained"], string[]] = [[], []];
  const addConflict = (edit: Edit): boolean => {
    const isMixed = mixed.has(edit.path) && own.has(edit.path);
    const common = isMixed ? own.get(edit.path)?.[0]?.before : (was.get(edit.path) ?? own.get(edit.path)?.[0]?.before);
    const conflict = { ...edit, base: common ?? null, isMixed };
    conflicts.set(edit.path, conflict);
    if (takes(conflict)) edits.set(edit.path, edit);
    else edits.delete(edit.path);
    return edits.has(edit.path);
  };
  let spellings: Map<string, string> | undefined;
  // On a disk that ignores case, a renamed file's old name is still the file.
  const isRespelled = (path: string) => {
    spellings ??= new Map([...theirs.keys()].map((name) => [folded(name), name]));
    const respelled = spellings.get(folded(path));
    return respelled !== undefined && lstatWithin(workspace, respelled)?.ino === lstatWithin(workspace, path)?.ino;
  };

  const differing = manifest.entries.filter(
    ({ path, version }) => !same(version, was.get(path) ?? null) || changesMode(path),
  );
  const absent = [...(base ? was.keys() : own.keys())].filter((path) => path !== "." && !theirs.has(path));
  const missing = new Set(lstatIfPresent(workspace) ? [] : [""]);
  for (const path of [...differing.map((file) => file.path), ...absent]) {
    if (isTimeToYield()) await yieldToLoop();
    const [arriving, old] = [theirs.get(path) ?? null, was.get(path) ?? null];
    const isExplained = !!arriving || isDeletion(path);
    if (!arriving && ((!isExplained && (!base || covers(stayed, path))) || isRespelled(path))) continue;
    const before = missing.has(parentOf(path)) ? null : await readVersion(workspace, path);
    const after = landed(arriving, before, changesMode(path));
    if (!before && isFolder(after)) missing.add(path);
    if (same(before, after) && !differsInProtection(before, after)) continue;
    // In a foreign folder, such as another clone, a file that is as the task first found it is no change of the user's.
    const isClean =
      same(before, old) || same(before, after) || (!base && same(before, own.get(path)?.[0]?.before ?? null));
    if (!isExplained) unexplained.push({ path, before, after, isClean });
    else if (!isClean || (mixed.has(path) && own.has(path))) addConflict({ path, before, after });
    else edits.set(path, { path, before, after });
    if (base && arriving && !isFolder(arriving) && edits.has(path) && !own.has(path)) byHand.push(path);
  }

  for (const edit of [...edits.values()]) {
    if (isTimeToYield()) await yieldToLoop();
    if (!edit.after || missing.has("")) continue;
    for (const path of parentsOf(edit.path)) {
      if (edits.has(path) || lstatWithin(workspace, path)?.isDirectory() !== false) continue;
      const before = await readVersion(workspace, path);
      if (!addConflict({ path, before, after: landed(theirs.get(path) ?? null, before) })) edits.delete(edit.path);
    }
    if (!isFolder(edit.before) || isFolder(edit.after)) continue;
    const inside = readdirSync(onDisk(workspace, edit.path), { recursive: true, encoding: "utf8" });
    if (!inside.every((name) => edits.has(`${edit.path}/${name}`)) && addConflict(edit))
      throw new Refusal(
        `The task has a file where ${join(workspace, edit.path)} holds other files. Move it and retry.`,
      );
  }
  return { edits: [...edits.values()], conflicts: [...conflicts.values()].sort(byPath), unexplained, byHand };
}

/** Refuses two names that the target's disk would take for one. */
export function refuseCollisions(
  { entries }: Pick<Manifest, "entries">,
  areOne: (a: string, b: string) => boolean,
): void {
  const firsts = new Map<string, string>();
  for (const { path } of entries) {
    const key = folded(path);
    const first = firsts.get(key);
    if (first === undefined) firsts.set(key, path);
    else if (parentOf(first) === parentOf(path) && areOne(first, path))
      throw new Refusal(`${first} and ${path} would be one file on this disk. Rename one, or use --exclude.`);
  }
}

/** Tries two names in `scratch` if that is on the folder's disk, and otherwise in a passing folder on that disk. */
export function areOneFile(first: string, second: string, workspace: string, scratch: string): boolean {
  const near = nearestExisting(workspace);
  mkdirSync(scratch, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(
    join(lstatIfPresent(near)?.dev === lstatIfPresent(scratch)?.dev ? scratch : near, ".baton-"),
  );
  const probe = (path: string) => onDisk(folder, path.slice(path.lastIndexOf("/") + 1));
  try {
    writeFileSync(probe(first), "");
    return lstatIfPresent(probe(second)) !== undefined;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
