/** Tries a provider's address and key, with a request that is free and says nothing of any task. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Dialect } from "./dialect";
import { addressOf, headersFor, JSON_BODY } from "./exchange";
import { Failure } from "./failure";
import type { Endpoint } from "./providers";

const TIMEOUT_MS = 10_000;

/** Not every server lists its models, nor lets every key do so. So only silence or a rejected key counts against it. */
export async function checkEndpoint(endpoint: Endpoint, dialect: Dialect): Promise<void> {
  const { host } = new URL(endpoint.url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const ask = (path: string, init: RequestInit) =>
    fetch(addressOf(endpoint, path), { ...init, signal, redirect: "manual" });
  const headers = headersFor(endpoint, dialect);
  const failure = await ask(`${dialect.path.startsWith("/v1/") ? "/v1" : ""}/models`, { headers })
    // To a page, a server that allows it only the replies' path looks silent on any other. An empty request is free too.
    .catch(() => ask(dialect.path, { method: "OPTIONS", headers }))
    .catch(() => ask(dialect.path, { method: "POST", headers: { ...headers, ...JSON_BODY }, body: "{}" }))
    .then(Failure.of)
    .catch((error) => {
      throw new Refusal(`It cannot reach ${endpoint.name} at ${host} (${messageOf(error)}).`, "model");
    });
  if (failure.rejectsKey && !/scope/i.test(failure.message))
    throw new Refusal(`${host} did not accept its API key. Correct ${endpoint.keySource}.`, "model");
}
