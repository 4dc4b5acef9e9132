/** The models that a device can use, as it lists them for `/model`, and how every view filters and describes them. */
import * as z from "zod/mini";
import { TaskId } from "../../../sync/record";
import { shortAmount } from "../amount";
import type { Language } from "../records";
import { MODEL_LIST_WORDING } from "../wording/model-list";

const ListedModel = z.object({
  /** `provider/model` */
  name: z.string(),
  /** In tokens. */
  window: z.optional(z.number()),
  /** The list price, in dollars for a million tokens. */
  price: z.optional(z.object({ input: z.number(), output: z.number() })),
  current: z.optional(z.boolean()),
});
export type ListedModel = z.infer<typeof ListedModel>;
export const ModelList = z.array(ListedModel);

/** With no task, the list is for a new one. */
export const ModelQuery = z.object({ task: z.optional(TaskId) });

/** Those whose names hold every word of `text`. One that is named exactly, with or without its provider, comes first. */
export function modelsMatching(models: ListedModel[], text: string): ListedModel[] {
  const typed = text.normalize("NFKC").trim().toLowerCase();
  const words = typed.split(/\s+/);
  const isExact = ({ name }: ListedModel) =>
    [name, name.slice(name.indexOf("/") + 1)].some((form) => form.toLowerCase() === typed);
  return models
    .filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)))
    .sort((a, b) => Number(isExact(b)) - Number(isExact(a)));
}

const dollars = (amount: number): string => `$${Number(amount.toPrecision(3))}`.replace(/\.\d$/, "$&0");

/** The window, the price and whether it is in use. What is unknown or untrue is empty. */
export function modelFacts({ window, price, current }: ListedModel, language: Language): string[] {
  const words = MODEL_LIST_WORDING[language];
  return [
    window ? shortAmount(window) : "",
    price ? words.price(dollars(price.input), dollars(price.output)) : "",
    current ? words.inUse : "",
  ];
}

export const modelNote = (model: ListedModel, language: Language): string =>
  modelFacts(model, language).filter(Boolean).join(" · ");
