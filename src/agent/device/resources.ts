/**
 * The scheduler of one device's exclusive resources. A run keeps what it takes until it lets go or ends. A parent waits
 * for its sub-agents, so it lends them what it holds, one at a time.
 */
import type { Clock } from "../../../sync/ports";
import { Signal } from "../../../sync/signal";
import { lineageOf } from "../../task/fold/runs";
import type { Run } from "../../task/state";
import type { Queue } from "../../task/view/resource-queues";
import type { Resource } from "../ports";

/** How often the first waiter tries a lock that another daemon holds. */
const LOCK_POLL_MS = 15;

/** A run's name here: its task's id, then each sub-agent on the way to it. */
export const runPathOf = (task: string, run: Run): string =>
  lineageOf(run)
    .map(({ id, parent }) => (parent ? id : task))
    .join("/");

export const taskOfRunPath = (path: string): string => path.split("/")[0] ?? path;

const worksFor = (path: string, above: string): boolean => path === above || path.startsWith(`${above}/`);

export interface Waiter {
  /** A run's path, from `runPathOf`. The stored queues have it under this name. */
  task: string;
  since: number;
}

interface ResourceState {
  /** The run that took it, then each that it was lent to in turn. */
  holders: Waiter[];
  unlock?: () => void;
  waiters: Waiter[];
  stopPolling?: () => void;
}

export type Taking =
  | { is: "held" }
  | { is: "queued"; resource: string }
  /** Waiting would never end, so the task has let go of all that it held. */
  | { is: "deadlock"; resource: string; released: string[] };

const holds = (state: ResourceState, path: string): boolean => state.holders.some(({ task }) => task === path);

/** The holders that a waiter has to outlast. */
const blockers = (state: ResourceState, path: string): string[] =>
  state.holders.flatMap(({ task }) => (worksFor(path, task) ? [] : task));

const nextIn = (state: ResourceState): Waiter | undefined =>
  state.waiters.find(({ task }) => blockers(state, task).length === 0);

export class Resources {
  /** Fires with a task that should try again to take what it waits for. */
  readonly available = new Signal<string>();
  readonly changed = new Signal();
  /** Fires when a task joins a queue or is moved in it. */
  readonly ordered = new Signal();
  private readonly states = new Map<string, ResourceState>();

  constructor(private readonly clock: Clock) {}

  queues(): Queue[] {
    const shown = ({ task, since }: Waiter) => ({ task: taskOfRunPath(task), since });
    return [...this.states].map(
      ([
        name,
        {
          holders: [holder],
          waiters,
        },
      ]) => ({
        name,
        holder: holder ? shown(holder) : null,
        waiters: waiters.map(shown),
      }),
    );
  }

  /** Restores a queue from before a restart, since its tasks are loaded in any order. */
  restore(name: string, waiters: Waiter[]): void {
    if (waiters.length > 0) this.states.set(name, { holders: [], waiters });
  }

  heldBy(task: string): string[] {
    return [...this.states].flatMap(([name, state]) => (holds(state, task) ? name : []));
  }

  /** `since` is when the task began to wait, so that a pause does not cost it its place. Throws if a lock does. */
  take(task: string, wanted: Resource[], since: number): Taking {
    for (const resource of wanted.toSorted((a, b) => a.name.localeCompare(b.name))) {
      const { name } = resource;
      const state = this.states.get(name) ?? { holders: [], waiters: [] };
      if (holds(state, task)) continue;
      if (this.wouldDeadlock(state, task)) return { is: "deadlock", resource: name, released: this.release(task) };
      this.states.set(name, state);
      const isNew = !state.waiters.some((waiter) => waiter.task === task);
      if (isNew)
        state.waiters.splice(state.waiters.findLastIndex((waiter) => waiter.since <= since) + 1, 0, { task, since });
      const isHeld = this.tryAcquire(state, task, resource);
      if (isNew || isHeld) this.changed.emit();
      if (isHeld) continue;
      // Its entry in another queue, from before a restart, would block others while this task waits for an earlier one.
      this.leave(task, name);
      if (isNew) this.ordered.emit();
      return { is: "queued", resource: name };
    }
    return { is: "held" };
  }

  /** Takes a task out of whatever queue it is in. */
  leave(task: string, except?: string): void {
    for (const [name, state] of this.states) {
      if (name === except || !state.waiters.some((waiter) => waiter.task === task)) continue;
      state.waiters = state.waiters.filter((waiter) => waiter.task !== task);
      this.advance(name, state);
    }
  }

  /** Lets go of one resource, or of all. Returns the names of those that it held. */
  release(task: string, only?: string): string[] {
    const names = this.heldBy(task).filter((name) => only === undefined || name === only);
    for (const [name, state] of this.states) {
      if (!names.includes(name)) continue;
      state.holders = state.holders.filter((holder) => holder.task !== task);
      if (state.holders.length === 0) state.unlock?.();
      this.advance(name, state);
    }
    return names;
  }

  /** Moves a waiting task to a place in its queue, counted from 1. */
  reorder(task: string, place: number): void {
    for (const [name, state] of this.states) {
      const index = state.waiters.findIndex((waiter) => waiter.task === task);
      if (index === -1) continue;
      state.waiters.splice(place - 1, 0, ...state.waiters.splice(index, 1));
      this.ordered.emit();
      this.advance(name, state);
    }
  }

  private tryAcquire(state: ResourceState, task: string, resource: Resource): boolean {
    const { lock } = resource;
    if (nextIn(state)?.task !== task) return false;
    state.stopPolling?.();
    if (state.holders.length === 0) state.unlock = lock?.();
    if (lock && !state.unlock) {
      state.stopPolling = this.clock.after(LOCK_POLL_MS, () => this.retry(state, task, resource));
      return false;
    }
    state.waiters = state.waiters.filter((waiter) => waiter.task !== task);
    state.holders.push({ task, since: this.clock.now() });
    return true;
  }

  /** Wakes the task only when there is news, since each wake-up plans its call afresh. */
  private retry(state: ResourceState, task: string, resource: Resource): void {
    try {
      if (!this.tryAcquire(state, task, resource)) return;
      this.changed.emit();
    } catch {
      // The task's own try meets the same fault, and reports it.
    }
    this.available.emit(task);
  }

  private advance(name: string, state: ResourceState): void {
    const next = nextIn(state);
    if (state.holders.length === 0 && !next) this.states.delete(name);
    if (next) this.available.emit(next.task);
    this.changed.emit();
  }

  /** Whether a holder of `state` cannot go on before `path` does, directly or through others. */
  private wouldDeadlock(state: ResourceState, path: string): boolean {
    const awaited = new Set(blockers(state, path));
    for (const holder of awaited) {
      if (worksFor(path, holder)) return true;
      for (const other of this.states.values())
        for (const { task } of other.waiters)
          if (worksFor(task, holder)) for (const blocker of blockers(other, task)) awaited.add(blocker);
    }
    return false;
  }
}
