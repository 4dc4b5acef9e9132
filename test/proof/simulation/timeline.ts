/** Simulated time. One event happens at once, and every promise that it settles runs before the next. */
import { drainMicrotasks } from "bun:jsc";

export const EPOCH = Date.UTC(2030, 0);
/** Far above any honest run. Code that spins without waiting reaches it. */
const MAX_EVENTS = 300_000;

export class Timeline {
  now = EPOCH;
  private readonly told: [at: number, line: string | (() => string)][] = [];
  failure: string | undefined;
  /** The next event is last. */
  private readonly queue: { at: number; action?: () => void }[] = [];
  private events = 0;

  after(ms: number, action: () => void): () => void {
    const event: (typeof this.queue)[number] = { at: this.now + Math.max(0, ms), action };
    const { queue } = this;
    let place = queue.length;
    for (; place > 0 && queue[place - 1].at <= event.at; place--) queue[place] = queue[place - 1];
    queue[place] = event;
    return () => {
      event.action = undefined;
    };
  }

  tell(line: string | (() => string)): void {
    this.told.push([this.now - EPOCH, line]);
  }

  /** What happened, for whoever replays a seed. */
  story(): string[] {
    return this.told.map(([at, line]) => `${String(at).padStart(8)} ${typeof line === "string" ? line : line()}`);
  }

  /** Ends the run. Throwing would not do: the code under test catches what its ports throw. */
  require(holds: unknown, rule: string): void {
    if (holds || this.failure) return;
    this.failure = rule;
    this.tell(`BROKEN: ${rule}`);
  }

  async pass(ms: number): Promise<void> {
    const end = this.now + ms;
    await new Promise(setImmediate);
    for (let next = this.queue.at(-1); next && next.at <= end && !this.failure; next = this.queue.at(-1)) {
      this.queue.pop();
      if (!next.action) continue;
      this.now = next.at;
      this.require(++this.events < MAX_EVENTS, "progress: a device spins");
      next.action();
      drainMicrotasks();
    }
    this.now = end;
  }
}
