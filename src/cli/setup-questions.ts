/** What `baton setup` asks in a terminal. */
import { VENDORS } from "../agent/models/vendors";
import type { Returned } from "../client/connection";
import { type ListedModel, modelsMatching } from "../task/messages/model-list";
import { plain } from "../task/plain";
import { MODEL_LIST_WORDING } from "../task/wording/model-list";
import { modelTable } from "./models";
import { paint, print } from "./print";
import { type Choice, numbered, type Questions } from "./setup-prompts";

export type Offers = Returned<"offers">;
export type Offer = Offers["providers"][number];
/** With no provider, a server of the user's own. */
type Source = { provider?: string; login?: boolean } | { agent: string };

const MODEL_ROWS = 12;
const MORE = Symbol("the other providers");

function providerRows({ providers, ollama }: Offers) {
  const running = ollama?.[0] && `running, with ${plain(ollama[0])}`;
  const rows = providers.map(({ name, inShell, hasKey, isSignedIn }) => {
    const keyed = inShell ? `${inShell} is set` : isSignedIn ? "signed in" : hasKey && "has a key";
    const found = name === "ollama" ? running : keyed;
    const vendor = VENDORS.get(name);
    const isHidden = !found && !!vendor?.keyName && !vendor.isAutomatic;
    return { value: { provider: name }, label: name + (found ? paint("green", `  ${found}`) : ""), found, isHidden };
  });
  return rows.sort((a, b) => Number(!a.found) - Number(!b.found));
}

/** The less common providers are behind one row, and can be named at once too. Undefined if the user wants none now. */
export async function askSource(ask: Questions, offers: Offers): Promise<Source | undefined> {
  const rows = providerRows(offers);
  const others = rows.filter(({ isHidden }) => isHidden).map(({ value }) => ({ value, label: value.provider }));
  const choices: Choice<Source | typeof MORE | undefined>[] = [
    ...rows,
    ...[...VENDORS].flatMap(([provider, { signIn }]) =>
      signIn ? { value: { provider, login: true }, label: `sign in with ${signIn}` } : [],
    ),
    ...offers.agents.map(({ name, title }) => ({
      value: { agent: name },
      label: `${title}${paint("green", "  an installed agent")}`,
    })),
    { value: MORE, label: `more: ${others.map(({ label }) => label).join(", ")}`, isHidden: others.length === 0 },
    { value: {}, label: "another server with OpenAI's API: llama.cpp, vLLM, LM Studio, a gateway" },
    { value: undefined, label: "not now" },
  ];
  const picked = await ask.pick("Where should the model come from?", choices);
  return picked === MORE ? ask.pick("Which one?", others) : picked;
}

export async function askKey(ask: Questions, provider: string, offer?: Offer): Promise<string | undefined> {
  const { needsKey, inShell, hasKey, isSignedIn } = offer ?? {};
  const { keyPage, signIn, isKeyOptional } = VENDORS.get(provider) ?? {};
  if (provider === "ollama" && !needsKey) return undefined;
  const keyless = isKeyOptional ? "for the cloud's usual credentials" : !needsKey && "for none";
  const kept = isSignedIn ? "to stay signed in" : hasKey && "to keep the one it has";
  const otherwise = kept || (inShell ? `to save ${inShell}` : keyless);
  if (!otherwise && keyPage) print(`Make a key at ${keyPage}`);
  if (!otherwise && signIn) print(`Or sign in with ${signIn}: baton setup ${provider} --login`);
  for (;;) {
    const key = await ask.secret(`API key${otherwise ? `, or Enter ${otherwise}` : ""}`);
    if (key || otherwise) return key || (inShell && !hasKey ? process.env[inShell]?.trim() : undefined);
  }
}

export async function askAddress(ask: Questions, provider: string): Promise<string> {
  const isAzure = provider === "azure";
  const answer = await ask.line(
    isAzure ? "The resource's name, or its address" : "Its address, such as http://127.0.0.1:8080/v1",
  );
  const ofResource =
    isAzure && /^[\w-]+$/.test(answer) && VENDORS.get(provider)?.url({ AZURE_OPENAI_RESOURCE_NAME: answer });
  return ofResource || (/^https?:\/\/\S+$/i.test(answer) ? answer : askAddress(ask, provider));
}

/** By variable. A setting that is left empty is left out. */
export async function askSettings(ask: Questions, settings: Offer["settings"], hasKey: boolean) {
  const answers: Record<string, string> = {};
  for (const { variable, option, value, isNeeded } of settings) {
    const question = option.replace(/^./, (first) => first.toUpperCase());
    const answer = await (isNeeded && !hasKey
      ? ask.needed(question, value)
      : ask.line(value ? question : `${question}, or Enter for none`, value));
    if (answer) answers[variable] = answer;
  }
  return answers;
}

/** `models` are named without their provider. Text narrows the list, and a name that is in no model's is taken as typed. */
export async function askModel(ask: Questions, models: ListedModel[], usual = models[0]?.name): Promise<string> {
  if (models.length === 0) return ask.needed("Model", usual);
  const words = MODEL_LIST_WORDING.en;
  for (let [found, suggested, typed] = [models, usual, ""]; ; ) {
    const shown = found.slice(0, MODEL_ROWS);
    print(numbered([...modelTable(shown).split("\n"), ...(typed ? [`${plain(typed)}  ${words.asTyped}`] : [])]));
    const more = found.length > shown.length ? `${words.more(found.length - shown.length)}\n` : "";
    print(paint("dim", more + words.legend));
    const answer = await ask.needed("Model", suggested);
    const names = [...shown.map(({ name }) => name), ...(typed ? [typed] : [])];
    const chosen = names[Number(answer.normalize("NFKC")) - 1];
    if (chosen) return chosen;
    found = modelsMatching(models, answer);
    const isWord = !/\s/.test(answer);
    if (answer === usual || found.some(({ name }) => name === answer) || (isWord && found.length === 0)) return answer;
    if (found.length === 0) found = models;
    [suggested, typed] = [found[0]?.name, isWord ? answer : ""];
  }
}
