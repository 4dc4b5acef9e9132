/** The libSQL store. One process holds it, and keeps it locked. */
import { closeSync, fdatasyncSync, openSync, realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { type Client, createClient, type Value } from "@libsql/client/sqlite3";
import type { Store, StoredTask } from "../../../sync/ports";
import type { Row } from "../../../sync/record";
import { messageOf, Refusal } from "../../../sync/refusal";

/** Migration n takes a database from version n to n + 1. All that are due are one transaction. A released one is never edited. */
export const MIGRATIONS: string[][] = [
  [
    `CREATE TABLE records (
       id INTEGER PRIMARY KEY, task TEXT NOT NULL, author TEXT NOT NULL, seq INTEGER NOT NULL, hash TEXT NOT NULL,
       envelope TEXT NOT NULL, sig TEXT NOT NULL, body TEXT, UNIQUE (task, author, seq))`,
    "CREATE TABLE tasks (task TEXT PRIMARY KEY, heads TEXT NOT NULL, summary TEXT) WITHOUT ROWID",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
  ],
  [
    "ALTER TABLE tasks ADD COLUMN resting INTEGER NOT NULL DEFAULT 0",
    `UPDATE tasks SET resting = 1 WHERE NOT summary ->> 'busy' AND NOT summary ->> 'needsUser'
       AND summary ->> 'records' = (SELECT sum(value ->> 0) FROM json_each(heads))`,
    `UPDATE tasks SET summary = json_patch(summary, json_object(
       'folder', body ->> '$[1].folder', 'typed', iif(body -> '$[1].command' IS NULL, NULL, json('true'))))
       FROM records WHERE records.task = tasks.task AND seq = 0 AND envelope ->> 'kind' = 'create'`,
    "CREATE INDEX restless ON tasks (task) WHERE resting = 0",
  ],
];

/** A daemon that is dying may let go of its home a moment before its database. */
const LOCK_WAIT_MS = 500;
const ROWS_PER_READ = 250;
/** Parts the fields of rows that are read as one text. JSON has no raw control character. */
const BETWEEN = "\x1f";
/** A short log is soon reused, and syncing a page that is overwritten costs far less than one that is added. */
const LOG_PAGES = 100;

function explain(path: string, error: unknown): Refusal {
  const message = messageOf(error);
  if (message.includes("SQLITE_BUSY"))
    return new Refusal(`Another program holds ${path}. Close it, then try again.`, "held");
  if (/SQLITE_(FULL|IOERR|CANTOPEN)|^(ENOSPC|EDQUOT|EIO)/.test(message))
    return new Refusal(
      `Cannot write to ${path}: the disk is full or failing. Free some space, then try again.`,
      "disk",
    );
  if (/SQLITE_(CORRUPT|NOTADB)/.test(message))
    return new Refusal(`${path} is damaged. Restore it from a backup, or move it away to start afresh.`, "damaged");
  return error instanceof Refusal ? error : new Refusal(`${path}: ${message}`, "store");
}

async function prepare(db: Client, path: string, migrations: string[][]): Promise<void> {
  // With the lock held for good, no later statement can meet SQLITE_BUSY, after which libsql loses writes.
  await db.executeMultiple(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = ${LOG_PAGES}; PRAGMA secure_delete = ON; BEGIN EXCLUSIVE; COMMIT;`);
  const version = Number((await db.execute("PRAGMA user_version")).rows[0]?.[0]);
  if (version > migrations.length) throw new Refusal(`${path} was written by a newer baton. Upgrade this one.`);
  const due = migrations.slice(version).flat();
  if (due.length > 0) await db.batch([...due, `PRAGMA user_version = ${migrations.length}`], "write");
}

/**
 * All that `synchronous = FULL` adds to NORMAL is a sync of the log after each commit. Done here, one can serve several
 * commits, and it need not wait for the file's times to be saved, as SQLite's own does.
 */
function syncLog(log: string): void {
  const file = openSync(log, "r+");
  try {
    fdatasyncSync(file);
  } finally {
    closeSync(file);
  }
}

const optional = (value: Value | undefined): string | null => (typeof value === "string" ? value : null);

const quoted = (text: string | null): string => (text === null ? "NULL" : `'${text.replaceAll("'", "''")}'`);

/** All text given to it is JSON, which has no raw NUL for libsql to cut at. */
export async function openStore(path: string, migrations = MIGRATIONS): Promise<Store> {
  const fail = (error: unknown): never => {
    throw explain(path, error);
  };
  const db = await Promise.try(() =>
    createClient({ url: pathToFileURL(path).href, concurrency: 1, timeout: LOCK_WAIT_MS }),
  ).catch(fail);
  await prepare(db, path, migrations).catch((error) => {
    db.close();
    fail(error);
  });
  const run = (sql: string, ...args: string[]) => db.execute({ sql, args }).catch(fail);
  /** The client prepares each statement of a batch anew, at over twice the cost of running a script. */
  const commit = (statements: string[]) => db.executeMultiple(`BEGIN; ${statements.join(";")}; COMMIT;`).catch(fail);
  const log = `${realpathSync(path)}-wal`;
  const sync = () => Promise.try(syncLog, log).catch(fail);
  // A daemon that was killed may have left commits that are not yet on the disk, and this one will send them.
  await sync();
  /** The client spends more on each value that it returns than SQLite does on finding it, so many come as one. */
  async function fieldsOf(columns: string[], source: string, ...args: string[]): Promise<string[]> {
    // Not concat_ws, which in this SQLite leaves out the separator of an empty value.
    const joined = columns.map((column) => `ifnull(${column}, '')`).join(` || '${BETWEEN}' || `);
    const { rows } = await run(`SELECT group_concat(${joined}, '${BETWEEN}') FROM (${source})`, ...args);
    return optional(rows[0]?.[0])?.split(BETWEEN) ?? [];
  }
  async function tasksIn(source: string): Promise<StoredTask[]> {
    const fields = await fieldsOf(["task", "heads", "summary"], source);
    return Array.from({ length: fields.length / 3 }, (_, index) => {
      const [task = "", heads = "", summary] = fields.slice(index * 3, index * 3 + 3);
      return { task, heads: JSON.parse(heads), summary: summary || null };
    });
  }

  return {
    append(task, rows, heads) {
      const values = rows.map(({ author, seq, hash, envelope, sig, body }) => {
        return `(${[task, author].map(quoted)}, ${seq}, ${[hash, envelope, sig, body].map(quoted)})`;
      });
      return commit([
        `INSERT INTO records (task, author, seq, hash, envelope, sig, body) VALUES ${values}`,
        `INSERT INTO tasks (task, heads) VALUES (${quoted(task)}, ${quoted(JSON.stringify(heads))})
           ON CONFLICT DO UPDATE SET heads = excluded.heads`,
        `UPDATE tasks SET resting = 0 WHERE task = ${quoted(task)} AND resting`,
      ]);
    },
    sync,
    async rows(task) {
      const ids = await fieldsOf(["id"], "SELECT id FROM records WHERE task = ? ORDER BY id", task);
      const rows: Row[] = [];
      for (let start = 0; start < ids.length; start += ROWS_PER_READ) {
        const page = `SELECT * FROM records WHERE id IN (${ids.slice(start, start + ROWS_PER_READ)}) ORDER BY id`;
        const fields = await fieldsOf(["author", "seq", "hash", "envelope", "sig", "body"], page);
        for (let at = 0; at < fields.length; at += 6) {
          const [author = "", seq, hash = "", envelope = "", sig = "", body] = fields.slice(at, at + 6);
          rows.push({ author, seq: Number(seq), hash, envelope, sig, body: body || null });
        }
      }
      return rows;
    },
    tasks: () => tasksIn("SELECT * FROM tasks"),
    restless: () => tasksIn("SELECT * FROM tasks INDEXED BY restless WHERE resting = 0"),
    summarize(task, summary, restsAt) {
      const resting = `heads = ${quoted(JSON.stringify(restsAt ?? null))}`;
      // One that a power cut loses is made again from the records, so it need not wait for the disk.
      return commit([
        `UPDATE tasks SET summary = ${quoted(summary)}, resting = ${resting} WHERE task = ${quoted(task)}`,
      ]);
    },
    async blank(task, rows) {
      await commit([
        `UPDATE records SET body = NULL WHERE task = ${quoted(task)} AND hash IN (${rows.map(({ hash }) => quoted(hash))})`,
        `UPDATE tasks SET summary = NULL, resting = 0 WHERE task = ${quoted(task)}`,
      ]);
      // secure_delete misses the stale copies that page splits leave, so the file is rebuilt. Then the log is emptied.
      await db.executeMultiple("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);").catch(fail);
    },
    async get(key) {
      return optional((await run("SELECT value FROM settings WHERE key = ?", key)).rows[0]?.[0]) ?? undefined;
    },
    set: (key, value) =>
      commit([`INSERT OR REPLACE INTO settings VALUES (${quoted(key)}, ${quoted(value)})`]).then(sync),
  };
}
