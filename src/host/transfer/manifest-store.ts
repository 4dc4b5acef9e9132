/** Stores manifests on disk by hash, and keeps the last few parsed in memory. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "../../agent/transfer/manifest";
import { rebuild, type Sealed, type StoredManifest, seal, unseal } from "../../agent/transfer/stored-manifest";
import { nodeCrypto } from "../os/crypto";
import { writeAtomically } from "../os/fs";

const REMEMBERED_LISTS = 4;
const REMEMBERED_MS = 10 * 60_000;
/** Kept besides those that the history needs, for a standby that is a few steps behind. */
const RECENT_LISTS = 8;

const remembered = new Map<string, StoredManifest>();
let forgetting: Timer | undefined;

function remember(list: StoredManifest): StoredManifest {
  remembered.delete(list.hash);
  remembered.set(list.hash, list);
  for (const hash of [...remembered.keys()].slice(0, -REMEMBERED_LISTS)) remembered.delete(hash);
  clearTimeout(forgetting);
  forgetting = setTimeout(() => remembered.clear(), REMEMBERED_MS).unref();
  return list;
}

/** A folder of lists, each named by its hash. */
export class ManifestStore {
  constructor(private readonly folder: string) {}

  /** A file that does not have its name's hash is deleted, and counts as missing. */
  get(hash: string | undefined): StoredManifest | undefined {
    if (!hash || !existsSync(join(this.folder, hash))) return undefined;
    const known = remembered.get(hash);
    if (known) return remember(known);
    const bytes = readFileSync(join(this.folder, hash));
    if (nodeCrypto.hash(bytes) === hash) return remember(unseal(hash, bytes));
    rmSync(join(this.folder, hash));
    return undefined;
  }

  add(manifest: Manifest): StoredManifest {
    return this.store(seal(nodeCrypto, manifest));
  }

  receive(hash: string, json: string, earlier: StoredManifest | undefined): StoredManifest {
    return this.store(rebuild(nodeCrypto, hash, json, earlier));
  }

  /** Removes all but these and the latest few. */
  prune(needed: (string | undefined)[], recent = RECENT_LISTS): void {
    const others = readdirSync(this.folder).filter((name) => !needed.includes(name));
    const files = others.map((name) => join(this.folder, name));
    files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const file of files.slice(recent)) rmSync(file);
  }

  private store({ list, bytes }: Sealed): StoredManifest {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeAtomically(join(this.folder, list.hash), bytes);
    return remember(list);
  }
}
