/**
 * A task's files in the browser's storage: the manifest that it arrived with, the changes made since, and as many of
 * the contents as the phone has taken. The manifest names every file, so one that never came here is no deletion.
 */
import * as z from "zod/mini";
import { concat, hex, text, utf8 } from "../../../sync/bytes";
import type { Bytes } from "../../../sync/ports";
import { Hash } from "../../../sync/record";
import { SerialQueue } from "../../../sync/serial-queue";
import { Edit, Entry, type LocalEntry, net, netOf } from "../../agent/history/edits";
import { parentsOf } from "../../agent/history/names";
import type { Content, Copyable } from "../../agent/history/version";
import { hashOf, type Manifest, type Named, parseManifest, parseRoot, partsOf } from "../../agent/transfer/manifest";
import { sealManifest } from "../../agent/transfer/manifest-builder";
import type { Remote } from "../../agent/transfer/source";
import type { Position } from "../../task/turns";
import { nobleCrypto } from "../platform/crypto";
import { type Database, type Writing, within, workspaceNames } from "../platform/database";

const NEW_FILE_MODE = 0o644;
/** Kept besides the latest, for a standby that is a few steps behind. */
const RECENT_LISTS = 4;

/**
 * A line of the workspace's log. The first names the manifest that arrived. `packed` marks the point at which a
 * manifest was built, to tell later which changes a takeover received.
 */
const Line = z.union([
  z.object({ offer: Hash, manifest: Hash, lender: Hash }),
  z.object({ edits: z.array(Edit), entry: z.optional(Entry) }),
  z.object({ packed: Hash }),
]);
type Line = z.infer<typeof Line>;

export interface StoredManifest extends Content {
  manifest: Manifest;
  /** The root and the parts of one that was made here, which are not stored. */
  parts?: Map<string, Bytes>;
}

export const newEntryId = (): string => hex(nobleCrypto.random(8));

export interface Arrival {
  offer: string;
  list: StoredManifest;
  /** The computer that the task came from, which has the files that the phone lacks. The log stores it by this name. */
  lender: string;
}

const digest = async (bytes: Bytes): Promise<string> =>
  hex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));

const editsIn = (lines: Line[]): Edit[] =>
  net(lines.flatMap((line) => ("edits" in line && line.entry?.kind !== "handoff" ? line.edits : [])));

export class Workspace {
  /** A mutex, for code that reads the files and then changes them. */
  readonly serial = new SerialQueue();
  arrival: Arrival | undefined;
  /** The present version of each path. A folder comes before its contents. */
  entries = new Map<string, Copyable>();
  /** The hashes of the contents that are stored here. */
  held = new Set<string>();
  private lines: Line[] = [];
  private packs: StoredManifest[] = [];
  private isPacked = false;
  private readonly files: string;
  private readonly log: string;

  private constructor(
    private readonly database: Database,
    readonly task: string,
  ) {
    ({ files: this.files, log: this.log } = workspaceNames(task));
  }

  static async open(database: Database, task: string): Promise<Workspace> {
    const workspace = new Workspace(database, task);
    const [keys, lines] = await Promise.all([
      database.read((db) => db.getAllKeys("blobs", within(workspace.files))),
      database.read((db) => db.getAll("blobs", within(workspace.log))),
    ]);
    workspace.held = new Set(keys.map(([, hash]) => hash));
    const log = lines.map((line) => Line.parse(JSON.parse(text(new Uint8Array(line)))));
    const [first] = log;
    const list = first && "manifest" in first ? await workspace.list(first.manifest) : undefined;
    if (first && "manifest" in first && list) workspace.begin({ ...first, list }, log);
    return workspace;
  }

  /** What changed here, or what did after the manifest `since` was made. */
  changes(since?: string): Edit[] {
    return editsIn(this.lines.slice(this.lines.findLastIndex((line) => "packed" in line && line.packed === since) + 1));
  }

