/** The OAuth sign-ins to MCP servers, by URL. They are saved as model keys are, with a file of their own. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { decoded, Refusal } from "../../../sync/refusal";
import type { Home } from "../home/home";
import { nodeCrypto } from "../os/crypto";
import { keyInKeychain, removeKey, savedKeys, saveKey } from "../setup/saved-keys";

const LOCK_POLL_MS = 50;

const maybe = z.optional;
export const SignIn = z.object({
  access: z.string(),
  refresh: maybe(z.string()),
  /** When to refresh, in milliseconds since 1970. */
  expires: maybe(z.number()),
  scope: maybe(z.string()),
  resource: maybe(z.string()),
  client: z.object({
    client_id: z.string(),
    client_secret: maybe(z.string()),
    token_endpoint_auth_method: maybe(z.string()),
  }),
  /** As discovered at the sign-in, so that the MCP server cannot later have the refresh token sent elsewhere. */
  issuer: z.string(),
  metadata: maybe(
    z.object({
      issuer: z.string(),
      authorization_endpoint: z.string(),
      token_endpoint: z.string(),
      response_types_supported: z.array(z.string()),
      token_endpoint_auth_methods_supported: maybe(z.array(z.string())),
    }),
  ),
});
export type SignIn = z.infer<typeof SignIn>;

const storeOf = (home: Home): Home => ({ ...home, root: home.mcp, modelKeys: join(home.mcp, "keys.json") });
/** A URL can hold a secret. */
const nameOf = (url: string): string => `mcp-${nodeCrypto.hash(url).slice(0, 32)}`;
const parsed = (json: string): SignIn => decoded("The saved sign-in", () => SignIn.parse(JSON.parse(json)));

export const secretsOfSignIn = ({ access, refresh, client }: SignIn): string[] =>
  [access, refresh, client.client_secret].flatMap((secret) => secret ?? []);

/** Those that are in the file, for masking. The keychain is not woken for this. */
export function signInSecrets(home: Home, url: string): string[] {
  const key = savedKeys(storeOf(home))[nameOf(url)]?.key;
  return key ? secretsOfSignIn(parsed(key)) : [];
}

export async function savedSignIn(home: Home, url: string): Promise<{ signIn?: SignIn; inFile: boolean }> {
  const { key, item } = savedKeys(storeOf(home))[nameOf(url)] ?? {};
  if (!item) return { signIn: key ? parsed(key) : undefined, inFile: true };
  const json = await keyInKeychain(nameOf(url), item).catch(() => {
    throw new Refusal("its sign-in cannot be read from the keychain. Unlock that, or sign in again with --file");
  });
  return { signIn: parsed(json), inFile: false };
}

/** Call it under `changingSignIns`. Returns what to tell the user. */
export const saveSignIn = (home: Home, url: string, signIn: SignIn, inFile: boolean): Promise<string[]> =>
  saveKey(storeOf(home), nameOf(url), JSON.stringify(signIn), inFile, true);

/** Undefined if there was none. Otherwise, what could not be cleared. */
export const removeSignIn = (home: Home, url: string): Promise<string[] | undefined> =>
  changingSignIns(home, async () =>
    nameOf(url) in savedKeys(storeOf(home)) ? (await removeKey(storeOf(home), nameOf(url))).slice(1) : undefined,
  );

/** A refresh token may work only once, and `baton mcp` refreshes as the daemon does, so changes take a file lock. */
export async function changingSignIns<T>(home: Home, change: () => Promise<T>): Promise<T> {
  const { tryLock } = await import("../os/file-lock");
  mkdirSync(home.mcp, { recursive: true, mode: 0o700 });
  for (;;) {
    const release = tryLock(join(home.mcp, "keys.lock"));
    if (release) return change().finally(release);
    await Bun.sleep(LOCK_POLL_MS);
  }
}
