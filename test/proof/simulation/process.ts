/** One life of a daemon. Once it is dead, nothing that it waits for ever comes. */
import type { Clock } from "../../../sync/ports";
import type { Chance } from "./chance";
import type { Timeline } from "./timeline";

export class Process implements Clock {
  isAlive = true;
  /** It dies at this many more edges of a write. */
  fuse = Infinity;
  /** What came due while it slept. Undefined while it is awake. */
  private missed: (() => void)[] | undefined;

  constructor(
    private readonly timeline: Timeline,
    private readonly chance: Chance,
    private readonly skewMs: number,
    private readonly crash: () => void,
  ) {}

  get isAwake(): boolean {
    return this.isAlive && !this.missed;
  }

  now(): number {
    return this.timeline.now + this.skewMs;
  }

  after(ms: number, action: () => void): () => void {
    let isWanted = true;
    const cancel = this.timeline.after(ms, () => this.run(() => isWanted && action()));
    return () => {
      isWanted = false;
      cancel();
    };
  }

  run(action: () => void): void {
    if (this.missed) this.missed.push(action);
    else if (this.isAlive) action();
  }

  /** Takes up to `mostMs`, or until `signal` aborts. */
  work(mostMs: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.after(signal?.aborted ? 0 : this.chance.span(mostMs), resolve);
      signal?.addEventListener("abort", () => this.after(this.chance.span(50), resolve));
    });
  }

  /** An atomic change to the disk. The process may die just before it, or just after and never hear of it. */
  write(change: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.after(this.chance.span(12), () => {
        if (--this.fuse === 0) return this.crash();
        try {
          change();
        } catch (error) {
          return reject(error);
        }
        if (--this.fuse === 0) this.crash();
        else resolve();
      });
    });
  }

  sleep(): void {
    this.missed ??= [];
  }

  wake(): void {
    const { missed = [] } = this;
    this.missed = undefined;
    for (const action of missed) this.after(0, action);
  }
}
