/**
 * Memoizes an asynchronous load, but only if it succeeds. Concurrent callers share one attempt. A rejected promise is
 * evicted, so that a passing fault, such as one failed read of the store, does not last until a restart.
 */

export function memoizeIn<K, T>(cache: Map<K, Promise<T>>, key: K, load: () => Promise<T>): Promise<T> {
  const known = cache.get(key);
  if (known) return known;
  const attempt = load().catch((error) => {
    if (cache.get(key) === attempt) cache.delete(key);
    throw error;
  });
  cache.set(key, attempt);
  return attempt;
}

/** For a single value, which is loaded on the first call. */
export function memoize<T>(load: () => Promise<T>): () => Promise<T> {
  const cache = new Map<undefined, Promise<T>>();
  return () => memoizeIn(cache, undefined, load);
}
