/** What the user has chosen for running tasks on this phone. None of it is ever synced. */
import * as z from "zod/mini";
import type { Store } from "../../sync/ports";

const ModelSettings = z.object({ model: z.string(), url: z.string(), key: z.string() });
export type ModelSettings = z.infer<typeof ModelSettings>;

export async function modelSettings(store: Store): Promise<ModelSettings> {
  const json = await store.get("model");
  return json ? ModelSettings.parse(JSON.parse(json)) : { model: "", url: "", key: "" };
}

export const saveModelSettings = (store: Store, settings: ModelSettings): Promise<void> =>
  store.set("model", JSON.stringify(settings));

export const pickedKey = (task: string): string => `picked ${task}`;

/** The files and folders that are to come along, besides those that the task has used. */
export const pickedFor = async (store: Store, task: string): Promise<string[]> =>
  z.array(z.string()).parse(JSON.parse((await store.get(pickedKey(task))) ?? "[]"));

export const savePicked = (store: Store, task: string, paths: string[]): Promise<void> =>
  store.set(pickedKey(task), JSON.stringify(paths));

/** The setting may leave out the provider. */
export const qualifiedModel = (name: string): string =>
  name.includes("/") ? name : `${name.startsWith("claude") ? "anthropic" : "openai"}/${name}`;
