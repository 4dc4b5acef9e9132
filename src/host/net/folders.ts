/** The folders in which other devices may start tasks here. */
import { realpathSync } from "node:fs";
import { stat } from "node:fs/promises";
import * as z from "zod/mini";
import type { Store } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import { codeOf, isMissing } from "../os/fs";

const serial = new SerialQueue();

export async function offeredFolders(store: Store): Promise<string[]> {
  return z.array(z.string()).parse(JSON.parse((await store.get("folders")) ?? "[]"));
}

export async function addFolder(store: Store, path: string): Promise<string[]> {
  const real = await resolveIfPresent(path);
  if (!real || !(await stat(real)).isDirectory()) throw new Refusal(`${path} is not a folder. Check the path.`);
  return change(store, (folders) => [...new Set([...folders, real])]);
}

export async function removeFolder(store: Store, path: string): Promise<string[]> {
  const real = await resolveIfPresent(path);
  return change(store, (folders) => {
    const kept = folders.filter((folder) => folder !== path && folder !== real);
    if (kept.length === folders.length) throw new Refusal(`${path} is not offered. See the list with: baton folders`);
    return kept;
  });
}

const resolveIfPresent = (path: string): Promise<string | undefined> =>
  Promise.try(() => realpathSync(path)).catch((error) => {
    if (isMissing(error) || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  });

function change(store: Store, edit: (folders: string[]) => string[]): Promise<string[]> {
  return serial.run(async () => {
    const folders = edit(await offeredFolders(store));
    await store.set("folders", JSON.stringify(folders));
    return folders;
  });
}
