/** Answers a peer's calls for the manifest, files and commits of a task that this computer offers. */
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Link } from "../../../../sync/link";
import type { Mesh } from "../../../../sync/mesh";
import { Refusal } from "../../../../sync/refusal";
import type { Device } from "../../../agent/device/device";
import {
  admit,
  CALL_BYTES,
  Commits,
  Listing,
  noPartOfOffer,
  notOnOffer,
  type OfList,
  Read,
  readAdmitter,
} from "../../../agent/transfer/calls";
import { versionsIn } from "../../../agent/transfer/manifest";
import { differenceOf, type StoredManifest } from "../../../agent/transfer/stored-manifest";
import { PEER_CALLS } from "../../../task/messages/peer-calls";
import { repositoryAt } from "../../git/repository";
import type { Home } from "../../home/home";
import { onDisk } from "../../os/file-names";
import { ifPresent, readInto } from "../../os/fs";
import { journalOf } from "../../undo/journal";
import { digest, filesAmong, fingerprint } from "../../workspace/version";
import { stagingOf, sweepStaging } from "../staging";
import { packObjects, rootsOf } from "./git";
import { previewForPhone } from "./phone-preview";

const PACK_KEPT_MS = 10 * 60_000;
const FIRST_SWEEP_MS = 30_000;
const SWEEP_MS = 3_600_000;

export function serveFiles(mesh: Pick<Mesh, "handle">, home: Home, device: Device): void {
  const sources = new WeakMap<StoredManifest, Map<string, string | null>>();
  /** By file. A pack is kept for a while, because git need not make the same one again for a transfer that resumes. */
  const packs = new Map<string, { contents: string; hash: string; size: number; expiry: Timer }>();
  const packFor = (link: Link, task: string) => join(stagingOf(home, task).outgoing, link.peer.key);
  const buffer = new Uint8Array(CALL_BYTES);
  const admitRead = readAdmitter(device);
  const listOf = ({ task, manifest }: OfList): StoredManifest => {
    const list = stagingOf(home, task).lists.get(manifest);
    if (!list) throw notOnOffer();
    return list;
  };

  mesh.handle("list", Listing, async (link, { since, ...of }) => {
    await admit(device, link, of);
    return { bytes: Buffer.from(differenceOf(listOf(of), stagingOf(home, of.task).lists.get(since))) };
  });

  mesh.handle("luggage", PEER_CALLS.luggage.params, async (link, asked) => ({
    value: await previewForPhone(home, device, link, asked),
  }));

  mesh.handle("files", Read, async (link, of) => {
    const { workspace } = await admitRead(link, of);
    const list = listOf(of);
    const paths = sources.get(list) ?? pathsIn(list);
    sources.set(list, paths);
    const fileOf = (hash: string) => {
      const path = paths.get(hash);
      if (path) return onDisk(workspace, path);
      if (path === null) return join(journalOf(home, of.task).objects, hash);
      if (packs.get(packFor(link, of.task))?.hash === hash) return packFor(link, of.task);
      throw noPartOfOffer();
    };
    const held: number[] = [];
    let end = 0;
    for (const [at, piece] of of.pieces.entries()) {
      const part = buffer.subarray(end, end + piece.length);
      const file = fileOf(piece.hash);
      // What a vanished or shortened file leaves blank fails the caller's check, which names the file.
      part.fill(0, ifPresent(() => readInto(part, file, piece.offset)) ?? 0);
      if (piece.held && piece.held === fingerprint(part)) held.push(at);
      else end += part.length;
    }
    return { value: held, bytes: buffer.slice(0, end) };
  });

  mesh.handle("commits", Commits, async (link, { haves, ...of }) => {
    const { workspace } = await admit(device, link, of);
    const [repository, checkout] = [repositoryAt(workspace), listOf(of).manifest.git];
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
      const isInUse = () => device.taskCache.with(of.task, ({ state }) => state.handoff !== undefined);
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
function pathsIn({ manifest }: StoredManifest): Map<string, string | null> {
  const paths = new Map<string, string | null>();
  for (const { path, version } of manifest.entries) if (version.kind === "file") paths.set(version.hash, path);
  for (const { hash } of filesAmong(versionsIn(manifest.edits))) paths.set(hash, null);
  return paths;
}
