/**
 * Tells whether any process that the daemon started has run. No unprivileged interface says who wrote a file, but Linux
 * does count each thread's time on a CPU. A file that changed while all of them slept was changed by somebody else.
 */
import { readdirSync, readFileSync } from "node:fs";
import { ifAccessible } from "../../os/fs";

/** With more than this, something is at work, and a sample would cost milliseconds. */
const MAX_THREADS = 200;

const read = (file: string): string | undefined => ifAccessible(() => readFileSync(file, "latin1"));
const childrenOf = (thread: string): string[] => read(`${thread}/children`)?.split(" ").filter(Boolean) ?? [];

/** Two equal samples mean that nothing ran between them. Undefined where that cannot be known. */
export function sampleActivity(): string | undefined {
  if (process.platform !== "linux") return undefined;
  const processes = childrenOf(`/proc/self/task/${process.pid}`);
  const counters: string[] = [];
  for (const pid of processes)
    for (const id of ifAccessible(() => readdirSync(`/proc/${pid}/task`)) ?? [pid]) {
      const thread = `/proc/${pid}/task/${id}`;
      // Its time on a CPU, its time in the queue, and how often it was scheduled. All are 0 if the kernel keeps none.
      const counter = read(`${thread}/schedstat`);
      if (!counter || counter.startsWith("0 ") || counters.push(`${id} ${counter}`) > MAX_THREADS) return undefined;
      processes.push(...childrenOf(thread));
    }
  return counters.join() || undefined;
}
