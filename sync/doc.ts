/**
 * A task's Yjs document. It carries records and has no authority: it is built from stored rows alone, and a peer's
 * update is decoded into records but never applied.
 */
import * as Y from "yjs";
import type { Crypto } from "./ports";
import { type Entry, fromWire } from "./record";
import { decoded, Refusal } from "./refusal";

/** A long history crosses in parts, so that it fits in messages and neither device stops for long to take it. */
const PART_CHARS = 16 * 1024 * 1024;

/** Record n of a lane is always the item (clientOf(author), n), so all replicas build the same document. */
const clientOf = (author: string): number => Number.parseInt(author.slice(0, 12), 16);

export function docOf(entries: Entry[]): Y.Doc {
  const doc = new Y.Doc();
  extend(doc, entries, undefined);
  return doc;
}

/** The caller gives each lane's records once, in order. All go out as one update, which a peer commits whole. */
export function extend(doc: Y.Doc, entries: Entry[], origin: unknown): void {
  const own = doc.clientID;
  doc.transact(() => {
    for (const { author, seq, wire } of entries) {
      doc.clientID = clientOf(author);
      doc.getMap<string>(author).set(String(seq), wire);
    }
    // A provider looks its document's id up when it closes.
    doc.clientID = own;
  }, origin);
}

/**
 * If a peer with this state vector lacks more than one part's worth, a document that ends after the first part. It has
 * every lane's first record, since nothing is stored without the task's own.
 */
export function firstPart(entries: Entry[], stateVector: Uint8Array): Y.Doc | undefined {
  const held = decoded("A state vector", () => Y.decodeStateVector(stateVector));
  let room = PART_CHARS;
  const end = entries.findIndex(({ author, seq, row }) => {
    if (room < 0) return true;
    if (seq >= (held.get(clientOf(author)) ?? 0)) room -= row.envelope.length + (row.body?.length ?? 0);
    return false;
  });
  return end < 0 ? undefined : docOf(entries.filter(({ seq }, index) => index < end || seq === 0));
}

/** The records in an update, checked in all but their signatures. Its deletions are ignored. */
export function recordsIn(crypto: Crypto, update: Uint8Array): Entry[] {
  return decoded("An update", () => Y.decodeUpdate(update)).structs.map((struct) => {
    const [wire] = struct instanceof Y.Item ? struct.content.getContent() : [];
    if (typeof wire !== "string") throw new Refusal("An update holds something other than records.");
    return fromWire(crypto, wire);
  });
}
