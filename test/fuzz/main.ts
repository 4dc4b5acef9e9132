/**
 * `bun run fuzz [PARSER...] [--runs N] [--seed N]`. Each parser has a process of its own, so that its time and memory
 * are its own and one that hangs can be ended.
 */
import { parseArgs } from "node:util";
import * as fc from "fast-check";
import { chat } from "./chat";
import type { Target } from "./inputs";
import * as local from "./local";
import * as wire from "./wire";

/** No input is over 128 KB, so honest work stays far below both. */
const MAX_CPU_MS_AN_INPUT = 3000;
const MAX_MEMORY_MB = 1024;
const SILENCE_MS = 45_000;

export const PARSERS = Object.keys({ ...wire, ...local, chat });

const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;

async function explore(name: string, numRuns: number, seed: number): Promise<void> {
  const make = new Map<string, () => Target | Promise<Target>>(Object.entries({ ...wire, ...local, chat })).get(name);
  if (!make) throw new Error(`There is no parser "${name}". They are: ${PARSERS.join(", ")}.`);
  const [inputs, check] = await make();
  let last: unknown;
  const capped = fc.asyncProperty(inputs, async (input) => {
    last = input;
    process.send?.("");
    const start = cpuMs();
    await check(input);
    const [ms, megabytes] = [cpuMs() - start, process.memoryUsage.rss() / 2 ** 20];
    if (ms > MAX_CPU_MS_AN_INPUT || megabytes > MAX_MEMORY_MB) throw new Error(`It took ${ms} ms and ${megabytes} MB.`);
  });
  await fc.assert(capped, { numRuns, seed, endOnFailure: true }).catch((error) => {
    const brief = fc.stringify(last).replace(/(.{1,24}?)\1{20,}/gs, "<$1, many times>");
    console.error(
      `${name}, seed ${seed}: ${brief.slice(0, 600)}\n${String(error.cause?.stack ?? error).slice(0, 1200)}`,
    );
    process.exit(1);
  });
  process.exit();
}

/** What went wrong, or "" if nothing did. */
export async function fuzz(name: string, runs: number, seed: number): Promise<string> {
  const child = Bun.spawn([process.execPath, import.meta.path, name, `--runs=${runs}`, `--seed=${seed}`, "--child"], {
    env: {},
    stderr: "pipe",
    ipc: () => void watchdog.refresh(),
  });
  const watchdog = setTimeout(() => child.kill("SIGKILL"), SILENCE_MS);
  const [code, said] = await Promise.all([child.exited, child.stderr.text()]);
  clearTimeout(watchdog);
  return code === 0 ? "" : said || `${name}, seed ${seed}: it hung, or ran out of memory`;
}

if (import.meta.main) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      runs: { type: "string", default: "20000" },
      seed: { type: "string", default: String(Date.now() % 1e6) },
      child: { type: "boolean" },
    },
  });
  const [runs, seed] = [Number(values.runs), Number(values.seed)];
  if (values.child) await explore(positionals[0], runs, seed);
  for (const name of positionals.length > 0 ? positionals : PARSERS) {
    const fault = await fuzz(name, runs, seed);
    console.log(fault || `${name}: ${runs} inputs from seed ${seed}`);
    if (fault) process.exitCode = 1;
  }
}
