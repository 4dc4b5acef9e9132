/**
 * Manifests as they are stored and sent: one line for each path, so that a device that has an earlier one fetches and
 * checks only the lines that differ.
 */
import * as z from "zod/mini";
import { utf8 } from "../../../sync/bytes";
import type { Bytes, Crypto } from "../../../sync/ports";
import { Count } from "../../../sync/record";
import { decoded, Refusal } from "../../../sync/refusal";
import { linesOf, MAX_MANIFEST_BYTES, type Manifest, parseManifest } from "./manifest";

export interface StoredManifest {
  hash: string;
  size: number;
  lines: string[];
  manifest: Manifest;
}

/** Each part is a new line, or a run of the earlier list's lines: its start and its length. */
const Difference = z.array(z.union([z.string(), z.tuple([Count, Count])]));
type Difference = z.infer<typeof Difference>;

const tooLong = () =>
  new Refusal(`The list of files is over ${MAX_MANIFEST_BYTES >> 20} MB. Leave large folders out with --exclude.`);

/** A list with the bytes that its hash is of. */
export interface Sealed {
  list: StoredManifest;
  bytes: Bytes;
}

type Hashing = Pick<Crypto, "hash">;

function sealed(crypto: Hashing, lines: string[], manifestOf: (hash: string) => Manifest): Sealed {
  const bytes = utf8(lines.join("\n"));
  if (bytes.length > MAX_MANIFEST_BYTES) throw tooLong();
  const hash = crypto.hash(bytes);
  return { bytes, list: { hash, size: bytes.length, lines, manifest: manifestOf(hash) } };
}

export const seal = (crypto: Hashing, manifest: Manifest): Sealed => sealed(crypto, linesOf(manifest), () => manifest);

export function unseal(hash: string, bytes: Uint8Array): StoredManifest {
  const lines = new TextDecoder().decode(bytes).split("\n");
  return { hash, size: bytes.length, lines, manifest: parseManifest(lines) };
}

/** Rebuilds the list that `differenceOf` described. Throws unless it is sound, and is the one named. */
export function rebuild(crypto: Hashing, hash: string, json: string, earlier: StoredManifest | undefined): Sealed {
  const lines: string[] = [];
  let size = 0;
  for (const part of decoded("The list of files", () => Difference.parse(JSON.parse(json)))) {
    for (const line of typeof part === "string" ? [part] : (earlier?.lines.slice(part[0], part[0] + part[1]) ?? [])) {
      size += line.length + 1;
      if (size > MAX_MANIFEST_BYTES) throw tooLong();
      lines.push(line);
    }
  }
  return sealed(crypto, lines, (found) => {
    if (found !== hash) throw new Refusal("The list of files arrived damaged. Hand off again.");
    return parseManifest(lines, earlier);
  });
}

export function differenceOf({ lines }: StoredManifest, earlier: StoredManifest | undefined): string {
  const old = earlier?.lines ?? [];
  const places = new Map(old.map((line, at) => [line, at]));
  const parts: Difference = [];
  for (const line of lines) {
    const run = parts.at(-1);
    if (Array.isArray(run) && old[run[0] + run[1]] === line) run[1]++;
    else {
      const at = places.get(line);
      parts.push(at === undefined ? line : [at, 1]);
    }
  }
  return JSON.stringify(parts);
}
