/** The model keys and sign-ins that `baton setup` saves: in the system's keychain, or else in a file that only the user can read. */
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import * as z from "zod/mini";
import { decoded, messageOf, Refusal } from "../../../sync/refusal";
import { SerialQueue } from "../../../sync/serial-queue";
import type { Home } from "../home/home";
import { flush } from "../os/flush";

/** Time for a person to unlock the keychain. */
const KEYCHAIN_MS = 60_000;

/** By provider. An entry names its keychain item, so a home that has none never wakes the keychain. */
const Saved = z.record(
  z.string(),
  z.object({
    key: z.optional(z.string()),
    item: z.optional(z.string()),
    /** The secret is a `Login`, as JSON. */
    isLogin: z.optional(z.boolean()),
  }),
);
type Saved = z.infer<typeof Saved>;

/** An entry whose name starts with this holds a chat bot's token, and is no provider's. */
export const CHAT_PREFIX = "chat:";

/** OAuth tokens. `expires` is when to refresh, in milliseconds since 1970. */
export const Login = z.object({ access: z.string(), refresh: z.string(), expires: z.number(), clientId: z.string() });
export type Login = z.infer<typeof Login>;

/** Every change to the saved keys runs in this, so that a token refresh cannot undo a removal or a new sign-in. */
export const keyChanges = new SerialQueue();

const loginIn = (json: string): Login => decoded("The saved sign-in", () => Login.parse(JSON.parse(json)));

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

/** The secrets that are in the file, for masking. */
export function savedSecrets(home: Home): string[] {
  return Object.values(savedKeys(home)).flatMap(({ key, isLogin }) => {
    const login = key && isLogin ? loginIn(key) : undefined;
    return login ? [login.access, login.refresh] : (key ?? []);
  });
}

async function keychain<T>(name: string, use: (item: { service: string; name: string }) => Promise<T>): Promise<T> {
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(new Error("it did not answer")), KEYCHAIN_MS);
  return Promise.race([Promise.try(use, { service: "baton", name }), late]).finally(() => clearTimeout(timer));
}

const nounFor = (isLogin: boolean | undefined) => (isLogin ? "sign-in" : "key");

export async function keyInKeychain(provider: string, item: string, isLogin = false): Promise<string> {
  const [noun, again] = [nounFor(isLogin), `baton setup ${provider}${isLogin ? " --login" : ""} --file`];
  const lacking = (why: string) =>
    new Refusal(
      `The ${noun} for ${provider} cannot be read from the keychain (${why}). Unlock it, or save the ${noun} in a file: ${again}`,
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

export async function savedLogin(home: Home, provider: string): Promise<Login | undefined> {
  const { key, item = "", isLogin } = savedKeys(home)[provider] ?? {};
  return isLogin ? loginIn(key ?? (await keyInKeychain(provider, item, true))) : undefined;
}

/** Returns what could not be cleared of the entry that it replaces. */
async function replaceEntry(home: Home, provider: string, entry: Saved[string] | undefined): Promise<string[]> {
  const { [provider]: former, ...others } = savedKeys(home);
  const draft = `${home.modelKeys}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, JSON.stringify({ ...others, [provider]: entry }), { mode: 0o600, flush: true });
  renameSync(draft, home.modelKeys);
  await flush(home.root, [home.root]);
  if (!former?.item) return [];
  fetched.delete(former.item);
  return keychain(former.item, (named) => Bun.secrets.delete(named)).then(
    () => [],
    (error) => [`The former key is still in the keychain, as "${former.item}" (${messageOf(error)}). Delete it there.`],
  );
}

/** Returns what to tell the user. */
export async function saveKey(
  home: Home,
  provider: string,
  key: string,
  inFile: boolean,
  isLogin?: true,
): Promise<string[]> {
  const saved = async (where: string, entry: Saved[string]) => [
    `The ${nounFor(isLogin)} is in ${where}.`,
    ...(await replaceEntry(home, provider, { ...entry, isLogin })),
  ];
  if (inFile) return saved(`${home.modelKeys}, which only you can read`, { key });
  const item = `${provider} ${crypto.randomUUID()}`;
  const failure = await keychain(item, (named) => Bun.secrets.set({ ...named, value: key })).then(
    () => undefined,
    messageOf,
  );
  if (failure === undefined) return saved("the keychain", { item });
  return [`There is no keychain to use (${failure}).`, ...(await saveKey(home, provider, key, true, isLogin))];
}

export const saveLogin = (home: Home, provider: string, login: Login, inFile: boolean): Promise<string[]> =>
  saveKey(home, provider, JSON.stringify(login), inFile, true);

export async function removeKey(home: Home, provider: string): Promise<string[]> {
  const saved = savedKeys(home);
  if (!Object.hasOwn(saved, provider)) throw new Refusal(`baton setup has saved no key for ${provider}.`);
  const deleted = `The ${nounFor(saved[provider]?.isLogin)} for ${provider} is deleted.`;
  return [deleted, ...(await replaceEntry(home, provider, undefined))];
}
