/** The libSQL store of records, task summaries and settings. One process holds it, under an exclusive lock. */
import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { type Client, createClient, type InStatement, type Value } from "@libsql/client/sqlite3";
import type { Store, StoredTask } from "../../../sync/ports";
import type { Row } from "../../../sync/record";
import { messageOf, Refusal } from "../../../sync/refusal";
import { codeOf } from "../os/fs";
import { syncWal, WAL_PAGES } from "../os/wal";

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

/** A dying daemon may release its home's lock a moment before its database's. */
const LOCK_WAIT_MS = 500;
/** Also keeps an INSERT well under SQLite's limit of 32,766 parameters. */
const ROWS_PER_STATEMENT = 250;
/** Separates the fields of rows that are read as one text. JSON has no raw control character. */
const SEPARATOR = "\x1f";

function explain(path: string, error: unknown): Refusal {
  const code = String(codeOf(error));
  if (code.startsWith("SQLITE_BUSY"))
    return new Refusal(`Another program holds ${path}. Close it, then try again.`, "held");
  if (/^(SQLITE_(FULL|IOERR|CANTOPEN)|ENOSPC|EDQUOT|EIO)/.test(code))
    return new Refusal(
      `Cannot write to ${path}: the disk is full or failing. Free some space, then try again.`,
      "disk",
    );
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code))
    return new Refusal(`${path} is damaged. Restore it from a backup, or move it away to start afresh.`, "damaged");
  return error instanceof Refusal ? error : new Refusal(`${path}: ${messageOf(error)}`, "store");
}

async function prepare(db: Client, path: string, migrations: string[][]): Promise<void> {
  // With the lock held for good, no later statement can meet SQLITE_BUSY, after which libsql loses writes.
  await db.executeMultiple(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = ${WAL_PAGES}; PRAGMA secure_delete = ON; BEGIN EXCLUSIVE; COMMIT;`);
  const version = Number((await db.execute("PRAGMA user_version")).rows[0]?.[0]);
  if (version > migrations.length) throw new Refusal(`${path} was written by a newer baton. Upgrade this one.`);
  const due = migrations.slice(version).flat();
  if (due.length > 0) await db.batch([...due, `PRAGMA user_version = ${migrations.length}`], "write");
}

const optional = (value: Value | undefined): string | null => (typeof value === "string" ? value : null);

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
  const commit = (statements: InStatement[]) => db.batch(statements, "write").catch(fail);
  const log = `${realpathSync(path)}-wal`;
  const sync = () => Promise.try(syncWal, log).catch(fail);
  // A daemon that was killed may have left commits that are not yet on the disk, and this one will send them.
  await sync();
  /** The client spends more on each value that it returns than SQLite does on finding it, so many come as one. */
  async function fieldsOf(columns: string[], source: string, ...args: string[]): Promise<string[]> {
    // Not concat_ws, which in this SQLite leaves out the separator of an empty value.
    const joined = columns.map((column) => `ifnull(${column}, '')`).join(` || '${SEPARATOR}' || `);
    const { rows } = await run(`SELECT group_concat(${joined}, '${SEPARATOR}') FROM (${source})`, ...args);
    return optional(rows[0]?.[0])?.split(SEPARATOR) ?? [];
  }
  async function tasksIn(source: string): Promise<StoredTask[]> {
    const fields = await fieldsOf(["task", "heads", "summary"], source);
    return Array.from({ length: fields.length / 3 }, (_, index) => {
      const [task = "", heads = "", summary] = fields.slice(index * 3, index * 3 + 3);
      return { task, heads: JSON.parse(heads), summary: summary || null };
    });
  }

  return {
    async append(task, rows, heads) {
      const inserts: InStatement[] = [];
      for (let start = 0; start < rows.length; start += ROWS_PER_STATEMENT) {
        const page = rows.slice(start, start + ROWS_PER_STATEMENT);
        inserts.push({
          sql: `INSERT INTO records (task, author, seq, hash, envelope, sig, body)
                  VALUES ${page.map(() => "(?, ?, ?, ?, ?, ?, ?)")}`,
          args: page.flatMap(({ author, seq, hash, envelope, sig, body }) => [
            task,
            author,
            seq,
            hash,
            envelope,
            sig,
            body,
          ]),
        });
      }
      await commit([
        ...inserts,
        {
          sql: "INSERT INTO tasks (task, heads) VALUES (?, ?) ON CONFLICT DO UPDATE SET heads = excluded.heads",
          args: [task, JSON.stringify(heads)],
        },
        { sql: "UPDATE tasks SET resting = 0 WHERE task = ? AND resting", args: [task] },
      ]);
    },
    sync,
    async rows(task) {
      const ids = await fieldsOf(["id"], "SELECT id FROM records WHERE task = ? ORDER BY id", task);
      const rows: Row[] = [];
      for (let start = 0; start < ids.length; start += ROWS_PER_STATEMENT) {
        const page = `SELECT * FROM records WHERE id IN (${ids.slice(start, start + ROWS_PER_STATEMENT)}) ORDER BY id`;
        const fields = await fieldsOf(["author", "seq", "hash", "envelope", "sig", "body"], page);
        for (let at = 0; at < fields.length; at += 6) {
          const [author = "", seq, hash = "", envelope = "", sig = "", body] = fields.slice(at, at + 6);
          rows.push({ author, seq: Number(seq), hash, envelope, sig, body: body || null });
        }
      }
      return rows;
    },
    tasks: () => tasksIn("SELECT * FROM tasks"),
    activeTasks: () => tasksIn("SELECT * FROM tasks INDEXED BY restless WHERE resting = 0"),
    // A summary that a power cut loses is made again from the records, so it needs no fsync.
    async summarize(task, summary, idleAt) {
      const heads = JSON.stringify(idleAt ?? null);
      await run("UPDATE tasks SET summary = ?, resting = (heads = ?) WHERE task = ?", summary, heads, task);
    },
    async blank(task, rows) {
      await commit([
        {
          sql: "UPDATE records SET body = NULL WHERE task = ? AND hash IN (SELECT value FROM json_each(?))",
          args: [task, JSON.stringify(rows.map(({ hash }) => hash))],
        },
        { sql: "UPDATE tasks SET summary = NULL, resting = 0 WHERE task = ?", args: [task] },
      ]);
      // secure_delete misses the stale copies that page splits leave, so the file is rebuilt. Then the log is emptied.
      await db.executeMultiple("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);").catch(fail);
    },
    async get(key) {
      return optional((await run("SELECT value FROM settings WHERE key = ?", key)).rows[0]?.[0]) ?? undefined;
    },
    set: (key, value) => run("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, value).then(sync),
  };
}
