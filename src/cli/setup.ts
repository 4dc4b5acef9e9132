/** `baton setup`: in a terminal it asks for what its options leave open. From a script it reads the key on its input. */
import { messageOf, Refusal } from "../../sync/refusal";
import type { CloudSetting } from "../agent/models/cloud-settings";
import { type Api, VENDORS } from "../agent/models/vendors";
import { connect, variables } from "../client/connect";
import type { Connection, Params } from "../client/connection";
import { plain } from "../task/plain";
import { type Output, paint, print, report } from "./print";
import { importSetup } from "./setup-import";
import { Questions } from "./setup-prompts";
import { askAddress, askKey, askModel, askSettings, askSource, type Offer, type Offers } from "./setup-questions";

const CLOUD_OPTIONS = ["region", "profile", "project", "location"] as const satisfies CloudSetting["option"][];

interface Options extends Output, Partial<Record<(typeof CLOUD_OPTIONS)[number], string>> {
  model?: string;
  agent?: string;
  baseUrl?: string;
  api?: Api;
  login?: boolean;
  file?: boolean;
  check?: boolean;
  remove?: boolean;
  import?: boolean;
  yes?: boolean;
}
type ModelChoice = Omit<Params<"adopt">, "inFile" | "check" | "variables">;

const offersOn = (connection: Connection) => connection.call("offers", { variables: variables() });
const offered = ({ providers }: Offers, provider: string) => providers.find(({ name }) => name === provider);
const signIn = async (connection: Connection, provider: string, ask?: Questions) =>
  (await import("./login")).signIn(connection, provider, ask);

const adopt = (connection: Connection, choice: ModelChoice, { file = false, check = true }: Options) =>
  connection.call("adopt", { ...choice, inFile: file, check, variables: variables() });

/** The cloud's settings that the options give, by variable. */
function settingsIn(options: Options, provider: string, offer: Offer | undefined): Record<string, string> {
  const pairs = CLOUD_OPTIONS.flatMap((option) => {
    const [value, setting] = [options[option], offer?.settings.find((each) => each.option === option)];
    if (value && !setting) throw new Refusal(`${provider} takes no --${option}.`, "usage");
    return value && setting ? [[setting.variable, value]] : [];
  });
  return Object.fromEntries(pairs);
}

async function askProvider(ask: Questions, provider: string, offer: Offer | undefined, options: Options) {
  const given = settingsIn(options, provider, offer);
  const baseUrl = options.baseUrl ?? ((offer?.needsAddress ?? true) ? await askAddress(ask, provider) : undefined);
  const key = await askKey(ask, provider, offer);
  const open = offer?.settings.filter(({ variable }) => !(variable in given)) ?? [];
  const env = { ...(await askSettings(ask, open, !!key || !!offer?.hasKey)), ...given };
  return { provider, baseUrl, api: options.api, key, env };
}

async function askChoice(connection: Connection, ask: Questions, named: string | undefined, options: Options) {
  const offers = await offersOn(connection);
  const source = named ? { provider: named, login: options.login } : await askSource(ask, offers);
  if (!source || "agent" in source) return source;
  const provider = source.provider ?? (await ask.needed("A short name for it", "local"));
  const offer = offered(offers, provider);
  const known = offer && { ...offer, needsAddress: offer.needsAddress || !source.provider };
  const choice = source.login ? { provider, signsIn: true } : await askProvider(ask, provider, known, options);
  let { model } = options;
  if (!model) {
    const models = await connection.call("offeredModels", { ...choice, variables: variables() });
    if (provider === "ollama" && models.length === 0)
      print("Start Ollama, and give it a model that can call tools: ollama pull qwen3");
    model = await askModel(
      ask,
      models,
      models.length === 0 ? offer?.usual : models.find(({ name }) => name === offer?.usual)?.name,
    );
  }
  return { ...choice, model, ...(source.login && (await signIn(connection, provider, ask))) };
}

