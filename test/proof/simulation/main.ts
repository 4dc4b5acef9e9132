/** `bun run simulate`: many seeds on every core, or with `--seed` the whole story of one. */
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { simulate } from "./simulate";

/** Each batch has a process of its own, so that one which hangs or dies names its seeds. */
const BATCH_SEEDS = 500;
const BATCH_MS = 600_000;

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { seed: text, from: text, seeds: text, jobs: text } });
const [from, count] = [Number(values.from ?? 1), Number(values.seeds ?? 100_000)];
const jobs = Number(values.jobs ?? availableParallelism());
if (![from, count, jobs, Number(values.seed ?? 0)].every(Number.isInteger) || count < 1 || jobs < 1)
  throw new Error("--seed, --from, --seeds and --jobs each take a whole number");

async function replay(seed: number): Promise<boolean> {
  const { story, failure } = await simulate(seed);
  console.log(story.join("\n"));
  return !failure;
}

async function batch(): Promise<boolean> {
  let passed = true;
  for (let seed = from; seed < from + count; seed++) {
    const { failure } = await simulate(seed);
    if (failure) console.log(`${failure}. Replay it with: bun run simulate --seed ${seed}`);
    passed &&= !failure;
  }
  return passed;
}

async function batches(): Promise<boolean> {
  let [next, passed] = [from, 0];
  async function work(): Promise<void> {
    while (next < from + count) {
      const [first, seeds] = [next, Math.min(BATCH_SEEDS, from + count - next)];
      next += seeds;
      const command = [process.execPath, import.meta.path, `--from=${first}`, `--seeds=${seeds}`];
      const code = await Bun.spawn(command, { stdout: "inherit", timeout: BATCH_MS }).exited;
      if (code === 0) passed += seeds;
      console.log(`Seeds ${first} to ${first + seeds - 1} ${code === 0 ? "passed" : "FAILED"}.`);
    }
  }
  await Promise.all(Array.from({ length: jobs }, work));
  if (passed === count) console.log(`All ${count} seeds passed.`);
  return passed === count;
}

const passed = await (values.seed ? replay(Number(values.seed)) : count > BATCH_SEEDS ? batches() : batch());
process.exitCode = passed ? 0 : 1;
