/** Blobs between devices: served in pieces, fetched on demand, kept only if the hash is right. */
import * as z from "zod/mini";
import type { Link } from "./link";
import type { Mesh } from "./mesh";
import type { BlobRef, Blobs } from "./ports";
import { Count, Hash, TaskId } from "./record";
import { Refusal } from "./refusal";

const PIECE_BYTES = 512 * 1024;

export async function putBlob(blobs: Blobs, task: string, bytes: Uint8Array): Promise<BlobRef> {
  const writer = blobs.writer(task);
  await writer.write(bytes);
  return writer.close();
}

/** Copies from one task to another those of the blobs that this device holds. */
export async function copyBlobs(blobs: Blobs, from: string, to: string, refs: BlobRef[]): Promise<void> {
  for (const { hash } of refs) {
    const bytes = await blobs.read(from, hash);
    if (bytes) await putBlob(blobs, to, bytes);
  }
}

export function serveBlobs(mesh: Mesh, blobs: Blobs, shares: (task: string, peer: string) => boolean): void {
  mesh.handle(
    "blob",
    z.object({ task: TaskId, hash: Hash, offset: Count }),
    async (link, { task, hash, offset }) => {
      const bytes = shares(task, link.peer.key) ? await blobs.read(task, hash, offset, PIECE_BYTES) : undefined;
      if (!bytes) throw new Refusal(`${mesh.roster.self.name} does not hold that file.`);
      return { bytes };
    },
    "link",
  );
}

/** Makes sure that this device holds a blob, asking each link in turn. */
export async function fetchBlob(blobs: Blobs, links: Iterable<Link>, task: string, ref: BlobRef): Promise<void> {
  if (await blobs.read(task, ref.hash, 0, 0)) return;
  let failure: unknown = new Refusal("No device that holds that file is in reach.", "unreachable");
  for (const link of [...links]) {
    try {
      return await download(blobs, link, task, ref);
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

async function download(blobs: Blobs, link: Link, task: string, { hash, size }: BlobRef): Promise<void> {
  const writer = blobs.writer(task);
  try {
    for (let offset = 0; offset < size; offset += PIECE_BYTES)
      await writer.write((await link.call("blob", { value: { task, hash, offset } })).bytes);
  } catch (error) {
    await writer.abort();
    throw error;
  }
  if ((await writer.close(hash)).hash !== hash) throw new Refusal(`${link.peer.name} sent a damaged file.`);
}
