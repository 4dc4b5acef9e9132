/** A takeover from a phone's copy, which has only the files that the phone held, and no git history. */
import { isFile, same } from "../../agent/history/version";
import type { Manifest, ManifestFile } from "../../agent/transfer/manifest";
import type { ContentStore } from "../history/store/content-store";
import { isTimeToYield, yieldToLoop } from "../os/event-loop";
import { onDisk } from "../os/file-names";
import { lstatWithin, versionFromStats } from "../workspace/version";

export interface Patched {
  manifest: Manifest;
  /** Whether the folder will lack something that the task had. */
  isPartial: boolean;
}

function narrowed(manifest: Manifest, entries: ManifestFile[]): Manifest {
  const kept = new Set(entries.map(({ path }) => path));
  const lacking = manifest.entries.flatMap(({ path }) => (kept.has(path) ? [] : path));
  return { ...manifest, entries, git: undefined, stayed: [...manifest.stayed, ...lacking] };
}

const isHere = (store: ContentStore, { version }: ManifestFile): boolean => !isFile(version) || store.has(version);

/** For a folder that has what `base` describes, and so needs only what differs from that. */
export function onto(base: Manifest, manifest: Manifest, store: ContentStore): Patched {
  const had = new Map(base.entries.map(({ path, version }) => [path, version]));
  const entries = manifest.entries.filter(
    (file) => same(had.get(file.path) ?? null, file.version) || isHere(store, file),
  );
  const isPartial = entries.length < manifest.entries.length || !Bun.deepEquals(manifest.git, base.git);
  return { manifest: narrowed(manifest, entries), isPartial };
}

/** For a fresh folder. What the copy lacks is taken from the task's earlier folder here, as that has it now. */
export async function filledFrom(
  earlier: string,
  manifest: Manifest,
  changed: Set<string>,
  store: ContentStore,
): Promise<Patched> {
  const entries: ManifestFile[] = [];
  for (const file of manifest.entries) {
    if (isTimeToYield()) await yieldToLoop();
    const { path } = file;
    const stats = isFile(file.version) && !(changed.has(path) && isHere(store, file)) && lstatWithin(earlier, path);
    const version = stats && (await versionFromStats(onDisk(earlier, path), stats, (own) => store.addFile(own)));
    if (version && isFile(version)) entries.push({ path, version });
    else if (isHere(store, file)) entries.push(file);
  }
  return { manifest: narrowed(manifest, entries), isPartial: true };
}
