/** The owner's end of a transfer. It serves what an offer names to its target, and the task's files to its standby. */
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import { Count, Hash, TaskId } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device";
import { progressBar } from "../../task/live";
import { holds } from "../../task/ownership";
import type { Home } from "../home";
import { packObjects, rootsOf } from "./checkout";
import { ifPresent, readInto } from "./disk";
import { repositoryAt } from "./git";
import { journalOf } from "./journal";
import { differenceOf, type List } from "./lists";
import { ObjectId, versionsIn } from "./manifest";
import { onDisk } from "./names";
import { stagingOf, sweepStaging } from "./staging";
import { digest, filesAmong, MAX_FILES, sha256 } from "./version";

export const CALL_BYTES = 1024 * 1024;
export const CALL_PIECES = 256;
const PACK_KEPT_MS = 10 * 60_000;
const PROGRESS_MS = 100;
const FIRST_SWEEP_MS = 30_000;
const SWEEP_MS = 3_600_000;

/** `held` is the hash of what the caller has at that place in an earlier version. A piece that matches is not sent. */
const Piece = z.object({ hash: Hash, offset: Count, length: Count, held: z.optional(Hash) });
export type Piece = z.infer<typeof Piece>;
const OfList = z.object({ task: TaskId, manifest: Hash });
export type OfList = z.infer<typeof OfList>;

const Read = z.extend(OfList, { pieces: z.array(Piece).check(z.maxLength(CALL_PIECES)), done: Count, total: Count });
const Commits = z.extend(OfList, { haves: z.array(ObjectId).check(z.maxLength(MAX_FILES)) });

export function serveFiles(mesh: Pick<Mesh, "handle">, home: Home, device: Device): void {
  const sources = new WeakMap<List, Map<string, string | null>>();
  /** By file. A pack is kept for a while, because git need not make the same one again for a transfer that resumes. */
  const packs = new Map<string, { contents: string; hash: string; size: number; expiry: Timer }>();
  const packFor = (link: Link, task: string) => join(stagingOf(home, task).outgoing, link.peer.key);
  const buffer = new Uint8Array(CALL_BYTES);
  let shownAt = 0;

  const admit = (link: Link, { task, manifest }: OfList) => {
    const refusal = () => new Refusal("Those files are not on offer to this device.");
    if (!device.shelf.summaries.has(task)) throw refusal();
    return device.shelf.with(task, ({ state }) => {
      const open = state.handoff?.phase === "offered" ? state.handoff.offer : undefined;
      const offer = open?.ctl.to === link.peer.key && open.body?.manifest.hash === manifest ? open : undefined;
      const mayRead = holds(state, device.key) && (offer || state.standby === link.peer.key);
      const list = mayRead && stagingOf(home, task).lists.get(manifest);
      const workspace = state.term.environment?.body?.workspace;
      if (!list || !workspace) throw refusal();
      return { list, workspace, offer };
    });
  };

  mesh.handle("list", z.extend(OfList, { since: z.optional(Hash) }), async (link, { since, ...of }) => {
    const { list } = await admit(link, of);
    return { bytes: Buffer.from(differenceOf(list, stagingOf(home, of.task).lists.get(since))) };
  });

  mesh.handle("files", Read, async (link, { pieces, done, total, ...of }) => {
    const { list, workspace, offer } = await admit(link, of);
    if (pieces.reduce((sum, { length }) => sum + length, 0) > CALL_BYTES)
      throw new Refusal(`A call may ask for at most ${CALL_BYTES} bytes.`);
    if (offer && done > 0 && performance.now() - shownAt > PROGRESS_MS) {
      shownAt = performance.now();
      const text = progressBar(done, total);
      void device.stream({ task: of.task, after: offer.hash, source: "progress", offset: 0, text });
    }
    const paths = sources.get(list) ?? pathsIn(list);
    sources.set(list, paths);
    const fileOf = (hash: string) => {
      const path = paths.get(hash);
      if (path) return onDisk(workspace, path);
      if (path === null) return join(journalOf(home, of.task).objects, hash);
      if (packs.get(packFor(link, of.task))?.hash === hash) return packFor(link, of.task);
      throw new Refusal("That file is no part of the offer.");
    };
    const held: number[] = [];
    let end = 0;
    for (const [at, piece] of pieces.entries()) {
      const part = buffer.subarray(end, end + piece.length);
      const file = fileOf(piece.hash);
      // What a vanished or shortened file leaves blank fails the caller's check, which names the file.
      part.fill(0, ifPresent(() => readInto(part, file, piece.offset)) ?? 0);
      if (piece.held && piece.held === sha256(part)) held.push(at);
      else end += part.length;
    }
    return { value: held, bytes: buffer.slice(0, end) };
  });

  mesh.handle("commits", Commits, async (link, { haves, ...of }) => {
    const { list, workspace } = await admit(link, of);
    const [repository, checkout] = [repositoryAt(workspace), list.manifest.git];
    if (!repository || !checkout) throw new Refusal("The task's folder is not a repository.");
    const file = packFor(link, of.task);
    const contents = JSON.stringify([rootsOf(checkout), haves]);
    const drop = () => {
      clearTimeout(packs.get(file)?.expiry);
      packs.delete(file);
      rmSync(file, { force: true });
    };
    let pack = packs.get(file);
    if (pack?.contents !== contents || !existsSync(file)) {
      drop();
      mkdirSync(stagingOf(home, of.task).outgoing, { recursive: true, mode: 0o700 });
      await packObjects(repository, checkout, haves, file);
      const isInUse = () => device.shelf.with(of.task, ({ state }) => state.handoff !== undefined);
      const expire = async () => ((await isInUse()) ? expiry.refresh() : drop());
      const expiry: Timer = setTimeout(expire, PACK_KEPT_MS).unref();
      pack = { contents, ...(await digest(file)), expiry };
      packs.set(file, pack);
    }
    return { value: { hash: pack.hash, size: pack.size } };
  });

  const sweep = () =>
    sweepStaging(home, device, Date.now()).catch((error) => device.platform.report("clearing staged files", error));
  setTimeout(sweep, FIRST_SWEEP_MS).unref();
  setInterval(sweep, SWEEP_MS).unref();
}

/** Where each content is in the folder. Null: the journal has a copy, which a later step cannot change. */
function pathsIn({ manifest }: List): Map<string, string | null> {
  const paths = new Map<string, string | null>();
  for (const { path, version } of manifest.entries) if (version.kind === "file") paths.set(version.hash, path);
  for (const { hash } of filesAmong(versionsIn(manifest.edits))) paths.set(hash, null);
  return paths;
}
