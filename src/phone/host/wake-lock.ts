/** Holds a screen wake lock while a task runs here, since a browser stops a page whose screen has locked. */
import { SerialQueue } from "../../../sync/serial-queue";

/** Returns a function to call whenever the answer of `isWanted` may have changed. */
export function keepAwake(isWanted: () => boolean, closed: AbortSignal): () => void {
  const serial = new SerialQueue();
  let lock: WakeLockSentinel | undefined;
  let wasWanted = false;
  const review = () =>
    serial.run(async () => {
      // The browser lets go of the lock whenever the page is hidden.
      const wanted = isWanted() && !document.hidden && !closed.aborted;
      if (wanted === wasWanted) return;
      wasWanted = wanted;
      await lock?.release();
      // A browser refuses when the battery is low. The task is as safe, and only waits while the screen is off.
      lock = wanted ? await navigator.wakeLock?.request("screen").catch(() => undefined) : undefined;
    });
  document.addEventListener("visibilitychange", review, { signal: closed });
  closed.addEventListener("abort", review);
  return () => void review();
}
