/** Reads a single key, for yes-or-no prompts. */
export async function nextKey(prompt: string): Promise<string> {
  const { stdin, stdout } = process;
  stdin.setRawMode(true);
  stdout.write(prompt);
  const key = await new Promise<string>((resolve) => stdin.once("data", (bytes) => resolve(String(bytes))).resume());
  stdin.setRawMode(false).pause();
  stdout.write("\n");
  if (key === "\x03") process.exit(130);
  return key.toLowerCase();
}
