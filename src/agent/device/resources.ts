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
export const seatOf = (task: string, run: Run): string =>
  lineageOf(run)
    .map(({ id, parent }) => (parent ? id : task))
    .join("/");

export const taskOfSeat = (seat: string): string => seat.split("/")[0] ?? seat;

const worksFor = (seat: string, above: string): boolean => seat === above || seat.startsWith(`${above}/`);

export interface Waiter {
  /** A seat. */
  task: string;
  since: number;
}

interface Line {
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

const holds = (line: Line, seat: string): boolean => line.holders.some(({ task }) => task === seat);

/** The holders that a waiter has to outlast. */
const blockers = (line: Line, seat: string): string[] =>
  line.holders.flatMap(({ task }) => (worksFor(seat, task) ? [] : task));

const nextIn = (line: Line): Waiter | undefined => line.waiters.find(({ task }) => blockers(line, task).length === 0);

export class Resources {
  /** Fires with a task that should try again to take what it waits for. */
  readonly turn = new Signal<string>();
  readonly changed = new Signal();
  /** Fires when a task joins a queue or is moved in it. */
  readonly ordered = new Signal();
  private readonly lines = new Map<string, Line>();

  constructor(private readonly clock: Clock) {}

  board(): Queue[] {
    const shown = ({ task, since }: Waiter) => ({ task: taskOfSeat(task), since });
    return [...this.lines].map(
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

  /** Seats those who waited before a restart, since their tasks come back in any order. */
  restore(name: string, waiters: Waiter[]): void {
    if (waiters.length > 0) this.lines.set(name, { holders: [], waiters });
  }

  heldBy(task: string): string[] {
    return [...this.lines].flatMap(([name, line]) => (holds(line, task) ? name : []));
  }

  /** `since` is when the task began to wait, so that a pause does not cost it its place. Throws if a lock does. */
  take(task: string, wanted: Resource[], since: number): Taking {
    for (const resource of wanted.toSorted((a, b) => a.name.localeCompare(b.name))) {
      const { name } = resource;
      const line = this.lines.get(name) ?? { holders: [], waiters: [] };
      if (holds(line, task)) continue;
      if (this.wouldDeadlock(line, task)) return { is: "deadlock", resource: name, released: this.release(task) };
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
      line.holders = line.holders.filter((holder) => holder.task !== task);
      if (line.holders.length === 0) line.unlock?.();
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
    if (nextIn(line)?.task !== task) return false;
    line.stopPolling?.();
    if (line.holders.length === 0) line.unlock = lock?.();
    if (lock && !line.unlock) {
      line.stopPolling = this.clock.after(LOCK_POLL_MS, () => this.retry(line, task, resource));
      return false;
    }
    line.waiters = line.waiters.filter((seat) => seat.task !== task);
    line.holders.push({ task, since: this.clock.now() });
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
    const next = nextIn(line);
    if (line.holders.length === 0 && !next) this.lines.delete(name);
    if (next) this.turn.emit(next.task);
    this.changed.emit();
  }

  /** Whether a holder of `line` cannot go on before `seat` does, directly or through others. */
  private wouldDeadlock(line: Line, seat: string): boolean {
    const awaited = new Set(blockers(line, seat));
    for (const holder of awaited) {
      if (worksFor(seat, holder)) return true;
      for (const other of this.lines.values())
        for (const { task } of other.waiters)
          if (worksFor(task, holder)) for (const blocker of blockers(other, task)) awaited.add(blocker);
    }
    return false;
  }
}
