/** Tries a provider's address and key, with a request that is free and says nothing of any task. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Dialect } from "./dialect";
import { headersFor } from "./exchange";
import { Failure } from "./failure";
import type { Endpoint } from "./providers";

const TIMEOUT_MS = 10_000;

/** Not every server lists its models, nor lets every key do so. So only silence or a rejected key counts against it. */
export async function checkEndpoint(endpoint: Endpoint, dialect: Dialect): Promise<void> {
  const address = new URL(endpoint.url);
  address.pathname = address.pathname.replace(/\/*$/, `${dialect.path.startsWith("/v1/") ? "/v1" : ""}/models`);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const failure = await fetch(address.href, { headers: headersFor(endpoint, dialect), signal, redirect: "manual" })
    .then(Failure.of)
    .catch((error) => {
      throw new Refusal(`It cannot reach ${endpoint.name} at ${address.host} (${messageOf(error)}).`, "model");
    });
  if (failure.rejectsKey && !/scope/i.test(failure.message))
    throw new Refusal(`${address.host} did not accept its API key. Correct ${endpoint.keySource}.`, "model");
}
