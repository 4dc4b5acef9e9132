/** The model that the phone's own settings name. The page calls it directly. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { modelAt } from "../../agent/models";
import { modelsAt } from "../../agent/models/list";
import { addressOf, endpointFor, providerIn } from "../../agent/models/providers";
import { type ModelSource, type Router, routedModel } from "../../agent/models/routing";
import { PORTABLE_ADAPTERS, type Transport } from "../../agent/models/transport";
import { VENDORS } from "../../agent/models/vendors";
import { type Model, ProviderUnreachable } from "../../agent/ports";
import type { ListedModel } from "../../task/messages/model-list";
import type { Language } from "../../task/records";
import type { TaskState } from "../../task/state";
import { PHONE_WORDING } from "../../task/wording/phone";
import { PHONE_OWNER_WORDING } from "../../task/wording/phone-owner";
import { modelSettings, qualifiedModel } from "../preferences";
import type { HostContext } from "./context";

/** Vendors' pages show the whole address of a request, and that is what gets pasted. */
const MESSAGES_PATH = /\/v1(\/messages)?\/*$/;
const CHAT_PATH = /\/chat\/completions\/*$/;

const TRANSPORT: Transport = { fetch: (url, init) => fetch(url, init), adapters: PORTABLE_ADAPTERS };

/** It can use any model of its own model's provider, since the key and the address are that provider's. */
async function sourceOf(context: HostContext, language: Language): Promise<ModelSource> {
  const words = PHONE_OWNER_WORDING[language];
  if (!isSecureContext) throw new Refusal(PHONE_WORDING[language].insecure);
  const settings = await modelSettings(context.device.platform.store);
  if (!settings.model) throw new Refusal(PHONE_WORDING[language].noModel);
  const own = qualifiedModel(settings.model);
  const provider = providerIn(own);
  const vendor = VENDORS.get(provider);
  const base_url = settings.url.replace(vendor?.api === "anthropic" ? MESSAGES_PATH : CHAT_PATH, "") || undefined;
  const providersFor = (name: string) => {
    if (providerIn(name) !== provider || (vendor?.keyName && !settings.key)) throw new Refusal(words.noKey(name));
    const url = base_url ?? vendor?.url({}) ?? "";
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Refusal(words.noAddress(name));
    const api = vendor?.api === "azure" ? vendor.api : undefined;
    return { [provider]: { api, base_url, api_key: settings.key, key_source: "the API key in the phone's Settings" } };
  };
  return {
    address: (name) => addressOf(name, {}, providersFor(name)),
    open: async (name = own) => ({ endpoint: endpointFor(name, {}, providersFor(name)), transport: TRANSPORT }),
    config: { fallback: [], profiles: [] },
  };
}

export const routerOn = async (context: HostContext, language: Language): Promise<Router> => ({
  device: context.device.key,
  sources: [await sourceOf(context, language)],
});

export async function modelOn(context: HostContext, state: TaskState, profileModel?: string): Promise<Model> {
  const model = await routedModel(await routerOn(context, state.language), state, profileModel);
  return {
    ...model,
    reply: (prompt, listener) =>
      model.reply(prompt, { ...listener, signal: AbortSignal.any([listener.signal, context.closed]) }),
  };
}

export async function modelsOn(context: HostContext, language: Language): Promise<ListedModel[]> {
  const connection = await (await sourceOf(context, language)).open();
  return modelsAt(connection.endpoint, async () => connection);
}

export async function checkModel(context: HostContext, language: Language, name?: string): Promise<void> {
  const model = modelAt(await (await sourceOf(context, language)).open(name));
  await model.check?.().catch((error) => {
    // A browser does not tell a page whether the server is away or has only refused to be called from it.
    const advice = PHONE_OWNER_WORDING[language].crossOrigin(location.origin);
    throw error instanceof ProviderUnreachable ? new Refusal(`${messageOf(error)} ${advice}`) : error;
  });
}
