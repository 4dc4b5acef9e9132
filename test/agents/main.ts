/** `bun run agents [NAME...]` installs real agents, all five if none is named, and gives each a job with no network. */
import { join } from "node:path";
import { install, VENDORS } from "./vendors";

/** Returns what it printed. Throws if the job went wrong. */
export async function tryAgent(name: string): Promise<string> {
  await install(name);
  const isolate = ["unshare", "--net", ...(process.getuid?.() === 0 ? [] : ["--map-root-user"])];
  const job = [process.execPath, join(import.meta.dir, "scenario.ts"), name];
  const child = Bun.spawn([...isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...job], {
    env: { PATH: `${process.env.PATH}:/usr/sbin`, HOME: process.env.HOME, SHOW: process.env.SHOW },
    stderr: "pipe",
  });
  const output = (await Promise.all([child.stdout.text(), child.stderr.text()])).join("");
  if (await child.exited) throw new Error(`${name}: ${output}`);
  return output;
}

if (import.meta.main) {
  const named = process.argv.slice(2);
  for (const name of named.length > 0 ? named : Object.keys(VENDORS)) console.log(`${await tryAgent(name)}${name}: ok`);
}
