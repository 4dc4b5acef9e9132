/** Keeps the environment that the daemon happened to start with out of the requests that it makes for any task. */
import type { Variables } from "../os/variables";

/** pi-ai and the vendors' SDKs read keys, addresses and headers from `process.env`, whatever they are passed. */
const READ_BY_SDKS = /^(ANTHROPIC|OPENAI|AZURE|AWS|GOOGLE|GCLOUD|GEMINI|PI)_/;
const LOOPBACK = "localhost,127.0.0.0/8,::1,0.0.0.0";

/** Returns the environment as it was, for the tasks that run with the daemon's. */
export function isolateEnvironment(env: NodeJS.ProcessEnv): Variables {
  const original = { ...env };
  for (const name of Object.keys(env)) if (READ_BY_SDKS.test(name)) delete env[name];
  // Bun's `fetch` and `WebSocket` would send even a loopback address to HTTP_PROXY.
  const exempt = env.no_proxy || env.NO_PROXY;
  if (exempt !== "*") env.no_proxy = env.NO_PROXY = [exempt, LOOPBACK].filter(Boolean).join(",");
  return original;
}
