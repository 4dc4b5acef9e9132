/** A chat bot's tokens, which are saved as model keys are. */
import { Refusal } from "../../../sync/refusal";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";
import { CHAT_PREFIX, keyChanges, keyInKeychain, removeKey, savedKeys, saveKey } from "../setup/saved-keys";
import type { Service } from "./services";

export const missingTokens = (home: Home, { tokens }: Service, variables: Variables) =>
  tokens.filter(({ variable }) => !variables[variable]?.trim() && !savedKeys(home)[CHAT_PREFIX + variable]);

async function savedToken(home: Home, variable: string): Promise<string | undefined> {
  const { key, item } = savedKeys(home)[CHAT_PREFIX + variable] ?? {};
  if (!item) return key;
  return keyInKeychain(variable, item).catch(() => {
    throw new Refusal(`${variable} cannot be read from the keychain. Unlock that, or pair again with --file.`);
  });
}

/** Those in `variables` go before the saved ones. No error quotes one. */
export function tokensOf(home: Home, { tokens }: Service, variables: Variables = {}): Promise<string[]> {
  return Promise.all(
    tokens.map(async ({ variable, form, source }) => {
      const token = variables[variable]?.trim() || (await savedToken(home, variable));
      if (!token) throw new Refusal(`${variable} is not set. ${source}`);
      if (!form.test(token)) throw new Refusal(`${variable} does not hold such a token. ${source}`);
      return token;
    }),
  );
}

/** Saves those that are new, for the daemon to have after a restart. Returns what to tell the user. */
export function saveTokens(home: Home, { tokens }: Service, values: string[], inFile: boolean): Promise<string[]> {
  return keyChanges.run(async () => {
    const notes: string[] = [];
    for (const [at, { variable }] of tokens.entries()) {
      const [name, value = ""] = [CHAT_PREFIX + variable, values[at]];
      const saved = inFile ? savedKeys(home)[name]?.key : await savedToken(home, variable).catch(() => undefined);
      if (saved !== value) notes.push(...(await saveKey(home, name, value, inFile)));
    }
    return [...new Set(notes)];
  });
}

/** Returns what could not be cleared. */
export function removeTokens(home: Home, { tokens }: Service): Promise<string[]> {
  return keyChanges.run(async () => {
    const notes: string[] = [];
    for (const name of tokens.map(({ variable }) => CHAT_PREFIX + variable))
      if (name in savedKeys(home)) notes.push(...(await removeKey(home, name)).slice(1));
    return notes;
  });
}
