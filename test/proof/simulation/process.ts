/** One life of a daemon. Once it is dead, nothing that it waits for ever comes. */
import type { Clock } from "../../../sync/ports";
import type { Chance } from "./chance";
import { EPOCH, type Timeline } from "./timeline";

/** How a machine keeps time. */
export interface Clocks {
  /** The wall clock's error. It can be set. */
  skewMs: number;
  /** How fast its uptime runs, against true time. */
  rate: number;
  /** Timers stand still in a suspend. They run on in a process that is stopped, or a virtual machine that is paused. */
  timersSleep: boolean;
}

export class Process implements Clock {
  isAlive = true;
  /** It dies at this many more edges of a write. */
  fuse = Infinity;
  /** What came due while it slept. Undefined while it is awake. */
  private missed: (() => void)[] | undefined;
  private asleepAt = 0;
  /** For how long its timers have stood still. */
  private stoodMs = 0;

  constructor(
    private readonly timeline: Timeline,
    private readonly chance: Chance,
    private readonly clocks: Clocks,
    private readonly crash: () => void,
  ) {}

  get isAwake(): boolean {
    return this.isAlive && !this.missed;
  }

  now(): number {
    return this.timeline.now + this.clocks.skewMs;
  }

  /** In whole seconds, as the system gives it. */
  uptime(): number {
    return Math.floor(((this.timeline.now - EPOCH) * this.clocks.rate) / 1000) * 1000;
  }

  after(ms: number, action: () => void): () => void {
    let isWanted = true;
    let cancel: () => void;
    const set = (left: number, stoodBefore = this.stoodMs) => {
      const fire = () => {
        if (!isWanted) return;
        const owed = due + this.stoodMs - stoodBefore - this.timeline.now;
        if (owed > 0) set(owed);
        else action();
      };
      const due = this.timeline.now + left;
      cancel = this.timeline.after(left, () => this.run(fire));
    };
    set(ms);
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
    return this.wait(this.chance.span(mostMs), signal);
  }

  wait(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.after(signal?.aborted ? 0 : ms, resolve);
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
    if (!this.missed) this.asleepAt = this.timeline.now;
    this.missed ??= [];
  }

  wake(): void {
    const { missed = [] } = this;
    this.missed = undefined;
    if (this.clocks.timersSleep) this.stoodMs += this.timeline.now - this.asleepAt;
    for (const action of missed) this.after(0, action);
  }
}
