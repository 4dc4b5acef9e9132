/** Which model a task gets on this computer, and with which key. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { resolveModel } from "../../agent/models";
import { endpointFor, NoModel, type Providers, UnknownProvider } from "../../agent/models/providers";
import type { Model } from "../../agent/ports";
import type { Masker } from "../../task/policy/secrets";
import type { Config } from "../home/config";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import { installedAgents } from "../outside-agents/installed";
import { keyInKeychain, savedKeys } from "./saved-keys";

export interface Sources {
  home: Home;
  config: Config;
  variables: Variables;
  masker: Masker;
}

export const withKey = (providers: Providers, provider: string, api_key: string): Providers => ({
  ...providers,
  [provider]: { ...providers[provider], api_key, key_source: `the key saved by \`baton setup ${provider}\`` },
});

async function localModel({ variables, config }: Sources): Promise<string> {
  const models = await (await import("./ollama")).ollamaModels(variables, config.providers);
  if (models?.[0]) return `ollama/${models[0]}`;
  const advice = models ? "\nOllama is running, but none of its models can call tools. Try: ollama pull qwen3" : "";
  throw new NoModel(advice);
}

/** In order: the name given, BATON_MODEL, the config's, that of the first provider with a key, a local Ollama's. */
export async function chooseModel(name: string | undefined, sources: Sources): Promise<Model> {
  const { home, config, variables, masker } = sources;
  const saved = savedKeys(home);
  let providers: Providers = config.providers;
  // An item's name stands in for its key, so that the keychain is opened only if that key is the one to use.
  for (const [provider, { key, item = "" }] of Object.entries(saved))
    if (!providers[provider]?.api_key) providers = withKey(providers, provider, key ?? item);
  const endpoint = await Promise.try(() =>
    endpointFor(name ?? (variables.BATON_MODEL || config.model), variables, providers),
  ).catch(async (error) => {
    if (error instanceof UnknownProvider && error.model === config.model)
      throw new Refusal(`${home.config}: model: ${messageOf(error)}`, "modelless");
    if (!(error instanceof NoModel)) throw error;
    return endpointFor(await localModel(sources), variables, providers);
  });
  const { provider } = endpoint;
  if (endpoint.key && endpoint.key === saved[provider]?.item) {
    const key = await keyInKeychain(provider, endpoint.key);
    masker.learn([key]);
    providers = withKey(providers, provider, key);
  }
  return resolveModel(endpoint.name, variables, providers);
}

/** The outside agent for a task that names neither an agent nor a model: the one chosen or, with no model at all, any. */
export async function chooseAgent(sources: Sources, workspace?: string): Promise<string | undefined> {
  const { variables, config } = sources;
  const named = variables.BATON_AGENT || config.agent;
  if (variables.BATON_MODEL || named === "none") return undefined;
  if (named) return named;
  const lacksModel = await chooseModel(undefined, sources).then(
    () => false,
    (error) => error instanceof NoModel,
  );
  return lacksModel ? installedAgents(config, { variables, workspace })[0]?.name : undefined;
}
