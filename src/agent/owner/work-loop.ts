import type { Clock } from "../../../sync/ports";

const RETRY_MS = 1000;

/** Calls `move` until it has nothing to do, and again after each `wake`. A move that throws is tried again later. */
export class WorkLoop {
  isBusy = false;
  private woken = false;

  constructor(
    private readonly clock: Clock,
    private readonly move: () => Promise<boolean>,
    private readonly onFault: (error: unknown) => void,
    private readonly onIdle: () => void,
  ) {}

  wake(): void {
    this.woken = true;
    if (this.isBusy) return;
    this.isBusy = true;
    queueMicrotask(() => void this.run());
  }

  private async run(): Promise<void> {
    while (this.woken) {
      this.woken = false;
      try {
        if (await this.move()) this.woken = true;
      } catch (error) {
        this.onFault(error);
        await new Promise<void>((resolve) => this.clock.after(RETRY_MS, resolve));
        this.woken = true;
      }
    }
    this.isBusy = false;
    this.onIdle();
  }
}
