/**
 * A standby's copy of a task's files: a manifest whose contents are pinned in the store, and the git history as a run
 * of packs. Tasks from one folder share both.
 */
import * as z from "zod/mini";
import { Content, same } from "../../agent/history/version";
import { checkoutsIn, rootsOf, tipsOf } from "../../agent/transfer/checkout";
import { filesIn, type Manifest, type Named, parseRoot, type Root, secretsOf } from "../../agent/transfer/manifest";
import { entriesSince } from "../../agent/transfer/settlement";
import type { Storage } from "../history/store/storage";
import { contentsBeyond, readManifest } from "./manifests";
import type { Source } from "./receive/download";

/** Past this many, the history is fetched again as one pack. */
const MAX_PACKS = 100;

/** A pack of the workspace's repository or of a submodule, with the LFS objects that go with it. */
const Pack = z.extend(Content, { module: z.optional(z.string()), large: z.optional(z.array(Content)) });

/** `fromPhone`: it has only the contents that the phone held and this device's folder lacked, and no packs. */
const Copy = z.object({ manifest: Content, packs: z.array(Pack), fromPhone: z.optional(z.boolean()) });
type Copy = z.infer<typeof Copy>;

/**
 * The whole copies, latest first. The one before the latest stays too, in case a crash comes before the latest is on
 * record. `source` names the device and the folder that they are of.
 */
const Copies = z._default(z.object({ source: z.string(), copies: z.array(Copy) }), { source: "", copies: [] });
type Copies = z.infer<typeof Copies>;

export const copiesOf = ({ log }: Storage, task: string): Copy[] =>
  Copies.parse(log.pinned(task, "standby").note).copies;

/** The hash of its manifest, if it is of that device and folder. */
export function latestCopyOf({ log }: Storage, task: string, source: string): string | undefined {
  const note = Copies.parse(log.pinned(task, "standby").note);
  return note.source === source ? note.copies[0]?.manifest.hash : undefined;
}

/** `partial` is a copy that is being fetched. Call it inside a commit. */
export function saveCopies({ log }: Storage, task: string, note: Copies, partial?: Copy): void {
  const all = [...note.copies, ...(partial ? [partial] : [])];
  const copies = all.map(({ manifest }) => manifest);
  log.pin(task, "standby", {
    copies,
    contents: all.flatMap(({ packs }) => packs.flatMap(({ hash, size, large = [] }) => [{ hash, size }, ...large])),
    note,
  });
}

async function worthCopying(phone: Source, manifest: Manifest, home: Manifest | undefined): Promise<Named[]> {
  const held = await phone.held();
  const own = new Map(home?.entries.map(({ path, version }) => [path, version]));
  const entries = manifest.entries.filter(({ path, version }) => !same(version, own.get(path) ?? null));
  return filesIn({ entries, history: entriesSince(manifest.history, home?.history) }).filter(({ hash }) =>
    held.has(hash),
  );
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
  const root = await owner.fetchManifest(manifest, pin, start?.copy.manifest.hash);

  const fresh = fromPhone
    ? await worthCopying(owner, readManifest(storage, manifest.hash), home)
    : [...contentsBeyond(storage, root, start?.root), ...secretsOf(root)];
  const lacking = fresh.filter((file) => !store.has(file));
  const replaced = lacking.some(owner.isCompared) ? contentsBeyond(storage, start?.root, root) : [];
  const before = new Map(replaced.map(({ name, hash }) => [name, hash]));
  await owner.download(lacking.map((file) => ({ ...file, earlier: store.largeFile(before.get(file.name) ?? "") })));

  const [checkouts, olds] = [checkoutsIn(fromPhone ? undefined : root.git), checkoutsIn(start?.root.git)];
  copy.packs = copy.packs.filter(({ module = "" }) => checkouts.has(module));
  for (const [path, checkout] of checkouts) {
    const [old, others] = [olds.get(path), copy.packs.filter(({ module = "" }) => module !== path)];
    const isExtended =
      old && copy.packs.length - others.length < MAX_PACKS && `${old.shallow}` === `${checkout.shallow}`;
    if (isExtended && `${rootsOf(old)}` === `${rootsOf(checkout)}`) continue;
    await owner.fetchObjects(path, isExtended ? tipsOf(old) : [], (pack, large) => {
      copy.packs = [...(isExtended ? copy.packs : others), { ...pack, module: path || undefined, large }];
      pin();
    });
  }
  store.commit(() => saveCopies(storage, task, { source, copies: [copy, ...earlier.slice(0, 1)] }));
}
