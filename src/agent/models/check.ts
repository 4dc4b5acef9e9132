/** Tries a provider's address and key, with requests that say nothing of any task. */
import { Refusal } from "../../../sync/refusal";
import { ProviderUnreachable } from "../ports";
import { detailOf, refusalOf } from "./advice";
import { Failure } from "./failure";
import { send, urlOf } from "./http";
import type { Endpoint } from "./providers";
import type { Transport } from "./transport";

const TIMEOUT_MS = 10_000;
const ANTHROPIC_HEADERS = { "anthropic-version": "2023-06-01", "anthropic-dangerous-direct-browser-access": "true" };

/** The shortest request that the API takes. Undefined for those whose vendors check the key on every path. */
function greetingFor({ api, model }: Endpoint): { path: string; body: object } | undefined {
  const content = "Say OK.";
  const messages = [{ role: "user", content }];
  if (api === "anthropic") return { path: "/v1/messages", body: { model, messages, max_tokens: 1, stream: true } };
  if (api === "responses") return { path: "/responses", body: { model, input: content, store: false, stream: true } };
  const isChat = api === "openai" || api === "ollama";
  return isChat ? { path: "/chat/completions", body: { model, messages, stream: true } } : undefined;
}

/** Not every server lists its models, nor lets every key do so. So only silence or a rejected key counts against it. */
export async function checkEndpoint(endpoint: Endpoint, transport: Transport): Promise<void> {
  const { api, url, key, provider, name } = endpoint;
  const { host } = new URL(url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const headers = api === "anthropic" ? ANTHROPIC_HEADERS : {};
  const ask = async (path: string, init?: RequestInit, as = endpoint) => {
    const response = await send(as, transport, urlOf(url, path), { headers, ...init, signal });
    return response.ok ? void (await response.body?.cancel()) : Failure.ofResponse(response);
  };
  const list = api === "anthropic" ? "/v1/models" : "/models";
  const greeting = greetingFor(endpoint);
  const greet = ({ path, body }: NonNullable<typeof greeting>) =>
    ask(path, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
  // OpenRouter lists its models to anyone, and has a path that describes the key.
  const isOpenRouter = provider === "openrouter" || host === "openrouter.ai";
  const failure = await ask(isOpenRouter ? "/key" : list)
    // To a page, a server that allows it only the replies' path looks silent on any other. Only the last try is not free.
    .catch((error) =>
      greeting && !endpoint.isSubscription
        ? ask(greeting.path, { method: "OPTIONS" }).catch(() => greet(greeting))
        : Promise.reject(error),
    )
    .catch((error) => {
      const cause = error instanceof Failure ? error : Failure.ofConnection(error);
      if (cause.kind !== "network") throw refusalOf(cause, endpoint);
      throw new ProviderUnreachable(`It cannot reach ${name} at ${host} (${detailOf(cause, endpoint)}).`);
    });
  /** A gateway that lists its models with no key has said nothing about the key. */
  async function isKeyUntried(): Promise<boolean> {
    if (isOpenRouter) return failure?.status === 404;
    if (failure || endpoint.source === "vendor" || endpoint.host === "localhost") return false;
    return !(await ask(list, {}, { ...endpoint, key: undefined }).catch(Failure.ofConnection));
  }
  const verdict = key && greeting && (await isKeyUntried()) ? await greet(greeting).catch(() => undefined) : failure;
  // The clouds' SDKs sign their requests, so these are refused whatever the credentials.
  if (api === "bedrock" || api === "vertex") return;
  if (!verdict?.rejectsKey || /scope/i.test(verdict.message)) return;
  if (endpoint.isSubscription) throw refusalOf(verdict, endpoint);
  throw new Refusal(`${host} did not accept its API key. Correct ${endpoint.keySource}.`, "model");
}
