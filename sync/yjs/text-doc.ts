/**
 * Texts that several devices edit at once: named `Y.Text`s in one document. They carry no authority. Replicas exchange
 * the document's whole state, which is small and holds no deleted text, so no order of arrival leaves a gap.
 */
import * as Y from "yjs";
import type { Bytes } from "../ports";
import { decoded, Refusal } from "../refusal";
import { Signal } from "../signal";

/** A document whose state is larger stays on its device until it has shrunk. */
export const MAX_SHARED_BYTES = 256 * 1024;

/** A change, in the form that `Y.Text` takes and reports. */
export type Delta = { retain?: number; delete?: number; insert?: unknown }[];

export interface TextChange {
  name: string;
  /** Where a position in the text before the change, such as the caret's, is after it. */
  moved(position: number): number;
}

/** A text as somebody saw it. */
export interface Checkout {
  text: string;
  /** Applies their change to that version, and merges it with whatever has been typed since. */
  commit(delta: Delta): void;
}

/** What a text starts out as. Given the same Yjs `client`, every device makes the same items of it, so it is there once. */
export interface Seed {
  client: number;
  text: string;
}

export interface SharedText {
  read(): string;
  /** Replaces the one stretch in which `next` differs. Call it in the same turn of the event loop as `read`. */
  write(next: string): void;
  checkout(): Checkout;
}

const MERGED = Symbol("merged");
const isLowSurrogate = (unit: string | undefined): boolean => /[\udc00-\udfff]/.test(unit ?? "");

export function deltaBetween(before: string, after: string): Delta {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  if (head > 0 && isLowSurrogate(before[head])) head--;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  if (tail > 0 && isLowSurrogate(before.at(-tail))) tail--;
  return [
    { retain: head },
    { delete: before.length - head - tail },
    { insert: after.slice(head, after.length - tail) },
  ];
}

function movedBy(delta: Delta, position: number): number {
  let [at, shift] = [0, 0];
  for (const { retain = 0, delete: deleted = 0, insert = "" } of delta) {
    if (at >= position) break;
    shift += String(insert).length - Math.min(deleted, position - at);
    at += retain + deleted;
  }
  return position + shift;
}

/** Yjs throws on an empty deletion in an empty text. */
const apply = (text: Y.Text, delta: Delta): void => text.applyDelta(delta.filter((step) => step.delete !== 0));

function docWith(...states: Uint8Array[]): Y.Doc {
  const doc = new Y.Doc();
  for (const state of states) Y.applyUpdate(doc, state);
  return doc;
}

export class TextDoc {
  /** Fires for each text that changed, here or by a merge. */
  readonly changed = new Signal<TextChange>();
  /** Fires for each edit made here, and says nothing of merges. */
  readonly edited = new Signal();
  /** Fires for every change, even to a text that nobody here has opened. */
  readonly updated = new Signal();
  private doc = this.newDoc();
  private readonly observed = new Set<string>();

  /** States of different epochs never merge, so that a device that was away cannot bring erased text back. */
  constructor(public epoch: string) {}

  get names(): string[] {
    return [...this.doc.share.keys()];
  }

  text(name: string, seed?: Seed): SharedText {
    const text = () => {
      if (seed && !this.doc.store.clients.has(seed.client)) {
        const first = new Y.Doc();
        first.clientID = seed.client;
        first.getText(name).insert(0, seed.text);
        Y.applyUpdate(this.doc, Y.encodeStateAsUpdate(first), MERGED);
      }
      return this.observe(name);
    };
    const read = () => text().toString();
    return {
      read,
      write: (next) => {
        const before = read();
        if (next === before) return;
        apply(text(), deltaBetween(before, next));
        this.edited.emit();
      },
      checkout: () => {
        const [seen, { doc }] = [read(), this];
        const copy = docWith(this.state());
        const commit = (delta: Delta) => {
          apply(copy.getText(name), delta);
          Y.applyUpdate(doc, Y.encodeStateAsUpdate(copy));
          this.edited.emit();
        };
        return { text: seen, commit };
      },
    };
  }

  state(): Bytes {
    return new Uint8Array(Y.encodeStateAsUpdate(this.doc));
  }

  /** Equal for documents that have seen the same edits. */
  version(): Uint8Array {
    return Y.encodeSnapshot(Y.snapshot(this.doc));
  }

  /** Takes a state that this device wrote or has checked. */
  load(state: Uint8Array): void {
    Y.applyUpdate(this.doc, state, MERGED);
  }

  /** Takes another replica's state. Throws, and changes nothing, if it is too large or holds anything but plain text. */
  merge(state: Uint8Array): void {
    if (state.length > MAX_SHARED_BYTES) throw new Refusal(`Shared text is over ${MAX_SHARED_BYTES >> 10} KB.`);
    const { store } = decoded("Shared text", () => docWith(state));
    const isText = (struct: Y.Item | Y.GC) =>
      struct instanceof Y.Item &&
      struct.parentSub === null &&
      (struct.content instanceof Y.ContentString || struct.content instanceof Y.ContentDeleted);
    if (store.pendingStructs || store.pendingDs || ![...store.clients.values()].flat().every(isText))
      throw new Refusal("Shared text holds something other than text.");
    this.load(state);
  }

  /** Drops all text, and its history. */
  reset(epoch: string): void {
    const names = [...this.observed];
    [this.epoch, this.doc] = [epoch, this.newDoc()];
    this.observed.clear();
    for (const name of names) this.observe(name);
    for (const name of names) this.changed.emit({ name, moved: () => 0 });
    this.updated.emit();
  }

  private newDoc(): Y.Doc {
    const doc = new Y.Doc();
    doc.on("update", () => this.updated.emit());
    return doc;
  }

  private observe(name: string): Y.Text {
    const text = this.doc.getText(name);
    if (!this.observed.has(name))
      text.observe(({ delta }) => this.changed.emit({ name, moved: (position) => movedBy(delta, position) }));
    this.observed.add(name);
    return text;
  }
}
