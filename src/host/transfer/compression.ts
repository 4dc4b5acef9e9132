/** zstd for the answers of a transfer. The receiver chooses the level by how far away the owner is. */
import { zstdDecompressSync } from "node:zlib";
import type { Link } from "../../../sync/link";
import { decoded } from "../../../sync/refusal";
import { CALL_BYTES, MAX_LEVEL } from "../../agent/transfer/calls";

/** Within one building the link is about as fast as the quickest level. Beyond, bytes cost more than CPU time. */
const NEAR_MS = 8;
const QUICKEST = 1;
const SAMPLE_BYTES = 16 * 1024;

const near = new WeakSet<Link>();

/** Times a round trip, for `levelFor`. A busy computer can seem far away, so the quickest one counts. */
export function measure(link: Link): void {
  if (near.has(link)) return;
  const start = performance.now();
  void Promise.allSettled([link.call("ping", {})]).then(() => performance.now() - start < NEAR_MS && near.add(link));
}

export const levelFor = (link: Link): number => (near.has(link) ? QUICKEST : MAX_LEVEL);

/** The result is shorter than `bytes`, or else is `bytes`. */
export async function compressed(bytes: Uint8Array<ArrayBuffer>, level: number | undefined) {
  if (!level) return bytes;
  const sample = level === QUICKEST && bytes.length === CALL_BYTES && bytes.subarray(0, SAMPLE_BYTES);
  if (sample && Bun.zstdCompressSync(sample, { level }).length >= sample.length) return bytes;
  const smaller = await Bun.zstdCompress(bytes, { level });
  return smaller.length < bytes.length ? new Uint8Array(smaller) : bytes;
}

export const expanded = (bytes: Uint8Array, length: number): Uint8Array =>
  bytes.length >= length
    ? bytes
    : decoded("Compressed data", () => zstdDecompressSync(bytes, { maxOutputLength: length }));
