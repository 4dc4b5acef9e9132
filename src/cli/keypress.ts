/** Reads a single key, for yes-or-no prompts. */
import { Refusal } from "../../sync/refusal";

/** `after` is written once a key has come. */
export async function nextKey(prompt: string, after = "\n"): Promise<string> {
  const { stdin, stdout } = process;
  stdin.setRawMode(true);
  stdout.write(prompt);
  const key = await new Promise<string>((resolve) => stdin.once("data", (bytes) => resolve(String(bytes))).resume());
  stdin.setRawMode(false).pause();
  stdout.write(after);
  if (key === "\x03") process.exit(130);
  return key.toLowerCase();
}

/** Returns only if the user says yes, now or by `--yes`. */
export async function requireConsent(question: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new Refusal("Nothing was changed. To confirm, add --yes.");
  if ((await nextKey(`${question} [y/N] `)) !== "y") throw new Refusal("Nothing was changed.");
}
