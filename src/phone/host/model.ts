/** The model that the phone's own settings name. The page calls it directly. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { resolveModel } from "../../agent/models";
import { BUILT_IN } from "../../agent/models/providers";
import { type Model, ProviderUnreachable } from "../../agent/ports";
import type { Language } from "../../task/records";
import { PHONE_WORDING } from "../../task/wording/phone";
import { PHONE_OWNER_WORDING } from "../../task/wording/phone-owner";
import { modelSettings } from "../preferences";
import type { HostContext } from "./context";

/** Vendors' pages show the whole address of a request, and that is what gets pasted. */
const MESSAGES_PATH = /\/v1(\/messages)?\/*$/;
const CHAT_PATH = /\/chat\/completions\/*$/;

const qualified = (name: string): string =>
  name.includes("/") ? name : `${name.startsWith("claude") ? "anthropic" : "openai"}/${name}`;

const providerOf = (name: string): string => name.slice(0, name.indexOf("/"));

/** `wanted` may name another model of the same provider, since the key and the address are that provider's. */
export async function modelOn(site: HostContext, language: Language, wanted?: string): Promise<Model> {
  const words = PHONE_OWNER_WORDING[language];
  if (!isSecureContext) throw new Refusal(PHONE_WORDING[language].insecure);
  const settings = await modelSettings(site.device.platform.store);
  if (!settings.model) throw new Refusal(PHONE_WORDING[language].noModel);
  const name = wanted ?? qualified(settings.model);
  const provider = providerOf(qualified(settings.model));
  const builtIn = BUILT_IN.get(provider);
  const base_url = settings.url.replace(builtIn?.api === "anthropic" ? MESSAGES_PATH : CHAT_PATH, "") || builtIn?.url;
  if (providerOf(name) !== provider || (builtIn?.keyName && !settings.key)) throw new Refusal(words.noKey(name));
  if (!base_url || !/^https?:\/\//i.test(base_url) || !URL.canParse(base_url)) throw new Refusal(words.noAddress(name));
  const own = { base_url, api_key: settings.key, key_source: "the API key in the phone's Settings" };
  const model = await resolveModel(name, {}, { [provider]: own });
  return {
    ...model,
    reply: (prompt, stream) =>
      model.reply(prompt, { ...stream, signal: AbortSignal.any([stream.signal, site.closed]) }),
    async check() {
      await model.check?.().catch((error) => {
        // A browser does not tell a page whether the server is away or has only refused to be called from it.
        const isSilent = error instanceof ProviderUnreachable;
        throw isSilent ? new Refusal(`${messageOf(error)} ${words.crossOrigin(location.origin)}`) : error;
      });
    },
  };
}
