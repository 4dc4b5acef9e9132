/** Tries a provider's address and key, with a request that says nothing of any task. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { type Prompt, ProviderUnreachable } from "../ports";
import type { Dialect } from "./dialect";
import { addressOf, headersFor, JSON_BODY } from "./exchange";
import { Failure } from "./failure";
import { History } from "./history";
import type { Endpoint } from "./providers";

const TIMEOUT_MS = 10_000;
const GREETING: Prompt = {
  system: "Answer in one word.",
  messages: [{ role: "user", parts: [{ type: "text", text: "Hello." }] }],
  tools: [],
};

/** Not every server lists its models, nor lets every key do so. So only silence or a rejected key counts against it. */
export async function checkEndpoint(endpoint: Endpoint, dialect: Dialect): Promise<void> {
  const { host } = new URL(endpoint.url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const ask = (path: string, init: RequestInit) =>
    fetch(addressOf(endpoint, path), { ...init, signal, redirect: "manual" });
  const headers = headersFor(endpoint, dialect);
  const greeting = () => History.of(endpoint, dialect, GREETING.messages).body(GREETING);
  const failure = await ask(`${dialect.path.startsWith("/v1/") ? "/v1" : ""}/models`, { headers })
    // To a page, a server that allows it only the replies' path looks silent on any other. Only the last try is not free.
    .catch(() => ask(dialect.path, { method: "OPTIONS", headers }))
    .catch(() => ask(dialect.path, { method: "POST", headers: { ...headers, ...JSON_BODY }, body: greeting() }))
    .then(async (response) => (response.ok ? void (await response.body?.cancel()) : Failure.of(response)))
    .catch((error) => {
      throw new ProviderUnreachable(`It cannot reach ${endpoint.name} at ${host} (${messageOf(error)}).`);
    });
  if (failure?.rejectsKey && !/scope/i.test(failure.message))
    throw new Refusal(`${host} did not accept its API key. Correct ${endpoint.keySource}.`, "model");
}
