/** Three-way comparison of a target folder: as the task left it, as it is now, and as the task has it. */
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { isTimeToRest, rest } from "./disk";
import type { Manifest } from "./manifest";
import { covers, folded, onDisk, parentsOf } from "./names";
import { type Edit, isFolder, look, same, statsIn, statsOf, type Version } from "./version";

const versionsOf = (manifest: Manifest | undefined) =>
  new Map<string, Version>(manifest?.entries.map(({ path, version }) => [path, version]));

/** With no `base` the folder is foreign: all that it holds is the user's. What only the user changed always stays. */
export async function reconcile(workspace: string, manifest: Manifest, base?: Manifest, choice?: "keep" | "take") {
  const [theirs, was] = [versionsOf(manifest), versionsOf(base)];
  const [stayed, gone] = [new Set(manifest.stayed), new Set(manifest.gone)];
  const spellings = new Map([...theirs.keys()].map((path) => [folded(path), path]));
  const edits = new Map<string, Edit>();
  const conflicts = new Set<string>();
  const contested = (edit: Edit) => {
    conflicts.add(edit.path);
    if (choice === "take") edits.set(edit.path, edit);
    else edits.delete(edit.path);
  };
  // On a disk that ignores case, a renamed file's old name is still the file.
  const isRespelled = (path: string) => {
    const twin = spellings.get(folded(path));
    return twin !== undefined && statsIn(workspace, twin)?.ino === statsIn(workspace, path)?.ino;
  };

  for (const path of new Set([...theirs.keys(), ...was.keys()])) {
    if (isTimeToRest()) await rest();
    const [after, old] = [theirs.get(path) ?? null, was.get(path) ?? null];
    if (same(after, old) || (!after && ((covers(stayed, path) && !gone.has(path)) || isRespelled(path)))) continue;
    const before = await look(workspace, path);
    if (same(before, after)) continue;
    if (same(before, old)) edits.set(path, { path, before, after });
    else contested({ path, before, after });
  }

  for (const edit of [...edits.values()]) {
    if (isTimeToRest()) await rest();
    if (!edit.after) continue;
    for (const path of parentsOf(edit.path)) {
      if (edits.has(path) || statsIn(workspace, path)?.isDirectory() !== false) continue;
      contested({ path, before: await look(workspace, path), after: { kind: "folder" } });
      if (choice !== "take") edits.delete(edit.path);
    }
    if (!isFolder(edit.before)) continue;
    const inside = readdirSync(onDisk(workspace, edit.path), { recursive: true, encoding: "utf8" });
    if (inside.every((name) => edits.has(`${edit.path}/${name}`))) continue;
    if (choice === "take")
      throw new Refusal(
        `The task has a file where ${join(workspace, edit.path)} holds other files. Move it and retry.`,
      );
    contested(edit);
  }
  return { edits: [...edits.values()], contested: [...conflicts].sort() };
}

/** Refuses two names that this device's disk would take for one. It tries them in `scratch`. */
export function refuseCollisions({ entries }: Manifest, scratch: string): void {
  const names = Map.groupBy(entries, ({ path }) => folded(path));
  for (const [first, ...others] of names.values()) {
    if (!first || others.length === 0) continue;
    const probe = (path: string) => onDisk(scratch, path.slice(path.lastIndexOf("/") + 1));
    writeFileSync(probe(first.path), "");
    const twin = others.find(({ path }) => probe(path) !== probe(first.path) && statsOf(probe(path)));
    rmSync(probe(first.path));
    if (twin) throw new Refusal(`${first.path} and ${twin.path} would be one file on this disk. Rename one of them.`);
  }
}
