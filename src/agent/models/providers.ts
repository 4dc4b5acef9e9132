/** From a model's name, the environment and the config to an address and a key. */
import { Refusal } from "../../../sync/refusal";

export type Api = "anthropic" | "openai" | "responses";
export type Variables = Readonly<Record<string, string | undefined>>;
export type Providers = Readonly<
  Record<
    string,
    {
      api?: Api;
      base_url?: string;
      api_key?: string;
      api_key_env?: string;
      key_source?: string;
      context_window?: number;
    }
  >
>;

export interface Endpoint {
  /** `provider/model` */
  name: string;
  provider: string;
  model: string;
  api: Api;
  url: string;
  key: string | undefined;
  /** Where the user sets the key, for messages. */
  keySource: string;
}

/** In the order in which a key is looked for when no model is named. `usual` is the model chosen then. */
export const BUILT_IN = new Map<string, { api: Api; url: string; keyName?: string; usual?: string }>(
  Object.entries({
    anthropic: {
      api: "anthropic",
      url: "https://api.anthropic.com",
      keyName: "ANTHROPIC_API_KEY",
      usual: "claude-sonnet-5-6",
    },
    openai: { api: "openai", url: "https://api.openai.com/v1", keyName: "OPENAI_API_KEY", usual: "gpt-6.2-sol" },
    gemini: {
      api: "openai",
      url: "https://generativelanguage.googleapis.com/v1beta/openai",
      keyName: "GEMINI_API_KEY",
      usual: "gemini-flash-latest",
    },
    openrouter: {
      api: "openai",
      url: "https://openrouter.ai/api/v1",
      keyName: "OPENROUTER_API_KEY",
      usual: "openrouter/auto",
    },
    ollama: { api: "openai", url: "http://127.0.0.1:11434/v1" },
  } as const),
);

const NO_MODEL =
  "No model is set up. Run baton setup, or set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY.\n" +
  "For a local model, set BATON_MODEL=ollama/NAME.";

/** Nothing names a model, and no provider has a key. */
export class NoModel extends Refusal {
  constructor(advice = "") {
    super(NO_MODEL + advice, "modelless");
  }
}

export class UnknownProvider extends Refusal {
  constructor(
    readonly model: string,
    known: string[],
  ) {
    super(`"${model}" names no known provider. Write PROVIDER/MODEL, with one of: ${known.join(", ")}.`, "modelless");
  }
}

const modelless = (message: string) => new Refusal(message, "modelless");

/** The variables that may hold a model's key. Commands must not see them. */
export function modelKeyNames(providers: Providers): string[] {
  const builtIn = [...BUILT_IN.values()].flatMap(({ keyName }) => keyName ?? []);
  const configured = Object.values(providers).flatMap(({ api_key_env }) => api_key_env ?? []);
  // baton reads neither of the last two, but the vendors' own tools keep model keys in them.
  return [...new Set([...builtIn, ...configured, "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"])];
}

function keyFor(provider: string, variables: Variables, providers: Providers) {
  const { api_key, api_key_env, base_url, key_source } = providers[provider] ?? {};
  // An address that the config gives with its own key must never be sent the vendor's key.
  const keyName = api_key_env ?? (base_url && api_key ? undefined : BUILT_IN.get(provider)?.keyName);
  const variable = keyName && variables[keyName]?.trim();
  const inConfig = !variable && (api_key || !keyName);
  return {
    key: variable || api_key?.trim() || undefined,
    keyName,
    keySource: inConfig ? (key_source ?? `providers.${provider}.api_key in the config`) : `${keyName}`,
  };
}

function usualModel(variables: Variables, providers: Providers): string {
  for (const [provider, { usual }] of BUILT_IN) {
    if (usual && keyFor(provider, variables, providers).key) return `${provider}/${usual}`;
  }
  throw new NoModel();
}

export function addressFor(provider: string, variables: Variables, providers: Providers): string {
  const builtIn = BUILT_IN.get(provider);
  const configured = providers[provider]?.base_url;
  const variable = `${provider.toUpperCase()}_BASE_URL`;
  const url = configured ?? (builtIn && (variables[variable]?.trim() || builtIn.url));
  if (url && /^https?:\/\//i.test(url) && URL.canParse(url)) return url;
  const source = configured || !builtIn ? `providers.${provider}.base_url in the config` : variable;
  throw modelless(`Set ${source} to an address that starts with http:// or https://.`);
}

export function endpointFor(wanted: string | undefined, variables: Variables, providers: Providers): Endpoint {
  const name = wanted?.trim() || usualModel(variables, providers);
  const [, provider = "", model = ""] = name.match(/^([^/]+)\/(.+)$/) ?? [];
  const known = new Set([...BUILT_IN.keys(), ...Object.keys(providers)]);
  if (!known.has(provider)) throw new UnknownProvider(name, [...known]);
  const url = addressFor(provider, variables, providers);
  const { key, keyName, keySource } = keyFor(provider, variables, providers);
  if (keyName && !key) {
    throw modelless(`There is no key for ${name}. Set ${keyName}, or run: baton setup ${provider}`);
  }
  if (key && /[^ -~]/.test(key))
    throw modelless(`${keySource} holds a character that no key has. Paste the key again.`);
  // OpenAI's own reasoning models refuse tools over Chat Completions, which is all that most other servers speak.
  const usualApi = url === BUILT_IN.get("openai")?.url && !variables.OPENAI_BASE_URL ? "responses" : undefined;
  const api = providers[provider]?.api ?? usualApi ?? BUILT_IN.get(provider)?.api ?? "openai";
  return { name, provider, model, api, url, key, keySource };
}
