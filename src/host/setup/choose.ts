/** Which model a task gets on this computer, and with which key. */
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Connection } from "../../agent/models";
import {
  addressOf,
  type Endpoint,
  endpointFor,
  modelByKey,
  NoModel,
  type Providers,
  UnknownProvider,
} from "../../agent/models/providers";
import type { ModelSource } from "../../agent/models/routing";
import { urlNameOf } from "../../agent/models/vendors";
import type { Masker } from "../../task/policy/secrets";
import type { Config } from "../home/config";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import { installedAgents } from "../outside-agents/installed";
import { CHAT_PREFIX, keyChanges, keyInKeychain, savedKeys, savedLogin } from "./saved-keys";
import { transportFor } from "./transport";

export interface Sources {
  home: Home;
  config: Config;
  variables: Variables;
  masker: Masker;
}

/** Stands in for the key of a provider that is signed in to. pi-ai takes a key that lacks `sk-` for a ChatGPT token. */
const SIGNED_IN = "signed-in-by-baton-setup";

export const withKey = (providers: Providers, provider: string, api_key: string): Providers => ({
  ...providers,
  [provider]: { ...providers[provider], api_key, key_source: `the key saved by \`baton setup ${provider}\`` },
});

/** The models of this computer's Ollama that can call tools. Undefined if none answers. */
export async function localModels(variables: Variables, providers: Providers): Promise<string[] | undefined> {
  const { fetch } = transportFor(variables);
  const { url } = addressOf("ollama/any", variables, providers);
  const { ollamaModels } = await import("../../agent/models/ollama");
  return ollamaModels((to, init) => fetch(to, { ...init, redirect: "manual" }), url);
}

async function localModel({ variables, config }: Sources): Promise<string> {
  const models = await localModels(variables, config.providers);
  if (models?.[0]) return `ollama/${models[0]}`;
  const advice = models ? "\nOllama is running, but none of its models can call tools. Try: ollama pull qwen3" : "";
  throw new NoModel(advice);
}

/** Adds the config's path and key to the error for a model that it names wrongly. */
function blamingConfig(error: unknown, { home, config }: Sources): unknown {
  if (!(error instanceof UnknownProvider)) return error;
  const names = { model: [config.model], fallback: config.fallback, summary_model: [config.summary_model] };
  const [key] = Object.entries(names).find(([, models]) => models.includes(error.model)) ?? [];
  return key ? new Refusal(`${home.config}: ${key}: ${messageOf(error)}`, "modelless") : error;
}

/** A keychain item's name stands in for its key, so that the keychain is opened only if that key is the one to use. */
function withSavedKeys({ home, config }: Sources): Providers {
  let providers: Providers = config.providers;
  for (const [provider, { key, item = "", isLogin }] of Object.entries(savedKeys(home)))
    if (!providers[provider]?.api_key && !provider.startsWith(CHAT_PREFIX))
      providers = withKey(providers, provider, isLogin ? SIGNED_IN : (key ?? item));
  return providers;
}

/** Its key may be a stand-in, which `connect` replaces. */
export function endpointIn(name: string | undefined, sources: Sources): Endpoint {
  const { config, variables } = sources;
  const endpoint = endpointFor(name ?? (variables.BATON_MODEL || config.model), variables, withSavedKeys(sources));
  const { key, source, provider, host } = endpoint;
  if (key !== SIGNED_IN) return endpoint;
  if (source === "vendor") return { ...endpoint, isSubscription: true, keySource: "the sign-in" };
  const setting = source === "config" ? `providers.${provider}.base_url in the config` : urlNameOf(provider);
  throw new Refusal(
    `The ChatGPT sign-in is only for OpenAI itself, and ${setting} leads to ${host}. Remove that setting, or give a key for that server.`,
    "modelless",
  );
}

/** In order: the name given, BATON_MODEL, the config's, that of the first provider with a key, a local Ollama's. */
export async function connect(name: string | undefined, sources: Sources): Promise<Connection> {
  const { home, config, variables, masker } = sources;
  const endpoint = await Promise.try(endpointIn, name, sources).catch(async (error) => {
    if (!(error instanceof NoModel)) throw blamingConfig(error, sources);
    return endpointIn(await localModel(sources), sources);
  });
  const transport = transportFor(variables);
  const { provider } = endpoint;
  if (endpoint.isSubscription) {
    // A locked keychain is refused now, as it is for a key.
    await keyChanges.run(() => savedLogin(home, provider));
    return { endpoint, transport: (await import("./chatgpt")).signedIn(transport, home, masker) };
  }
  if (!endpoint.key || endpoint.key !== savedKeys(home)[provider]?.item) return { endpoint, transport };
  const key = await keyInKeychain(provider, endpoint.key);
  masker.learn([key]);
  return { endpoint: endpointFor(endpoint.name, variables, withKey(config.providers, provider, key)), transport };
}

export function modelSourceOf(sources: Sources): ModelSource {
  const { config, variables } = sources;
  const { model, fallback, summary_model: summary, effort, retry_minutes, providers } = config;
  const profiles = Object.values(config.profiles).flatMap((profile) => profile.model ?? []);
  return {
    open: (name) => connect(name, sources),
    address(name) {
      try {
        return addressOf(name, variables, providers);
      } catch (error) {
        throw blamingConfig(error, sources);
      }
    },
    byEnvironment: () =>
      (!variables.BATON_MODEL_IS_FLAG && variables.BATON_MODEL) || modelByKey(variables, withSavedKeys(sources)),
    config: { model, fallback, summary, profiles },
    options: { effort, limits: retry_minutes === undefined ? {} : { patienceMs: retry_minutes * 60_000 } },
  };
}

/** The outside agent for a task that names neither an agent nor a model: the one chosen or, with no model at all, any. */
export async function chooseAgent(sources: Sources, workspace?: string): Promise<string | undefined> {
  const { variables, config } = sources;
  const named = variables.BATON_AGENT || config.agent;
  if (variables.BATON_MODEL || named === "none") return undefined;
  if (named) return named;
  const lacksModel = await connect(undefined, sources).then(
    () => false,
    (error) => error instanceof NoModel,
  );
  return lacksModel ? installedAgents(config, { variables, workspace })[0]?.name : undefined;
}
