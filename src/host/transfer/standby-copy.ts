/** A standby's copy of a task's files: their contents by hash, and the git history as a run of packs. */
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Hash } from "../../../sync/record";
import { filesIn } from "../../agent/transfer/manifest";
import type { Named } from "../../agent/transfer/source";
import type { StoredManifest } from "../../agent/transfer/stored-manifest";
import { textIfPresent, writeAtomically } from "../os/fs";
import { hasObject } from "../workspace/objects";
import { same } from "../workspace/version";
import { ManifestStore } from "./manifest-store";
import type { Source } from "./receive/download";
import { rootsOf, tipsOf } from "./send/git";

/** The one before the latest stays whole too, in case a crash comes before the latest is on record. */
const COPIES = 2;
/** Past this many, the history is fetched again as one pack. */
const MAX_PACKS = 100;

/** `fromPhone`: it has only the contents that the phone held and this device's folder lacked, and no packs. */
const Copies = z.array(z.object({ manifest: Hash, packs: z.array(Hash), fromPhone: z.optional(z.boolean()) }));

async function worthCopying(phone: Source, list: StoredManifest, home: StoredManifest | undefined): Promise<Named[]> {
  const held = await phone.held();
  const own = new Map(home?.manifest.entries.map(({ path, version }) => [path, version]));
  const entries = list.manifest.entries.filter(({ path, version }) => !same(version, own.get(path) ?? null));
  const told = new Set(filesIn({ entries: [], edits: home?.manifest.edits ?? [] }).map(({ hash }) => hash));
  const forUndo = filesIn({ entries: [], edits: list.manifest.edits }).filter(({ hash }) => !told.has(hash));
  return [...filesIn({ entries, edits: [] }), ...forUndo].filter(({ hash }) => held.has(hash));
}

export class StandbyCopy {
  readonly objects: string;
  private readonly lists: ManifestStore;
  private readonly index: string;

  constructor(folder: string) {
    this.objects = join(folder, "objects");
    this.lists = new ManifestStore(join(folder, "lists"));
    this.index = join(folder, "copies.json");
  }

  /** The copies that are whole, latest first. */
  copies(): { list: StoredManifest; packs: string[]; fromPhone?: boolean }[] {
    return Copies.parse(JSON.parse(textIfPresent(this.index) || "[]")).flatMap(({ manifest, ...copy }) => {
      const list = this.lists.get(manifest);
      return list ? [{ ...copy, list }] : [];
    });
  }

  /** If it fails, the earlier copies are as they were. `home` is what the task left in its folder here. */
  async update(source: Source, home?: StoredManifest): Promise<void> {
    const earlier = this.copies().slice(0, COPIES - 1);
    const [last] = earlier;
    const list = await source.list(this.lists, last?.list ?? home);
    const fromPhone = source.owner.peer.kind === "phone" || undefined;
    if (list.hash === last?.list.hash && fromPhone === last.fromPhone) return;
    const isHere = (file: Named) => !last?.fromPhone || hasObject(this.objects, file);
    const had = last ? filesIn(last.list.manifest).filter(isHere) : [];
    const needed = new Set(had.map(({ hash }) => hash));
    const all = fromPhone ? await worthCopying(source, list, home) : filesIn(list.manifest);
    const fresh = all.filter(({ hash }) => !needed.has(hash));
    const changed = new Set(fresh.map(({ name }) => name));
    const before = new Map(had.filter(({ name }) => changed.has(name)).map(({ name, hash }) => [name, hash]));
    const wanted = fresh.map((file) => {
      const hash = before.get(file.name);
      return { ...file, earlier: hash && join(this.objects, hash) };
    });

    const [checkout, old] = [fromPhone ? undefined : list.manifest.git, last?.list.manifest.git];
    const isExtended =
      last && old && !last.fromPhone && last.packs.length < MAX_PACKS && `${old.shallow}` === `${checkout?.shallow}`;
    const packs = checkout && isExtended ? [...last.packs] : [];
    await source.download(wanted, this.objects);
    if (checkout && !(isExtended && `${rootsOf(old)}` === `${rootsOf(checkout)}`)) {
      const pack = await source.commits(isExtended ? tipsOf(old) : []);
      await source.download([pack], this.objects);
      packs.push(pack.hash);
    }

    const copies = [{ list, packs, fromPhone }, ...earlier].map(({ list: { hash }, ...copy }) => ({
      ...copy,
      manifest: hash,
    }));
    writeAtomically(this.index, JSON.stringify(copies));
    this.lists.prune([list.hash, last?.list.hash], 0);
    for (const hash of [...fresh.map((file) => file.hash), ...packs, ...(last?.packs ?? [])]) needed.add(hash);
    for (const name of readdirSync(this.objects)) if (!needed.has(name)) rmSync(join(this.objects, name));
  }
}
