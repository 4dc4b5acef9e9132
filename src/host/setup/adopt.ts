/** The daemon's side of `baton setup`. It saves the key itself, so that the key is somewhere it can read. */
import { Refusal } from "../../../sync/refusal";
import { modelAt } from "../../agent/models";
import { addressOf, endpointFor, type Providers } from "../../agent/models/providers";
import { VENDORS } from "../../agent/models/vendors";
import { parseConfig, readConfig } from "../home/config";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import { installedAgents, needAgent } from "../outside-agents/installed";
import { localModels, withKey } from "./choose";
import { amended, type Setting, writeConfig } from "./edit-config";
import { savedKeys, saveKey } from "./saved-keys";
import { transportFor } from "./transport";

/** The provider and model that the user chose. With `inFile`, the key goes in a file and not in the keychain. */
interface Adoption {
  variables: Variables;
  provider: string;
  model: string;
  baseUrl?: string;
  key?: string;
  inFile: boolean;
  check: boolean;
}

/** What the user can choose from. */
export async function offers(home: Home, variables: Variables) {
  const config = readConfig(home.config);
  const { providers } = config;
  const saved = savedKeys(home);
  const names = new Set([...VENDORS.keys(), ...Object.keys(providers)]);
  return {
    providers: [...names].map((name) => {
      const { usual, keyName, keyPage, isKeyOptional } = VENDORS.get(name) ?? {};
      const variable = providers[name]?.api_key_env ?? keyName;
      const inShell = variable && variables[variable]?.trim() ? variable : undefined;
      return {
        name,
        usual,
        keyPage,
        needsKey: !!variable && !isKeyOptional,
        inShell,
        hasKey: name in saved || !!providers[name]?.api_key,
      };
    }),
    agents: installedAgents(config, { variables }).map(({ name, title }) => ({ name, title })),
    ollama: await localModels(variables, providers),
  };
}

export function adoptAgent(home: Home, name: string, variables: Variables) {
  const { title } = needAgent(name, readConfig(home.config), { variables });
  writeConfig(home.config, amended(home.config, [{ key: "agent", value: name }]));
  return { agent: name, notes: [`New tasks are done by ${title}, with its own login. That is set in ${home.config}.`] };
}

/** The address that only this shell gives. It is saved with the key, or a daemon without it would send the key to the vendor. */
function gatewayFor(home: Home, provider: string, variables: Variables): string | undefined {
  const vendor = VENDORS.get(provider);
  if (!vendor || readConfig(home.config).providers[provider]?.base_url) return undefined;
  const { url } = addressOf(`${provider}/any`, variables, {});
  return url === vendor.url({}) ? undefined : url;
}

const modelIn = (name: string, variables: Variables, providers: Providers) =>
  modelAt({ endpoint: endpointFor(name, variables, providers), transport: transportFor(variables) });

/** Changes nothing unless all of it is good. Returns what to tell the user. */
export async function adopt(home: Home, adoption: Adoption) {
  const { provider, model, key, inFile, check, variables } = adoption;
  const baseUrl = adoption.baseUrl ?? (key ? gatewayFor(home, provider, variables) : undefined);
  if (!/^[\w-]+$/.test(provider)) throw new Refusal("A provider's name is made of letters, digits, - and _.", "usage");
  if (baseUrl !== undefined && !/^https?:\/\/\S+$/i.test(baseUrl))
    throw new Refusal("The server's address must start with http:// or https://.", "usage");
  const name = `${provider}/${model}`;
  const settings: Setting[] = [{ key: "model", value: name }];
  if (readConfig(home.config).agent !== "none") settings.push({ key: "agent" });
  if (baseUrl) settings.push({ provider, key: "base_url", value: baseUrl });
  const text = amended(home.config, settings);
  const { providers } = parseConfig(home.config, text);
  if (key && providers[provider]?.api_key)
    throw new Refusal(`providers.${provider}.api_key in ${home.config} would be used instead. Delete that line first.`);
  // A saved key was given for the former address, and must not go to the new one.
  const moves = baseUrl && baseUrl !== readConfig(home.config).providers[provider]?.base_url;
  if (!key && moves && provider in savedKeys(home))
    throw new Refusal(`The saved key is for another address. Give a key, or run: baton setup ${provider} --remove`);

  const notes: string[] = [];
  if (key) {
    const keyed = withKey(providers, provider, key);
    const { key: used, keySource } = endpointFor(name, variables, keyed);
    const outranks = used !== key;
    const bare = { ...variables, ...(outranks && { [keySource]: undefined }) };
    const typed = { [provider]: { ...keyed[provider], key_source: "the key" } };
    if (check) await modelIn(name, bare, typed).check?.();
    notes.push(...(await saveKey(home, provider, key, inFile)));
    if (outranks) notes.push(`This shell sets ${keySource} to another key, which wins for as long as it is set.`);
  } else if (!(provider in savedKeys(home))) {
    const chosen = modelIn(name, variables, providers);
    if (check) await chosen.check?.();
  }
  writeConfig(home.config, text);
  notes.push(`The model is ${name}, set in ${home.config}.`);
  if (baseUrl && !adoption.baseUrl)
    notes.push(`The key is for ${baseUrl}, this shell's address for it, which is set there too.`);
  if (variables.BATON_MODEL && variables.BATON_MODEL !== name)
    notes.push("This shell sets BATON_MODEL to another, which wins for as long as it is set.");
  return { model: name, notes };
}
