/** Files over a link: small ones share a call, large ones take many, and none is kept unless its hash is right. */
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import type { Mesh } from "../../../sync/mesh";
import type { BlobRef } from "../../../sync/ports";
import { Count, Hash, TaskId } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device";
import { holds } from "../../task/ownership";
import type { Home } from "../home";
import { packObjects } from "./checkout";
import { ifPresent, readInto } from "./disk";
import { repositoryAt } from "./git";
import { journalOf } from "./journal";
import { MAX_WORKSPACE_BYTES, Manifest, ObjectId, offeredFile, stagingOf, versionsIn } from "./manifest";
import { onDisk } from "./names";
import { digest, filesAmong, MAX_FILES } from "./version";

const CALL_BYTES = 1024 * 1024;
const CALL_PIECES = 256;
const CALLS_IN_FLIGHT = 3;
const SERVING_MS = 60_000;

const Piece = z.object({ hash: Hash, offset: Count, length: Count });
type Piece = z.infer<typeof Piece>;
const OfOffer = z.object({ task: TaskId, manifest: Hash });
export type OfOffer = z.infer<typeof OfOffer>;

export const outgoingPack = (home: Home, task: string): string => join(stagingOf(home, task), "outgoing.pack");

interface Serving {
  workspace: string;
  manifest: Manifest;
  sources: Map<string, string | Buffer>;
  forget?: Timer;
}

/** Serves what an open offer names, to that offer's target and to no one else. */
export function serveFiles(mesh: Pick<Mesh, "handle">, home: Home, device: Device): void {
  const servings = new Map<string, Serving>();

  const servingFor = (link: Link, { task, manifest }: OfOffer): Promise<Serving> => {
    const refusal = new Refusal("Those files are not on offer to this device.");
    if (!device.shelf.summaries.has(task)) throw refusal;
    return device.shelf.with(task, ({ state }) => {
      const offer = state.handoff?.phase === "offered" ? state.handoff.offer : undefined;
      const workspace = state.term.environment?.body?.workspace;
      const isOffered = offer?.ctl.to === link.peer.key && offer.body?.manifest.hash === manifest;
      if (!isOffered || !workspace || !holds(state, device.key)) throw refusal;
      const serving = servings.get(offer.hash) ?? prepare(home, task, workspace, manifest);
      servings.set(offer.hash, serving);
      clearTimeout(serving.forget);
      serving.forget = setTimeout(() => servings.delete(offer.hash), SERVING_MS).unref();
      return serving;
    });
  };

  const Read = z.extend(OfOffer, { pieces: z.array(Piece).check(z.maxLength(CALL_PIECES)) });
  mesh.handle("files", Read, async (link, { pieces, ...offer }) => {
    const { sources } = await servingFor(link, offer);
    const size = pieces.reduce((sum, { length }) => sum + length, 0);
    if (size > CALL_BYTES) throw new Refusal(`A call may ask for at most ${CALL_BYTES} bytes.`);
    const bytes = new Uint8Array(size);
    let end = 0;
    for (const { hash, offset, length } of pieces) {
      const source = sources.get(hash);
      if (!source) throw new Refusal("That file is no part of the offer.");
      end += length;
      // What a vanished or shortened file leaves blank fails the target's check, which names the file.
      ifPresent(() => readInto(bytes.subarray(end - length, end), source, offset));
    }
    return { bytes };
  });

  const Commits = z.extend(OfOffer, { haves: z.array(ObjectId).check(z.maxLength(MAX_FILES)) });
  mesh.handle("commits", Commits, async (link, { haves, ...offer }) => {
    const { workspace, manifest, sources } = await servingFor(link, offer);
    const repository = repositoryAt(workspace);
    if (!repository || !manifest.git) throw new Refusal("The task's folder is not a repository.");
    const file = outgoingPack(home, offer.task);
    rmSync(file, { force: true });
    await packObjects(repository, manifest.git, haves, file);
    const pack = await digest(file);
    sources.set(pack.hash, file);
    return { value: pack };
  });
}

