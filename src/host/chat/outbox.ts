/** Paces a bot's calls with a token bucket, and waits out rate limits and outages with nothing dropped or reordered. */
import type { Platform } from "../../../sync/ports";
import { Signal, until } from "../../../sync/signal";
import { Outage, waitAfter } from "./services/channel";

/** Both services tolerate a short burst. */
const BURST = 3;

/** Resolves with whether it called the service. It is run again after an `Outage`. */
export type Job = () => Promise<boolean>;

export class Outbox {
  private readonly jobs = new Map<unknown, { job: Job; due: number }>();
  private readonly added = new Signal();
  /** When the bucket will be full again. */
  private fullAt = 0;
  private pausedUntil = 0;
  private failures = 0;

  constructor(
    private readonly platform: Pick<Platform, "clock" | "report">,
    private readonly gapMs: number,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener("abort", () => this.added.emit());
    void this.work();
  }

  /** Jobs with one key merge into one, which is due when the earliest was. With no delay, a job goes before the delayed. */
  add(job: Job, key: unknown = job, delayMs?: number): void {
    const due = delayMs === undefined ? 0 : this.platform.clock.now() + delayMs;
    if (due >= (this.jobs.get(key)?.due ?? Infinity)) return;
    this.jobs.set(key, { job, due });
    this.added.emit();
  }

  private async work(): Promise<void> {
    const { clock } = this.platform;
    while (!this.signal.aborted) {
      const [next] = [...this.jobs].sort(([, a], [, b]) => a.due - b.due);
      const ms = next && Math.max(next[1].due, this.pausedUntil, this.fullAt - (BURST - 1) * this.gapMs) - clock.now();
      if (next && ms !== undefined && ms <= 0) await this.run(next[0], next[1].job);
      else {
        let checks = 0;
        await until([this.added], () => checks++ > 0 || undefined, ms === undefined ? undefined : { clock, ms });
      }
    }
  }

  private async run(key: unknown, job: Job): Promise<void> {
    const { clock, report } = this.platform;
    this.jobs.delete(key);
    try {
      if (!(await job())) return;
      this.failures = 0;
    } catch (error) {
      if (this.failures === 0) report("sending to a chat", error);
      if (error instanceof Outage) {
        this.pausedUntil = clock.now() + waitAfter(error, ++this.failures);
        this.jobs.set(key, { job, due: -1 });
      }
    }
    this.fullAt = Math.max(this.fullAt, clock.now()) + this.gapMs;
  }
}
