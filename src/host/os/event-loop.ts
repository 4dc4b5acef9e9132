/** Synchronous file calls are several times faster, so a long run of them yields here to let links and other tasks work. */
const MAX_BLOCKING_MS = 20;

let yieldedAt = 0;

export const isTimeToYield = (): boolean => performance.now() - yieldedAt > MAX_BLOCKING_MS;

export async function yieldToLoop(): Promise<void> {
  await new Promise(setImmediate);
  yieldedAt = performance.now();
}
