/** Keeps every shared task the same on both ends of every link. A task is loaded only while it has news. */
import * as Y from "yjs";
import * as z from "zod/mini";
import { Backlog, TASKS_AT_ONCE, type TaskIndex } from "./backlog";
import { hex } from "./bytes";
import { differences, firstHeads, HeadsByTask, type SharedWith, serveDifferences } from "./difference";
import type { Link } from "./link";
import type { Mesh } from "./mesh";
import type { Platform } from "./ports";
import { type Entry, fromWire, type Heads, TaskId, toWire } from "./record";
import { Refusal } from "./refusal";
import { Divergence, type Replica } from "./replica";
import { Channel } from "./yjs/channel";
import { docOf, extend, firstPart, keepOnlyCounts, recordsIn } from "./yjs/doc";

/** Well under the 30 s of silence after which a provider closes itself. */
const CHANNEL_IDLE_MS = 10_000;

/** How many of the most urgent tasks a new device takes, in each round before the rest. */
const FIRST_TASKS = [3, TASKS_AT_ONCE];

/** What replication needs from whoever keeps the tasks. */
export interface TaskSource extends TaskIndex {
  /** Whether a peer may be sent the task. It may be heard from regardless: it could be the task's new owner. */
  shares(task: string, peer: string): boolean;
  /** The tasks that it may be sent, in the order in which it should catch up on them. */
  readonly sharedWith: SharedWith;
  /** A private task is neither sent nor heard of. */
  isPrivate(task: string): boolean;
  /** Loads a task, empty if it is new, and keeps it in memory until `release`. */
  hold(task: string): Promise<{ replica: Replica; release(): void }>;
  /** Throws to refuse records that are not fit to store: with the code "early" if they only came too soon. */
  admit(replica: Replica, fresh: Entry[], peer: string): void;
  /** Resolves to whether that is news. */
  forked(task: string, evidence: Entry): Promise<boolean>;
  /** The record, as on the wire, that showed the task to be forked. */
  evidence(task: string): Promise<string | undefined>;
}

interface OpenChannel {
  channel: Channel;
  busy: boolean;
  stopTimer(): void;
  /** Whether the last answer left records out. */
  hasMore?: boolean;
  /** If so, the state vector that it answered. */
  answered?: string;
  /** Resolves to whether the last update held news. */
  taking?: Promise<boolean>;
}

interface SharedDoc {
  replica: Replica;
  doc: Y.Doc;
  channels: Map<Link, OpenChannel>;
  release(): void;
}

export class Replication {
  private readonly shared = new Map<string, SharedDoc>();

  constructor(
    private readonly platform: Platform,
    private readonly mesh: Mesh,
    private readonly taskSource: TaskSource,
  ) {
    mesh.linked.on((link) => this.startSync(link));
    for (const link of mesh.links) this.startSync(link);
    taskSource.changed.on((task) => {
      for (const link of mesh.links) this.update(link, task);
    });
    serveDifferences(mesh, platform.crypto, taskSource.sharedWith);
    // What a peer may be sent is decided task by task, so a worker syncs too.
    const handle: Mesh["handle"] = (topic, schema, handler) => mesh.handle(topic, schema, handler, "link");
    handle("heads", HeadsByTask, async (link, all) => void (await this.catchUp(link, all)));
    handle("close", TaskId, (link, task) => void this.close(link, task));
    handle("open", TaskId, async (link, task) => void (await this.open(link, task, true)));
    handle("yjs", TaskId, async (link, task, bytes) => {
      const end = await this.open(link, task, false);
      end?.channel.deliver(bytes);
      if (!end?.hasMore) return undefined;
      end.hasMore = false;
      return void link.send("more", { value: task });
    });
    handle("more", TaskId, async (link, task) => {
      const end = await this.open(link, task, false);
      if (await end?.taking) await this.open(link, task, true);
      return undefined;
    });
    // Each side needs the other's signed record as proof, so a `fork` is answered with a `rival`.
    for (const topic of ["fork", "rival"])
      handle(topic, z.tuple([TaskId, z.string()]), async (link, [task, wire]) => {
        const entry = fromWire(platform.crypto, wire);
        await this.open(link, task, false);
        await this.take(link, task, [entry]);
        if (topic === "fork") this.sendRival(link, "rival", entry);
        return undefined;
      });
  }

