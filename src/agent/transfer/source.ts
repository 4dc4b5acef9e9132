/** The fetching end of a transfer: small files share a call, and large ones take many. */
import * as z from "zod/mini";
import type { Link } from "../../../sync/link";
import { Count, Hash } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { Content } from "../history/version";
import { CALL_BYTES, CALL_PIECES, type OfList, type Piece } from "./calls";
import {
  MAX_MANIFEST_BYTES,
  MAX_WORKSPACE_BYTES,
  type Named,
  parseRoot,
  partsOf,
  type Root,
  tooLong,
} from "./manifest";

const CALLS_IN_FLIGHT = 6;

/** `offset` is how much of it is here already. */
type Begun = Named & { offset: number };

/** Where fetched files go. It must check each whole file by its hash. */
export interface Sink<F> {
  /** Takes a file's pieces in order. */
  take(file: F, piece: Piece, bytes: Uint8Array): void;
  /** Follows the pieces of each call. */
  flush?(): Promise<void>;
  /** What an earlier version here has at that place. If it is still the same, it does not travel. */
  own?(file: F, offset: number, length: number): { bytes: Uint8Array; hash: string } | undefined;
}

/** Where a manifest's root and parts go. */
export interface ManifestStore {
  /** Passes over those that it has. */
  fetch(files: Named[]): Promise<void>;
  read(content: Content): Uint8Array | undefined | Promise<Uint8Array | undefined>;
}

export class Remote {
  /** Whether it failed for a cause on the owner or on the way, so that a later try can use what has arrived. */
  isInterrupted = false;

  constructor(
    readonly owner: Link,
    readonly of: OfList,
  ) {}

  /** Fetches the manifest's root, and then those of its parts that this device lacks. */
  async manifest(size: number, store: ManifestStore): Promise<Root> {
    const named = (content: Content) => ({ ...content, name: "The list of files" });
    const content = { hash: this.of.manifest, size };
    if (size > MAX_MANIFEST_BYTES) throw tooLong();
    await store.fetch([named(content)]);
    const root = parseRoot((await store.read(content)) ?? new Uint8Array());
    await store.fetch(partsOf(root).map(named));
    return root;
  }

  /**
   * Has the owner pack the commits that `haves` do not lead to. `large` are the LFS objects that they point to. A small
   * pack comes with the answer, as `bytes`.
   */
  async commits(module: string, haves: string[]): Promise<{ pack: Named; large: Named[]; bytes: Uint8Array }> {
    const { value, bytes } = await this.call("commits", { haves, module: module || undefined });
    const { large, ...pack } = z.extend(Content, { large: z._default(z.array(Content), []) }).parse(value);
    if (large.reduce((sum, { size }) => sum + size, pack.size) > MAX_WORKSPACE_BYTES)
      throw new Refusal(
        `The git history is over the limit of ${MAX_WORKSPACE_BYTES / 2 ** 30} GB. Use --dir with a clone.`,
      );
    const named = large.map((object) => ({ ...object, name: `The LFS object ${object.hash}` }));
    return { pack: { ...pack, name: "The git history" }, large: named, bytes };
  }

  /** The contents that a phone holds itself, of those that its manifest names. */
  async held(): Promise<Set<string>> {
    return new Set(z.array(Hash).parse((await this.call("held", {})).value));
  }

  async pull<F extends Begun>(files: F[], sink: Sink<F>): Promise<void> {
    const total = files.reduce((sum, { size }) => sum + size, 0);
    let done = files.reduce((sum, { offset }) => sum + offset, 0);
    const flying: (() => Promise<void>)[] = [];
    for (const parts of callsFor(files, sink)) {
      const pieces = parts.map(({ piece }) => piece);
      const answer = this.call("files", { pieces, done, total, zstd: this.level() });
      // Its failure is met when its turn comes, unless an earlier one has ended the download.
      answer.catch(() => {});
      const land = async () => {
        const sent = await answer;
        const held = z.array(Count).parse(sent.value);
        const length = pieces.reduce((sum, piece, at) => sum + (held.includes(at) ? 0 : piece.length), 0);
        const bytes = this.expanded(sent.bytes, length);
        let end = 0;
        for (const [at, { file, piece, own }] of parts.entries()) {
          const isHeld = own && held.includes(at);
          if (!isHeld) end += piece.length;
          sink.take(file, piece, isHeld ? own : bytes.subarray(end - piece.length, end));
          done += piece.length;
        }
        await sink.flush?.();
      };
      if (flying.push(land) >= CALLS_IN_FLIGHT) await flying.shift()?.();
    }
    for (const land of flying) await land();
  }

  /** What to throw for a file that did not arrive as the manifest has it. */
  changed({ name }: Named): Refusal {
    this.isInterrupted = true;
    return new Refusal(`${name} changed on ${this.owner.peer.name} while it was being sent.`, "changed");
  }

  /** The level of zstd to ask for. A browser has none. */
  protected level(): number | undefined {
    return undefined;
  }

  protected expanded(bytes: Uint8Array, _length: number): Uint8Array {
    return bytes;
  }

  protected call(topic: string, params: object) {
    return this.owner.call(topic, { value: { ...this.of, ...params } }).catch((error) => {
      this.isInterrupted = true;
      throw error;
    });
  }
}

interface Part<F> {
  file: F;
  piece: Piece;
  /** What the earlier version has there. */
  own?: Uint8Array;
}

/** A file that fits in one call is never split. */
function* callsFor<F extends Begun>(files: F[], sink: Sink<F>): Generator<Part<F>[]> {
  let parts: Part<F>[] = [];
  let room = CALL_BYTES;
  for (const file of files) {
    let { offset } = file;
    do {
      const length = Math.min(file.size - offset, CALL_BYTES);
      if (length > room || parts.length === CALL_PIECES) {
        yield parts;
        [parts, room] = [[], CALL_BYTES];
      }
      const own = sink.own?.(file, offset, length);
      parts.push({ file, own: own?.bytes, piece: { hash: file.hash, offset, length, held: own?.hash } });
      offset += length;
      room -= length;
    } while (offset < file.size);
  }
  if (parts.length > 0) yield parts;
}