function prepare(home: Home, task: string, workspace: string, hash: string): Serving {
  const file = offeredFile(home, task, hash);
  const manifest = Manifest.parse(JSON.parse(readFileSync(file, "utf8")));
  const sources: Serving["sources"] = new Map([[hash, file]]);
  const { objects } = journalOf(home, task);
  for (const { path, version } of manifest.entries)
    if (version.kind === "file") sources.set(version.hash, onDisk(workspace, path));
  for (const { hash } of filesAmong(versionsIn(manifest.edits))) sources.set(hash, join(objects, hash));
  return { workspace, manifest, sources };
}

export interface Wanted extends BlobRef {
  name: string;
}

/** Has the owner pack the commits that `haves` do not lead to. */
export async function requestCommits(owner: Link, offer: OfOffer, haves: string[]): Promise<Wanted> {
  const { value } = await owner.call("commits", { value: { ...offer, haves } });
  const pack = z.object({ hash: Hash, size: Count }).parse(value);
  if (pack.size > MAX_WORKSPACE_BYTES)
    throw new Refusal(
      `The git history is over the limit of ${MAX_WORKSPACE_BYTES / 2 ** 30} GB. Use --dir with a clone.`,
    );
  return { ...pack, name: "The git history" };
}

/** Fetches into `objects`, by hash, each file that is not there yet. */
export async function download(owner: Link, offer: OfOffer, wanted: Wanted[], objects: string): Promise<void> {
  mkdirSync(objects, { recursive: true, mode: 0o700 });
  const missing = new Map(wanted.filter(({ hash }) => !existsSync(join(objects, hash))).map((one) => [one.hash, one]));
  refuseIfFull(objects, [...missing.values()]);
  const draft = join(objects, "incoming");
  let open: { descriptor: number; hasher: Bun.CryptoHasher } | undefined;

  const take = (pieces: Piece[], bytes: Uint8Array) => {
    let end = 0;
    for (const { hash, offset, length } of pieces) {
      end += length;
      const part = bytes.subarray(end - length, end);
      open ??= { descriptor: openSync(draft, "w", 0o600), hasher: new Bun.CryptoHasher("sha256") };
      writeFileSync(open.descriptor, part);
      open.hasher.update(part);
      const file = missing.get(hash);
      if (offset + length !== file?.size) continue;
      if (open.hasher.digest("hex") !== hash)
        throw new Refusal(`${file.name} changed on ${owner.peer.name} while it was being sent. Hand off again.`);
      closeSync(open.descriptor);
      open = undefined;
      renameSync(draft, join(objects, hash));
    }
  };

  const flying: (() => Promise<void>)[] = [];
  try {
    for (const pieces of callsFor(missing.values())) {
      const answer = owner.call("files", { value: { ...offer, pieces } });
      // Its failure is met when its turn comes, unless an earlier one has ended the download.
      answer.catch(() => {});
      if (flying.push(async () => take(pieces, (await answer).bytes)) >= CALLS_IN_FLIGHT) await flying.shift()?.();
    }
    for (const land of flying) await land();
  } finally {
    if (open) closeSync(open.descriptor);
  }
}

/** Each file is written twice: once staged, once in place. */
function refuseIfFull(folder: string, files: BlobRef[]): void {
  const { bavail, bsize } = statfsSync(folder);
  const short = 2 * files.reduce((sum, { size }) => sum + size, 0) - bavail * bsize;
  if (short > 0)
    throw new Refusal(`The disk is too full for the files. Free ${Math.ceil(short / 2 ** 20)} MB and retry.`);
}

function* callsFor(files: Iterable<BlobRef>): Generator<Piece[]> {
  let pieces: Piece[] = [];
  let room = CALL_BYTES;
  for (const { hash, size } of files) {
    let offset = 0;
    do {
      const length = Math.min(size - offset, room);
      pieces.push({ hash, offset, length });
      offset += length;
      room -= length;
      if (room > 0 && pieces.length < CALL_PIECES) continue;
      yield pieces;
      [pieces, room] = [[], CALL_BYTES];
    } while (offset < size);
  }
  if (pieces.length > 0) yield pieces;
}
