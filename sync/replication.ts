/** Keeps every shared task the same on both ends of every link. A task is loaded only while it has news. */
import type * as Y from "yjs";
import * as z from "zod/mini";
import { Channel } from "./channel";
import { docOf, extend, recordsIn } from "./doc";
import type { Link } from "./link";
import type { Mesh } from "./mesh";
import type { Platform } from "./ports";
import { type Entry, fromWire, Heads, TaskId, toWire } from "./record";
import { Refusal } from "./refusal";
import { Fork, type Replica } from "./replica";
import type { Signal } from "./signal";

/** Well under the 30 s of silence after which a provider closes itself. */
const CHANNEL_IDLE_MS = 10_000;

/** What replication needs from whoever keeps the tasks. */
export interface Library {
  /** Fires with a task's id after its heads change. */
  readonly changed: Signal<string>;
  /** The heads of the tasks that this device holds. */
  heads(): ReadonlyMap<string, Heads>;
  shares(task: string, peer: string): boolean;
  /** Loads a task, empty if it is new, and keeps it in memory until `release`. */
  hold(task: string): Promise<{ replica: Replica; release(): void }>;
  /** Throws to refuse records that are not fit to store. */
  admit(replica: Replica, fresh: Entry[], peer: string): void;
  forked(task: string, evidence: Entry): Promise<void>;
}

interface Shared {
  replica: Replica;
  doc: Y.Doc;
  channels: Map<Link, { channel: Channel; busy: boolean; stopTimer(): void }>;
  release(): void;
}

export class Replication {
  private readonly shared = new Map<string, Shared>();

  constructor(
    private readonly platform: Platform,
    private readonly mesh: Mesh,
    private readonly library: Library,
  ) {
    mesh.linked.on((link) => this.greet(link));
    for (const link of mesh.links) this.greet(link);
    library.changed.on((task) => {
      for (const link of mesh.links) if (!this.shared.get(task)?.channels.has(link)) this.announce(link, [task]);
    });
    mesh.handle("heads", z.record(TaskId, Heads), async (link, all) => {
      await Promise.all(Object.entries(all).map(([task, heads]) => this.compare(link, task, heads)));
      return undefined;
    });
    mesh.handle("open", TaskId, async (link, task) => void (await this.open(link, task, false))?.ask());
    mesh.handle("yjs", TaskId, async (link, task, bytes) => void (await this.open(link, task, false))?.deliver(bytes));
    mesh.handle("fork", z.tuple([TaskId, z.string()]), async (link, [task, wire]) => {
      await this.open(link, task, true);
      return void (await this.take(link, task, [fromWire(platform.crypto, wire)]));
    });
  }

  private greet(link: Link): void {
    this.announce(link, [...this.library.heads().keys()]);
    link.closed.on(() => {
      for (const task of this.shared.keys()) this.close(link, task);
    });
  }

  private announce(link: Link, tasks: string[]): void {
    const heads = this.library.heads();
    const shared = tasks.filter((task) => this.library.shares(task, link.peer.key));
    if (shared.length > 0) link.send("heads", { value: Object.fromEntries(shared.map((id) => [id, heads.get(id)])) });
  }

  /** State vectors count records, so only hashes can show that two lanes of equal length differ. */
  private async compare(link: Link, task: string, theirs: Heads): Promise<void> {
    const ours = this.library.heads().get(task) ?? {};
    if (Object.entries(theirs).every(([author, [, hash]]) => ours[author]?.[1] === hash)) return;
    await this.open(link, task, true);
    for (const [author, [count, hash]] of Object.entries(theirs)) {
      const entry = this.shared.get(task)?.replica.lanes.get(author)?.[count - 1];
      if (entry && entry.hash !== hash) link.send("fork", { value: [task, toWire(entry.row)] });
    }
  }

  /** Undefined if the task is not for this peer. With `first`, both sides then ask each other for news. */
  private async open(link: Link, task: string, first: boolean): Promise<Channel | undefined> {
    if (this.library.heads().has(task) && !this.library.shares(task, link.peer.key)) return undefined;
    const held = await this.library.hold(task);
    const known = this.shared.get(task);
    if (known || !link.isOpen) held.release();
    if (!link.isOpen) return undefined;
    const { doc, channels } = known ?? this.share(held);
    let end = channels.get(link);
    const isNew = !end;
    if (!end) {
      const channel = new Channel(
        doc,
        (bytes) => link.send("yjs", { value: task, bytes }),
        (update) => void this.take(link, task, recordsIn(this.platform.crypto, update)),
      );
      end = { channel, busy: true, stopTimer: () => {} };
      channels.set(link, end);
      this.closeWhenIdle(link, task);
    }
    end.busy = true;
    if (first) link.send("open", { value: task });
    if (first || isNew) end.channel.ask();
    return end.channel;
  }

  private share({ replica, release }: Awaited<ReturnType<Library["hold"]>>): Shared {
    const doc = docOf(replica.entries);
    const channels: Shared["channels"] = new Map();
    const stops = [
      release,
      replica.added.on(({ entries, source }) => extend(doc, entries, source)),
      // The document still holds the erased bodies, so it is dropped and built anew when next needed.
      replica.blanked.on(() => {
        for (const link of channels.keys()) this.close(link, replica.task);
      }),
      () => doc.destroy(),
    ];
    const shared = { replica, doc, channels, release: () => stops.map((stop) => stop()) };
    this.shared.set(replica.task, shared);
    return shared;
  }

  private async take(link: Link, task: string, batch: Entry[]): Promise<void> {
    const provider = this.shared.get(task)?.channels.get(link)?.channel.provider;
    if (!provider || batch.length === 0) return;
    const { replica, release } = await this.library.hold(task);
    try {
      if (!batch.every((entry) => this.mesh.roster.introduced[entry.author]))
        throw new Refusal("A record's author was never introduced.");
      await replica.accept(batch, provider, (fresh) => this.library.admit(replica, fresh, link.peer.key));
    } catch (error) {
      if (!(error instanceof Fork)) return link.close(error);
      await this.library.forked(task, error.evidence).catch((fault) => link.close(fault));
    } finally {
      release();
    }
  }

  private closeWhenIdle(link: Link, task: string): void {
    const end = this.shared.get(task)?.channels.get(link);
    if (!end) return;
    if (!end.busy) return this.close(link, task);
    end.busy = false;
    end.stopTimer = this.platform.clock.after(CHANNEL_IDLE_MS, () => this.closeWhenIdle(link, task));
  }

  /** Ends with this side's heads, so that a peer which missed anything opens the channel again. */
  private close(link: Link, task: string): void {
    const shared = this.shared.get(task);
    const end = shared?.channels.get(link);
    if (!shared || !end) return;
    end.stopTimer();
    end.channel.close();
    shared.channels.delete(link);
    this.announce(link, [task]);
    if (shared.channels.size > 0) return;
    this.shared.delete(task);
    shared.release();
  }
}
