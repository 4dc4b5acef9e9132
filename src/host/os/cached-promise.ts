import { memoizeIn } from "../../../sync/memoize";

/** A memoized promise that its holder can also inspect and reset, for something that is opened and closed again. */
export class CachedPromise<T> {
  private readonly cache = new Map<undefined, Promise<T>>();

  /** Set while the work runs, and once it has succeeded. */
  get current(): Promise<T> | undefined {
    return this.cache.get(undefined);
  }

  get(start: () => Promise<T>): Promise<T> {
    return memoizeIn(this.cache, undefined, () => Promise.try(start));
  }

  /** Forgets the work, and returns it. */
  take(): Promise<T> | undefined {
    const { current } = this;
    this.cache.clear();
    return current;
  }
}
