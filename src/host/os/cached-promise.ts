/** Shares one run of asynchronous work among its callers, and forgets a failure, so that the next caller tries again. */
export class CachedPromise<T> {
  /** Set while the work runs, and once it has succeeded. */
  current: Promise<T> | undefined;

  get(start: () => Promise<T>): Promise<T> {
    if (this.current) return this.current;
    const started: Promise<T> = Promise.try(start).catch((error) => {
      if (this.current === started) this.current = undefined;
      throw error;
    });
    this.current = started;
    return started;
  }

  /** Forgets the work, and returns it. */
  take(): Promise<T> | undefined {
    const { current } = this;
    this.current = undefined;
    return current;
  }
}
