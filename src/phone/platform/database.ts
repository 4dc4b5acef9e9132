/** The page's IndexedDB. The tab that opened it last is the only one that can write. */
import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB } from "idb";
import type { StoredTask } from "../../../sync/ports";
import type { Row } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { Signal } from "../../../sync/signal";

interface Schema extends DBSchema {
  values: { key: string; value: string };
  tasks: { key: string; value: StoredTask };
  /** A task's rows in the order stored, many to a value: reading them one by one is ten times slower. */
  pages: { key: [task: string, page: number]; value: Row[] };
  blobs: { key: [task: string, hash: string]; value: ArrayBuffer };
}

const STORES = ["values", "tasks", "pages", "blobs"] as const;
export type Writing = IDBPTransaction<Schema, typeof STORES, "readwrite">;

/** The keys that begin with `task`. An array sorts after every string and number. */
export const within = (task: string): IDBKeyRange => IDBKeyRange.bound([task], [task, []]);

/** A workspace shares the store of blobs, under names that are no task's id, so that no peer is served it as blobs. */
export const workspaceNames = (task: string) => ({ files: `files ${task}`, log: `ledger ${task}` });

/** The keys of all that is typed or picked for a task begin with this, and go with its history. */
export const draftKey = (task: string): string => `draft ${task}`;

export class Database {
  /** Another tab has taken over. */
  readonly displaced = new Signal();
  private readonly tabs = new BroadcastChannel("baton");

  private constructor(
    readonly reader: IDBPDatabase<Schema>,
    private readonly tabNumber: string,
  ) {
    this.tabs.onmessage = ({ data }) => Number(data) > Number(tabNumber) && this.displaced.emit();
    this.tabs.postMessage(tabNumber);
  }

  static async open(): Promise<Database> {
    const db = await openDB<Schema>("baton", 1, {
      upgrade(fresh) {
        for (const store of STORES) fresh.createObjectStore(store);
      },
    });
    const { store, done } = db.transaction("values", "readwrite");
    const tabNumber = String(Number((await store.get("turn")) ?? 0) + 1);
    await Promise.all([store.put(tabNumber, "turn"), done]);
    return new Database(db, tabNumber);
  }

  /**
   * Atomic and durable. The tab's number is a fencing token, checked inside the transaction, since a frozen tab hears
   * no broadcast and plain HTTP has no Web Locks.
   */
  async write(change: (writing: Writing) => Promise<unknown>): Promise<void> {
    const writing = this.reader.transaction(STORES, "readwrite", { durability: "strict" });
    const work = async () => {
      if ((await writing.objectStore("values").get("turn")) === this.tabNumber) return change(writing);
      this.displaced.emit();
      throw new Refusal("baton is open in another tab. Use that one.", "displaced");
    };
    const undo = (error: unknown) => {
      if (!writing.error) writing.abort();
      throw error;
    };
    await Promise.all([work().catch(undo), writing.done]).catch((error) => {
      const isFull = [error, writing.error].some((cause) => cause?.name === "QuotaExceededError");
      throw isFull ? new Refusal("The phone's storage is full. Free some space on it.", "full") : error;
    });
  }

  /** Deletes a task's workspace and drafts, and a value. */
  forget(task: string, value: string): Promise<void> {
    const [first, last] = [draftKey(task), `${draftKey(task)}\uffff`];
    return this.write((writing) =>
      Promise.all([
        writing.objectStore("values").delete(IDBKeyRange.bound(first, last)),
        writing.objectStore("blobs").delete(IDBKeyRange.bound([first], [last])),
        ...Object.values(workspaceNames(task)).map((name) => writing.objectStore("blobs").delete(within(name))),
        writing.objectStore("values").delete(value),
      ]),
    );
  }

  /** Clears all but a higher tab number, so this tab cannot write anything back before it reloads. */
  erase(): Promise<void> {
    return this.write(async (writing) => {
      await Promise.all(STORES.map((store) => writing.objectStore(store).clear()));
      await writing.objectStore("values").put(String(Number(this.tabNumber) + 1), "turn");
    });
  }
}
