/** The page's IndexedDB. The tab that opened it last is the only one that can write. */
import { type DBSchema, type IDBPDatabase, type IDBPTransaction, openDB } from "idb";
import { memoizeIn } from "../../../sync/memoize";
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

type Connection = IDBPDatabase<Schema>;

/** What a closed connection throws, and what WebKit's does once its storage process has ended. */
const isDropped = (error: unknown): boolean =>
  error instanceof DOMException && ["InvalidStateError", "UnknownError", "AbortError"].includes(error.name);

const connect = (onCreated = () => {}): Promise<Connection> =>
  openDB<Schema>("baton", 1, {
    upgrade(fresh) {
      for (const store of STORES) fresh.createObjectStore(store);
      onCreated();
    },
  });

export class Database {
  /** Another tab has taken over. */
  readonly displaced = new Signal();
  /** What is in memory may not match the database any more, so the page must start again. */
  readonly outdated = new Signal();
  private readonly tabs = new BroadcastChannel("baton");
  private readonly replacements = new Map<Connection, Promise<Connection>>();

  private constructor(
    private connection: Connection,
    private readonly tabNumber: string,
  ) {
    this.tabs.onmessage = ({ data }) => Number(data) > Number(tabNumber) && this.displaced.emit();
    this.tabs.postMessage(tabNumber);
    this.watch(connection);
  }

  static async open(): Promise<Database> {
    const db = await connect();
    const { store, done } = db.transaction("values", "readwrite");
    const tabNumber = String(Number((await store.get("turn")) ?? 0) + 1);
    await Promise.all([store.put(tabNumber, "turn"), done]);
    return new Database(db, tabNumber);
  }

  /** WebKit drops the connection of an app in the background. `query` then runs again on a new one. */
  async read<T>(query: (reader: Connection) => Promise<T>): Promise<T> {
    const { connection } = this;
    try {
      return await query(connection);
    } catch (error) {
      if (!isDropped(error)) throw error;
      return query(await this.replace(connection));
    }
  }

  /**
   * Atomic and durable. The tab's number is a fencing token, checked inside the transaction, since a frozen tab hears
   * no broadcast and plain HTTP has no Web Locks.
   */
  async write(change: (writing: Writing) => Promise<unknown>): Promise<void> {
    const { writing, turn } = await this.read(async (connection) => {
      const writing = connection.transaction(STORES, "readwrite", { durability: "strict" });
      writing.done.catch(() => {});
      return { writing, turn: await writing.objectStore("values").get("turn") };
    });
    if (turn !== this.tabNumber) {
      // With no number at all, the browser has evicted the data.
      (turn ? this.displaced : this.outdated).emit();
      throw new Refusal("baton is open in another tab. Use that one.", "displaced");
    }
    const undo = (error: unknown) => {
      if (!writing.error && !isDropped(error)) writing.abort();
      throw error;
    };
    const work = async () => change(writing);
    await Promise.all([work().catch(undo), writing.done]).catch((error) => {
      const isFull = [error, writing.error].some((cause) => cause?.name === "QuotaExceededError");
      if (isFull) throw new Refusal("The phone's storage is full. Free some space on it.", "full");
      // Whether it was committed is not known, as after a crash.
      if (isDropped(error)) this.outdated.emit();
      throw error;
    });
  }

  private watch(connection: Connection): void {
    for (const end of ["close", "versionchange"])
      connection.addEventListener(end, () => this.replace(connection).catch(console.warn));
  }

  private replace(dropped: Connection): Promise<Connection> {
    return memoizeIn(this.replacements, dropped, async () => {
      dropped.close();
      // Some of WebKit's versions open no new connection until the page has been loaded again.
      this.connection = await connect(() => this.outdated.emit()).catch((error) => {
        this.outdated.emit();
        throw error;
      });
      this.watch(this.connection);
      return this.connection;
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
