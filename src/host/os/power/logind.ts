/** Sleep on Linux. logind, or elogind, broadcasts `PrepareForSleep` and then waits until no delay lock is left. */
import { once } from "node:events";
import { promisify } from "node:util";
import * as dbus from "@homebridge/dbus-native";
import * as z from "zod/mini";
import { Refusal } from "../../../../sync/refusal";
import { delaySleep } from "../sleep-inhibitor";
import type { Variables } from "../variables";
import type { SleepWatch } from "./sleep-watch";

declare module "@homebridge/dbus-native" {
  export function createClient(options: { busAddress: string; authMethods: string[] }): MessageBus;
}

const SYSTEM_BUS = "unix:path=/run/dbus/system_bus_socket";
const RULE =
  "type='signal',sender='org.freedesktop.login1',interface='org.freedesktop.login1.Manager',member='PrepareForSleep'";
const BUS = { destination: "org.freedesktop.DBus", path: "/org/freedesktop/DBus", interface: "org.freedesktop.DBus" };

/** The bus checks the sender only of a broadcast. Any local user can send a signal that has a destination. */
const Announcement = z.object({
  member: z.literal("PrepareForSleep"),
  destination: z.optional(z.undefined()),
  body: z.tuple([z.boolean()]),
});

/** Returns when `until` aborts. Throws if the bus or the lock is lost, or cannot be had. */
export async function watchLogind(variables: Variables, workspaces: () => string[], watch: SleepWatch): Promise<void> {
  const busAddress = variables.DBUS_SYSTEM_BUS_ADDRESS || SYSTEM_BUS;
  const bus = dbus.createClient({ busAddress, authMethods: ["EXTERNAL"] });
  const failure = Promise.withResolvers<never>();
  bus.connection.on("error", (error) => failure.reject(new Refusal(`D-Bus cannot be reached: ${error.message}`)));
  bus.connection.on("end", () => failure.reject(new Refusal("D-Bus closed the connection.")));

  let lock: AbortController | undefined;
  const takeLock = () => {
    if (lock) return;
    lock = new AbortController();
    delaySleep(variables, workspaces(), lock.signal, watch.onReady).catch(failure.reject);
  };
  bus.connection.on("message", (message) => {
    const [isGoingToSleep] = Announcement.safeParse(message).data?.body ?? [];
    if (isGoingToSleep) {
      const held = lock;
      lock = undefined;
      void watch.beforeSleep().finally(() => held?.abort());
    } else if (isGoingToSleep === false) {
      watch.afterWake();
      takeLock();
    }
  });
  try {
    const subscribed = promisify(bus.invoke.bind(bus))({ ...BUS, member: "AddMatch", signature: "s", body: [RULE] });
    await Promise.race([subscribed, failure.promise]);
    takeLock();
    if (!watch.until.aborted) await Promise.race([once(watch.until, "abort"), failure.promise]);
  } finally {
    lock?.abort();
    bus.connection.stream.destroy();
  }
}
