/** Runs a script in network and process namespaces of its own, so it reaches nothing and nothing that it starts outlives it. */
export const TRIAL_MS = 400_000;

const FRESH = [
  "--net",
  "--pid",
  "--mount-proc",
  "--kill-child",
  ...(process.getuid?.() === 0 ? [] : ["--map-root-user"]),
];

/** For a script of any length, whose output is this process's. */
export const spawnInNamespaces = (args: string[]) =>
  Bun.spawn(["unshare", ...FRESH, process.execPath, ...args], { env: { PATH: process.env.PATH }, stdout: "inherit" });

/** Returns all that it printed. */
export async function runInNamespaces(script: string, ...args: string[]): Promise<string> {
  const child = Bun.spawn(["unshare", ...FRESH, process.execPath, script, ...args], {
    env: { PATH: process.env.PATH },
    stderr: "pipe",
    timeout: TRIAL_MS,
    killSignal: "SIGKILL",
  });
  return (await Promise.all([child.stdout.text(), child.stderr.text()])).join("");
}
