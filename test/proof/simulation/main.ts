/** `bun run simulate`: many seeds on every core, with `--seed` the whole story of one, or with `--faults` each planted fault. */
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { FAULTS, plant } from "./faults";

/** Each batch has a process of its own, so that one which hangs or dies names its seeds. A new process is slow for 100. */
const BATCH_SEEDS = 2500;
const BATCH_MS = 3_600_000;

const text = { type: "string" } as const;
const { values } = parseArgs({
  options: { seed: text, from: text, seeds: text, jobs: text, fault: text, faults: { type: "boolean" } },
});
const [from, count] = [Number(values.from ?? 1), Number(values.seeds ?? 100_000)];
const jobs = Number(values.jobs ?? availableParallelism());
if (![from, count, jobs, Number(values.seed ?? 0)].every(Number.isInteger) || count < 1 || jobs < 1)
  throw new Error("--seed, --from, --seeds and --jobs each take a whole number");

if (values.fault) plant(values.fault);
const { simulate } = await import("./simulate");

async function replay(seed: number): Promise<boolean> {
  const { story, failure } = await simulate(seed);
  console.log(story().join("\n"));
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

/** Passes once a seed breaks the rule that the fault should. Tasks follow their standby in the even seeds. */
async function hunt(fault: string): Promise<boolean> {
  for (let seed = from + (from % 2); seed < from + count; seed += 2) {
    const { failure } = await simulate(seed);
    if (!failure?.startsWith(FAULTS[fault][0])) continue;
    console.log(`Caught ${fault}, in seed ${seed}: ${failure}`);
    return true;
  }
  console.log(`MISSED ${fault}`);
  return false;
}

async function huntAll(): Promise<boolean> {
  const codes = [];
  for (const fault of Object.keys(FAULTS)) {
    const command = [process.execPath, import.meta.path, `--fault=${fault}`, `--from=${from}`, `--seeds=${count}`];
    codes.push(await Bun.spawn(command, { stdout: "inherit" }).exited);
  }
  return codes.every((code) => code === 0);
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

function run(): Promise<boolean> {
  if (values.seed) return replay(Number(values.seed));
  if (values.fault) return hunt(values.fault);
  if (values.faults) return huntAll();
  return count > BATCH_SEEDS ? batches() : batch();
}

process.exitCode = (await run()) ? 0 : 1;