  /** The entries that were made here. */
  localEntries(): LocalEntry[] {
    const entries = this.lines.flatMap((line) =>
      "edits" in line && line.entry ? { ...line.entry, edits: line.edits } : [],
    );
    const old = this.lines.flatMap((line) => ("edits" in line && !line.entry ? line.edits : []));
    if (old.length === 0) return entries;
    // Version 0.2.0 logged no turns. An entry without one holds all of the task's changes to its paths.
    const changes = net([...netOf(this.arrival?.list.manifest.history ?? []), ...old]);
    const id = hashOf(JSON.stringify(changes)).toString(16).padStart(16, "0");
    return [{ id, kind: "step", at: 0, changes, edits: net(old) }, ...entries];
  }

  /** All of the task's entries, oldest first. */
  history(): Entry[] {
    return [...(this.arrival?.list.manifest.history ?? []), ...this.localEntries()];
  }

  async read(hash: string): Promise<Bytes | undefined> {
    const made = this.packs.find(({ parts }) => parts?.has(hash))?.parts?.get(hash);
    if (made) return made;
    const buffer = await this.database.read((db) => db.get("blobs", [this.files, hash]));
    return buffer && new Uint8Array(buffer);
  }

  /** A manifest that arrived, or one lately made here. */
  async list(hash: string | undefined): Promise<StoredManifest | undefined> {
    const known = [this.arrival?.list, ...this.packs].find((list) => list && list.hash === hash);
    if (known || !hash) return known;
    const root = await this.read(hash);
    if (!root) return undefined;
    const hashes = partsOf(parseRoot(root)).map((part) => part.hash);
    const parts = await Promise.all(hashes.map((part) => this.read(part)));
    if (parts.includes(undefined)) return undefined;
    return {
      hash,
      size: root.length,
      manifest: parseManifest(root, (part) => parts[hashes.indexOf(part.hash)] ?? root),
    };
  }

  /** Fetches and stores the manifest on offer. */
  async fetchList({ hash, size }: Content, remote: Remote): Promise<StoredManifest | undefined> {
    await remote.manifest(size, { fetch: (files) => this.fetch(files, remote), read: (part) => this.read(part.hash) });
    return this.list(hash);
  }

  /** Those of the files that are not here, each content once. */
  missing(files: Named[]): Named[] {
    return [...new Map(files.map((file) => [file.hash, file])).values()].filter(({ hash }) => !this.held.has(hash));
  }

  /** Stores every file that arrives as the manifest has it, and only then throws for one that did not. */
  async fetch(files: Named[], remote: Remote): Promise<void> {
    let changed: Named | undefined;
    const wanted = this.missing(files).map((file) => ({ ...file, offset: 0, pieces: [] as Uint8Array[] }));
    const whole: typeof wanted = [];
    await remote.pull(wanted, {
      take(file, { offset, length }, bytes) {
        file.pieces.push(bytes);
        if (offset + length === file.size) whole.push(file);
      },
      flush: async () => {
        const checked = whole.splice(0).map(async (file) => {
          const bytes = concat(file.pieces.splice(0));
          return { file, bytes, isSound: (await digest(bytes)) === file.hash };
        });
        const arrived = await Promise.all(checked);
        await this.store(new Map(arrived.flatMap(({ file, bytes, isSound }) => (isSound ? [[file.hash, bytes]] : []))));
        changed ??= arrived.find(({ isSound }) => !isSound)?.file;
      },
    });
    if (changed) throw remote.changed(changed);
  }

  /**
   * Makes the staged manifest the workspace, in one transaction. Of the earlier changes here, `kept` stay, and
   * `replaced` can be brought back.
   */
  async arrive(
    arrival: Arrival,
    { kept, replaced }: Record<"kept" | "replaced", Edit[]>,
    { turn }: Position,
  ): Promise<void> {
    const { offer, lender, list } = arrival;
    const entry: Entry = { id: newEntryId(), kind: "step", turn, at: Date.now(), changes: kept };
    const lines: Line[] = [
      { offer, lender, manifest: list.hash },
      { edits: replaced, entry: { id: newEntryId(), kind: "handoff", at: entry.at, changes: [] } },
      { edits: kept, entry },
    ];
    await this.database.write(async (writing) => {
      await writing.objectStore("blobs").delete(within(this.log));
      await Promise.all(lines.map((line, at) => this.putLine(writing, line, at)));
    });
    this.begin(arrival, lines);
  }

