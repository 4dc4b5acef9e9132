/** What an Ollama on this computer has to offer. */
import * as z from "zod/mini";
import { addressFor, type Providers } from "../../agent/models/providers";
import type { Variables } from "../os/variables";

const ANSWER_MS = 2000;
/** The newest ones are asked what they can do. */
const MAX_MODELS = 32;

const Tags = z.object({ models: z.array(z.object({ name: z.string(), remote_host: z.optional(z.string()) })) });
const Shown = z.object({ capabilities: z.optional(z.array(z.string())) });

/** The models that can call tools, the newest first. Undefined if no Ollama answers. */
export async function ollamaModels(variables: Variables, providers: Providers): Promise<string[] | undefined> {
  const root = addressFor("ollama", variables, providers).replace(/(\/v1)?\/*$/, "");
  const signal = AbortSignal.timeout(ANSWER_MS);
  const ask = <T>(schema: z.ZodMiniType<T>, path: string, body?: string): Promise<T | undefined> =>
    fetch(root + path, { method: body ? "POST" : "GET", body, signal, redirect: "manual" })
      .then(async (response) => schema.parse(await response.json()))
      .catch(() => undefined);
  // Ollama also lists models that run in its cloud, where nothing may go unless the user names them.
  const local = (await ask(Tags, "/api/tags"))?.models.filter(({ remote_host }) => !remote_host);
  const names = local?.slice(0, MAX_MODELS).map(({ name }) => name);
  if (!names) return undefined;
  const shown = await Promise.all(names.map((model) => ask(Shown, "/api/show", JSON.stringify({ model }))));
  // An Ollama from before 2025 does not say what its models can do.
  return names.filter((_, at) => shown[at]?.capabilities?.includes("tools") ?? true);
}