async function walkThrough(connection: Connection, named: string | undefined, options: Options) {
  using ask = new Questions();
  for (;;) {
    let choice: Awaited<ReturnType<typeof askChoice>>;
    try {
      choice = await askChoice(connection, ask, named, options);
      if (!choice) return undefined;
      if ("agent" in choice) return await connection.call("adoptAgent", { ...choice, variables: variables() });
      return await adopt(connection, choice, options);
    } catch (error) {
      const code = error instanceof Refusal && error.code;
      // Asking again would not help where the options leave nothing to ask.
      if (options.login ? code !== "model" : code !== "model" && code !== "modelless" && (code !== "usage" || named))
        throw error;
      print(paint("red", plain(messageOf(error))));
      if (code === "model" && choice && "model" in choice && /^y/i.test(await ask.line("Save it anyway? y or n", "n")))
        return adopt(connection, choice, { ...options, check: false });
    }
  }
}

async function fromScript(connection: Connection, provider: string | undefined, options: Options) {
  const example = `baton setup ${provider ?? "anthropic"} < key.txt`;
  if (!provider)
    throw new Refusal(`With no terminal to ask on, name the provider and pipe its key: ${example}`, "usage");
  const offers = await offersOn(connection);
  const known = offered(offers, provider);
  const { baseUrl, api, model = provider === "ollama" ? offers.ollama?.[0] : known?.usual } = options;
  if (!known && !baseUrl) {
    const names = offers.providers.flatMap(({ name, needsAddress }) => (needsAddress ? [] : name)).join(", ");
    throw new Refusal(`"${provider}" is a new provider, so it needs --base-url. These need none: ${names}.`, "usage");
  }
  if (known?.needsAddress && !baseUrl)
    throw new Refusal(`Give its address: baton setup ${provider} --base-url URL`, "usage");
  if (!model) throw new Refusal(`Name the model: baton setup ${provider} --model NAME`, "usage");
  const env = settingsIn(options, provider, known);
  if (options.login)
    return adopt(connection, { provider, model, signsIn: true, ...(await signIn(connection, provider)) }, options);
  const piped = provider === "ollama" && !known?.needsKey ? "" : (await Bun.stdin.text()).trim();
  const mayUseShell = !known?.hasKey && (!baseUrl || known?.needsAddress);
  const key = piped || (known?.inShell && mayUseShell ? process.env[known.inShell]?.trim() : undefined);
  // A server of the user's own under a vendor's name may need no key.
  const isOwnServer = baseUrl && !known?.needsAddress && !VENDORS.get(provider)?.isAutomatic;
  if (!key && known?.needsKey && !known.hasKey && !isOwnServer)
    throw new Refusal(`No key was given. Pipe it in: ${example}`, "usage");
  return adopt(connection, { provider, model, baseUrl, api, env, key }, options);
}

async function applyOptions(connection: Connection, provider: string | undefined, options: Options) {
  if (options.agent) return connection.call("adoptAgent", { agent: options.agent, variables: variables() });
  if (options.remove && provider) return { notes: await connection.call("removeKey", { provider }) };
  return (process.stdin.isTTY ? walkThrough : fromScript)(connection, provider, options);
}

/** The model is saved by now, so a fault in another file is only mentioned. */
const offerImports = (connection: Connection) =>
  importSetup(connection, {}, true).catch((error) => print(paint("yellow", plain(messageOf(error)))));

export async function setup(provider: string | undefined, options: Options): Promise<void> {
  if (options.remove && !provider) throw new Refusal("Name the provider: baton setup PROVIDER --remove", "usage");
  if (options.import && provider) throw new Refusal("--import takes no provider: baton setup --import", "usage");
  if (options.login && !provider)
    throw new Refusal(
      "Name the provider: baton setup openai --login for ChatGPT, or baton setup openrouter --login",
      "usage",
    );
  const connection = await connect();
  if (options.import) return importSetup(connection, options);
  const done = await applyOptions(connection, provider, options);
  report(options, done ?? { notes: [] }, () => plain(done?.notes.join("\n") ?? "Nothing was changed."));
  if (!options.json && !options.remove) await offerImports(connection);
}

/** Before the terminal UI opens with no model. A device that already has tasks or peers may well need none. */
export async function welcome(): Promise<void> {
  const connection = await connect();
  const { model } = await connection.call("setup", { variables: variables() });
  const known = model ? undefined : await connection.call("list", {});
  if (known?.tasks.length === 0 && known.presence.devices.length <= 1) {
    print(`${paint("bold", "Welcome to baton.")} It needs a model to work with, and has found none.\n`);
    const done = await walkThrough(connection, undefined, {});
    print(plain(done?.notes.join("\n") ?? "Add one later with: baton setup"));
    await offerImports(connection);
  }
  connection.close();
}
