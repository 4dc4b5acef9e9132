/** The most memory that all of an agent's processes hold at one moment, daemon and sandbox included. */
import { readdirSync, readFileSync } from "node:fs";
import type { Figures } from "./figures";

const SAMPLE_MS = 2;

const processes = (): string[] => readdirSync("/proc").filter((name) => /^\d+$/.test(name));

/** A process may end between being listed and being read. */
function kibOf(pid: string, file: string, field: string): number {
  try {
    return Number(
      new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/${file}`, "latin1"))?.[1] ?? 0,
    );
  } catch {
    return 0;
  }
}

/**
 * The benchmark has a process namespace to itself, so every process that is new belongs to the job. The sum of RSS
 * counts a page once for each process that maps it; PSS, taken at the same peak, counts it once in all.
 */
export async function peakMemory(label: string, job: () => Promise<unknown>): Promise<Figures> {
  const before = new Set(processes());
  let [rss, pss] = [0, 0];
  const sampler = setInterval(() => {
    const own = processes().filter((pid) => !before.has(pid));
    const mib = (file: string, field: string) => own.reduce((sum, pid) => sum + kibOf(pid, file, field), 0) / 1024;
    const now = mib("status", "VmRSS");
    if (now <= rss) return;
    [rss, pss] = [now, Math.max(pss, mib("smaps_rollup", "Pss"))];
  }, SAMPLE_MS);
  await job().finally(() => clearInterval(sampler));
  return { [`${label}, peak RSS, MiB`]: rss, [`${label}, peak PSS, MiB`]: pss };
}
