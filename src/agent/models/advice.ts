/** A failure in the user's terms: its cause, what the provider said, and the fix. */
import { Refusal } from "../../../sync/refusal";
import { TooLong } from "../ports";
import type { Failure } from "./failure";
import type { Endpoint } from "./providers";
import type { Api } from "./vendors";

const MAX_DETAIL_CHARS = 500;
const OTHER_MODEL = "choose another with /model";

/** With no key, their SDKs use the cloud's usual credentials. */
const CLOUDS: Partial<Record<Api, string>> = { bedrock: "AWS", vertex: "Google Cloud" };

type Advice = [cause: string, fix: string];

function forStatus(failure: Failure, endpoint: Endpoint): Advice {
  const { name, url, api, key, keySource, provider, isSubscription } = endpoint;
  const { status, waitMs } = failure;
  const { host, pathname } = new URL(url);
  const later = waitMs ? `in ${Math.ceil(waitMs / 1000)} s` : "later";
  if (isSubscription && failure.rejectsKey)
    return ["The sign-in has expired", `Sign in again with \`baton setup ${provider} --login\`, then resume`];
  if (isSubscription && failure.isUnpaid)
    return ["The subscription's usage limit is reached", `Resume once it resets, or ${OTHER_MODEL}`];
  if (failure.isUnpaid) return [`The account at ${host} is out of credit`, "Add credit, then resume"];
  const cloud = key ? undefined : CLOUDS[api];
  if (cloud && (status === 401 || status === 403))
    return [
      `${host} did not accept the request`,
      `Check that the ${cloud} credentials are current and may use ${name}, then resume`,
    ];
  if (failure.rejectsKey) return [`${host} did not accept the API key`, `Correct ${keySource}, then resume`];
  if (status === 403) return [`The key may not use ${name}`, `Check the account behind ${keySource}, then resume`];
  if (status === 407) return ["The proxy refused the request", "Check its login in HTTPS_PROXY or HTTP_PROXY"];
  if (failure.lacksModel) {
    const hint = api === "openai" && pathname === "/" ? ", which for most servers ends in /v1" : "";
    const address = status === 404 ? ` and the base URL${hint}` : "";
    return [`${host} does not know ${name}`, `Check the model's name${address}, or ${OTHER_MODEL}`];
  }
  if (status === 429) return [`${host} is limiting the rate of requests`, `Resume ${later}`];
  if (failure.isTooLong)
    return [`The task has grown too long for ${name}`, "Choose a model with a larger context with /model, then resume"];
  if (failure.lacksMemory)
    return [
      `${host} lacks the memory for ${name}`,
      `Set a smaller providers.${provider}.context_window in the config, or ${OTHER_MODEL}`,
    ];
  if (status >= 500) return [`${host} is failing or overloaded`, `Resume ${later}`];
  if (status < 400) return [`${host} did not answer as a model server`, "Check the base URL"];
  return [`${host} refused the request`, `Check that ${name} takes tools, or ${OTHER_MODEL}`];
}

function adviceFor(failure: Failure, endpoint: Endpoint): Advice {
  const { name, url, provider } = endpoint;
  const { host } = new URL(url);
  switch (failure.kind) {
    case "status":
      return forStatus(failure, endpoint);
    case "network": {
      const what = endpoint.host === "localhost" ? "that the server runs" : "the address and the network";
      return [`It cannot reach ${name} at ${host}`, `Check ${what}, then resume`];
    }
    case "certificate":
      return [
        `The TLS certificate of ${host} is not trusted`,
        "Check the address and this device's clock. For a private authority, set NODE_EXTRA_CA_CERTS and restart the daemon",
      ];
    case "silence":
    case "broken":
      return [`No whole reply came from ${name} at ${host}`, `Resume, or ${OTHER_MODEL}`];
    case "unreadable":
      return [
        `The reply from ${host} is not in the format of the "${endpoint.api}" API`,
        `Check the base URL, and providers.${provider}.api in the config`,
      ];
    case "unusable":
      return [`${name} keeps giving replies that cannot be used`, `Resume to try again, or ${OTHER_MODEL}`];
    case "cut":
      return [
        `The task does not fit the context that ${host} gives ${name}`,
        `Give the server a larger context, or ${OTHER_MODEL}`,
      ];
    case "endless":
      return [`The reply from ${name} did not end, so it was dropped`, `Resume, or ${OTHER_MODEL}`];
    case "setup":
      return [`${name} is not set up`, "Correct that, then resume"];
  }
}

/** What the provider said, on one line and without the key. */
export function detailOf(failure: Failure, { key }: Endpoint): string {
  const masked = key ? failure.message.replaceAll(key, "[key]") : failure.message;
  return [failure.status, masked.replace(/\s+/g, " ").trim().slice(0, MAX_DETAIL_CHARS)].filter(Boolean).join(": ");
}

export function refusalOf(failure: Failure, endpoint: Endpoint): Refusal {
  const [cause, fix] = adviceFor(failure, endpoint);
  const message = `${cause} (${detailOf(failure, endpoint)}). ${fix}.`;
  if (failure.isTooLong) return new TooLong(message, endpoint.name, failure.window);
  return new Refusal(message, failure.isRejection || failure.kind === "unusable" ? "rejected" : "model");
}
