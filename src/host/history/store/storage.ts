/** What all folders' histories share on the disk, under `snapshots` in baton's home. */
import type { Database } from "bun:sqlite";
import { join } from "node:path";
import type { Home } from "../../home/home";
import { sha256 } from "../../workspace/version";
import { ContentStore } from "./content-store";
import { openDatabase } from "./database";
import { Log } from "./log";
import { MAX_STORE_BYTES, roomOn } from "./space";

export class Storage {
  readonly store: ContentStore;
  readonly log: Log;
  private readonly database: Database;
  private users = 0;
  private unused = Promise.withResolvers<void>();

  constructor(readonly home: Home) {
    this.database = openDatabase(home.snapshots);
    this.store = new ContentStore(home.snapshots, this.database);
    this.log = new Log(this.database);
  }

  /** For a folder's heartbeat file and its links to git's objects. */
  folderFor(workspace: string): string {
    return join(this.home.snapshots, "folders", sha256(Buffer.from(workspace)).slice(0, 16));
  }

  /** The bytes that may still be stored. */
  room(isNeeded: boolean): number {
    const free = roomOn(this.home.snapshots, isNeeded);
    return isNeeded ? free : Math.min(free, MAX_STORE_BYTES - this.store.size);
  }

  /** Garbage is not collected while `work` runs, so it may hold contents that nothing stored names yet. */
  async using<T>(work: () => Promise<T>): Promise<T> {
    this.users++;
    try {
      return await work();
    } finally {
      if (--this.users === 0) {
        this.unused.resolve();
        this.unused = Promise.withResolvers();
      }
    }
  }

  /** `work` begins in a moment when nothing is `using` the store. */
  async whenUnused<T>(work: () => T): Promise<Awaited<T>> {
    while (this.users > 0) await this.unused.promise;
    return await work();
  }

  /** Empties the write-ahead log, which still holds the rows that were deleted. */
  purge(): void {
    this.database.run("PRAGMA wal_checkpoint(TRUNCATE)");
  }
}
