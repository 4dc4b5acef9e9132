/** Simulated time. One event happens at once, and every promise that it settles runs before the next. */
export const EPOCH = Date.UTC(2030, 0);
/** Far above any honest run. Code that spins without waiting reaches it. */
const MAX_EVENTS = 300_000;

export class Timeline {
  now = EPOCH;
  /** What happened, for whoever replays a seed. */
  readonly story: string[] = [];
  failure: string | undefined;
  /** The next event is last. */
  private readonly queue: { at: number; action?: () => void }[] = [];
  private events = 0;

  after(ms: number, action: () => void): () => void {
    const event: (typeof this.queue)[number] = { at: this.now + Math.max(0, ms), action };
    this.queue.splice(this.queue.findLastIndex(({ at }) => at > event.at) + 1, 0, event);
    return () => {
      event.action = undefined;
    };
  }

  tell(line: string): void {
    this.story.push(`${String(this.now - EPOCH).padStart(8)} ${line}`);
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
      await new Promise(setImmediate);
    }
    this.now = end;
  }
}
