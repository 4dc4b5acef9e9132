/** The models that one provider offers. The requests for them say nothing of any task. */
import type { ListedModel } from "../../task/messages/model-list";
import type { Connection } from ".";
import { catalogEntry, catalogModels, listed } from "./catalog";
import { send, urlOf } from "./http";
import { ollamaModel, ollamaModels } from "./ollama";
import type { Endpoint } from "./providers";
import { servedModels } from "./served-models";
import type { Fetch } from "./transport";
import type { Api } from "./vendors";

/** These have no list in OpenAI's format, or none that says what the account can call. */
const UNLISTED: Api[] = ["azure", "bedrock", "vertex", "gemini"];

async function fromServer({ endpoint, transport }: Connection): Promise<ListedModel[]> {
  const { api, url, provider } = endpoint;
  const headers = api === "anthropic" ? { "anthropic-version": "2023-06-01" } : undefined;
  const fetch: Fetch = (to, init) => send(endpoint, transport, to, { headers, ...init });
  const local = api === "ollama" ? await ollamaModels(fetch, url) : undefined;
  const describeLocal = async (model: string) => ({
    name: `${provider}/${model}`,
    window: (await ollamaModel(fetch, url, model))?.window,
  });
  if (local) return Promise.all(local.map(describeLocal));
  const served = await servedModels(fetch, api === "anthropic" ? urlOf(url, "/v1") : url);
  return Promise.all(
    served.map(async ({ id, window }) => {
      const known = listed(`${provider}/${id}`, await catalogEntry({ ...endpoint, model: id }));
      return { ...known, window: known.window ?? window };
    }),
  );
}

/** `connect` is called only if the server has to be asked. A gateway that gives no list gets its vendor's. */
export async function modelsAt(endpoint: Endpoint, connect: () => Promise<Connection>): Promise<ListedModel[]> {
  const { api, source, provider, isSubscription } = endpoint;
  const known = await catalogModels(provider);
  const asksServer = known.length === 0 || (source !== "vendor" && !UNLISTED.includes(api));
  const served = asksServer ? await connect().then(fromServer, () => []) : [];
  return (served.length > 0 ? served : known).map(({ name, window, price }) => ({
    name,
    window: endpoint.window ?? window,
    price: isSubscription ? undefined : price,
  }));
}
