/**
 * `bun run files`: plays seeded moves on real daemons and disks, and checks that every version of a file that baton
 * replaced can be brought back, and that no change is credited to the wrong author.
 *
 *   --seeds N     how many seeds (40)
 *   --from N      the first seed (1)
 *   --moves N     for each seed (60)
 *   --fault TEXT  plant, one at a time, each fault whose name holds TEXT, or `all`; each must be found within the seeds
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { BINARY } from "../../support/world";
import { buildWith, FAULTS } from "./faults";
import { play } from "./moves";
import { sceneOf } from "./scene";

const { values } = parseArgs({
  options: {
    seeds: { type: "string", default: "40" },
    from: { type: "string", default: "1" },
    moves: { type: "string", default: "60" },
    fault: { type: "string" },
    isolated: { type: "boolean" },
  },
});

/** Runs this again with its own mounts and only loopback, in a process namespace that ends all that it started. */
function isolate(): number {
  const user = process.getuid?.() === 0 ? [] : ["--map-root-user"];
  const unshare = ["unshare", ...user, "--net", "--pid", "--mount-proc", "--kill-child"];
  const script = ["sh", "-c", 'ip link set lo up && "$@"; exit', "sh", ...process.argv, "--isolated"];
  return Bun.spawnSync([...unshare, ...script], { env: { PATH: process.env.PATH }, stdout: 1, stderr: 2 }).exitCode;
}

/** Yields each seed that fails. */
async function* failures(binary: string, counts = new Map<string, number>()) {
  for (let seed = Number(values.from); seed < Number(values.from) + Number(values.seeds); seed++) {
    await using scene = await sceneOf(seed, binary);
    try {
      await play(scene, Number(values.moves), counts);
    } catch (error) {
      for (const job of scene.jobs) {
        const { headline, notice, arrival, steps } = await scene.show(job);
        scene.log.push(JSON.stringify([job.name, headline, notice, arrival.slice(3), steps.at(-1)?.output]));
      }
      yield { seed, log: scene.log, error: error instanceof Error ? error : new Error(String(error)) };
    }
  }
}

async function checkProduct(): Promise<number> {
  const counts = new Map<string, number>();
  let failed = 0;
  for await (const { seed, log, error } of failures(BINARY, counts)) {
    console.log(`${log.join("\n")}\nSeed ${seed} failed: ${error.stack}`);
    failed++;
  }
  const played = [...counts].map(([name, count]) => `${name} ${count}`).sort();
  console.log(`${failed ? `${failed} failed` : "passed"}: ${played.join(", ")}`);
  return Number(failed > 0);
}

async function firstOf<T>(all: AsyncIterable<T>): Promise<T | undefined> {
  for await (const one of all) return one;
}

async function checkFaults(text: string): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), "baton-fault-"));
  let missed = 0;
  for (const fault of Object.keys(FAULTS).filter((name) => text === "all" || name.includes(text))) {
    await buildWith(fault, join(folder, "baton"));
    const found = await firstOf(failures(join(folder, "baton")));
    console.log(
      found ? `found: ${fault} (seed ${found.seed}: ${found.error.message.split("\n")[0]})` : `MISSED: ${fault}`,
    );
    missed += Number(!found);
  }
  rmSync(folder, { recursive: true });
  return missed;
}

process.exit(!values.isolated ? isolate() : await (values.fault ? checkFaults(values.fault) : checkProduct()));
