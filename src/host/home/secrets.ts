/** Teaches the masker the values in `.env` and similar files, so that they stay out of records. */
import { join } from "node:path";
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

/** Keeps a secret file's keys and passwords out of the records that its text is about to enter. */
export function learnSecrets(masker: Masker, text: string): void {
  const settings = parseEnv(text.trimStart());
  const generated = Object.entries(settings).flatMap(([name, value = ""]) =>
    looksRandom(value) && !PUBLIC_NAME.test(name) ? value : [],
  );
  // `${NPM_TOKEN}` only says where the secret is.
  masker.learn([...secretsIn(settings), ...generated].filter((value) => !/^\$\{?\w+\}?$/.test(value)));
}

/**
 * Returns the masker for work in this folder, which has learnt the values in the folder's own settings. They are held
 * in memory only, so a restart forgets them.
 */
export function learnWorkspace(masker: Masker, workspace: string): Masker {
  const scope = masker.within(workspace);
  for (const name of tryReaddir(workspace)) {
    if (!(name.startsWith(".env") && isSecretPath(name)) && !SETTINGS_FILE.test(name)) continue;
    const path = join(workspace, name);
    if ((tryLstat(path)?.size ?? 0) <= MAX_SETTINGS_BYTES) learnSecrets(scope, tryReadText(path) ?? "");
  }
  return scope;
}
