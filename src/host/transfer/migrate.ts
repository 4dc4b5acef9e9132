/** Takes in what versions 0.1.0 and 0.2.0 kept for a task's transfers: `lists`, a standby's `mirror`, and staged files. */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { memoizeIn } from "../../../sync/memoize";
import { Hash } from "../../../sync/record";
import type { Content } from "../../agent/history/version";
import type { History } from "../history/history";
import { addObjects } from "../history/migrate";
import { ifPresent, textIfPresent } from "../os/fs";
import { keepManifest } from "./manifests";
import { planOf } from "./receive/apply";
import { discard, stagingOf } from "./staging";
import { saveCopies } from "./standby-copy";

const OldCopies = z.array(z.object({ manifest: Hash, packs: z.array(Hash), fromPhone: z.optional(z.boolean()) }));

const underWay = new Map<string, Promise<void>>();

async function migrate(history: History, task: string): Promise<void> {
  const { home, store, log } = history;
  const { folder, incoming } = stagingOf(home, task);
  const [lists, mirror] = [join(folder, "lists"), join(folder, "mirror")];
  const manifests: Content[] = [];
  for (const name of ifPresent(() => readdirSync(lists)) ?? []) manifests.push(await store.addFile(join(lists, name)));
  await addObjects(history, mirror);
  const work = planOf(home, task)?.work;
  for (const name of work ? ["objects", "folders"] : []) await addObjects(history, join(incoming, name));

  const contentOf = (hash: string) => ({ hash, size: store.sizeOf(hash) ?? 0 });
  const copies = OldCopies.parse(JSON.parse(textIfPresent(join(mirror, "copies.json")) || "[]"));
  store.commit(() => {
    for (const manifest of manifests) keepManifest(history, task, manifest);
    const converted = copies.map((copy) => ({
      ...copy,
      manifest: contentOf(copy.manifest),
      packs: copy.packs.map(contentOf),
    }));
    if (copies.length > 0) saveCopies(history, task, { source: "", copies: converted });
    const contents = work?.edits.flatMap(({ after }) => (after?.kind === "file" ? after : []));
    if (work) log.pin(task, "incoming", { copies: manifests, contents });
  });
  await Promise.all([lists, mirror].map(discard));
}

export async function migrateStaging(history: History, task: string): Promise<void> {
  const { folder } = stagingOf(history.home, task);
  if (!["lists", "mirror"].some((name) => existsSync(join(folder, name)))) return;
  await memoizeIn(underWay, folder, () =>
    history.using(() => migrate(history, task)).finally(() => underWay.delete(folder)),
  );
}
