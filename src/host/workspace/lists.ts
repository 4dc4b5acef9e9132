/**
 * Manifests as they are stored and sent: one line for each path, so that a device that has an earlier one fetches and
 * checks only the lines that differ.
 */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Count } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { writeWhole } from "./disk";
import { linesOf, MAX_MANIFEST_BYTES, type Manifest, parseManifest } from "./manifest";

const REMEMBERED_LISTS = 4;
const REMEMBERED_MS = 10 * 60_000;
/** Kept besides those that the history needs, for a standby that is a few steps behind. */
const RECENT_LISTS = 8;

export interface List {
  hash: string;
  size: number;
  lines: string[];
  manifest: Manifest;
}

/** Each part is a new line, or a run of the earlier list's lines: its start and its length. */
const Difference = z.array(z.union([z.string(), z.tuple([Count, Count])]));
type Difference = z.infer<typeof Difference>;

const remembered = new Map<string, List>();
let forgetting: Timer | undefined;

function remember(list: List): List {
  remembered.delete(list.hash);
  remembered.set(list.hash, list);
  for (const hash of [...remembered.keys()].slice(0, -REMEMBERED_LISTS)) remembered.delete(hash);
  clearTimeout(forgetting);
  forgetting = setTimeout(() => remembered.clear(), REMEMBERED_MS).unref();
  return list;
}

const tooLong = () =>
  new Refusal(`The list of files is over ${MAX_MANIFEST_BYTES >> 20} MB. Leave large folders out with --exclude.`);

/** A folder of lists, each named by its hash. */
export class Lists {
  constructor(private readonly folder: string) {}

  get(hash: string | undefined): List | undefined {
    if (!hash || !existsSync(join(this.folder, hash))) return undefined;
    const known = remembered.get(hash);
    if (known) return remember(known);
    const bytes = readFileSync(join(this.folder, hash));
    const lines = bytes.toString().split("\n");
    return remember({ hash, size: bytes.length, lines, manifest: parseManifest(lines) });
  }

  add(manifest: Manifest): List {
    const lines = linesOf(manifest);
    return this.store(lines, () => manifest);
  }

  /** Rebuilds the list that `differenceOf` described, and keeps it only if it is sound and is the one named. */
  receive(hash: string, json: string, earlier: List | undefined): List {
    const lines: string[] = [];
    let size = 0;
    for (const part of Difference.parse(JSON.parse(json))) {
      for (const line of typeof part === "string" ? [part] : (earlier?.lines.slice(part[0], part[0] + part[1]) ?? [])) {
        size += line.length + 1;
        if (size > MAX_MANIFEST_BYTES) throw tooLong();
        lines.push(line);
      }
    }
    return this.store(lines, (found) => {
      if (found !== hash) throw new Refusal("The list of files arrived damaged. Hand off again.");
      return parseManifest(lines, earlier);
    });
  }

  /** Removes all but these and the latest few. */
  prune(needed: (string | undefined)[], recent = RECENT_LISTS): void {
    const others = readdirSync(this.folder).filter((name) => !needed.includes(name));
    const files = others.map((name) => join(this.folder, name));
    files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const file of files.slice(recent)) rmSync(file);
  }

  private store(lines: string[], manifestOf: (hash: string) => Manifest): List {
    const bytes = Buffer.from(lines.join("\n"));
    if (bytes.length > MAX_MANIFEST_BYTES) throw tooLong();
    const hash = Bun.CryptoHasher.hash("sha256", bytes, "hex");
    const list = { hash, size: bytes.length, lines, manifest: manifestOf(hash) };
    const file = join(this.folder, hash);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    if (existsSync(file)) utimesSync(file, new Date(), new Date());
    else writeWhole(file, bytes);
    return remember(list);
  }
}

export function differenceOf({ lines }: List, earlier: List | undefined): string {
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
