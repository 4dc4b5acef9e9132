/** Which stored contents are still in use. */
import { filesOf, type LocalEntry } from "../../agent/history/edits";
import { type Content, isFile } from "../../agent/history/version";
import { contentsOfPart, parseRoot, partsOf } from "../../agent/transfer/manifest";
import { MAX_PACKED_BYTES } from "./store/content-store";
import type { LoggedEntry } from "./store/log";
import type { Storage } from "./store/storage";
import { storedIndex } from "./watch/folder-index";
import type { Seen } from "./watch/seen";

/** Of a large file that one turn changes many times, its latest versions are kept up to this size in all. */
export const MAX_INTERMEDIATE_BYTES = 8 * 1024 * 1024;

/** What the folder held before the task wrote it: all that undo needs, and all that is the user's own. */
function originalsIn(entries: LocalEntry[]): Set<string> {
  const [originals, outputs] = [new Set<string>(), new Set<string>()];
  for (const { kind, changes, edits } of entries) {
    const all = [...changes, ...(changes === edits ? [] : edits)];
    for (const { before } of all) if (isFile(before) && !outputs.has(before.hash)) originals.add(before.hash);
    for (const { after } of kind === "step" ? changes : []) if (isFile(after)) outputs.add(after.hash);
  }
  return originals;
}

/** Large versions that a step made and a later step of the same turn replaced, but for the latest of them. */
function thinnedIn(entries: LocalEntry[]): Set<string> {
  const last = new Map<string, { turn?: string; version: Content }>();
  const [intermediate, needed] = [new Map<string, number>(), new Set<string>()];
  for (const { kind, turn, changes } of entries)
    for (const { path, before, after } of changes) {
      const made = last.get(path);
      const isWithinTurn =
        kind === "step" && isFile(before) && made?.turn === turn && made?.version.hash === before.hash;
      if (isWithinTurn && before.size > MAX_PACKED_BYTES) intermediate.set(before.hash, before.size);
      else for (const version of [isFile(before) ? before : undefined, made?.version]) needed.add(version?.hash ?? "");
      if (isFile(after)) last.set(path, { turn, version: after });
      else last.delete(path);
    }
  for (const { version } of last.values()) needed.add(version.hash);
  let room = MAX_INTERMEDIATE_BYTES;
  const thinned = [...intermediate].reverse().filter(([, size]) => {
    room -= size;
    return room < 0;
  });
  return new Set(thinned.map(([hash]) => hash)).difference(needed);
}

function contentsOfEntries(entries: LoggedEntry[]): Set<string> {
  const live = originalsIn(entries);
  const thinned = thinnedIn(entries);
  for (const { changes, edits } of entries.filter(({ isErased }) => !isErased))
    for (const version of [...filesOf(changes), ...edits.flatMap(({ before, merged = null }) => [before, merged])])
      if (isFile(version) && !thinned.has(version.hash)) live.add(version.hash);
  return live;
}

/** `loaded` has the indexes that are in memory, which are newer than the stored ones. */
export function liveContents(storage: Storage, loaded: Map<string, ReadonlyMap<string, Seen>>): Set<string> {
  const { store, log } = storage;
  const live = new Set<string>();
  for (const scope of log.scopes()) for (const hash of contentsOfEntries(log.allOf(scope))) live.add(hash);

  const stored = log.indexed().map(({ folder }) => folder);
  for (const folder of new Set([...stored, ...loaded.keys()])) {
    for (const { hash } of log.batchesOf(folder)) live.add(hash);
    // After a crash the stored index counts, so what it names stays too.
    for (const files of [loaded.get(folder), storedIndex(storage, folder)])
      for (const { copy, value } of files?.values() ?? []) if (copy === "store" && value) live.add(value);
  }
  for (const folder of new Set(log.scopes().map((scope) => scope.folder)))
    for (const { hash } of log.pendingIn(folder).flatMap(({ edits }) => filesOf(edits))) live.add(hash);

  const opened = new Set<string>();
  for (const { lists, copies, contents } of log.pins()) {
    for (const { hash } of contents) live.add(hash);
    for (const manifest of [...copies, ...lists]) {
      const bytes = store.read(manifest);
      const parts = bytes ? [manifest, ...partsOf(parseRoot(bytes))] : [];
      for (const { hash } of [manifest, ...parts]) live.add(hash);
      for (const part of copies.includes(manifest) ? parts : []) {
        const text = opened.has(part.hash) ? undefined : store.read(part);
        opened.add(part.hash);
        for (const { hash } of text ? contentsOfPart(text, part === manifest) : []) live.add(hash);
      }
    }
  }
  return live;
}
