/** A D-Bus connection whose calls are promises, and fail when it ends. */
import { promisify } from "node:util";
import * as dbus from "@homebridge/dbus-native";
import { Refusal } from "../../../sync/refusal";

declare module "@homebridge/dbus-native" {
  export function createClient(options: { busAddress: string; authMethods: string[] }): MessageBus;
}

export interface BusObject {
  destination: string;
  path: string;
  interface: string;
}

export const BUS: BusObject = {
  destination: "org.freedesktop.DBus",
  path: "/org/freedesktop/DBus",
  interface: "org.freedesktop.DBus",
};

export type Bus = ReturnType<typeof connectBus>;

export function connectBus(busAddress: string) {
  const bus = dbus.createClient({ busAddress, authMethods: ["EXTERNAL"] });
  const invoke = promisify(bus.invoke.bind(bus));
  const lost = new AbortController();
  bus.connection.on("error", (error) => lost.abort(new Refusal(`D-Bus cannot be reached: ${error.message}`)));
  bus.connection.on("end", () => lost.abort(new Refusal("D-Bus closed the connection.")));

  async function call(object: BusObject, member: string, signature = "", ...body: unknown[]): Promise<unknown> {
    lost.signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers();
    const fail = () => reject(lost.signal.reason);
    lost.signal.addEventListener("abort", fail);
    invoke({ ...object, member, ...(signature && { signature, body }) }).then(resolve, (error) =>
      reject(new Refusal(`${member}: ${error.message || error.name}`)),
    );
    return promise.finally(() => lost.signal.removeEventListener("abort", fail));
  }

  return {
    call,
    lost: lost.signal,
    /** `handle` sees every message, also those that the match rule did not ask for. */
    async subscribe(rule: string, handle: (message: unknown) => void): Promise<void> {
      bus.connection.on("message", handle);
      await call(BUS, "AddMatch", "s", rule);
    },
    close: () => void bus.connection.stream.destroy(),
  };
}
