/** The daemon's side of `baton setup`. It saves the key itself, so that the key is somewhere it can read. */
import { modelAt } from "../../agent/models";
import { catalogModels } from "../../agent/models/catalog";
import { addressOf, endpointFor, type Providers } from "../../agent/models/providers";
import { urlNameOf, VENDORS } from "../../agent/models/vendors";
import type { ListedModel } from "../../task/messages/model-list";
import { parseConfig, readConfig } from "../home/config";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import { installedAgents, needAgent } from "../outside-agents/installed";
import { localModels, type Sources, withKey } from "./choose";
import { amended, type Setting, writeConfig } from "./edit-config";
import { modelsOf } from "./list-models";
import { cloudSettings, type ProviderChoice, providerSettings } from "./provider-settings";
import { keyChanges, type Login, savedKeys, saveKey, saveLogin } from "./saved-keys";
import { transportFor } from "./transport";

/** The provider and model that the user chose. With `inFile`, the key goes in a file and not in the keychain. */
interface Adoption extends ProviderChoice {
  model: string;
  login?: Login;
  inFile: boolean;
  check: boolean;
}

const keyNameOf = (provider: string, providers: Providers) =>
  providers[provider]?.api_key_env ?? VENDORS.get(provider)?.keyName;

/** What the user can choose from. */
export async function offers(home: Home, variables: Variables) {
  const config = readConfig(home.config);
  const { providers } = config;
  const saved = savedKeys(home);
  const names = new Set([...VENDORS.keys(), ...Object.keys(providers)]);
  return {
    providers: [...names].map((name) => {
      const vendor = VENDORS.get(name);
      const variable = keyNameOf(name, providers);
      const settings = cloudSettings(name, variables, providers[name]);
      const env = Object.fromEntries(settings.map(({ variable, value }) => [variable, value]));
      const inShell = variable && variables[variable]?.trim() ? variable : undefined;
      return {
        name,
        usual: vendor?.usual,
        needsAddress: !(providers[name]?.base_url || (vendor && (variables[urlNameOf(name)] || vendor.url(env)))),
        settings: settings.flatMap(({ option, ...setting }) => (option ? { option, ...setting } : [])),
        needsKey: !!variable && !vendor?.isKeyOptional,
        inShell,
        hasKey: name in saved || !!providers[name]?.api_key,
        isSignedIn: !!saved[name]?.isLogin,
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

/** The shell's variables, less those that would replace the chosen key or lead a sign-in's elsewhere. */
const trialVariables = ({ provider, variables, key, signsIn }: ProviderChoice, providers: Providers): Variables => ({
  ...variables,
  ...(key && { [keyNameOf(provider, providers) ?? ""]: undefined }),
  ...(signsIn && { [urlNameOf(provider)]: undefined }),
});

/** The models of a provider as it would be set up, named without the provider. Saves nothing. */
export async function offeredModels(sources: Sources, choice: ProviderChoice): Promise<ListedModel[]> {
  const { home } = sources;
  const { provider, key, signsIn } = choice;
  const config = parseConfig(home.config, amended(home.config, providerSettings(home, choice).settings));
  if (key) config.providers[provider] = { ...config.providers[provider], api_key: key };
  const trial = { ...sources, config, variables: trialVariables(choice, config.providers) };
  const models = (!signsIn && (await modelsOf(provider, trial))) || (await catalogModels(provider));
  const isSubscription = signsIn && provider === "openai";
  return models.map(({ name, window, price }) => ({
    name: name.slice(provider.length + 1),
    window,
    price: isSubscription ? undefined : price,
  }));
}

/** The user may have written the provider before the model, but some of OpenRouter's own begin with `openrouter/`. */
async function fullName(provider: string, model: string): Promise<string> {
  const whole = `${provider}/${model}`;
  const isKnown = (await catalogModels(provider)).some(({ name }) => name === whole);
  return !isKnown && model.startsWith(`${provider}/`) ? model : whole;
}

/** What in this shell overrides what was saved, or was not saved with it. */
function shellNotes({ provider, variables, key, login, signsIn }: Adoption, name: string, providers: Providers) {
  const keyName = keyNameOf(provider, providers) ?? "";
  const urlName = urlNameOf(provider);
  const inShell = variables[keyName]?.trim();
  const outranks =
    inShell && (login || (key && endpointFor(name, variables, withKey(providers, provider, key)).key !== key));
  const { AWS_ACCESS_KEY_ID, AWS_PROFILE } = addressOf(name, variables, providers).settings;
  return [
    outranks && `This shell sets ${keyName} to another key, which wins for as long as it is set.`,
    signsIn && variables[urlName] && `This shell sets ${urlName}. Unset it to use the sign-in.`,
    AWS_ACCESS_KEY_ID &&
      !AWS_PROFILE &&
      !key &&
      "This shell's AWS keys are not saved. For tasks from other devices, put them in a profile with: aws configure",
    variables.BATON_MODEL &&
      variables.BATON_MODEL !== name &&
      "This shell sets BATON_MODEL to another, which wins for as long as it is set.",
  ].flatMap((note) => note || []);
}

/** Changes nothing unless all of it is good. Returns what to tell the user. */
export async function adopt(home: Home, adoption: Adoption) {
  const { provider, key, login, inFile, check } = adoption;
  const { settings: own, gateway } = providerSettings(home, adoption);
  const name = await fullName(provider, adoption.model);
  const settings: Setting[] = [{ key: "model", value: name }, ...own];
  if (readConfig(home.config).agent !== "none") settings.push({ key: "agent" });
  const text = amended(home.config, settings);
  const { providers } = parseConfig(home.config, text);

  if (key || !(login || provider in savedKeys(home))) {
    const variables = trialVariables(adoption, providers);
    const tried = key ? { [provider]: { ...providers[provider], api_key: key, key_source: "the key" } } : providers;
    const model = modelAt({ endpoint: endpointFor(name, variables, tried), transport: transportFor(variables) });
    if (check) await model.check?.();
  }
  const ofShell = shellNotes(adoption, name, providers);
  const notes = await keyChanges.run<string[]>(async () =>
    login ? saveLogin(home, provider, login, inFile) : key ? saveKey(home, provider, key, inFile) : [],
  );
  writeConfig(home.config, text);
  notes.push(`The model is ${name}, set in ${home.config}.`);
  if (gateway)
    notes.push(
      `${key ? "The key is for" : "It is at"} ${gateway}, this shell's address for it, which is set there too.`,
    );
  const env = cloudSettings(provider, {}, providers[provider]).flatMap(({ variable, value }) =>
    value ? `${variable}=${value}` : [],
  );
  if (own.some((setting) => setting.key === "env")) notes.push(`Also set there: ${env.join(", ")}`);
  return { model: name, notes: [...notes, ...ofShell] };
}
