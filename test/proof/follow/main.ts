/**
 * `bun run follow` loses a laptop in the middle of a task in a real project: once by a suspend, once by kill -9, and by a
 * partition at each of `--partitions` random moments. It downloads the project and its packages, and then runs with no
 * network. `--from URL` names another place to clone from, `--jobs` how many run at once, and `--seed` picks the moments.
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { spawnInNamespaces } from "../../support/namespaces";
import { Chance } from "../simulation/chance";
import { realProject } from "./projects";
import { type Loss, TURN_MS } from "./trial";

const option = (fallback: string) => ({ type: "string", default: fallback }) as const;
const { values } = parseArgs({
  options: { from: option("https://github.com"), partitions: option("50"), jobs: option("4"), seed: option("1") },
});
const [partitions, jobs, seed] = [values.partitions, values.jobs, values.seed].map(Number);
if (![partitions, jobs, seed].every(Number.isInteger) || jobs < 1)
  throw new Error("--partitions, --jobs and --seed each take a whole number");

const chance = new Chance(seed);
/** Some heal within the lease, some between its end and the standby's takeover, and some only once the task is done. */
const lengthOf = () => chance.pick([2000 + chance.below(12_000), 14_000 + chance.below(10_000), 600_000, 600_000]);
const losses: Loss[] = [{ kind: "suspend" }, { kind: "kill" }];
while (losses.length < partitions + 2) {
  const turn = chance.below(TURN_MS.length);
  losses.push({ kind: "partition", turn, afterMs: chance.below(TURN_MS[turn]), forMs: lengthOf() });
}

const folder = mkdtempSync(join(tmpdir(), "baton-follow-"));
const project = realProject(folder, values.from);
const lanes = Array.from({ length: Math.min(jobs, losses.length) }, async (_, lane) => {
  const order = join(folder, `lane-${lane}.json`);
  await Bun.write(order, JSON.stringify({ project, losses: losses.filter((_, index) => index % jobs === lane) }));
  return spawnInNamespaces([join(import.meta.dir, "lane.ts"), order]).exited;
});
const passed = (await Promise.all(lanes)).every((code) => code === 0);
rmSync(folder, { recursive: true });
console.log(passed ? `All ${losses.length} trials passed.` : "FAILED");
process.exitCode = passed ? 0 : 1;
