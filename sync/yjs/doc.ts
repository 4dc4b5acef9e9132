/**
 * A task's Yjs document. It carries records and has no authority: it is built from stored rows alone, and a peer's
 * update is decoded into records but never applied. It holds a record only while that is being sent, so a long history
 * is not in memory twice.
 */
import * as Y from "yjs";
import type { Crypto } from "../ports";
import { type Entry, fromWire, toWire } from "../record";
import { decoded, Refusal } from "../refusal";
import type { Replica } from "../replica";

/** A long history crosses in parts, so that neither device stops for long, or needs much room, to take it. */
const PART_CHARS = 2 * 1024 * 1024;

/** Record n of a lane is always the item (clientOf(author), n), so all replicas build the same document. */
const clientOf = (author: string): number => Number.parseInt(author.slice(0, 12), 16);

/** Leaves only the number of a lane's records, as Yjs does for what it has collected. */
function collect(doc: Y.Doc, author: string, count: number): void {
  const client = clientOf(author);
  doc.share.delete(author);
  if (count > 0) doc.store.clients.set(client, [new Y.GC(Y.createID(client, 0), count)]);
}

/** Gives the document the replica's state vector, and none of its records. */
export function keepOnlyCounts(doc: Y.Doc, { lanes }: Replica): void {
  for (const [author, lane] of lanes) collect(doc, author, lane.length);
}

/** Each lane may start at any record. */
export function docOf(entries: Entry[]): Y.Doc {
  const doc = new Y.Doc();
  for (const [author, [first]] of Map.groupBy(entries, (entry) => entry.author)) collect(doc, author, first?.seq ?? 0);
  extend(doc, entries, undefined);
  return doc;
}

/** The caller gives each lane's records once, in order. All go out as one update, which a peer commits whole. */
export function extend(doc: Y.Doc, entries: Entry[], origin: unknown): void {
  const own = doc.clientID;
  doc.transact(() => {
    for (const { author, seq, row } of entries) {
      doc.clientID = clientOf(author);
      doc.getMap<string>(author).set(String(seq), toWire(row));
    }
    // A provider looks its document's id up when it closes.
    doc.clientID = own;
  }, origin);
}

/**
 * The first part of what a peer with this state vector lacks, in the order of storing. It has every lane's first record,
 * since nothing is stored without the task's own.
 */
export function firstPart({ entries, lanes }: Replica, stateVector: Uint8Array): { part: Entry[]; isLast: boolean } {
  const vector = decoded("A state vector", () => Y.decodeStateVector(stateVector));
  const held = new Map([...lanes.keys()].map((author) => [author, vector.get(clientOf(author)) ?? 0]));
  const next = [...lanes].flatMap(([author, lane]) => lane[held.get(author) ?? 0] ?? []);
  const start = Math.min(entries.length, ...next.map((entry) => entries.lastIndexOf(entry)));
  const lacking = entries.slice(start).filter(({ author, seq }) => seq >= (held.get(author) ?? 0));
  let room = PART_CHARS;
  const part = lacking.filter(({ seq, row }) => {
    if (room < 0) return seq === 0;
    room -= row.envelope.length + (row.body?.length ?? 0);
    return true;
  });
  return { part, isLast: part.length === lacking.length };
}

/** The records in an update, checked in all but their signatures. Its deletions are ignored. */
export function recordsIn(crypto: Crypto, update: Uint8Array): Entry[] {
  return decoded("An update", () => Y.decodeUpdate(update)).structs.map((struct) => {
    const [wire] = struct instanceof Y.Item ? struct.content.getContent() : [];
    if (typeof wire !== "string") throw new Refusal("An update holds something other than records.");
    return fromWire(crypto, wire);
  });
}
