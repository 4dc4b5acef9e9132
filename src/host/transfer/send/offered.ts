/** Which contents a manifest names. A peer is served nothing else, though the store is shared by all tasks. */
import { notOnOffer } from "../../../agent/transfer/calls";
import { contentsOfPart, parseRoot, partsOf, type Root } from "../../../agent/transfer/manifest";
import type { Storage } from "../../history/store/storage";

/** Follows one task's manifests as one peer asks for them, and reads only the parts that are new. */
export class Offered {
  root: Root | undefined;
  private manifest = "";
  /** The parts of the present manifest. `isFiles`: its names are files in the folder, and not the task's entries. */
  private parts = new Map<string, { isFiles: boolean }>();
  /** For each part that has been read, the path that it gives each content. */
  private readonly names = new Map<string, Map<string, string>>();
  /** For each content, a part that names it. */
  private readonly places = new Map<string, string>();

  constructor(
    private readonly storage: Storage,
    private readonly task: string,
    private readonly peer: string,
  ) {}

  /** Throws unless the task has such a manifest here. */
  open(manifest: string): this {
    if (manifest === this.manifest) return this;
    const { store, log } = this.storage;
    const isOwn = log.pinned(this.task, "sent").lists.some(({ hash }) => hash === manifest);
    const bytes = isOwn ? store.read({ hash: manifest }) : undefined;
    if (!bytes) throw notOnOffer();
    const root = parseRoot(bytes);
    if (root.secrets && root.secrets.to !== this.peer) throw notOnOffer();
    const history = new Set(root.history.map(({ hash }) => hash));
    const hashes = [manifest, ...partsOf(root).map(({ hash }) => hash)];
    this.parts = new Map(hashes.map((hash) => [hash, { isFiles: !history.has(hash) }]));
    [this.manifest, this.root] = [manifest, root];
    for (const part of this.names.keys()) if (!this.parts.has(part)) this.names.delete(part);
    return this;
  }

  /** Undefined if the manifest does not name it. `path` is a file in the folder that had it. */
  find(hash: string): { path?: string } | undefined {
    if (this.parts.has(hash)) return {};
    for (const part of this.names.size < this.parts.size ? this.parts.keys() : [])
      if (!this.names.has(part)) this.read(part);
    const hinted = this.places.get(hash) ?? "";
    const part = this.names.has(hinted) ? hinted : this.parts.keys().find((each) => this.names.get(each)?.has(hash));
    return part ? { path: this.parts.get(part)?.isFiles ? this.names.get(part)?.get(hash) : undefined } : undefined;
  }

  private read(part: string): void {
    const bytes = this.storage.store.read({ hash: part });
    const contents = bytes ? contentsOfPart(bytes, part === this.manifest) : [];
    this.names.set(part, new Map(contents.map(({ hash, name }) => [hash, name])));
    if (this.parts.get(part)?.isFiles) for (const { hash } of contents) this.places.set(hash, part);
  }
}
