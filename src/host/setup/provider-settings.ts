/** What `baton setup` saves of a provider in the config: all that a daemon without this shell needs to reach it. */
import { resolve } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { CLOUD_SETTINGS } from "../../agent/models/cloud-settings";
import { addressOf, type Provider } from "../../agent/models/providers";
import { type Api, urlNameOf, VENDORS } from "../../agent/models/vendors";
import { readConfig } from "../home/config";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import type { Setting } from "./edit-config";
import { savedKeys } from "./saved-keys";

export interface ProviderChoice {
  variables: Variables;
  provider: string;
  baseUrl?: string;
  api?: Api;
  /** A cloud's settings, by variable. */
  env?: Record<string, string>;
  key?: string;
  /** The credential comes from signing in to the vendor, so it is for the vendor's own address. */
  signsIn?: boolean;
}

/** Each of a cloud's settings, with its value in the config, or else in the shell, or else its usual one. */
export function cloudSettings(provider: string, variables: Variables, { env = {} }: Provider = {}) {
  return (CLOUD_SETTINGS.get(provider) ?? []).map(({ variables: names, usual, isPath, ...setting }) => {
    const valueIn = (source: Variables) => names.map((name) => source[name]?.trim()).find(Boolean);
    const inShell = valueIn(variables);
    const value = valueIn(env) ?? (inShell && isPath ? resolve(variables.PWD ?? "", inShell) : inShell) ?? usual;
    return { ...setting, variable: names[0], value };
  });
}

export function requireSignIn(home: Home, provider: string): void {
  if (!VENDORS.get(provider)?.signIn) {
    const names = [...VENDORS].flatMap(([name, { signIn }]) => (signIn ? `${name} (${signIn})` : []));
    throw new Refusal(`${provider} has no sign-in. These have one: ${names.join(", ")}.`, "usage");
  }
  const own = readConfig(home.config).providers[provider];
  const field = (["base_url", "api_key"] as const).find((name) => own?.[name]);
  if (field)
    throw new Refusal(
      `providers.${provider}.${field} in ${home.config} would be used instead. Delete that line first.`,
    );
}

/** The address that only this shell gives. Without it, a daemon would send the key, or the task, to the vendor. */
function gatewayFor(home: Home, { provider, variables, key, signsIn }: ProviderChoice, own: Provider) {
  const vendor = VENDORS.get(provider);
  if (!vendor || signsIn || own.base_url || !variables[urlNameOf(provider)]?.trim()) return undefined;
  const isKeyless = (!vendor.keyName || vendor.isKeyOptional) && !own.api_key && !(provider in savedKeys(home));
  const { url } = addressOf(`${provider}/any`, variables, {});
  return (key || isKeyless) && url !== vendor.url({}) ? url : undefined;
}

/** Refuses a choice that cannot work. `gateway` is the shell's address, if that is among the settings. */
export function providerSettings(home: Home, choice: ProviderChoice): { settings: Setting[]; gateway?: string } {
  const { provider, key, variables } = choice;
  if (!/^[\w-]+$/.test(provider)) throw new Refusal("A provider's name is made of letters, digits, - and _.", "usage");
  if (choice.baseUrl !== undefined && !/^https?:\/\/\S+$/i.test(choice.baseUrl))
    throw new Refusal("The server's address must start with http:// or https://.", "usage");
  if (choice.signsIn) requireSignIn(home, provider);
  const own: Provider = readConfig(home.config).providers[provider] ?? {};
  if (key && own.api_key)
    throw new Refusal(`providers.${provider}.api_key in ${home.config} would be used instead. Delete that line first.`);
  const gateway = choice.baseUrl ? undefined : gatewayFor(home, choice, own);
  const baseUrl = choice.baseUrl ?? gateway;
  const hasSavedKey = provider in savedKeys(home);
  if (!key && hasSavedKey && baseUrl && baseUrl !== own.base_url)
    throw new Refusal(`The saved key is for another address. Give a key, or run: baton setup ${provider} --remove`);

  // Without `api`, a `base_url` under these names would mean some other server, with Chat Completions.
  const vendor = VENDORS.get(provider);
  const keepsApi = gateway
    ? vendor?.keyName && !vendor.isAutomatic
    : baseUrl && !own.base_url && CLOUD_SETTINGS.has(provider);
  const api = choice.api ?? (keepsApi && !own.api ? vendor?.api : undefined);
  const env = { ...own.env };
  for (const { variable, option, isNeeded, value: found } of cloudSettings(provider, variables, own)) {
    const value = choice.env?.[variable] ?? found;
    if (value && option && !/^[^\s/]+$/.test(value) && option !== "profile")
      throw new Refusal(`"${value}" is no ${option}'s name.`, "usage");
    if (value) env[variable] = value;
    else if (isNeeded && !key && !hasSavedKey && !own.api_key)
      throw new Refusal(
        `With no key, ${provider} needs a ${option}: baton setup ${provider} --${option} NAME`,
        "usage",
      );
  }
  const wanted = { env: Bun.deepEquals(env, { ...own.env }) ? undefined : env, base_url: baseUrl, api };
  const settings = Object.entries(wanted).flatMap(([name, value]) => (value ? { provider, key: name, value } : []));
  return { settings, gateway };
}
