/** Starts a task's sandbox, and scans its folder, while its model writes a reply, so that the first command need not wait. */
import type { Shell } from "../shell/shell";

/** The request has left by then, and a real model has not yet finished a call. */
const DELAY_MS = 120;
/** Each holds a few processes that may never be used, so only this many tasks get one. */
const MAX_AT_ONCE = 2;

const active = new Set<Prewarm>();

export class Prewarm {
  private timer: Timer | undefined;
  private scanTimer: Timer | undefined;
  private writes = false;

  constructor(
    private readonly shell: Shell,
    private readonly scan: () => Promise<void>,
  ) {}

  schedule(writes: boolean): void {
    if (active.size >= MAX_AT_ONCE) return;
    active.add(this);
    this.writes = writes;
    // If a sandbox cannot start, the first command meets the same fault and says so.
    const warm = (write: boolean) => this.shell.warm({ write, network: false });
    this.timer = setTimeout(() => Promise.allSettled([warm(false), writes && warm(true)]), DELAY_MS);
  }

  /** The scan waits for a first call, so that a plain question does not pay for it. */
  noteCall(): void {
    if (this.writes) this.scanTimer ??= setTimeout(() => this.scan().catch(console.error), DELAY_MS);
  }

  cancel(): void {
    clearTimeout(this.scanTimer);
    clearTimeout(this.timer);
    active.delete(this);
  }
}
