/** A standby's copy of a task's files: their contents by hash, and the git history as a run of packs. */
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Hash } from "../../../sync/record";
import type { List } from "../../agent/transfer/list";
import { filesIn } from "../../agent/transfer/manifest";
import { rootsOf, tipsOf } from "./checkout";
import { textIn, writeWhole } from "./disk";
import { Lists } from "./lists";
import type { Source } from "./transfer";

/** The one before the latest stays whole too, in case a crash comes before the latest is on record. */
const COPIES = 2;
/** Past this many, the history is fetched again as one pack. */
const MAX_PACKS = 100;

const Copies = z.array(z.object({ manifest: Hash, packs: z.array(Hash) }));

export class Mirror {
  readonly objects: string;
  private readonly lists: Lists;
  private readonly index: string;

  constructor(folder: string) {
    this.objects = join(folder, "objects");
    this.lists = new Lists(join(folder, "lists"));
    this.index = join(folder, "copies.json");
  }

  /** The copies that are whole, latest first. */
  copies(): { list: List; packs: string[] }[] {
    return Copies.parse(JSON.parse(textIn(this.index) || "[]")).flatMap(({ manifest, packs }) => {
      const list = this.lists.get(manifest);
      return list ? [{ list, packs }] : [];
    });
  }

  /** If it fails, the earlier copies are as they were. */
  async update(source: Source): Promise<void> {
    const earlier = this.copies().slice(0, COPIES - 1);
    const [last] = earlier;
    const list = await source.list(this.lists, last?.list);
    if (list.hash === last?.list.hash) return;
    const had = last ? filesIn(last.list.manifest) : [];
    const needed = new Set(had.map(({ hash }) => hash));
    const fresh = filesIn(list.manifest).filter(({ hash }) => !needed.has(hash));
    const changed = new Set(fresh.map(({ name }) => name));
    const before = new Map(had.filter(({ name }) => changed.has(name)).map(({ name, hash }) => [name, hash]));
    const wanted = fresh.map((file) => {
      const hash = before.get(file.name);
      return { ...file, earlier: hash && join(this.objects, hash) };
    });

    const [checkout, old] = [list.manifest.git, last?.list.manifest.git];
    const isExtended = last && old && last.packs.length < MAX_PACKS && `${old.shallow}` === `${checkout?.shallow}`;
    const packs = checkout && isExtended ? [...last.packs] : [];
    await source.download(wanted, this.objects);
    if (checkout && !(isExtended && `${rootsOf(old)}` === `${rootsOf(checkout)}`)) {
      const pack = await source.commits(isExtended ? tipsOf(old) : []);
      await source.download([pack], this.objects);
      packs.push(pack.hash);
    }

    const copies = [{ list, packs }, ...earlier].map((copy) => ({ manifest: copy.list.hash, packs: copy.packs }));
    writeWhole(this.index, JSON.stringify(copies));
    this.lists.prune([list.hash, last?.list.hash], 0);
    for (const hash of [...fresh.map((file) => file.hash), ...packs, ...(last?.packs ?? [])]) needed.add(hash);
    for (const name of readdirSync(this.objects)) if (!needed.has(name)) rmSync(join(this.objects, name));
  }
}
