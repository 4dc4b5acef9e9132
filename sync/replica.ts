/** One task's records on this device. Every change is stored before anyone hears of it. */
import type { Identity } from "./identity";
import type { Platform } from "./ports";
import { Entry, type Heads, isSigned, sign } from "./record";
import { Refusal } from "./refusal";
import { SerialQueue } from "./serial-queue";
import { Signal } from "./signal";

export interface Draft {
  kind: string;
  ctl: Record<string, unknown>;
  body: unknown;
}

/** With a `parent`, the drafts join the owner's chain, each following the one before. */
export interface Append {
  drafts: Draft[];
  parent: string | null;
}

export interface Added {
  entries: Entry[];
  /** Whoever delivered them; undefined for this device's own. */
  source: unknown;
}

/** A writer that answers some records at once with more. One fsync then serves both (group commit). */
export interface FollowUpWriter {
  willFollow(entries: Entry[]): boolean;
  wake(): void;
}

const SYNC_RETRY_MS = 1000;

/** A signed record that cannot be in the same lane as what this device holds. */
export class Divergence extends Refusal {
  constructor(readonly evidence: Entry) {
    super("Two different records have the same author and number.", "fork");
  }
}

export class Replica {
  readonly lanes = new Map<string, Entry[]>();
  /** For the fold alone: the records are in the store, but a power cut might still take them. */
  readonly written = new Signal<Entry[]>();
  /** The records are on the disk. Only then are they in `entries`, `lanes` and `heads`, to be sent and shown. */
  readonly added = new Signal<Added>();
  readonly blanked = new Signal();
  followUp: FollowUpWriter | undefined;
  private readonly unsynced: Added[] = [];
  private cancelSync = () => {};
  private readonly serial = new SerialQueue();

  /** `entries` are in the order they were stored. */
  private constructor(
    readonly task: string,
    readonly entries: Entry[],
    private readonly platform: Platform,
    private readonly self: Identity,
  ) {
    for (const entry of entries) this.lane(entry.author).push(entry);
  }

  static async load(task: string, platform: Platform, self: Identity): Promise<Replica> {
    const entries = (await platform.store.rows(task)).map((row) => new Entry(row));
    return new Replica(task, entries, platform, self);
  }

  heads(pending: Entry[] = []): Heads {
    const heads: Heads = {};
    const ends = [...this.lanes.values()].flatMap((lane) => lane.slice(-1));
    for (const entry of [...ends, ...pending]) heads[entry.author] = [entry.seq + 1, entry.hash];
    return heads;
  }

  /**
   * Appends to this device's lane. Nothing else changes the replica between `decide` and the commit, so whatever
   * `decide` checked still holds when its records are stored.
   */
  write(decide: () => Append | undefined): Promise<Entry[]> {
    return this.serial.run(() => {
      const append = decide();
      if (!append) return [];
      const { crypto, clock } = this.platform;
      const author = this.self.card.key;
      let last = this.unsyncedEntries().findLast((own) => own.author === author) ?? this.lanes.get(author)?.at(-1);
      let { parent } = append;
      const entries = append.drafts.map((draft) => {
        const position = { task: this.task, author, seq: last ? last.seq + 1 : 0, prev: last?.hash ?? null, parent };
        last = sign(crypto, this.self.signer, { ...draft, ...position, at: clock.now(), prevSig: last?.row.sig });
        parent &&= last.hash;
        return last;
      });
      return this.commit(entries, undefined);
    });
  }

  /**
   * Takes a peer's records, all or none. Those after a gap are left out: the next exchange of heads brings them
   * again. `admit` may throw to refuse the batch. Throws `Divergence` on proof of a cloned or restored device.
   */
  accept(batch: Entry[], source: unknown, admit: (fresh: Entry[]) => void): Promise<Entry[]> {
    return this.serial.run(async () => {
      await this.sync();
      const lanes = Map.groupBy(batch, (entry) => entry.author);
      const fresh = [...lanes].flatMap(([author, run]) => this.extension(author, run));
      admit(fresh);
      for (const entry of fresh) entry.unparse();
      return this.commit(fresh, source);
    });
  }

  blank(hashes: ReadonlySet<string>): Promise<void> {
    return this.serial.run(async () => {
      await this.sync();
      const toErase = this.entries.filter(({ row }) => row.body !== null && hashes.has(row.hash));
      if (toErase.length === 0) return;
      await this.platform.store.blank(
        this.task,
        toErase.map(({ row }) => row),
      );
      for (const entry of toErase) entry.erase();
      this.blanked.emit();
    });
  }

  private extension(author: string, run: Entry[]): Entry[] {
    const lane = this.lanes.get(author) ?? [];
    const fresh: Entry[] = [];
    for (const entry of run.sort((a, b) => a.seq - b.seq)) {
      if (entry.task !== this.task) throw new Refusal("A record belongs to another task.");
      const held = lane[entry.seq] ?? fresh[entry.seq - lane.length];
      if (held?.hash === entry.hash) continue;
      // This device stores each record of its own before sending it, so only a copy of it can be ahead.
      const ours = author === this.self.card.key;
      if (!ours && entry.seq > lane.length + fresh.length) break;
      if (ours || held || entry.prev !== ((fresh.at(-1) ?? lane.at(-1))?.hash ?? null)) {
        this.requireSigned(entry);
        this.requireSigned(fresh.at(-1));
        throw new Divergence(entry);
      }
      fresh.push(entry);
    }
    this.requireSigned(fresh.at(-1));
    return fresh;
  }

  private requireSigned(entry: Entry | undefined): void {
    if (entry && !isSigned(this.platform.crypto, entry)) throw new Refusal("A record's signature is forged.");
  }

  private async commit(entries: Entry[], source: unknown): Promise<Entry[]> {
    if (entries.length === 0) return entries;
    const { store } = this.platform;
    const rows = entries.map((entry) => entry.row);
    await store.append(this.task, rows, this.heads([...this.unsyncedEntries(), ...entries]));
    const last = this.unsynced.at(-1);
    if (last && last.source === source) last.entries = [...last.entries, ...entries];
    else this.unsynced.push({ entries, source });
    const followUp = store.sync && this.followUp?.willFollow(entries) ? this.followUp : undefined;
    try {
      if (!followUp) await this.syncStore();
    } finally {
      this.written.emit(entries);
    }
    if (followUp) {
      // In case no answer comes at once.
      this.syncAfter(0);
      followUp.wake();
    } else this.publish();
    return entries;
  }

  private unsyncedEntries(): Entry[] {
    return this.unsynced.flatMap(({ entries }) => entries);
  }

  private syncAfter(ms: number): void {
    const { clock, report } = this.platform;
    this.cancelSync();
    this.cancelSync = clock.after(ms, () =>
      this.serial.run(() => this.sync()).catch((error) => report("saving records", error)),
    );
  }

  private async sync(): Promise<void> {
    if (this.unsynced.length === 0) return;
    await this.syncStore();
    this.publish();
  }

  private syncStore(): Promise<void> | undefined {
    return this.platform.store.sync?.().catch((error) => {
      this.syncAfter(SYNC_RETRY_MS);
      throw error;
    });
  }

  private publish(): void {
    this.cancelSync();
    for (const added of this.unsynced.splice(0)) {
      for (const entry of added.entries) {
        this.lane(entry.author).push(entry);
        this.entries.push(entry);
      }
      this.added.emit(added);
    }
  }

  private lane(author: string): Entry[] {
    const lane = this.lanes.get(author) ?? [];
    this.lanes.set(author, lane);
    return lane;
  }
}
