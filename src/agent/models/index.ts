/** A device's models, behind the agent's `Model` port. pi-ai is loaded only when one is first used. */
import { memoize } from "../../../sync/memoize";
import type { Effort } from "../../task/records";
import type { Model } from "../ports";
import { LIMITS, type Limits } from "./limits";
import type { Endpoint } from "./providers";
import type { Transport } from "./transport";

export { modelKeyNames, type Providers } from "./providers";

/** An endpoint, and the way to it. */
export interface Connection {
  endpoint: Endpoint;
  transport: Transport;
}

export interface ModelOptions {
  /** In order. Each is opened when it is first needed, and throws a `Refusal` if it cannot be. */
  fallbacks?: { name: string; open(): Promise<Connection> }[];
  effort?: Effort;
  limits?: Partial<Limits>;
}

export function modelAt(own: Connection, { fallbacks = [], effort, ...options }: ModelOptions = {}): Model {
  const { endpoint, transport } = own;
  const limits = { ...LIMITS, ...options.limits };
  const clientOf = (open: () => Promise<Connection>) =>
    memoize(async () => {
      const [{ ModelClient }, connection] = await Promise.all([import("./client"), open()]);
      return new ModelClient(connection.endpoint, connection.transport, limits, effort);
    });
  const client = clientOf(async () => own);
  const candidates = memoize(async () => {
    const { Candidate } = await import("./retry");
    return [
      new Candidate(endpoint.name, client),
      ...fallbacks.map(({ name, open }) => new Candidate(name, clientOf(open))),
    ];
  });
  return {
    name: endpoint.name,
    host: endpoint.host,
    window: async () => (await client()).window(),
    reply: async (prompt, listener) =>
      (await import("./retry")).replyFrom(await candidates(), prompt, listener, limits),
    check: async () => (await import("./check")).checkEndpoint(endpoint, transport),
  };
}
