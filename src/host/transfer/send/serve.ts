/** Answers a peer's calls for the manifest, files and commits of a task that this computer offers. */
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Link } from "../../../../sync/link";
import type { Mesh } from "../../../../sync/mesh";
import { Refusal } from "../../../../sync/refusal";
import type { Device } from "../../../agent/device/device";
import type { Content } from "../../../agent/history/version";
import {
  admit,
  CALL_BYTES,
  Commits,
  News,
  noPartOfOffer,
  type OfList,
  type Piece,
  Read,
  readAdmitter,
} from "../../../agent/transfer/calls";
import { checkoutsIn, rootsOf } from "../../../agent/transfer/checkout";
import { PEER_CALLS } from "../../../task/messages/peer-calls";
import { repositoryAt } from "../../git/repository";
import { historyOf } from "../../history/history";
import type { Home } from "../../home/home";
import { onDisk } from "../../os/file-names";
import { ifPresent, readInto } from "../../os/fs";
import { digest, fingerprint, sha256 } from "../../workspace/version";
import { compressed } from "../compression";
import { whereIs } from "../find-folder";
import { migrateStaging } from "../migrate";
import { packObjects } from "../repository/pack";
import { stagingOf, sweepStaging } from "../staging";
import { newsSince } from "./news";
import { Offered } from "./offered";
import { previewForPhone } from "./phone-preview";

const PACK_KEPT_MS = 10 * 60_000;
const MAX_OFFERED = 16;
const FIRST_SWEEP_MS = 30_000;
const SWEEP_MS = 3_600_000;

interface Pack extends Content {
  /** What it was made of, and for whom. */
  contents: string;
  reader: string;
  /** The LFS objects that go with it, by hash. */
  large: Map<string, Content & { file: string }>;
  expiry: Timer;
}

export function serveFiles(mesh: Pick<Mesh, "handle">, home: Home, device: Device): void {
  /** For each link, the tasks that it has lately asked about. */
  const offers = new WeakMap<Link, Map<string, Offered>>();
  /** By file. A pack is kept for a while, because git need not make the same one again for a transfer that resumes. */
  const packs = new Map<string, Pack>();
  const readerOf = (link: Link, task: string) => `${task} ${link.peer.key}`;
  /** The file of a pack that was made for this peer, or of an LFS object that goes with one. */
  const packedFile = (reader: string, hash: string): string | undefined => {
    for (const [file, pack] of packs)
      if (pack.reader === reader && (pack.hash === hash || pack.large.has(hash)))
        return pack.large.get(hash)?.file ?? file;
    return undefined;
  };
  const buffer = new Uint8Array(CALL_BYTES);
  const admitRead = readAdmitter(device);
  const offeredTo = async (link: Link, { task, manifest }: OfList): Promise<Offered> => {
    await migrateStaging(historyOf(home), task);
    const lately = offers.getOrInsertComputed(link, () => new Map());
    const offered = lately.get(task) ?? new Offered(historyOf(home), task, link.peer.key);
    lately.delete(task);
    for (const old of [...lately.keys()].slice(0, -MAX_OFFERED)) lately.delete(old);
    lately.set(task, offered);
    return offered.open(manifest);
  };

  mesh.handle("phone-files", PEER_CALLS["phone-files"].params, async (link, asked) => ({
    value: await previewForPhone(home, device, link, asked),
  }));

  /** Leaves out the pieces that the caller has, and says which those are. */
  async function read(link: Link, of: OfList & { zstd?: number }, folder: string, pieces: Piece[]) {
    const workspace = whereIs(home, of.task, folder);
    const offered = await offeredTo(link, of);
    const { store } = historyOf(home);
    /** The store's copy is the surer one, since a later step cannot change it. */
    const readPiece = (part: Uint8Array, { hash, offset }: Piece): number => {
      const packed = packedFile(readerOf(link, of.task), hash);
      const found = packed ? {} : offered.open(of.manifest).find(hash);
      if (!found) throw noPartOfOffer();
      const large = packed ?? store.largeFile(hash);
      const stored = large ? undefined : store.read({ hash });
      if (stored) return stored.copy(part, 0, Math.min(offset, stored.length));
      const file = large ?? (found.path && onDisk(workspace, found.path));
      return (file && ifPresent(() => readInto(part, file, offset))) || 0;
    };
    const held: number[] = [];
    let end = 0;
    for (const [at, piece] of pieces.entries()) {
      const part = buffer.subarray(end, end + piece.length);
      // What a vanished or shortened file leaves blank fails the caller's check, which names the file.
      part.fill(0, readPiece(part, piece));
      if (piece.held && piece.held === fingerprint(part)) held.push(at);
      else end += part.length;
    }
    return { value: held, bytes: await compressed(buffer.slice(0, end), of.zstd) };
  }

  mesh.handle(
    "files",
    Read,
    async (link, of) => read(link, of, (await admitRead(link, of)).workspace, of.pieces),
    "execute",
  );

  mesh.handle(
    "news",
    News,
    async (link, of) => {
      const { workspace } = await admit(device, link, of);
      const { root } = (await offeredTo(link, of)).open(of.manifest);
      const history = historyOf(home);
      const manifest = { hash: of.manifest, size: history.store.sizeOf(of.manifest) ?? 0 };
      const contents = root ? newsSince(history, of.task, manifest, root, of.since) : [];
      const pieces = contents.map(({ hash, size }) => ({ hash, offset: 0, length: size }));
      return { value: contents.map(({ size }) => size), bytes: (await read(link, of, workspace, pieces)).bytes };
    },
    "execute",
  );

  mesh.handle(
    "commits",
    Commits,
    async (link, { haves, module = "", ...of }) => {
      const workspace = whereIs(home, of.task, (await admit(device, link, of)).workspace);
      const checkout = checkoutsIn((await offeredTo(link, of)).root?.git).get(module);
      const repository = checkout && repositoryAt(join(workspace, module));
      if (!repository)
        throw new Refusal(
          `The task's commits were in ${join(workspace, module)} on ${device.self.card.name}, which is gone. Put it back, or give --dir a clone that has them.`,
        );
      const reader = readerOf(link, of.task);
      const file = join(stagingOf(home, of.task).outgoing, sha256(Buffer.from(`${reader} ${module}`)));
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
        const objects = await packObjects(repository, checkout, haves, file);
        const isInUse = () => device.taskCache.with(of.task, ({ state }) => state.handoff !== undefined);
        const expire = async () => ((await isInUse()) ? expiry.refresh() : drop());
        const expiry: Timer = setTimeout(expire, PACK_KEPT_MS).unref();
        const large = new Map(objects.map((object) => [object.hash, object]));
        pack = { contents, reader, large, ...(await digest(file)), expiry };
        packs.set(file, pack);
      }
      const large = [...pack.large.values()].map(({ hash, size }) => ({ hash, size }));
      const bytes = pack.size <= CALL_BYTES ? readFileSync(file) : undefined;
      return { value: { hash: pack.hash, size: pack.size, large }, bytes };
    },
    "execute",
  );

  const sweep = () =>
    sweepStaging(home, device, Date.now()).catch((error) => device.platform.report("clearing staged files", error));
  setTimeout(sweep, FIRST_SWEEP_MS).unref();
  setInterval(sweep, SWEEP_MS).unref();
}
