/** The models that this computer can use: those of each provider that it has a key, a sign-in or an address for. */
import { withCurrent } from "../../agent/device/model-lists";
import { modelsAt } from "../../agent/models/list";
import { type Endpoint, providerIn } from "../../agent/models/providers";
import { VENDORS } from "../../agent/models/vendors";
import type { ListedModel } from "../../task/messages/model-list";
import { connect, endpointIn, type Sources } from "./choose";

/** A cloud needs no key, so it counts once the config or the environment says anything of it. */
function isSetUp({ provider, key, settings }: Endpoint, { config, variables }: Sources): boolean {
  const named = [variables.BATON_MODEL, config.model, config.summary_model, ...config.fallback];
  const isNamed = provider in config.providers || named.some((name = "") => providerIn(name) === provider);
  return !VENDORS.get(provider)?.isKeyOptional || !!key || isNamed || Object.keys(settings).length > 0;
}

/** Undefined if the provider cannot be used. */
export async function modelsOf(provider: string, sources: Sources): Promise<ListedModel[] | undefined> {
  const name = `${provider}/any`;
  const endpoint = await Promise.try(endpointIn, name, sources).catch(() => undefined);
  return endpoint && isSetUp(endpoint, sources) ? modelsAt(endpoint, () => connect(name, sources)) : undefined;
}

/** Each provider is taken from the first of `sources` that can use it. */
export async function usableModels(sources: [Sources, ...Sources[]]): Promise<ListedModel[]> {
  const providers = new Set([...Object.keys(sources[0].config.providers), ...VENDORS.keys()]);
  const lists = [...providers].map(async (provider) => {
    for (const each of sources) {
      const models = await modelsOf(provider, each);
      if (models) return models;
    }
    return [];
  });
  return (await Promise.all(lists)).flat();
}

/** With the one that a new task would get marked. */
export async function modelsForNewTask(sources: Sources): Promise<ListedModel[]> {
  const [models, usual] = await Promise.all([usableModels([sources]), connect(undefined, sources).catch(() => {})]);
  return withCurrent(models, usual?.endpoint.name);
}
