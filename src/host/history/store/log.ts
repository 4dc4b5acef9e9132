/**
 * Each folder's log of entries, and the other tables that say which contents are in use. Its writes belong inside
 * `ContentStore.commit`, so that nothing names a content before that is on the disk.
 */
import type { Database } from "bun:sqlite";
import * as z from "zod/mini";
import { Edit, type Entry, type LocalEntry } from "../../../agent/history/edits";
import { Content } from "../../../agent/history/version";

/** One task's part of one folder's log. */
export interface Scope {
  task: string;
  folder: string;
}

/** What a transfer keeps. Of `lists` only the manifests themselves, and of `copies` also all that they name. */
export const Pin = z.object({
  lists: z._default(z.array(Content), []),
  copies: z._default(z.array(Content), []),
  contents: z._default(z.array(Content), []),
  /** For the transfer's own use. */
  note: z.optional(z.unknown()),
});
export type Pin = z.infer<typeof Pin>;

/** `sent`: lists that a later handoff may compare with. `incoming`: a handoff under way. `standby`: a standby's copy. */
export type PinRole = "sent" | "incoming" | "standby";

interface Row extends Scope {
  seq: number;
  id: string;
  kind: Entry["kind"];
  step: string | null;
  turn: string | null;
  at: number;
  erased: number;
  changes: string | null;
  edits: string;
}

export type LoggedEntry = LocalEntry & Scope & { seq: number; isErased: boolean };

const Edits = z.array(Edit);

function entryOf({ step, turn, erased, changes, edits, ...row }: Row): LoggedEntry {
  const own = Edits.parse(JSON.parse(edits));
  const position = { ...(step && { step }), ...(turn && { turn }) };
  return {
    ...row,
    ...position,
    isErased: !!erased,
    edits: own,
    changes: changes ? Edits.parse(JSON.parse(changes)) : own,
  };
}

const COLUMNS = "seq, task, folder, id, kind, step, turn, at, erased";

export class Log {
  constructor(private readonly database: Database) {}

  /** A `pending` entry is one whose edits are about to be made. Adding an entry again replaces its edits. */
  add({ task, folder }: Scope, { id, kind, step, turn, at, edits, changes }: LocalEntry, pending = false): void {
    this.run(
      `INSERT INTO entries (task, folder, id, kind, step, turn, at, pending, changes, edits) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET pending = excluded.pending, changes = excluded.changes, edits = excluded.edits`,
      ...[task, folder, id, kind, step ?? null, turn ?? null, at, Number(pending)],
      ...[changes === edits ? null : JSON.stringify(changes), JSON.stringify(edits)],
    );
  }

  remove({ task, folder }: Scope, id: string): void {
    this.run("DELETE FROM entries WHERE task = ? AND folder = ? AND id = ?", task, folder, id);
  }

  has({ task, folder }: Scope, id: string): boolean {
    return this.all("SELECT 1 FROM entries WHERE task = ? AND folder = ? AND id = ?", task, folder, id).length > 0;
  }

  /** The task's entries after the one numbered `seq`, without their `edits`, which for a handoff are many. */
  changesOf({ task, folder }: Scope, seq = 0): LoggedEntry[] {
    const sql = `SELECT ${COLUMNS}, coalesce(changes, edits) AS changes, '[]' AS edits FROM entries
      WHERE task = ? AND folder = ? AND seq > ? AND NOT pending ORDER BY seq`;
    return this.all<Row>(sql, task, folder, seq).map(entryOf);
  }

  entriesOf({ task, folder }: Scope): LoggedEntry[] {
    return this.entries("task = ? AND folder = ? AND NOT pending", task, folder);
  }

  entriesIn(folder: string): LoggedEntry[] {
    return this.entries("folder = ? AND NOT pending", folder);
  }

  pendingIn(folder: string): LoggedEntry[] {
    return this.entries("folder = ? AND pending = 1", folder);
  }

