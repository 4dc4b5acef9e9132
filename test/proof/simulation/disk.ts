/** What a device keeps through a crash, and the Store port over it. */
import { Fold } from "../../../src/task/fold/fold";
import type { Store, StoredTask } from "../../../sync/ports";
import { Entry, type Row } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import type { Process } from "./process";

/** Marks the faults that the simulation itself causes. A daemon may report these, and no others. */
export const PLANTED = "Simulated:";

/** Each file holds the hash of the intent that wrote it, but for `script`, which the user edits. */
export type Files = Record<string, string>;

export class Disk {
  readonly records = new Map<string, Entry>();
  /** What a screen of this device would show. Reading it loads nothing in the daemon, and so wakes nothing. */
  readonly fold = new Fold();
  readonly values = new Map<string, string>();
  files: Files = {};
  /** Copies of the files, offered or staged, by their hash. */
  readonly packs = new Map<string, Files>();
  isFull = false;
  private task: StoredTask | undefined;
  /** Appends that no sync has followed. Nobody may hear of them, and no effect may rest on them. */
  private readonly unsynced: (() => void)[] = [];

  constructor(private readonly onStored: (entry: Entry) => void) {}

  store(process: Process): Store {
    const write = (change: () => void) =>
      process.write(() => {
        if (this.isFull) throw new Refusal(`${PLANTED} The disk is full.`, "disk");
        change();
      });
    const read = <T>(value: () => T) => process.work(5).then(value);
    return {
      append: (task, rows, heads) =>
        write(() =>
          this.unsynced.push(() => {
            this.add(rows);
            this.task = { summary: null, ...this.task, task, heads };
          }),
        ),
      sync: () => write(() => this.settle(true)),
      rows: () => read(() => [...this.records.values()].map(({ row }) => ({ ...row }))),
      tasks: () => read(() => (this.task ? [this.task] : [])),
      summarize: (_, summary) =>
        write(() => {
          this.task &&= { ...this.task, summary };
        }),
      blank: () => Promise.reject(new Error("the simulated user forgets nothing")),
      get: (key) => read(() => this.values.get(key)),
      set: (key, value) => write(() => this.values.set(key, value)),
    };
  }

  settle(keepsUnsynced: boolean): void {
    for (const append of this.unsynced.splice(0)) if (keepsUnsynced) append();
  }

  private add(rows: Row[]): void {
    if (rows.some(({ author, seq }) => seq < (this.task?.heads[author]?.[0] ?? 0)))
      throw new Error("a row's place in its lane is taken");
    const entries = rows.map((row) => new Entry({ ...row }));
    for (const entry of entries) {
      this.records.set(entry.hash, entry);
      this.onStored(entry);
    }
    this.fold.add(entries);
  }
}
