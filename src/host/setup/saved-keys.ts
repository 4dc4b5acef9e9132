/** The model keys that `baton setup` saves: in the system's keychain, or else in a file that only the user can read. */
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import * as z from "zod/mini";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Home } from "../home/home";

/** Time for a person to unlock the keychain. */
const KEYCHAIN_MS = 60_000;

/** By provider. An entry names its keychain item, so a home that has none never wakes the keychain. */
const Saved = z.record(z.string(), z.object({ key: z.optional(z.string()), item: z.optional(z.string()) }));
type Saved = z.infer<typeof Saved>;

/** By item. An item's name is never used for a second key, so these cannot go stale. */
const fetched = new Map<string, string>();

export function savedKeys({ modelKeys }: Home): Saved {
  if (!existsSync(modelKeys)) return {};
  try {
    return Saved.parse(JSON.parse(readFileSync(modelKeys, "utf8")));
  } catch {
    throw new Refusal(`The saved keys in ${modelKeys} cannot be read. Delete that file, then run: baton setup`);
  }
}

async function keychain<T>(name: string, use: (item: { service: string; name: string }) => Promise<T>): Promise<T> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(new Error("it did not answer")), KEYCHAIN_MS);
  return Promise.race([Promise.try(use, { service: "baton", name }), late]).finally(() => clearTimeout(timer));
}

export async function keyInKeychain(provider: string, item: string): Promise<string> {
  const lacking = (why: string) =>
    new Refusal(
      `The key for ${provider} cannot be read from the keychain (${why}). Unlock it, or save the key in a file: baton setup ${provider} --file`,
      "modelless",
    );
  const key =
    fetched.get(item) ??
    (await keychain(item, (named) => Bun.secrets.get(named)).catch((error) =>
      Promise.reject(lacking(messageOf(error))),
    ));
  if (!key) throw lacking("it is locked, or no longer holds it");
  fetched.set(item, key);
  return key;
}

/** Returns what could not be cleared of the entry that it replaces. */
async function replaceEntry(home: Home, provider: string, entry: Saved[string] | undefined): Promise<string[]> {
  const { [provider]: former, ...others } = savedKeys(home);
  const draft = `${home.modelKeys}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, JSON.stringify({ ...others, [provider]: entry }), { mode: 0o600, flush: true });
  renameSync(draft, home.modelKeys);
  if (!former?.item) return [];
  return keychain(former.item, (named) => Bun.secrets.delete(named)).then(
    () => [],
    (error) => [`The former key is still in the keychain, as "${former.item}" (${messageOf(error)}). Delete it there.`],
  );
}

/** Returns what to tell the user. */
export async function saveKey(home: Home, provider: string, key: string, inFile: boolean): Promise<string[]> {
  const inTheFile = `The key is in ${home.modelKeys}, which only you can read.`;
  if (inFile) return [inTheFile, ...(await replaceEntry(home, provider, { key }))];
  const item = `${provider} ${crypto.randomUUID()}`;
  const failure = await keychain(item, (named) => Bun.secrets.set({ ...named, value: key })).then(
    () => undefined,
    messageOf,
  );
  if (failure === undefined) return ["The key is in the keychain.", ...(await replaceEntry(home, provider, { item }))];
  return [`There is no keychain to use (${failure}).`, ...(await saveKey(home, provider, key, true))];
}

export async function removeKey(home: Home, provider: string): Promise<string[]> {
  if (!Object.hasOwn(savedKeys(home), provider)) throw new Refusal(`baton setup has saved no key for ${provider}.`);
  return [`The key for ${provider} is deleted.`, ...(await replaceEntry(home, provider, undefined))];
}
