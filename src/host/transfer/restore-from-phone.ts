/** A takeover from a phone's copy, which has only the files that the phone held, and no git history. */
import type { Manifest } from "../../agent/transfer/manifest";
import type { StoredManifest } from "../../agent/transfer/stored-manifest";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { onDisk } from "../os/file-names";
import { addObject, lacksObject } from "../workspace/objects";
import { readVersion, same } from "../workspace/version";

export interface Patched {
  list: StoredManifest;
  /** Whether the folder will lack something that the task had. */
  isPartial: boolean;
}

function narrowed(list: StoredManifest, entries: Manifest["entries"]): StoredManifest {
  const kept = new Set(entries.map(({ path }) => path));
  const { manifest } = list;
  const lacking = manifest.entries.flatMap(({ path }) => (kept.has(path) ? [] : path));
  return { ...list, manifest: { ...manifest, entries, git: undefined, stayed: [...manifest.stayed, ...lacking] } };
}

/** For a folder that has what `base` describes, and so needs only what differs from that. */
export function onto(base: StoredManifest | undefined, list: StoredManifest, objects: string): Patched {
  const had = new Map(base?.manifest.entries.map(({ path, version }) => [path, version]));
  const all = list.manifest.entries;
  const entries = all.filter(
    (entry) => same(had.get(entry.path) ?? null, entry.version) || !lacksObject(objects, entry.version),
  );
  const isPartial = entries.length < all.length || !Bun.deepEquals(list.manifest.git, base?.manifest.git);
  return { list: narrowed(list, entries), isPartial };
}

/** For a fresh folder. What the copy lacks is taken from the task's earlier folder here, as that has it now. */
export async function filledFrom(earlier: string, list: StoredManifest, objects: string): Promise<Patched> {
  const entries: Manifest["entries"] = [];
  for (const entry of list.manifest.entries) {
    if (isTimeToYield()) await yieldToLoop();
    if (!lacksObject(objects, entry.version)) {
      entries.push(entry);
      continue;
    }
    const version = await readVersion(earlier, entry.path);
    if (version?.kind === "file" && (await addObject(objects, version, onDisk(earlier, entry.path))))
      entries.push({ path: entry.path, version });
  }
  return { list: narrowed(list, entries), isPartial: true };
}
