/** Teaches the masker the values in `.env` and similar files, so that they stay out of records. */
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { isSecretPath } from "../../task/policy/paths";
import { looksRandom } from "../../task/policy/secret-names";
import { type Masker, secretsIn } from "../../task/policy/secrets";
import { tryLstat, tryReaddir, tryReadText } from "../os/fs";

const MAX_SETTINGS_BYTES = 1024 * 1024;
/** Files of `NAME=VALUE` lines that commands may read, and that often hold a token among their settings. */
const SETTINGS_FILE = /^\.npmrc$|.\.env$|\.tfvars$/;
/** Generated, but meant to be published, so that a project's code and builds hold it too. */
const PUBLIC_NAME = /(^|_)(ID|PUBLIC|PUBLISHABLE|SHA|HASH|VERSION)(_|$)|^(VITE|REACT_APP)_/i;

/** The secret files that hold settings or logins as text. */
const SECRET_SETTINGS = /^\.(env|dev\.vars$|pgpass$|netrc$|pypirc$|git-credentials$|vault-token$)/;

function secretsInText(text: string): string[] {
  const settings = parseEnv(text.trimStart());
  const generated = Object.entries(settings).flatMap(([name, value = ""]) =>
    looksRandom(value) && !PUBLIC_NAME.test(name) ? value : [],
  );
  // `${NPM_TOKEN}` only says where the secret is.
  return [...secretsIn(settings), ...generated].filter((value) => !/^\$\{?\w+\}?$/.test(value));
}

/** Keeps a secret file's keys and passwords out of the records that its text is about to enter. */
export const learnSecrets = (masker: Masker, text: string): void => masker.learn(secretsInText(text));

function secretsInFile(path: string): string[] {
  const name = basename(path);
  const isSettings = (SECRET_SETTINGS.test(name) && isSecretPath(name)) || SETTINGS_FILE.test(name);
  const text = (isSettings && (tryLstat(path)?.size ?? 0) <= MAX_SETTINGS_BYTES && tryReadText(path)) || "";
  if (name === ".vault-token") return [text.trim()];
  if (name === ".pgpass") return [...text.matchAll(/^(?!#)(?:[^:\n]*:){4}(.+)/gm)].map(([, value = ""]) => value);
  return text ? secretsInText(text) : [];
}

/** For a file anywhere in a project. It may be a test's, whose made-up passwords are all over the code. */
export function learnGenerated(masker: Masker, path: string): void {
  const values = secretsInFile(path).filter(looksRandom);
  if (values.length > 0) masker.learn(values);
}

/**
 * Returns the masker for work in this folder, which has learnt the values in the folder's own settings. They are held
 * in memory only, so a restart forgets them.
 */
export function learnWorkspace(masker: Masker, workspace: string): Masker {
  const scope = masker.within(workspace);
  scope.learn(tryReaddir(workspace).flatMap((name) => secretsInFile(join(workspace, name))));
  return scope;
}