  /** Stores the content and the log line in one transaction. Call it inside `serial`. */
  async write(path: string, bytes: Bytes, position: Position): Promise<void> {
    const before = this.entries.get(path) ?? null;
    const [hash, mode] = [await digest(bytes), before?.kind === "file" ? before.mode : NEW_FILE_MODE];
    const edits = this.withFolders([{ path, before, after: { kind: "file", hash, size: bytes.length, mode } }]);
    await this.apply(
      { id: newEntryId(), kind: "step", ...position, at: Date.now(), edits, changes: edits },
      new Map([[hash, bytes]]),
    );
  }

  /** Makes an entry's edits, in one transaction with the contents that they need. Call it inside `serial`. */
  async apply({ edits, ...entry }: LocalEntry, contents: Map<string, Bytes>): Promise<void> {
    await this.store(contents, { edits, entry });
    this.applyEdits(this.withFolders(edits));
  }

  /** Builds the manifest of the present files, deterministically. Call it inside `serial`. */
  async pack(): Promise<StoredManifest | undefined> {
    const { arrival } = this;
    if (!arrival || this.isPacked) return this.packs.at(-1);
    const { manifest } = arrival.list;
    const entries = [...this.entries].map(([path, version]) => ({ path, version }));
    const parts = new Map<string, Bytes>();
    const packed = { ...manifest, entries, history: this.history() };
    const root = sealManifest(packed, (bytes) => {
      const hash = nobleCrypto.hash(bytes);
      parts.set(hash, bytes);
      return { hash, size: bytes.length };
    });
    const list = { ...root, manifest: packed, parts };
    await this.store(new Map(), { packed: list.hash });
    this.packs = [...this.packs.slice(-RECENT_LISTS), list];
    this.isPacked = true;
    return list;
  }

  async clear(): Promise<void> {
    await this.database.write((writing) =>
      Promise.all([this.files, this.log].map((name) => writing.objectStore("blobs").delete(within(name)))),
    );
    this.held = new Set();
    this.begin(undefined, []);
  }

  private begin(arrival: Arrival | undefined, lines: Line[]): void {
    Object.assign(this, { arrival, lines, packs: [] });
    this.entries = new Map(arrival?.list.manifest.entries.map(({ path, version }) => [path, version]));
    for (const line of lines) if ("edits" in line) this.applyEdits(this.withFolders(line.edits));
  }

  private withFolders(edits: Edit[]): Edit[] {
    const folders = new Set(
      edits
        .flatMap(({ path, after }) => (after ? parentsOf(path) : []))
        .filter((path) => !this.entries.has(path) && !edits.some((edit) => edit.path === path)),
    );
    return [...[...folders].map((path): Edit => ({ path, before: null, after: { kind: "folder" } })), ...edits];
  }

  private applyEdits(edits: Edit[]): void {
    for (const { path, after } of edits) {
      if (!after) this.entries.delete(path);
      else if (after.kind !== "unkept") this.entries.set(path, after);
    }
    this.isPacked = false;
  }

  private async store(contents: Map<string, Bytes>, line?: Line): Promise<void> {
    if (contents.size === 0 && !line) return;
    await this.database.write((writing) => {
      const blobs = writing.objectStore("blobs");
      const puts = [...contents].map(([hash, bytes]) => blobs.put(bytes.slice().buffer, [this.files, hash]));
      return Promise.all([...puts, line && this.putLine(writing, line, this.lines.length)]);
    });
    for (const hash of contents.keys()) this.held.add(hash);
    if (line) this.lines.push(line);
  }

  private putLine(writing: Writing, line: Line, at: number): Promise<unknown> {
    const key = String(at).padStart(10, "0");
    return writing.objectStore("blobs").put(utf8(JSON.stringify(line)).buffer, [this.log, key]);
  }
}
