import type { Model } from "../ports";
import { type Api, endpointFor, type Providers, type Variables } from "./providers";

export { modelKeyNames, type Providers } from "./providers";

const DIALECTS = {
  anthropic: async () => (await import("./anthropic")).messages,
  openai: async () => (await import("./chat")).chat,
  responses: async () => (await import("./responses")).responses,
} satisfies Record<Api, unknown>;

/** Throws a `Refusal` that says what to set. Loads no vendor's code, and sends nothing, until the first reply. */
export async function resolveModel(
  name: string | undefined,
  variables: Variables,
  providers: Providers,
): Promise<Model> {
  const endpoint = endpointFor(name, variables, providers);
  return {
    name: endpoint.name,
    window: providers[endpoint.provider]?.context_window,
    async reply(prompt, stream) {
      const [{ exchange }, dialect] = await Promise.all([import("./exchange"), DIALECTS[endpoint.api]()]);
      return exchange(endpoint, dialect, prompt, stream);
    },
    async check() {
      const [{ checkEndpoint }, dialect] = await Promise.all([import("./check"), DIALECTS[endpoint.api]()]);
      return checkEndpoint(endpoint, dialect);
    },
  };
}
