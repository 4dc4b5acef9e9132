/** Starts a task's sandbox while its model writes the first reply, so that the first command finds it ready. */
import type { Shell } from "../shell/shell";

/** The request has left by then, and a real model has not yet finished a call. */
const DELAY_MS = 120;
/** Each holds a few processes that may never be used, so only this many tasks get one. */
const MAX_AT_ONCE = 2;

const active = new Set<Prewarm>();

export class Prewarm {
  private timer: Timer | undefined;

  constructor(private readonly shell: Shell) {}

  schedule(writes: boolean): void {
    if (active.size >= MAX_AT_ONCE) return;
    active.add(this);
    // If a sandbox cannot start, the first command meets the same fault and says so.
    const warm = (write: boolean) => this.shell.warm({ write, network: false });
    this.timer = setTimeout(() => Promise.allSettled([warm(false), writes && warm(true)]), DELAY_MS);
  }

  cancel(): void {
    clearTimeout(this.timer);
    active.delete(this);
  }
}
