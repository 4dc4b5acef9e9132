/** What pi-ai's catalog knows of a model: its window, its longest reply, its prices and how it reasons. */
import type { ListedModel } from "../../task/messages/model-list";
import type { Address } from "./providers";
import { type CatalogEntry, VENDORS } from "./vendors";

/** A gateway serves these vendors' models under their own names, often after a prefix such as `anthropic/`. */
const MAKERS: [RegExp, string][] = [
  [/^claude-/, "anthropic"],
  [/^(gpt-\d|o\d)/, "openai"],
  [/^gemini-/, "gemini"],
];

async function entryIn(provider: string | undefined, model: string): Promise<CatalogEntry | undefined> {
  const catalog = await VENDORS.get(provider ?? "")?.catalog?.();
  return catalog && Object.hasOwn(catalog, model) ? catalog[model] : undefined;
}

export async function catalogEntry({ provider, model, api }: Address): Promise<CatalogEntry | undefined> {
  if (api === "ollama") return undefined;
  const bare = model.slice(model.lastIndexOf("/") + 1);
  return (await entryIn(provider, model)) ?? entryIn(MAKERS.find(([pattern]) => pattern.test(bare))?.[1], bare);
}

export function listed(name: string, entry: CatalogEntry | undefined): ListedModel {
  const { input = 0, output = 0 } = entry?.cost ?? {};
  // A router's price is -1, and a flat-rate plan's is 0.
  return { name, window: entry?.contextWindow, price: input > 0 || output > 0 ? { input, output } : undefined };
}

/** The suggested model comes first. Empty for a provider with no catalog. */
export async function catalogModels(provider: string): Promise<ListedModel[]> {
  const { catalog, usual } = VENDORS.get(provider) ?? {};
  return Object.entries((await catalog?.()) ?? {})
    .sort(([a], [b]) => Number(b === usual) - Number(a === usual))
    .map(([model, entry]) => listed(`${provider}/${model}`, entry));
}
