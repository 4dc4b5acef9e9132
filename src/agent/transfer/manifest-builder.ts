/** Builds a manifest, and builds it again after a change at the cost of the parts that the change touched. */
import { utf8 } from "../../../sync/bytes";
import type { Bytes } from "../../../sync/ports";
import type { Edit, Entry } from "../history/edits";
import { type Content, type Copyable, isFile, type Version } from "../history/version";
import { type Heading, hashOf, MAX_MANIFEST_BYTES, type Manifest, tooLong } from "./manifest";

/** A part of the task's history is closed once it is this long. */
const HISTORY_PART_CHARS = 8192;

/** Stores a part or a root, and returns its hash and size. */
export type Keep = (bytes: Bytes) => Content;

/** Keys come in one order, so that the same file is the same line on every device. An owner or ACL stays behind. */
function portable<V extends Version>(version: V) {
  if (isFile(version))
    return { kind: "file", hash: version.hash, size: version.size, mode: version.mode, erased: version.erased };
  return version?.kind === "folder" ? { kind: "folder", mode: version.mode } : version;
}

const portableEdit = ({ path, before, after, doubt }: Edit) => ({
  path,
  before: portable(before),
  after: portable(after),
  doubt,
});

/** About the square root of the number of files, which keeps both the root and each part small. */
const partCountFor = (files: number): number => 4 ** Math.round(Math.log2(Math.max(1, files)) / 4);

export class ManifestBuilder {
  /** Each file's line, in the part that the hash of its path chooses. */
  private shards: { lines: Map<string, string>; kept?: Content }[] = [{ lines: new Map() }];
  private count = 0;
  private readonly closed: { text: string; kept?: Content }[] = [];
  private open = "";

  set(path: string, version: Copyable | undefined): void {
    const shard = this.shards[hashOf(path) % this.shards.length];
    const line = version && JSON.stringify({ path, version: portable(version) });
    if (!shard || shard.lines.get(path) === line) return;
    this.count -= shard.lines.size;
    if (line) shard.lines.set(path, line);
    else shard.lines.delete(path);
    this.count += shard.lines.size;
    shard.kept = undefined;
  }

  addEntry({ id, kind, step, turn, at, changes }: Entry): void {
    if (changes.length === 0) return;
    this.open += (this.open && "\n") + JSON.stringify({ id, kind, step, turn, at, changes: changes.map(portableEdit) });
    if (this.open.length < HISTORY_PART_CHARS) return;
    this.closed.push({ text: this.open });
    this.open = "";
  }

  /** The same files and entries give the same root. */
  seal({ stayed, mixed, git, mode, included, ignores, secrets, setup }: Heading, keep: Keep): Content {
    if (this.shards.length !== partCountFor(this.count)) this.reshard();
    const kept = (part: { kept?: Content }, text: () => string) => {
      part.kept ??= keep(utf8(text()));
      return part.kept;
    };
    const filled = this.shards.filter(({ lines }) => lines.size > 0);
    const files = filled.map((shard) => kept(shard, () => [...shard.lines.values()].sort().join("\n")));
    const history = [...this.closed, ...(this.open ? [{ text: this.open }] : [])].map((part) =>
      kept(part, () => part.text),
    );
    if ([...files, ...history].reduce((sum, { size }) => sum + size, 0) > MAX_MANIFEST_BYTES) throw tooLong();
    return keep(utf8(JSON.stringify({ stayed, mixed, git, mode, included, ignores, secrets, setup, files, history })));
  }

  private reshard(): void {
    const old = this.shards;
    this.shards = Array.from({ length: partCountFor(this.count) }, () => ({ lines: new Map() }));
    for (const { lines } of old)
      for (const [path, line] of lines) this.shards[hashOf(path) % this.shards.length]?.lines.set(path, line);
  }
}

export function sealManifest({ entries, history, ...heading }: Manifest, keep: Keep): Content {
  const builder = new ManifestBuilder();
  for (const { path, version } of entries) builder.set(path, version);
  for (const entry of history) builder.addEntry(entry);
  return builder.seal(heading, keep);
}
