/** `baton setup`: in a terminal it asks for what its options leave open. From a script it reads the key on its input. */
import { messageOf, Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import type { Connection, Params, Returned } from "../client/connection";
import { plain } from "../task/plain";
import { type Output, paint, print, report } from "./print";
import { type Choice, Questions } from "./questions";

interface Options extends Output {
  model?: string;
  agent?: string;
  baseUrl?: string;
  file?: boolean;
  check?: boolean;
  remove?: boolean;
}
type Offers = Returned<"offers">;
type ModelChoice = Pick<Params<"adopt">, "provider" | "model" | "baseUrl" | "key">;

const OTHER = Symbol("another server");
const LATER = Symbol("not now");

const offered = ({ providers }: Offers, provider: string) => providers.find(({ name }) => name === provider);
const usualModel = (offers: Offers, provider: string) =>
  provider === "ollama" ? offers.ollama?.[0] : offered(offers, provider)?.usual;

function adopt(connection: Connection, choice: ModelChoice, { file = false, check = true }: Options) {
  const model = choice.model.startsWith(`${choice.provider}/`)
    ? choice.model.slice(choice.provider.length + 1)
    : choice.model;
  return connection.call("adopt", { ...choice, model, inFile: file, check, variables: variables() });
}

function menu({
  providers,
  ollama,
  agents,
}: Offers): Choice<string | { agent: string } | typeof OTHER | typeof LATER>[] {
  const running = ollama?.[0] && `running, with ${plain(ollama[0])}`;
  const rows = providers.map(({ name, inShell, hasKey }) => {
    const found = name === "ollama" ? running : inShell ? `${inShell} is set` : hasKey && "has a key";
    return { value: name, label: name + (found ? paint("green", `  ${found}`) : ""), found };
  });
  return [
    ...rows.sort((a, b) => Number(!a.found) - Number(!b.found)),
    ...agents.map(({ name, title }) => ({
      value: { agent: name },
      label: `${title}${paint("green", "  an installed agent")}`,
    })),
    { value: OTHER, label: "another server with OpenAI's API: llama.cpp, vLLM, LM Studio, a gateway" },
    { value: LATER, label: "not now" },
  ];
}

async function askKey(ask: Questions, offers: Offers, provider: string): Promise<string | undefined> {
  const { needsKey, inShell, hasKey, keyPage } = offered(offers, provider) ?? {};
  if (provider === "ollama" && !needsKey) return undefined;
  const otherwise = hasKey ? "to keep the one it has" : inShell ? `to save ${inShell}` : !needsKey && "for none";
  if (!otherwise && keyPage) print(`Make a key at ${keyPage}`);
  for (;;) {
    const key = await ask.secret(`API key${otherwise ? `, or Enter ${otherwise}` : ""}`);
    if (key || otherwise) return key || (inShell && !hasKey ? process.env[inShell]?.trim() : undefined);
  }
}

async function askAddress(ask: Questions): Promise<string> {
  const address = await ask.line("Its address, such as http://127.0.0.1:8080/v1");
  return /^https?:\/\/\S+$/i.test(address) ? address : askAddress(ask);
}

async function askModelChoice(ask: Questions, offers: Offers, named: string | undefined, options: Options) {
  const picked = named ?? (await ask.pick("Where should the model come from?", menu(offers)));
  if (picked === LATER) return undefined;
  if (typeof picked === "object") return picked;
  const provider = picked === OTHER ? await ask.needed("A short name for it", "local") : picked;
  const needsAddress = picked === OTHER || !offered(offers, provider);
  const baseUrl = options.baseUrl ?? (needsAddress ? await askAddress(ask) : undefined);
  const key = await askKey(ask, offers, provider);
  if (provider === "ollama" && !baseUrl)
    print(
      plain(offers.ollama?.join("\n") || "Start Ollama, and give it a model that can call tools: ollama pull qwen3"),
    );
  return { provider, baseUrl, key, model: options.model ?? (await ask.needed("Model", usualModel(offers, provider))) };
}

async function walkThrough(connection: Connection, named: string | undefined, options: Options) {
  using ask = new Questions();
  for (;;) {
    const choice = await askModelChoice(
      ask,
      await connection.call("offers", { variables: variables() }),
      named,
      options,
    );
    if (!choice) return undefined;
    if ("agent" in choice) return connection.call("adoptAgent", { ...choice, variables: variables() });
    try {
      return await adopt(connection, choice, options);
    } catch (error) {
      const code = error instanceof Refusal && error.code;
      if (code !== "model" && code !== "modelless" && (code !== "usage" || named)) throw error;
      print(paint("red", plain(messageOf(error))));
      if (code === "model" && /^y/i.test(await ask.line("Save it anyway? y or n", "n")))
        return adopt(connection, choice, { ...options, check: false });
    }
  }
}

async function fromScript(connection: Connection, provider: string | undefined, options: Options) {
  const example = `baton setup ${provider ?? "anthropic"} < key.txt`;
  if (!provider)
    throw new Refusal(`With no terminal to ask on, name the provider and pipe its key: ${example}`, "usage");
  const offers = await connection.call("offers", { variables: variables() });
  const { baseUrl, model = usualModel(offers, provider) } = options;
  const known = offered(offers, provider);
  if (!known && !baseUrl) {
    const names = offers.providers.map(({ name }) => name).join(", ");
    throw new Refusal(`"${provider}" is a new provider, so it needs --base-url. These need none: ${names}.`, "usage");
  }
  if (!model) throw new Refusal(`Name the model: baton setup ${provider} --model NAME`, "usage");
  const piped = provider === "ollama" && !known?.needsKey ? "" : (await Bun.stdin.text()).trim();
  const key = piped || (known?.inShell && !known.hasKey && !baseUrl ? process.env[known.inShell]?.trim() : undefined);
  if (!key && known?.needsKey && !known.hasKey) throw new Refusal(`No key was given. Pipe it in: ${example}`, "usage");
  return adopt(connection, { provider, model, baseUrl, key }, options);
}

async function applyOptions(connection: Connection, provider: string | undefined, options: Options) {
  if (options.agent) return connection.call("adoptAgent", { agent: options.agent, variables: variables() });
  if (options.remove && provider) return { notes: await connection.call("removeKey", { provider }) };
  return (process.stdin.isTTY ? walkThrough : fromScript)(connection, provider, options);
}

export async function setup(provider: string | undefined, options: Options): Promise<void> {
  if (options.remove && !provider) throw new Refusal("Name the provider: baton setup PROVIDER --remove", "usage");
  const connection = await connect();
  const done = await applyOptions(connection, provider, options);
  report(options, done ?? { notes: [] }, () => plain(done?.notes.join("\n") ?? "Nothing was changed."));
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
  }
  connection.close();
}
