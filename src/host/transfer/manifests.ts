/** Manifests in the device's store, and the last few of them parsed. */
import { Refusal } from "../../../sync/refusal";
import type { Content } from "../../agent/history/version";
import {
  contentsOfPart,
  type Manifest,
  type Named,
  parseManifest,
  partsOf,
  type Root,
} from "../../agent/transfer/manifest";
import type { Storage } from "../history/store/storage";

const REMEMBERED = 4;
const REMEMBERED_MS = 10 * 60_000;
/** Kept besides those that the task's history needs, for a standby that is a few steps behind. */
const RECENT = 8;

const remembered = new Map<string, Manifest>();
let forgetting: Timer | undefined;

export const manifestGone = () => new Refusal("The list of files is damaged or gone. Hand off again.", "changed");

export function readManifest({ store }: Storage, hash: string): Manifest {
  const read = (part: Pick<Content, "hash">) => {
    const bytes = store.read(part);
    if (!bytes) throw manifestGone();
    return bytes;
  };
  const root = read({ hash });
  const manifest = remembered.get(hash) ?? parseManifest(root, read);
  remembered.delete(hash);
  remembered.set(hash, manifest);
  for (const old of [...remembered.keys()].slice(0, -REMEMBERED)) remembered.delete(old);
  clearTimeout(forgetting);
  forgetting = setTimeout(() => remembered.clear(), REMEMBERED_MS).unref();
  return manifest;
}

/** One that is damaged or gone is only one less thing to compare with. */
export function findManifest(storage: Storage, hash: string | undefined): Manifest | undefined {
  try {
    return hash ? readManifest(storage, hash) : undefined;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** Pins a manifest for later handoffs to compare with. With `needed`, the older ones that it does not name are let go. */
export function keepManifest({ log }: Storage, task: string, manifest: Content, needed?: (string | undefined)[]): void {
  const older = log.pinned(task, "sent").lists.filter(({ hash }) => hash !== manifest.hash);
  const kept = older.filter(({ hash }, at) => !needed || at < RECENT || needed.includes(hash));
  log.pin(task, "sent", { lists: [{ hash: manifest.hash, size: manifest.size }, ...kept] });
}

/** What the parts name that `other` does not have too. */
export function contentsBeyond({ store }: Storage, root: Root | undefined, other: Root | undefined): Named[] {
  const shared = new Set(other && partsOf(other).map(({ hash }) => hash));
  return (root ? partsOf(root) : []).flatMap((part) => {
    const bytes = shared.has(part.hash) ? null : store.read(part);
    if (bytes === undefined) throw manifestGone();
    return bytes ? contentsOfPart(bytes) : [];
  });
}
