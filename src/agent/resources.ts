/** The scheduler of one device's exclusive resources. A run keeps what it takes until it lets go or ends. */
import type { Clock } from "../../sync/ports";
import { Signal } from "../../sync/signal";
import type { Queue } from "../task/board";
import type { Resource } from "./ports";

/** How often the first waiter tries a lock that another daemon holds. */
const LOCK_POLL_MS = 15;

export interface Waiter {
  task: string;
  since: number;
}

interface Line {
  holder?: { task: string; since: number; unlock?: () => void };
  waiters: Waiter[];
  stopPolling?: () => void;
}

export type Taking =
  | { is: "held" }
  | { is: "queued"; resource: string }
  /** Waiting would never end, so the task has let go of all that it held. */
  | { is: "deadlock"; resource: string; released: string[] };

export class Resources {
  /** Fires with a task that should try again to take what it waits for. */
  readonly turn = new Signal<string>();
  readonly changed = new Signal();
  /** Fires when a task joins a queue or is moved in it. */
  readonly ordered = new Signal();
  private readonly lines = new Map<string, Line>();

  constructor(private readonly clock: Clock) {}

  board(): Queue[] {
    return [...this.lines].map(([name, { holder, waiters }]) => ({
      name,
      holder: holder ? { task: holder.task, since: holder.since } : null,
      waiters: [...waiters],
    }));
  }

  /** Seats those who waited before a restart, since their tasks come back in any order. */
  restore(name: string, waiters: Waiter[]): void {
    if (waiters.length > 0) this.lines.set(name, { waiters });
  }

  heldBy(task: string): string[] {
    return [...this.lines].flatMap(([name, { holder }]) => (holder?.task === task ? name : []));
  }

  /** `since` is when the task began to wait, so that a pause does not cost it its place. Throws if a lock does. */
  take(task: string, wanted: Resource[], since: number): Taking {
    for (const resource of wanted.toSorted((a, b) => a.name.localeCompare(b.name))) {
      const { name } = resource;
      const line = this.lines.get(name) ?? { waiters: [] };
      if (line.holder?.task === task) continue;
      if (this.waitsFor(line.holder?.task, task))
        return { is: "deadlock", resource: name, released: this.release(task) };
      this.lines.set(name, line);
      const isNew = !line.waiters.some((seat) => seat.task === task);
      if (isNew) line.waiters.splice(line.waiters.findLastIndex((seat) => seat.since <= since) + 1, 0, { task, since });
      const isHeld = this.seat(line, task, resource);
      if (isNew || isHeld) this.changed.emit();
      if (isHeld) continue;
      // A seat from before a restart would keep a resource from others while this task waits for an earlier one.
      this.leave(task, name);
      if (isNew) this.ordered.emit();
      return { is: "queued", resource: name };
    }
    return { is: "held" };
  }

  /** Takes a task out of whatever queue it is in. */
  leave(task: string, except?: string): void {
    for (const [name, line] of this.lines) {
      if (name === except || !line.waiters.some((seat) => seat.task === task)) continue;
      line.waiters = line.waiters.filter((seat) => seat.task !== task);
      this.advance(name, line);
    }
  }

  /** Lets go of one resource, or of all. Returns the names of those that it held. */
  release(task: string, only?: string): string[] {
    const names = this.heldBy(task).filter((name) => only === undefined || name === only);
    for (const [name, line] of this.lines) {
      if (!names.includes(name)) continue;
      line.holder?.unlock?.();
      line.holder = undefined;
      this.advance(name, line);
    }
    return names;
  }

  /** Moves a waiting task to a place in its queue, counted from 1. */
  reorder(task: string, place: number): void {
    for (const [name, line] of this.lines) {
      const index = line.waiters.findIndex((seat) => seat.task === task);
      if (index === -1) continue;
      line.waiters.splice(place - 1, 0, ...line.waiters.splice(index, 1));
      this.ordered.emit();
      this.advance(name, line);
    }
  }

  private seat(line: Line, task: string, resource: Resource): boolean {
    const { lock } = resource;
    if (line.holder || line.waiters[0]?.task !== task) return false;
    line.stopPolling?.();
    const unlock = lock?.();
    if (lock && !unlock) {
      line.stopPolling = this.clock.after(LOCK_POLL_MS, () => this.retry(line, task, resource));
      return false;
    }
    line.waiters.shift();
    line.holder = { task, since: this.clock.now(), unlock };
    return true;
  }

  /** Wakes the task only when there is news, since each waking plans its call afresh. */
  private retry(line: Line, task: string, resource: Resource): void {
    try {
      if (!this.seat(line, task, resource)) return;
      this.changed.emit();
    } catch {
      // The task's own try meets the same fault, and reports it.
    }
    this.turn.emit(task);
  }

  private advance(name: string, line: Line): void {
    const [next] = line.waiters;
    if (!line.holder && !next) this.lines.delete(name);
    if (!line.holder && next) this.turn.emit(next.task);
    this.changed.emit();
  }

  /** Whether `waiter` cannot go on before `holder` does, directly or through others. */
  private waitsFor(waiter: string | undefined, holder: string): boolean {
    const lines = [...this.lines.values()];
    for (let steps = 0, task = waiter; task && steps <= lines.length; steps++) {
      if (task === holder) return true;
      task = lines.find(({ waiters }) => waiters.some((seat) => seat.task === task))?.holder?.task;
    }
    return false;
  }
}
