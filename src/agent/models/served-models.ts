/** The list that a server with OpenAI's API gives of its models. */
import * as z from "zod/mini";
import { probe, urlOf } from "./http";
import type { Fetch } from "./transport";

const Tokens = z.catch(z.optional(z.int().check(z.positive())), undefined);
const List = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      // As llama.cpp, vLLM, OpenRouter and Groq name the window.
      meta: z.nullish(z.object({ n_ctx: Tokens })),
      max_model_len: Tokens,
      context_length: Tokens,
      context_window: Tokens,
    }),
  ),
});

export interface ServedModel {
  id: string;
  window?: number;
}

/** Empty if the server gives no list. */
export async function servedModels(fetch: Fetch, url: string): Promise<ServedModel[]> {
  const list = await probe(fetch, List, urlOf(url, "/models"));
  return (list?.data ?? []).map(({ id, meta, max_model_len, context_length, context_window }) => ({
    id,
    window: meta?.n_ctx ?? max_model_len ?? context_length ?? context_window,
  }));
}
