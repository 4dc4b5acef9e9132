/** Teaches the masker the values in `.env` files, so that they stay out of records. */
import { join } from "node:path";
import { parseEnv } from "node:util";
import { isSecretPath } from "../../task/policy/paths";
import { type Masker, secretsIn } from "../../task/policy/secrets";
import { tryLstat, tryReaddir, tryReadText } from "../os/fs";

const MAX_ENV_FILE_BYTES = 1024 * 1024;

/** Keeps a secret file's keys and passwords out of the records that its text is about to enter. */
export const learnSecrets = (masker: Masker, text: string): void => masker.learn(secretsIn(parseEnv(text.trimStart())));

/** Learns the values in a workspace's own `.env` files. They are held in memory only, so a restart forgets them. */
export function learnWorkspace(masker: Masker, workspace: string): void {
  for (const name of tryReaddir(workspace).filter((name) => name.startsWith(".env") && isSecretPath(name))) {
    const path = join(workspace, name);
    if ((tryLstat(path)?.size ?? 0) <= MAX_ENV_FILE_BYTES) learnSecrets(masker, tryReadText(path) ?? "");
  }
}
