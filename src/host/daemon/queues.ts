/** Keeps the order of the queues across a restart. Holders are not kept: a daemon that dies holds nothing. */
import * as z from "zod/mini";
import type { Device } from "../../agent/device/device";

const KEY = "queues";

const Saved = z.array(
  z.object({ name: z.string(), waiters: z.array(z.object({ task: z.string(), since: z.number() })) }),
);

/** Call it before any task is loaded, and what it returns once they all are. */
export async function keepQueues({
  key,
  platform,
  resources,
  taskCache,
}: Pick<Device, "key" | "platform" | "resources" | "taskCache">): Promise<() => void> {
  const saved = Saved.parse(JSON.parse((await platform.store.get(KEY)) ?? "[]"));
  const restored = saved.flatMap(({ waiters }) => waiters.map(({ task }) => task));
  for (const { name, waiters } of saved) resources.restore(name, waiters);
  // Leaving is not saved, so that a resource changes hands without a write.
  resources.ordered.on(
    () =>
      void platform.store
        .set(KEY, JSON.stringify(resources.queues()))
        .catch((error) => platform.report("saving the queues", error)),
  );
  return () => {
    for (const task of restored) {
      const summary = taskCache.summaries.get(task);
      if (!summary?.busy || summary.owner !== key || summary.status !== "queued") resources.leave(task);
    }
  };
}
