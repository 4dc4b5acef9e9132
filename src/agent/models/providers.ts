/** From a model's name, the environment and the config to an address and a key. */
import { Refusal } from "../../../sync/refusal";
import { isLoopback } from "../../task/policy/loopback";
import { type Api, urlNameOf, type Variables, VENDORS, type Vendor } from "./vendors";

export interface Provider {
  api?: Api;
  base_url?: string;
  api_key?: string;
  api_key_env?: string;
  key_source?: string;
  context_window?: number;
  max_output_tokens?: number;
  env?: Record<string, string>;
}
export type Providers = Readonly<Record<string, Provider>>;

/** Where a model's requests go. */
export interface Address {
  /** `provider/model` */
  name: string;
  provider: string;
  model: string;
  api: Api;
  url: string;
  /** What gave the URL. */
  source: "vendor" | "variable" | "config";
  /** Who receives the requests: the URL's host, or "localhost" for any port of the device itself. */
  host: string;
  /** The variables that the vendor's SDK is given. */
  settings: Record<string, string>;
}

export interface Endpoint extends Address {
  key: string | undefined;
  /** Where the user sets the key, for messages. */
  keySource: string;
  /** A sign-in stands in for the key, and the transport sends its token. Replies have no price. */
  isSubscription?: boolean;
  /** The limits that the config states, in tokens. */
  window?: number;
  maxOutput?: number;
}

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

export const providerIn = (name: string): string => name.slice(0, Math.max(0, name.indexOf("/")));

/** The variables that may hold a model's key. Commands must not see them. */
export function modelKeyNames(providers: Providers): string[] {
  const builtIn = [...VENDORS.values()].flatMap(({ keyName }) => keyName ?? []);
  const configured = Object.values(providers).flatMap(({ api_key_env }) => api_key_env ?? []);
  // baton reads neither of the last two, but the vendors' own tools keep model keys in them.
  return [...new Set([...builtIn, ...configured, "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY"])];
}

/** Undefined where the config uses a vendor's name for some other server, which must not be sent that vendor's key. */
function vendorOf(provider: string, { base_url, api }: Provider = {}): Vendor | undefined {
  const vendor = VENDORS.get(provider);
  // OpenAI's two APIs are spoken by all kinds of servers, so naming one does not name the vendor.
  const namesVendor = api === vendor?.api && api !== "openai" && api !== "responses";
  if (!vendor || !base_url || vendor.isAutomatic || !vendor.keyName || namesVendor) return vendor;
  const isOwnHost = URL.parse(base_url)?.host === URL.parse(vendor.url({}) ?? "")?.host;
  return isOwnHost ? { ...vendor, api: "openai" } : undefined;
}

function keyFor(provider: string, variables: Variables, providers: Providers) {
  const { api_key, api_key_env, base_url, key_source } = providers[provider] ?? {};
  const vendor = vendorOf(provider, providers[provider]);
  // An address that the config gives with its own key must never be sent the vendor's key.
  const keyName = api_key_env ?? (base_url && api_key ? undefined : vendor?.keyName);
  const variable = keyName && variables[keyName]?.trim();
  const inConfig = !variable && (api_key || !keyName);
  return {
    key: variable || api_key?.trim() || undefined,
    needed: api_key_env ?? (vendor?.isKeyOptional ? undefined : keyName),
    keySource: inConfig ? (key_source ?? `providers.${provider}.api_key in the config`) : `${keyName}`,
  };
}

/** The model of the first provider whose key alone chooses it. */
export function modelByKey(variables: Variables, providers: Providers): string | undefined {
  for (const [provider, { usual, isAutomatic }] of VENDORS) {
    if (isAutomatic && keyFor(provider, variables, providers).key) return `${provider}/${usual}`;
  }
  return undefined;
}

function apiAt(url: string, source: Address["source"], provider: string, vendor: Vendor | undefined): Api {
  // Google's own API is at /v1beta. Below that, and at a gateway's /v1, is Chat Completions.
  if (vendor?.api === "gemini") return /\/v1(alpha|beta)\/*$/.test(new URL(url).pathname) ? "gemini" : "openai";
  // Chat Completions is all that most servers behind OPENAI_BASE_URL speak.
  if (source !== "variable" && url === VENDORS.get("openai")?.url({})) return "responses";
  return provider === "openai" ? "openai" : (vendor?.api ?? "openai");
}

/** Needs no key. */
export function addressOf(name: string, variables: Variables, providers: Providers): Address {
  const provider = providerIn(name);
  const model = name.slice(provider.length + 1);
  const known = new Set([...VENDORS.keys(), ...Object.keys(providers)]);
  if (!known.has(provider) || !model) throw new UnknownProvider(name, [...known]);
  const config = providers[provider] ?? {};
  const vendor = vendorOf(provider, config);
  const read = (vendor ?? VENDORS.get(config.api ?? ""))?.settings;
  const inherited = read ? Object.entries(variables).filter(([each, value]) => value && read.test(each)) : [];
  const settings = { ...Object.fromEntries(inherited.map(([each, value = ""]) => [each, value])), ...config.env };
  const urlName = urlNameOf(provider);
  const variable = vendor && variables[urlName]?.trim();
  const source = config.base_url ? "config" : variable ? "variable" : "vendor";
  const url = config.base_url || variable || vendor?.url(settings);
  if (!url || !/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    const setting = config.base_url || !vendor ? `providers.${provider}.base_url in the config` : urlName;
    throw modelless(`Set ${setting} to an address that starts with http:// or https://.`);
  }
  const api = config.api ?? apiAt(url, source, provider, vendor);
  return { name, provider, model, api, url, source, host: isLoopback(url) ? "localhost" : new URL(url).host, settings };
}

export function endpointFor(wanted: string | undefined, variables: Variables, providers: Providers): Endpoint {
  const chosen = wanted?.trim() || modelByKey(variables, providers);
  if (!chosen) throw new NoModel();
  const address = addressOf(chosen, variables, providers);
  const { name, provider, host } = address;
  const { key, needed, keySource } = keyFor(provider, variables, providers);
  if (needed && !key) throw modelless(`There is no key for ${name}. Set ${needed}, or run: baton setup ${provider}`);
  if (key && /[^ -~]/.test(key))
    throw modelless(`${keySource} holds a character that no key has. Paste the key again.`);
  // Anthropic takes this token only from Claude Code, and pi-ai would claim to be that.
  if (key?.includes("sk-ant-oat") && host === "api.anthropic.com")
    throw modelless(`${keySource} holds a Claude Code login, not an API key. Set a key, or use: baton --agent claude`);
  const { context_window: window, max_output_tokens: maxOutput } = providers[provider] ?? {};
  return { ...address, key, keySource, window, maxOutput };
}
