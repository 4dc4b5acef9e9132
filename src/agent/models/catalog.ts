/** What pi-ai's catalog knows of a model: its window, its longest reply, its prices and how it reasons. */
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
