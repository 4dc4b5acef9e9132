/**
 * The SQLite database of the folders' histories. It is apart from the records' libSQL store because it is read and
 * written in the middle of synchronous file operations.
 */
import { Database } from "bun:sqlite";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../../../../sync/refusal";
import { WAL_PAGES } from "../../os/wal";

const VERSION = 1;

const SCHEMA = `
  -- Where each content is: at an offset in a pack, or with no pack in a file of its own.
  CREATE TABLE contents (hash TEXT PRIMARY KEY, size INTEGER NOT NULL, pack INTEGER, offset INTEGER) WITHOUT ROWID;
  -- Null changes are the same as the edits.
  CREATE TABLE entries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT NOT NULL, folder TEXT NOT NULL, id TEXT NOT NULL,
    kind TEXT NOT NULL, step TEXT, turn TEXT, at INTEGER NOT NULL,
    pending INTEGER NOT NULL, erased INTEGER NOT NULL DEFAULT 0, changes TEXT, edits TEXT NOT NULL,
    UNIQUE (task, folder, id));
  CREATE INDEX entries_by_folder ON entries (folder, pending);
  CREATE INDEX entries_by_task ON entries (task, folder);
  -- A folder's index, as a run of stored contents, and the steps that are running there.
  CREATE TABLE batches (folder TEXT NOT NULL, hash TEXT NOT NULL, size INTEGER NOT NULL, at INTEGER NOT NULL);
  CREATE TABLE markers (folder TEXT PRIMARY KEY, marker TEXT NOT NULL);
  CREATE TABLE pins (task TEXT NOT NULL, role TEXT NOT NULL, pin TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (task, role));
  PRAGMA user_version = ${VERSION};`;

export function openDatabase(folder: string): Database {
  const file = join(folder, "history.db");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  let database: Database | undefined;
  try {
    database = new Database(file, { strict: true });
    // Exclusive locking needs no shared-memory file. Deleted rows are overwritten, so that `forget` leaves no names.
    database.run("PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = ON");
    const version = database.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
    if (version > VERSION) throw new Error("a later version of baton wrote it");
    // `ContentStore.commit` syncs the write-ahead log.
    database.run(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = ${WAL_PAGES};
      PRAGMA journal_size_limit = 4194304`);
    if (version === 0) database.run(`BEGIN; ${SCHEMA} COMMIT`);
    return database;
  } catch (error) {
    database?.close();
    throw new Refusal(`The history of files in ${file} cannot be opened: ${messageOf(error)}.`);
  }
}
