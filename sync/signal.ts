/** A typed list of listeners. */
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
