/** The libSQL store. One process holds it, and keeps it locked. */
import { pathToFileURL } from "node:url";
import { type Client, createClient, type InStatement, type Value } from "@libsql/client/sqlite3";
import type { Store } from "../../sync/ports";
import type { Row } from "../../sync/record";
import { messageOf, Refusal } from "../../sync/refusal";

/** Migration n takes a database from version n to n + 1, in one transaction. A released one is never edited. */
export const MIGRATIONS: string[][] = [
  [
    `CREATE TABLE records (
       id INTEGER PRIMARY KEY, task TEXT NOT NULL, author TEXT NOT NULL, seq INTEGER NOT NULL, hash TEXT NOT NULL,
       envelope TEXT NOT NULL, sig TEXT NOT NULL, body TEXT, UNIQUE (task, author, seq))`,
    "CREATE TABLE tasks (task TEXT PRIMARY KEY, heads TEXT NOT NULL, summary TEXT) WITHOUT ROWID",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
  ],
];

/** A daemon that is dying may let go of its home a moment before its database. */
const LOCK_WAIT_MS = 500;
const ROWS_PER_INSERT = 500;
/** A short log is soon reused, and syncing a page that is overwritten costs far less than one that is added. */
const LOG_PAGES = 100;

function explain(path: string, error: unknown): Refusal {
  const message = messageOf(error);
  if (message.includes("SQLITE_BUSY"))
    return new Refusal(`Another program holds ${path}. Close it, then try again.`, "held");
  if (/SQLITE_(FULL|IOERR|CANTOPEN)/.test(message))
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
  await db.executeMultiple(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = ${LOG_PAGES}; PRAGMA secure_delete = ON; BEGIN EXCLUSIVE; COMMIT;`);
  const version = Number((await db.execute("PRAGMA user_version")).rows[0]?.[0]);
  if (version > migrations.length) throw new Refusal(`${path} was written by a newer baton. Upgrade this one.`);
  for (const [from, statements] of migrations.entries())
    if (from >= version) await db.batch([...statements, `PRAGMA user_version = ${from + 1}`], "write");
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
  const commit = async (statements: InStatement[]) => void (await db.batch(statements, "write").catch(fail));

  return {
    append(task, rows, heads) {
      const inserts = Array.from({ length: Math.ceil(rows.length / ROWS_PER_INSERT) }, (_, page) => {
        const some = rows.slice(page * ROWS_PER_INSERT, (page + 1) * ROWS_PER_INSERT);
        return {
          sql: `INSERT INTO records (task, author, seq, hash, envelope, sig, body) VALUES ${some.map(() => "(?,?,?,?,?,?,?)")}`,
          args: some.flatMap((row) => [task, row.author, row.seq, row.hash, row.envelope, row.sig, row.body]),
        };
      });
      const sql = "INSERT INTO tasks (task, heads) VALUES (?, ?) ON CONFLICT DO UPDATE SET heads = excluded.heads";
      return commit([...inserts, { sql, args: [task, JSON.stringify(heads)] }]);
    },
    async rows(task) {
      const { rows } = await run(
        "SELECT author, seq, hash, envelope, sig, body FROM records WHERE task = ? ORDER BY id",
        task,
      );
      return rows.map(
        (row): Row => ({
          author: String(row[0]),
          seq: Number(row[1]),
          hash: String(row[2]),
          envelope: String(row[3]),
          sig: String(row[4]),
          body: optional(row[5]),
        }),
      );
    },
    async tasks() {
      const { rows } = await run("SELECT task, heads, summary FROM tasks");
      return rows.map((row) => ({
        task: String(row[0]),
        heads: JSON.parse(String(row[1])),
        summary: optional(row[2]),
      }));
    },
    async summarize(task, summary) {
      await run("UPDATE tasks SET summary = ? WHERE task = ?", summary, task);
    },
    async blank(task, rows) {
      const sql = "UPDATE records SET body = NULL WHERE task = ? AND hash IN (SELECT value FROM json_each(?))";
      await commit([
        { sql, args: [task, JSON.stringify(rows.map(({ hash }) => hash))] },
        { sql: "UPDATE tasks SET summary = NULL WHERE task = ?", args: [task] },
      ]);
      // secure_delete misses the stale copies that page splits leave, so the file is rebuilt. Then the log is emptied.
      await db.executeMultiple("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);").catch(fail);
    },
    async get(key) {
      return optional((await run("SELECT value FROM settings WHERE key = ?", key)).rows[0]?.[0]) ?? undefined;
    },
    async set(key, value) {
      await run("INSERT OR REPLACE INTO settings (key, value) VALUES (?, ?)", key, value);
    },
  };
}
