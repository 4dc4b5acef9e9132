/** Sleep on Linux. logind, or elogind, broadcasts `PrepareForSleep` and then waits until no delay lock is left. */
import { once } from "node:events";
import * as z from "zod/mini";
import { connectBus } from "../dbus";
import { delaySleep } from "../sleep-inhibitor";
import type { Variables } from "../variables";
import type { SleepWatch } from "./sleep-watch";

const SYSTEM_BUS = "unix:path=/run/dbus/system_bus_socket";
const RULE =
  "type='signal',sender='org.freedesktop.login1',interface='org.freedesktop.login1.Manager',member='PrepareForSleep'";

/** The bus checks the sender only of a broadcast. Any local user can send a signal that has a destination. */
const Announcement = z.object({
  member: z.literal("PrepareForSleep"),
  destination: z.optional(z.undefined()),
  body: z.tuple([z.boolean()]),
});

/** Returns when `until` aborts. Throws if the bus or the lock is lost, or cannot be had. */
export async function watchLogind(variables: Variables, workspaces: () => string[], watch: SleepWatch): Promise<void> {
  const bus = connectBus(variables.DBUS_SYSTEM_BUS_ADDRESS || SYSTEM_BUS);
  const failure = Promise.withResolvers<never>();
  bus.lost.addEventListener("abort", () => failure.reject(bus.lost.reason));

  let lock: AbortController | undefined;
  const takeLock = () => {
    if (lock) return;
    lock = new AbortController();
    delaySleep(variables, workspaces(), lock.signal, watch.onReady).catch(failure.reject);
  };
  const onMessage = (message: unknown) => {
    const [isGoingToSleep] = Announcement.safeParse(message).data?.body ?? [];
    if (isGoingToSleep) {
      const held = lock;
      lock = undefined;
      void watch.beforeSleep().finally(() => held?.abort());
    } else if (isGoingToSleep === false) {
      watch.afterWake();
      takeLock();
    }
  };
  try {
    await Promise.race([bus.subscribe(RULE, onMessage), failure.promise]);
    takeLock();
    if (!watch.until.aborted) await Promise.race([once(watch.until, "abort"), failure.promise]);
  } finally {
    lock?.abort();
    bus.close();
  }
}
