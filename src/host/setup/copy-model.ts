/** The user's model and its key, in the form that `adopt` takes on another computer. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import { connect, type Sources } from "./choose";

export const CopiedModel = z.object({
  provider: z.string(),
  model: z.string(),
  key: z.string(),
  baseUrl: z.optional(z.string()),
});

/** Null if there is no key to copy. A sign-in is not one: its token changes with each use, so it works in one place. */
export async function modelToCopy(sources: Sources): Promise<z.infer<typeof CopiedModel> | null> {
  const found = await connect(undefined, sources).catch((error) =>
    error instanceof Refusal ? null : Promise.reject(error),
  );
  if (!found?.endpoint.key || found.endpoint.isSubscription) return null;
  const { name, provider, key, url, source } = found.endpoint;
  return { provider, model: name.slice(provider.length + 1), key, baseUrl: source === "vendor" ? undefined : url };
}