  /** The peer's heads for some tasks. Of any other task, it holds nothing that this device lacks. */
  differences(link: Link): Promise<HeadsByTask> {
    return differences(link, this.platform.crypto, this.taskSource.sharedWith);
  }

  private startSync(link: Link): void {
    this.fetchLacking(link).catch((fault) => link.close(fault));
    for (const task of this.taskSource.heads().keys()) this.sendForkProof(link, task);
    link.closed.on(() => {
      for (const task of this.shared.keys()) this.close(link, task);
    });
  }

  /** A new device takes the most urgent tasks before it asks for the heads of all, which may be megabytes. */
  private async fetchLacking(link: Link): Promise<void> {
    // A task that is already being waited for must go first, and may be any of them.
    const isNew = this.taskSource.heads().size === 0 && this.taskSource.inUse().length === 0;
    for (const count of isNew ? FIRST_TASKS : []) {
      const first = await firstHeads(link, count);
      if (Object.keys(first).length < count) return this.catchUp(link, first);
      await this.workThrough(link, this.lacking(first));
    }
    await this.catchUp(link, await this.differences(link));
  }

  /** An open channel carries changes by itself. */
  private update(link: Link, task: string): void {
    const channel = this.shared.get(task)?.channels.get(link)?.channel;
    if (!channel) return this.announce(link, task);
    if (!channel.withheld || !this.taskSource.shares(task, link.peer.key)) return;
    channel.withheld = false;
    this.announce(link, task);
  }

  /** A peer that holds the same side of a fork as this device would never find it out. */
  private sendForkProof(link: Link, task: string): void {
    if (!this.taskSource.shares(task, link.peer.key)) return;
    this.taskSource.evidence(task).then(
      (wire) => wire && link.send("fork", { value: [task, wire] }),
      (fault) => link.close(fault),
    );
  }

  private announce(link: Link, task: string): void {
    if (this.taskSource.shares(task, link.peer.key))
      link.send("heads", { value: { [task]: this.taskSource.heads().get(task) } });
  }

  /** State vectors count records, so only hashes can show that two lanes of equal length differ. */
  private hasAll(task: string, theirs: Heads): boolean {
    const ours = this.taskSource.heads().get(task) ?? {};
    return Object.entries(theirs).every(([author, [, hash]]) => ours[author]?.[1] === hash);
  }

  private lacking(theirs: HeadsByTask): [string, Heads][] {
    return Object.entries(theirs).filter(([task, heads]) => !this.hasAll(task, heads));
  }

  private async catchUp(link: Link, theirs: HeadsByTask): Promise<void> {
    const tasks = this.lacking(theirs);
    if (tasks.length <= TASKS_AT_ONCE) return void (await Promise.all(tasks.map((one) => this.compare(link, ...one))));
    await this.workThrough(link, tasks);
  }

  private workThrough(link: Link, tasks: [string, Heads][]): Promise<void> {
    return new Backlog(this.platform.clock, this.taskSource, tasks).work(
      async (task, heads) => {
        if (link.isOpen) await this.compare(link, task, heads);
        return link.isOpen;
      },
      (task) => {
        this.close(link, task);
        link.send("close", { value: task });
      },
    );
  }

  private async compare(link: Link, task: string, theirs: Heads): Promise<void> {
    if (this.taskSource.isPrivate(task)) return;
    link.send("open", { value: task });
    await this.open(link, task, true);
    for (const [author, [count, hash]] of Object.entries(theirs))
      this.sendRival(link, "fork", { task, author, seq: count - 1, hash });
  }

