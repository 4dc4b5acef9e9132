/** All of a device's tasks: a summary of each, and in memory only those in use. */

import type { SharedWith } from "../../../sync/difference";
import { may } from "../../../sync/group/roles";
import type { Identity } from "../../../sync/identity";
import { memoize } from "../../../sync/memoize";
import type { Platform, StoredTask } from "../../../sync/ports";
import { countOf, type Entry, type Heads, toWire } from "../../../sync/record";
import { Refusal } from "../../../sync/refusal";
import { Replica } from "../../../sync/replica";
import type { TaskSource } from "../../../sync/replication";
import type { Roster } from "../../../sync/roster";
import { Signal } from "../../../sync/signal";
import { flawIn } from "../../task/records";
import { byUrgency, type Summary, summarize } from "../../task/view/summary";
import type { Host } from "../ports";
import { carryOutRedactions, isErasing } from "./erasure";
import { Task } from "./loaded-task";

const UNLOAD_MS = 30_000;
/** Going through many tasks must not bring them all into memory. */
export const MAX_IDLE_TASKS = 64;
const SUMMARY_MS = 250;

export interface TaskHandle {
  task: Task;
  replica: Replica;
  release(): void;
}

interface Slot {
  task: Promise<Task>;
  holders: number;
}

export class TaskCache implements TaskSource {
  readonly changed = new Signal<string>();
  /** Fires for each change to a task that exists, and when one is loaded. */
  readonly touched = new Signal<Task>();
  /** Fires when a task has left memory. */
  readonly unloaded = new Signal<string>();
  /** Until `loadList` has resolved, it may lack idle tasks. */
  readonly summaries = new Map<string, Summary>();
  private readonly allHeads = new Map<string, Heads>();
  private readonly slots = new Map<string, Slot>();
  /** The loaded tasks that nobody holds, oldest first, each with what cancels its unloading. */
  private readonly idle = new Map<string, () => void>();
  private readonly saving = new Set<string>();
  /** Listed tasks that have yet to be loaded once, because they have work left or a stale summary. */
  private readonly due = new Set<string>();
  private isListed = false;

  constructor(
    private readonly platform: Platform,
    private readonly self: Identity,
    private readonly roster: Roster,
    private readonly host: Pick<Host, "erase"> | undefined,
  ) {}

  /** Loads the tasks that have work left, or whose summary a crash left behind. Idle ones can wait for `loadList`. */
  async open(): Promise<void> {
    const { store } = this.platform;
    await this.addListed(await (store.activeTasks?.() ?? store.tasks()));
    this.isListed = !store.activeTasks;
  }

  /** Resolves once every task has its summary and heads here. */
  readonly loadList = memoize(async () => {
    if (!this.isListed) await this.addListed(await this.platform.store.tasks());
  });

  private async addListed(tasks: StoredTask[]): Promise<void> {
    for (const { task, heads, summary: json } of tasks) {
      if (this.allHeads.has(task)) continue;
      const summary: Summary | null = json === null ? null : JSON.parse(json);
      this.allHeads.set(task, heads);
      if (summary) this.summaries.set(task, summary);
      const concernsUs = this.host && summary?.busy && summary.parties.includes(this.self.card.key);
      const isStale = summary?.records !== countOf(heads) || summary.model === undefined;
      if (concernsUs || isStale) this.due.add(task);
    }
    for (const task of this.due) {
      (await this.hold(task)).release();
      this.due.delete(task);
    }
  }

  heads(): ReadonlyMap<string, Heads> {
    return this.allHeads;
  }

  /** A device with a part in a task is always sent it. A worker is sent no other. */
  shares(task: string, peer: string): boolean {
    const summary = this.summaries.get(task);
    if (!summary || summary.private) return false;
    const { roster } = this;
    // A chat account sees the group's tasks only through the computer that polls for it.
    const isPassedOn = this.passesOn(task) || (roster.isChat(peer) && !!roster.allowed[summary.owner]?.member);
    return summary.parties.includes(peer) || (isPassedOn && roster.may(peer, "view"));
  }

  /** A device that only watches a task does not pass it to others that only watch. */
  passesOn(task: string): boolean {
    const summary = this.summaries.get(task);
    return !!summary && !summary.private && summary.parties.includes(this.self.card.key);
  }

  readonly sharedWith: SharedWith = (peer) =>
    [...this.summaries.values()]
      .filter(({ id }) => this.shares(id, peer))
      .sort(byUrgency)
      .map(({ id }) => [id, this.allHeads.get(id) ?? {}]);

  inUse(): string[] {
    return [...this.slots.keys()].filter((id) => !this.idle.has(id));
  }

  isMoving(task: string): boolean {
    return this.summaries.get(task)?.status === "moving";
  }

  isPrivate(task: string): boolean {
    return this.summaries.get(task)?.private ?? false;
  }

  async hold(id: string): Promise<TaskHandle> {
    const slot = this.slots.get(id) ?? { task: this.load(id), holders: 0 };
    this.slots.set(id, slot);
    slot.holders++;
    this.idle.get(id)?.();
    this.idle.delete(id);
    const task = await slot.task.catch((error) => {
      if (this.slots.get(id) === slot) this.slots.delete(id);
      throw error;
    });
    const release = () => {
      if (--slot.holders === 0) this.markIdle(id);
    };
    return { task, replica: task.replica, release };
  }