  /** Every entry of a scope, pending ones too. */
  allOf({ task, folder }: Scope): LoggedEntry[] {
    return this.entries("task = ? AND folder = ?", task, folder);
  }

  scopes(): Scope[] {
    return this.all<Scope>("SELECT DISTINCT task, folder FROM entries");
  }

  /** The scopes that have an entry whose id starts so. */
  find(prefix: string): (Scope & { id: string })[] {
    return this.all(
      "SELECT task, folder, id FROM entries WHERE substr(id, 1, ?) = ? AND edits != '[]'",
      prefix.length,
      prefix,
    );
  }

  /** Changes whenever another task adds an entry to the folder. */
  lastOfOthers({ task, folder }: Scope): number {
    const sql = "SELECT seq FROM entries WHERE folder = ? AND pending = 0 AND task != ? ORDER BY seq DESC LIMIT 1";
    return this.all<{ seq: number }>(sql, folder, task)[0]?.seq ?? 0;
  }

  /** From now on its entries keep only the files as they were before the task. */
  eraseOutputs(task: string): void {
    this.run("UPDATE entries SET erased = 1 WHERE task = ?", task);
  }

  forget(task: string): void {
    for (const table of ["entries", "pins"]) this.run(`DELETE FROM ${table} WHERE task = ?`, task);
  }

  pin(task: string, role: PinRole, pin: Partial<Pin> | undefined): void {
    if (pin) this.run("INSERT OR REPLACE INTO pins VALUES (?, ?, ?, ?)", task, role, JSON.stringify(pin), Date.now());
    else this.run("DELETE FROM pins WHERE task = ? AND role = ?", task, role);
  }

  pinned(task: string, role: PinRole): Pin {
    const [row] = this.all<{ pin: string }>("SELECT pin FROM pins WHERE task = ? AND role = ?", task, role);
    return Pin.parse(JSON.parse(row?.pin ?? "{}"));
  }

  /** Latest first. */
  pins(role?: PinRole): (Pin & { task: string; at: number })[] {
    const sql = "SELECT * FROM pins WHERE role = coalesce(?, role) ORDER BY at DESC";
    const rows = this.all<{ task: string; at: number; pin: string }>(sql, role ?? null);
    return rows.map(({ task, at, pin }) => ({ ...Pin.parse(JSON.parse(pin)), task, at }));
  }

  addBatch(folder: string, { hash, size }: Content): void {
    this.run("INSERT INTO batches VALUES (?, ?, ?, ?)", folder, hash, size, Date.now());
  }

  batchesOf(folder: string): Content[] {
    return this.all("SELECT hash, size FROM batches WHERE folder = ? ORDER BY rowid", folder);
  }

  dropBatches(folder: string): void {
    this.run("DELETE FROM batches WHERE folder = ?", folder);
  }

  /** The folders that have a stored index, and when each last changed. */
  indexed(): { folder: string; at: number }[] {
    return this.all("SELECT folder, max(at) AS at FROM batches GROUP BY folder");
  }

  mark(folder: string, marker: string | undefined): void {
    if (marker) this.run("INSERT OR REPLACE INTO markers VALUES (?, ?)", folder, marker);
    else this.run("DELETE FROM markers WHERE folder = ?", folder);
  }

  markerOf(folder: string): string | undefined {
    return this.all<{ marker: string }>("SELECT marker FROM markers WHERE folder = ?", folder)[0]?.marker;
  }

  private entries(where: string, ...values: string[]): LoggedEntry[] {
    const sql = `SELECT ${COLUMNS}, changes, edits FROM entries WHERE ${where} ORDER BY seq`;
    return this.all<Row>(sql, ...values).map(entryOf);
  }

  private all<T>(sql: string, ...values: (string | number | null)[]): T[] {
    return this.database.query<T, typeof values>(sql).all(...values);
  }

  private run(sql: string, ...values: (string | number | null)[]): void {
    this.database.query(sql).run(...values);
  }
}