  /** Sends this side's record for a sequence number in a lane, if the peer holds a different one there. */
  private sendRival(link: Link, topic: string, theirs: Pick<Entry, "task" | "author" | "seq" | "hash">): void {
    const { task, author, seq, hash } = theirs;
    const ours = this.shared.get(task)?.replica.lanes.get(author)?.[seq];
    if (ours && ours.hash !== hash && this.taskSource.shares(task, link.peer.key))
      link.send(topic, { value: [task, toWire(ours.row)] });
  }

  /** Undefined for a private task. A new channel asks the peer for news, and with `asks` so does an old one. */
  private async open(link: Link, task: string, asks: boolean): Promise<OpenChannel | undefined> {
    if (this.taskSource.isPrivate(task)) return undefined;
    const held = await this.taskSource.hold(task);
    const known = this.shared.get(task);
    if (known || !link.isOpen) held.release();
    if (!link.isOpen) return undefined;
    const { replica, doc, channels } = known ?? this.share(held);
    const old = channels.get(link);
    const end: OpenChannel = old ?? {
      busy: true,
      stopTimer: () => {},
      channel: new Channel(doc, {
        send: (bytes) => link.send("yjs", { value: task, bytes }),
        maySend: () => this.taskSource.shares(task, link.peer.key),
        partFor: (stateVector) => {
          // A peer often asks twice at once, and a part is too large to send for nothing.
          const isRepeat = end.answered === hex(stateVector);
          const { part, isLast } = isRepeat ? { part: [], isLast: true } : firstPart(replica, stateVector);
          end.hasMore = !isLast && this.taskSource.shares(task, link.peer.key);
          end.answered = end.hasMore ? hex(stateVector) : undefined;
          return docOf(part);
        },
        onUpdate: (update) => {
          const batch = recordsIn(this.platform.crypto, update);
          const taking = this.take(link, task, batch);
          if (batch.length > 0) end.taking = taking;
        },
      }),
    };
    channels.set(link, end);
    if (!old) this.closeWhenIdle(link, task);
    end.busy = true;
    if (asks || !old) end.channel.ask();
    return end;
  }

  private share({ replica, release }: Awaited<ReturnType<TaskSource["hold"]>>): SharedDoc {
    const doc = new Y.Doc();
    keepOnlyCounts(doc, replica);
    const channels: SharedDoc["channels"] = new Map();
    const stops = [
      release,
      replica.added.on(({ entries, source }) => {
        if ([...channels.values()].some(({ channel }) => channel.provider !== source)) extend(doc, entries, source);
        keepOnlyCounts(doc, replica);
      }),
      () => doc.destroy(),
    ];
    const shared = { replica, doc, channels, release: () => stops.map((stop) => stop()) };
    this.shared.set(replica.task, shared);
    return shared;
  }

  /** Resolves to whether any of the batch was new. */
  private async take(link: Link, task: string, batch: Entry[]): Promise<boolean> {
    const provider = this.shared.get(task)?.channels.get(link)?.channel.provider;
    if (!provider || batch.length === 0) return false;
    const { replica, release } = await this.taskSource.hold(task);
    try {
      if (!batch.every((entry) => this.mesh.roster.introduced[entry.author]))
        throw new Refusal("A record's author was never introduced.");
      const admit = (fresh: Entry[]) => this.taskSource.admit(replica, fresh, link.peer.key);
      return (await replica.accept(batch, provider, admit)).length > 0;
    } catch (error) {
      // News can overtake the history that it follows, which then brings it again.
      if (error instanceof Refusal && error.code === "early") return false;
      if (!(error instanceof Divergence)) link.close(error);
      else if (await this.taskSource.forked(task, error.evidence).catch((fault) => link.close(fault)))
        for (const other of this.mesh.links) this.sendForkProof(other, task);
      return false;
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
    this.announce(link, task);
    if (shared.channels.size > 0) return;
    this.shared.delete(task);
    shared.release();
  }
}