  private markIdle(id: string): void {
    this.idle.set(
      id,
      this.platform.clock.after(UNLOAD_MS, () => this.unload(id)),
    );
    const [oldest = id] = this.idle.keys();
    if (this.idle.size > MAX_IDLE_TASKS) this.unload(oldest);
  }

  private unload(id: string): void {
    this.idle.get(id)?.();
    this.idle.delete(id);
    this.slots.delete(id);
    this.unloaded.emit(id);
  }

  async with<T>(id: string, use: (task: Task) => T | Promise<T>): Promise<T> {
    const { task, release } = await this.hold(id);
    try {
      return await use(task);
    } finally {
      release();
    }
  }

  /** An id comes from its author's key, so no other device can write a rival first record. */
  idOf(author: string, nonce: unknown): string {
    return this.platform.crypto.hash(`${author} ${nonce}`).slice(0, 16);
  }

  admit(replica: Replica, fresh: Entry[], peer: string): void {
    const isRoot = ({ kind }: Entry) => kind === "create";
    if (fresh.length > 0 && replica.entries.length === 0 && !fresh.some(isRoot))
      throw new Refusal("A task arrived without its first record.", "early");
    for (const entry of fresh) {
      const flaw = flawIn(entry, entry.parent !== null);
      if (flaw) throw new Refusal(`A record was refused: ${flaw}.`);
      if (isRoot(entry) && (entry.seq !== 0 || this.idOf(entry.author, entry.ctl.nonce) !== entry.task))
        throw new Refusal("A task's first record is forged.");
      // The fold itself checks a standby's `seize`, against the owner's `lease` record.
      if (entry.kind !== "seize" || entry.ctl.lease || this.roster.may(peer, "steer")) continue;
      const parent = [...replica.entries, ...fresh].find(({ hash }) => hash === entry.parent);
      if (!parent || !this.isNewKeyOf(entry.author, parent.author)) this.requireMayTakeOver(entry.author);
    }
  }

  /** A revoked device that is let in again, in any role, keeps its name and inherits the tasks that it owned. */
  private isNewKeyOf(key: string, former: string): boolean {
    const { roster } = this;
    return key in roster.allowed && roster.standing(former) === "revoked" && roster.name(key) === roster.name(former);
  }

  /**
   * A viewer or a worker passes on takeovers like any other records, but could make up a key to write one with. A device that has
   * since been revoked, or whose pass has run out, is no such key, and refusing its takeover would split the history.
   * A refusal keeps the link, since the author may have been demoted after it wrote the record.
   */
  private requireMayTakeOver(author: string): void {
    const role = this.roster.allowed[author]?.role;
    if (role ? !may(role, "steer") : this.roster.standing(author) === "unpaired")
      throw new Refusal("That takeover has to come through a device that may steer.", "early");
  }

  forked(id: string, evidence: Entry): Promise<boolean> {
    return this.with(id, async (task) => {
      if (!task.freeze()) return false;
      await this.platform.store.set(`fork ${id}`, toWire({ ...evidence.row, body: null }));
      return true;
    });
  }

  /** A frozen task counts as paused, which spares most tasks the look-up. */
  async evidence(id: string): Promise<string | undefined> {
    return this.summaries.get(id)?.status === "paused" ? this.platform.store.get(`fork ${id}`) : undefined;
  }

  private async load(id: string): Promise<Task> {
    const task = new Task(await Replica.load(id, this.platform, this.self));
    if (task.exists && (await this.platform.store.get(`fork ${id}`))) task.freeze();
    task.changed.on(() => this.update(task));
    if (this.isAsListed(task)) this.touched.emit(task);
    else this.update(task);
    return task;
  }

  /** Only loading a task writes nothing, and is no news to other devices. */
  private isAsListed(task: Task): boolean {
    const listed = this.summaries.get(task.id);
    if (!task.exists || !listed || isErasing(task.state, this.self.card.key)) return false;
    return JSON.stringify(listed) === JSON.stringify(summarize(task.state, task.replica.entries.length));
  }

  private update(task: Task): void {
    if (!task.exists) return;
    this.allHeads.set(task.id, task.replica.heads());
    this.summaries.set(task.id, summarize(task.state, task.replica.entries.length));
    this.changed.emit(task.id);
    this.touched.emit(task);
    if (this.saving.has(task.id)) return;
    this.saving.add(task.id);
    const erasing = isErasing(task.state, this.self.card.key);
    // Saving may write a record, so the task is held until then: two copies in memory would fork its lane.
    const waited = new Promise<void>((resolve) => this.platform.clock.after(erasing ? 0 : SUMMARY_MS, resolve));
    this.with(task.id, async () => {
      await waited;
      this.saving.delete(task.id);
      await this.save(task);
    }).catch((error) => this.platform.report("saving a summary", error));
  }

  /** The summary is stored last, so a crash in mid-erasure leaves it stale and the task is loaded again. */
  private async save(task: Task): Promise<void> {
    await carryOutRedactions(task, this.self.card.key, this.platform, this.host);
    const summary = this.summaries.get(task.id);
    const idleAt = summary?.busy || summary?.needsUser ? undefined : task.replica.heads();
    await this.platform.store.summarize(task.id, JSON.stringify(summary), idleAt);
  }
}
