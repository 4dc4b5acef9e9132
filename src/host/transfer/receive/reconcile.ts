/** Three-way comparison of a target folder: as the task left it, as it is now, and as the task has it. */
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../../sync/refusal";
import type { Manifest } from "../../../agent/transfer/manifest";
import { isTimeToYield, yieldToLoop } from "../../os/event-loop";
import { byPath, covers, folded, onDisk, parentOf, parentsOf } from "../../os/file-names";
import { lstatIfPresent, nearestExisting } from "../../os/fs";
import { type Edit, isFolder, lstatWithin, readVersion, same, type Version } from "../../workspace/version";

/** A path that both sides changed. `before` is the folder's version, and `after` the task's. */
export interface Conflict extends Edit {
  base: Version;
}

const versionsOf = (manifest: Manifest | undefined) =>
  new Map<string, Version>(manifest?.entries.map(({ path, version }) => [path, version]));

/** With no `base` the folder is foreign: all that it holds is the user's. What only the user changed always stays. */
export async function reconcile(workspace: string, manifest: Manifest, base?: Manifest, choice?: "keep" | "take") {
  const [theirs, was] = [versionsOf(manifest), versionsOf(base)];
  const [stayed, gone] = [new Set(manifest.stayed), new Set(manifest.gone)];
  let spellings: Map<string, string> | undefined;
  const edits = new Map<string, Edit>();
  const conflicts = new Map<string, Conflict>();
  const addConflict = (edit: Edit) => {
    conflicts.set(edit.path, { ...edit, base: was.get(edit.path) ?? null });
    if (choice === "take") edits.set(edit.path, edit);
    else edits.delete(edit.path);
  };
  // On a disk that ignores case, a renamed file's old name is still the file.
  const isRespelled = (path: string) => {
    spellings ??= new Map([...theirs.keys()].map((name) => [folded(name), name]));
    const respelled = spellings.get(folded(path));
    return respelled !== undefined && lstatWithin(workspace, respelled)?.ino === lstatWithin(workspace, path)?.ino;
  };

  const differing = manifest.entries.filter(({ path, version }) => !same(version, was.get(path) ?? null));
  // In a foreign folder, such as another clone, a file that is as the task first found it is no change of the user's.
  const originals = new Map(base ? [] : manifest.edits.map(({ path, before }) => [path, before]));
  const removed = manifest.edits.filter(({ before, after }) => !after && before?.kind !== "unkept");
  const deleted = (base?.entries ?? removed).filter(({ path }) => !theirs.has(path));
  const missing = new Set(lstatIfPresent(workspace) ? [] : [""]);
  for (const { path } of [...differing, ...deleted]) {
    if (isTimeToYield()) await yieldToLoop();
    const [after, old] = [theirs.get(path) ?? null, was.get(path) ?? null];
    if (!after && ((covers(stayed, path) && !gone.has(path)) || isRespelled(path))) continue;
    const before = missing.has(parentOf(path)) ? null : await readVersion(workspace, path);
    if (!before && isFolder(after)) missing.add(path);
    if (same(before, after)) continue;
    if (same(before, old) || same(before, originals.get(path) ?? old)) edits.set(path, { path, before, after });
    else addConflict({ path, before, after });
  }

  for (const edit of [...edits.values()]) {
    if (isTimeToYield()) await yieldToLoop();
    if (!edit.after || missing.has("")) continue;
    for (const path of parentsOf(edit.path)) {
      if (edits.has(path) || lstatWithin(workspace, path)?.isDirectory() !== false) continue;
      addConflict({ path, before: await readVersion(workspace, path), after: { kind: "folder" } });
      if (choice !== "take") edits.delete(edit.path);
    }
    if (!isFolder(edit.before)) continue;
    const inside = readdirSync(onDisk(workspace, edit.path), { recursive: true, encoding: "utf8" });
    if (inside.every((name) => edits.has(`${edit.path}/${name}`))) continue;
    if (choice === "take")
      throw new Refusal(
        `The task has a file where ${join(workspace, edit.path)} holds other files. Move it and retry.`,
      );
    addConflict(edit);
  }
  return { edits: [...edits.values()], conflicting: [...conflicts.values()].sort(byPath) };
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
