/** How this computer reaches a model: by the proxy that the task's own environment names, and never for loopback. */
import { messageOf } from "../../../sync/refusal";
import { PORTABLE_ADAPTERS, type Transport } from "../../agent/models/transport";
import { isLoopback } from "../../task/policy/loopback";
import type { Variables } from "../os/variables";

const ADAPTERS: Transport["adapters"] = {
  ...PORTABLE_ADAPTERS,
  bedrock: () => import("@earendil-works/pi-ai/api/bedrock-converse-stream"),
  vertex: () => import("@earendil-works/pi-ai/api/google-vertex"),
};

/** In pi-ai's form. No value is empty, since pi-ai would then read the daemon's own. */
function proxySettings(url: string, variables: Variables): Record<string, string> {
  const read = (name: string) => variables[name] || variables[name.toUpperCase()];
  const name = `${new URL(url).protocol.slice(0, -1)}_proxy`;
  const proxy = !isLoopback(url) && read(name);
  return proxy ? { [name]: proxy, no_proxy: read("no_proxy") || "localhost" } : { no_proxy: "*" };
}

async function proxyFor(url: string, variables: Variables): Promise<URL | undefined> {
  const settings = proxySettings(url, variables);
  if (settings.no_proxy === "*") return undefined;
  return (await import("@earendil-works/pi-ai/utils/node-http-proxy")).resolveHttpProxyUrlForTarget(url, settings);
}

export const transportFor = (variables: Variables): Transport => ({
  adapters: ADAPTERS,
  userAgent: `baton/${VERSION}`,
  // HTTP/2, the AWS SDK's default, does not pass through proxies or plain gateways.
  settingsFor: (url) => ({ ...proxySettings(url, variables), AWS_BEDROCK_FORCE_HTTP1: "1" }),
  async fetch(url, init) {
    const proxy = await proxyFor(url, variables);
    return fetch(url, Object.assign({ ...init }, { proxy: proxy?.href ?? false })).catch((error) => {
      if (proxy && error instanceof Error) error.message = `through the proxy ${proxy.host}: ${messageOf(error)}`;
      throw error;
    });
  },
});
