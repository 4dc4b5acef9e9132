/** What other tasks have done in a folder that a task was handed to. It is theirs, so the task does not carry it off. */
import type { Edit } from "../../../agent/history/edits";
import { type Copyable, isFile, isFolder, same, type Version } from "../../../agent/history/version";
import type { Manifest } from "../../../agent/transfer/manifest";
import type { Scope } from "../../history/store/log";
import type { Storage } from "../../history/store/storage";
import { readVersion } from "../../workspace/version";

/** While a path holds `version`, the manifest has `instead` for it, or nothing. */
export type Withheld = Map<string, { version: Version; instead?: Copyable }>;

/** Each path's last edit by another task, where that left it other than `reference` has it, and this task's next edit. */
function othersEdits({ log }: Storage, { task, folder }: Scope, reference: Pick<Manifest, "entries"> | undefined) {
  const last = new Map<string, { theirs: Edit; ours?: Edit; expected?: Copyable }>();
  for (const entry of log.entriesIn(folder).filter(({ kind }) => kind !== "other"))
    for (const edit of entry.edits) {
      const known = last.get(edit.path);
      if (entry.task !== task) last.set(edit.path, { theirs: edit });
      else if (known && entry.kind === "step" && edit.doubt !== "shared") known.ours ??= edit;
    }
  for (const { path, version } of last.size > 0 ? (reference?.entries ?? []) : []) {
    const known = last.get(path);
    if (known) known.expected = version;
  }
  return [...last.values()].filter(({ theirs, expected }) => !theirs.isLocal && !same(theirs.after, expected ?? null));
}

/** The files that the folder still holds as other tasks left them, and that `reference` has otherwise. */
export async function othersWorkIn(storage: Storage, scope: Scope, reference: Pick<Manifest, "entries"> | undefined) {
  const paths: string[] = [];
  for (const { theirs } of othersEdits(storage, scope, reference))
    if (
      ![theirs.before, theirs.after].some(isFolder) &&
      same(await readVersion(scope.folder, theirs.path), theirs.after)
    )
      paths.push(theirs.path);
  return paths.sort();
}

/** `arrival` is what the task came with. `mixed` are the files that it has changed on top of another task's change. */
export function withheldFrom(storage: Storage, scope: Scope, arrival: Manifest | undefined) {
  const [withheld, mixed]: [Withheld, string[]] = [new Map(), []];
  for (const { theirs, ours, expected } of othersEdits(storage, scope, arrival)) {
    if (!theirs.after || isFolder(theirs.after)) continue;
    const isServable = expected && (isFile(expected) ? storage.store.has(expected) : expected.kind === "link");
    if (ours && same(ours.before, theirs.after)) mixed.push(theirs.path);
    withheld.set(theirs.path, { version: theirs.after, instead: isServable ? expected : undefined });
  }
  return { withheld, mixed: mixed.sort() };
}
