/** A typed event emitter, and a way to wait on emitters until a condition holds. */
import type { Clock } from "./ports";

export class Signal<T = void> {
  private readonly listeners = new Set<(value: T) => unknown>();

  /** Returns the function that stops listening. */
  on(listener: (value: T) => unknown): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Returns what the listeners returned, so that a producer can wait for slow ones. */
  emit(value: T): unknown[] {
    return [...this.listeners].map((listener) => listener(value));
  }
}

/**
 * Runs `check` now and after each of the signals, and resolves with its first result other than undefined. With a
 * `timeout`, it resolves with undefined once that has passed. Either way it leaves no listener or timer behind.
 */
export function until<T>(
  signals: { on(listener: () => void): () => void }[],
  check: () => T | undefined,
  timeout?: { clock: Clock; ms: number },
): Promise<T | undefined> {
  return new Promise((resolve) => {
    const finish = (value?: T) => {
      for (const stop of stops) stop();
      resolve(value);
    };
    const recheck = () => {
      const value = check();
      if (value !== undefined) finish(value);
    };
    const stops = signals.map((signal) => signal.on(recheck));
    if (timeout) stops.push(timeout.clock.after(timeout.ms, () => finish()));
    recheck();
  });
}
