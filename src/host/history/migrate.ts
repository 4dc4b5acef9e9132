/**
 * Takes in the undo journal that versions 0.1.0 and 0.2.0 kept for each task, under its `snapshots` folder: `edits`,
 * `objects/`, and after a crash `step` and `baseline/`. Its `replaced/` stays, since users were told where that is.
 */
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { memoizeIn } from "../../../sync/memoize";
import { type Edit, fromOldEdit, net, OldEdit } from "../../agent/history/edits";
import { isFile, same, Version } from "../../agent/history/version";
import { isSecretPath } from "../../task/policy/paths";
import { trackedIn } from "../git/run-git";
import { covers, onDisk, withParents } from "../os/file-names";
import { ifPresent, readInto, textIfPresent } from "../os/fs";
import type { IgnoreFile } from "../workspace/ignore-file";
import { privacyIn } from "../workspace/scope";
import { lstatWithin, sha256, stampOf, versionFromStats } from "../workspace/version";
import { isIgnored, walk } from "../workspace/walk";
import type { Storage } from "./store/storage";
import { CRASH_GRACE_MS } from "./watch/marker";

const maybe = z.optional;
const Paths = z.array(z.string());
const Marker = z.object({ paths: maybe(Paths), also: maybe(Paths), omitted: Paths, isUnsure: maybe(z.boolean()) });
const Seen = z.object({ path: z.string(), version: Version, stamp: z.string(), offset: maybe(z.number()) });

/** Each line is a JSON array that ends in a tab. One that a crash cut short has none. */
function linesOf<T>(file: string, schema: z.ZodMiniType<T>): T[] {
  const lines = textIfPresent(file).split("\n");
  return lines.filter((line) => line.endsWith("\t")).flatMap((line) => z.array(schema).parse(JSON.parse(line)));
}

/** Stores every file of a folder in which they are named by their hashes. A damaged one gets another hash. */
export async function addObjects({ store }: Storage, folder: string): Promise<void> {
  const names = ifPresent(() => readdirSync(folder, { recursive: true, withFileTypes: true })) ?? [];
  for (const file of names.filter((name) => name.isFile())) await store.addFile(join(file.parentPath, file.name));
}

/** What a step had changed when a crash cut it short. */
async function crashedEdits(storage: Storage, journal: string, workspace: string): Promise<Edit[]> {
  const text = textIfPresent(join(journal, "step"));
  if (!text || !existsSync(join(journal, "baseline"))) return [];
  const { paths, also = [], omitted, isUnsure } = Marker.parse(JSON.parse(text));
  const deadline = statSync(join(journal, "step")).mtimeMs + CRASH_GRACE_MS;
  const known = new Map(linesOf(join(journal, "baseline/seen"), Seen).map((seen) => [seen.path, seen]));
  const unseen = new Set(omitted);
  const walked = paths ? [] : [...walk(workspace)].map(({ path }) => path).filter((path) => !covers(unseen, path));
  const edits: Edit[] = [];
  for (const path of new Set(paths ? withParents(paths) : [...known.keys(), ...walked, ...also])) {
    const { version: before = null, stamp, offset } = known.get(path) ?? {};
    const stats = lstatWithin(workspace, path);
    if ((stamp && stamp === stampOf(stats)) || isSecretPath(path)) continue;
    const after = await versionFromStats(onDisk(workspace, path), stats, (file) => storage.store.addFile(file));
    if (same(before, after)) continue;
    if (isFile(before) && offset !== undefined) {
      const bytes = Buffer.alloc(before.size);
      ifPresent(() => readInto(bytes, join(journal, "baseline/pack"), offset));
      storage.store.add(bytes);
    }
    const doubt = (stats?.ctimeMs ?? 0) > deadline ? "late" : isUnsure && "background";
    edits.push({ path, before, after, ...(doubt && { doubt }) });
  }
  return edits;
}

/** Those versions did not mark the edits of ignored files, which must not leave the device. */
async function ignoredAmong(workspace: string, edits: Edit[]): Promise<Set<string>> {
  const rules = new Map<string, IgnoreFile>();
  const ignored = new Set(edits.flatMap(({ path }) => (isIgnored(workspace, path, rules) ? path : [])));
  const tracked = ignored.size > 0 ? await trackedIn(workspace).catch(console.error) : undefined;
  return ignored.difference(new Set(tracked ?? []));
}

const underWay = new Map<string, Promise<void>>();

/** `workspace` is the task's latest folder on this device. A crash in the middle only makes it happen again. */
export async function migrateJournal(storage: Storage, task: string, workspace: string): Promise<void> {
  const journal = join(storage.home.task(task), "snapshots");
  if (!existsSync(join(journal, "objects"))) return;
  const migrate = async () => {
    await addObjects(storage, join(journal, "objects"));
    const logged = linesOf(join(journal, "edits"), OldEdit).map(fromOldEdit);
    const isPrivate = privacyIn(workspace, storage.home);
    // Those versions also recorded what programs wrote to a home folder's private files.
    const all = net([...logged, ...(await crashedEdits(storage, journal, workspace))]);
    const ignored = await ignoredAmong(workspace, all);
    const edits = all.map((edit): Edit => {
      if (isPrivate(edit.path)) return { ...edit, isLocal: true, doubt: "background" };
      return ignored.has(edit.path) ? { ...edit, isLocal: true } : edit;
    });
    const at = Math.round(ifPresent(() => statSync(join(journal, "edits")))?.mtimeMs ?? Date.now());
    const entry = { id: sha256(Buffer.from(journal)).slice(0, 16), kind: "step" as const, at, edits, changes: edits };
    const scope = { task, folder: workspace };
    storage.store.commit(() => edits.length > 0 && !storage.log.has(scope, entry.id) && storage.log.add(scope, entry));
    for (const name of ["baseline", "step", "edits", "objects"])
      rmSync(join(journal, name), { recursive: true, force: true });
  };
  await memoizeIn(underWay, journal, () => storage.using(migrate).finally(() => underWay.delete(journal)));
}
