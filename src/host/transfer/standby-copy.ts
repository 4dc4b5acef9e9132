/**
 * A standby's copy of a task's files: a manifest whose contents are pinned in the store, and the git history as a run
 * of packs. Tasks from one folder share both.
 */
import * as z from "zod/mini";
import { Content, same } from "../../agent/history/version";
import {
  contentsOfPart,
  filesIn,
  type Manifest,
  type Named,
  parseRoot,
  partsOf,
  type Root,
} from "../../agent/transfer/manifest";
import { entriesSince } from "../../agent/transfer/settlement";
import type { Storage } from "../history/store/storage";
import { manifestGone, readManifest } from "./manifests";
import type { Source } from "./receive/download";
import { rootsOf, tipsOf } from "./send/git";

/** Past this many, the history is fetched again as one pack. */
const MAX_PACKS = 100;

/** `fromPhone`: it has only the contents that the phone held and this device's folder lacked, and no packs. */
const Copy = z.object({ manifest: Content, packs: z.array(Content), fromPhone: z.optional(z.boolean()) });
type Copy = z.infer<typeof Copy>;

/**
 * The whole copies, latest first. The one before the latest stays too, in case a crash comes before the latest is on
 * record. `source` names the device and the folder that they are of.
 */
const Copies = z._default(z.object({ source: z.string(), copies: z.array(Copy) }), { source: "", copies: [] });
type Copies = z.infer<typeof Copies>;

export const copiesOf = ({ log }: Storage, task: string): Copy[] =>
  Copies.parse(log.pinned(task, "standby").note).copies;

/** `partial` is a copy that is being fetched. Call it inside a commit. */
export function saveCopies({ log }: Storage, task: string, note: Copies, partial?: Copy): void {
  const all = [...note.copies, ...(partial ? [partial] : [])];
  const copies = all.map(({ manifest }) => manifest);
  log.pin(task, "standby", { copies, contents: all.flatMap(({ packs }) => packs), note });
}

async function worthCopying(phone: Source, manifest: Manifest, home: Manifest | undefined): Promise<Named[]> {
  const held = await phone.held();
  const own = new Map(home?.entries.map(({ path, version }) => [path, version]));
  const entries = manifest.entries.filter(({ path, version }) => !same(version, own.get(path) ?? null));
  return filesIn({ entries, history: entriesSince(manifest.history, home?.history) }).filter(({ hash }) =>
    held.has(hash),
  );
}

/** What the parts name that `other` does not have too. */
function contentsBeyond({ store }: Storage, root: Root | undefined, other: Root | undefined): Named[] {
  const shared = new Set(other && partsOf(other).map(({ hash }) => hash));
  return (root ? partsOf(root) : []).flatMap((part) => {
    const bytes = shared.has(part.hash) ? null : store.read(part);
    if (bytes === undefined) throw manifestGone();
    return bytes ? contentsOfPart(bytes) : [];
  });
}

/** A whole copy of the same folder to go on from: this task's, or else another's. */
function startingPoint(storage: Storage, task: string, source: string): { copy: Copy; root: Root } | undefined {
  const others = () => storage.log.pins("standby").map(({ note }) => Copies.parse(note));
  const [copy] =
    copiesOf(storage, task).length > 0
      ? copiesOf(storage, task)
      : (others().find((other) => other.source === source && other.copies.length > 0)?.copies ?? []);
  const bytes = copy && !copy.fromPhone && storage.store.read(copy.manifest);
  return bytes ? { copy, root: parseRoot(bytes) } : undefined;
}

/**
 * Fetches what the copy lacks of a manifest. If that fails, the earlier copies are as they were. `home` is what the
 * task left in its folder here.
 */
export async function updateCopy(storage: Storage, owner: Source, manifest: Content, source: string, home?: Manifest) {
  const { task } = owner.of;
  const { store } = storage;
  const earlier = copiesOf(storage, task);
  const fromPhone = owner.owner.peer.kind === "phone" || undefined;
  if (earlier[0]?.manifest.hash === manifest.hash && earlier[0].fromPhone === fromPhone) return;
  const start = fromPhone ? undefined : startingPoint(storage, task, source);
  const copy: Copy = { manifest, packs: start?.copy.packs ?? [], fromPhone };
  const pin = () => store.commit(() => saveCopies(storage, task, { source, copies: earlier }, copy));
  const root = await owner.fetchManifest(manifest, pin);

  const fresh = fromPhone
    ? await worthCopying(owner, readManifest(storage, manifest.hash), home)
    : contentsBeyond(storage, root, start?.root);
  const lacking = fresh.filter((file) => !store.has(file));
  const replaced = lacking.some(owner.isCompared) ? contentsBeyond(storage, start?.root, root) : [];
  const before = new Map(replaced.map(({ name, hash }) => [name, hash]));
  await owner.download(lacking.map((file) => ({ ...file, earlier: store.largeFile(before.get(file.name) ?? "") })));

  const [checkout, old] = [fromPhone ? undefined : root.git, start?.root.git];
  const isExtended = old && copy.packs.length < MAX_PACKS && `${old.shallow}` === `${checkout?.shallow}`;
  if (!checkout || !isExtended) copy.packs = [];
  if (checkout && !(isExtended && `${rootsOf(old)}` === `${rootsOf(checkout)}`)) {
    const pack = await owner.commits(isExtended ? tipsOf(old) : []);
    copy.packs = [...copy.packs, { hash: pack.hash, size: pack.size }];
    pin();
    await owner.download([pack]);
  }
  store.commit(() => saveCopies(storage, task, { source, copies: [copy, ...earlier.slice(0, 1)] }));
}
