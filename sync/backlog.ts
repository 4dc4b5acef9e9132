/** The order and pace in which a device catches up on many tasks. */
import type { Clock } from "./ports";
import type { Heads } from "./record";
import { type Signal, until } from "./signal";

/** With more to catch up on, as a new device has, the rest wait their turn and memory stays flat. */
export const TASKS_AT_ONCE = 32;
/** Each message of a handoff waits behind every task that is in flight. */
const TASKS_BESIDE_A_HANDOFF = 1;
const YIELD_MS = 50;
/** A task that never catches up, as a forked one, gives up its turn after this long. */
const SLOT_MS = 2000;

/** What the order needs from whoever keeps the tasks. */
export interface TaskIndex {
  /** Fires with a task's id after its heads change. */
  readonly changed: Signal<string>;
  /** The heads of the tasks that this device holds. */
  heads(): ReadonlyMap<string, Heads>;
  /** The tasks that are being watched or worked on, which go first. */
  inUse(): string[];
  isMoving(task: string): boolean;
}

export class Backlog {
  private readonly waiting: Map<string, Heads>;
  private readonly order: Iterator<string, undefined>;

  constructor(
    private readonly clock: Clock,
    private readonly taskSource: TaskIndex,
    tasks: [string, Heads][],
  ) {
    this.waiting = new Map(tasks);
    this.order = this.waiting.keys();
  }

  /** `ask` starts a task's turn, and returns false to give up. `done` hears of each that arrives within its turn. */
  async work(ask: (task: string, heads: Heads) => Promise<boolean>, done: (task: string) => void): Promise<void> {
    const { taskSource, waiting } = this;
    const worker = async (_: unknown, at: number) => {
      while (waiting.size > 0) {
        const inUse = taskSource.inUse();
        const wanted = inUse.find((task) => waiting.has(task));
        if (!wanted && at >= TASKS_BESIDE_A_HANDOFF && inUse.some((task) => taskSource.isMoving(task))) {
          await new Promise<void>((resolve) => this.clock.after(YIELD_MS, resolve));
          continue;
        }
        const task = wanted ?? this.order.next().value ?? "";
        const heads = waiting.get(task) ?? {};
        waiting.delete(task);
        if (!(await ask(task, heads))) waiting.clear();
        else if (await this.awaitRecords(task, heads)) done(task);
      }
    };
    await Promise.all(Array.from({ length: TASKS_AT_ONCE }, worker)).finally(() => waiting.clear());
  }

  /** Whether this device comes to hold as many records as `theirs` within one turn. */
  private async awaitRecords(task: string, theirs: Heads): Promise<boolean> {
    const hasAll = () => {
      const ours = this.taskSource.heads().get(task) ?? {};
      return Object.entries(theirs).every(([author, [count]]) => (ours[author]?.[0] ?? 0) >= count) || undefined;
    };
    return (await until([this.taskSource.changed], hasAll, { clock: this.clock, ms: SLOT_MS })) ?? false;
  }
}
