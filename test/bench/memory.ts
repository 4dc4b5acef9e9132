/** The most memory that all of an agent's processes hold at one moment, daemon and sandbox included. */
import { readdirSync, readFileSync } from "node:fs";
import type { Figures } from "./figures";

const SAMPLE_MS = 2;
const SETTLE_MS = 15_000;
const IDLE_MS = 10_000;
/** The kernel's PF_FORKNOEXEC. */
const NOT_YET_EXECUTED = 0x40;

export const processes = (): string[] => readdirSync("/proc").filter((name) => /^\d+$/.test(name));

/** A process may end between being listed and being read. */
function read(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "latin1");
  } catch {
    return "";
  }
}

const statOf = (pid: string): string[] => read(pid, "stat").split(") ").at(-1)?.split(" ") ?? [];

/** Between vfork and exec, a child shows the memory of its parent, a program with threads. A shell has none, and forks. */
function hasOwnMemory(pid: string): boolean {
  const [, parent = "", , , , , flags] = statOf(pid);
  return !(Number(flags) & NOT_YET_EXECUTED) || Number(statOf(parent)[17]) === 1;
}

const mib = (pids: string[], file: string, field: RegExp): number =>
  pids.reduce((sum, pid) => sum + Number(field.exec(read(pid, file))?.[1] ?? 0), 0) / 1024;

/**
 * The benchmark has a process namespace to itself, so every process that is new belongs to the job. The sum of RSS
 * counts a page once for each process that maps it; PSS, taken at the same peaks, counts it once in all.
 */
export async function peakMemory(label: string, job: () => Promise<unknown>): Promise<Figures> {
  const before = new Set(processes());
  let [rss, pss] = [0, 0];
  const sampler = setInterval(() => {
    const own = processes().filter((pid) => !before.has(pid) && hasOwnMemory(pid));
    const now = mib(own, "status", /^VmRSS:\s*(\d+)/m);
    if (now > rss) [rss, pss] = [now, Math.max(pss, mib(own, "smaps_rollup", /^Pss:\s*(\d+)/m))];
  }, SAMPLE_MS);
  await job().finally(() => clearInterval(sampler));
  return { [`${label}, peak RSS, MiB`]: rss, [`${label}, peak PSS, MiB`]: pss };
}

/** What the processes that are not in `before` hold and spend, once they have been left alone for a while. */
export async function idling(label: string, before: Set<string>): Promise<Figures> {
  await Bun.sleep(SETTLE_MS);
  const own = processes().filter((pid) => !before.has(pid));
  const threads = own.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((thread) => `${pid}/task/${thread}`));
  const spent = () => threads.map((thread) => Number(read(thread, "schedstat").split(" ")[0]) / 1e6);
  const earlier = spent();
  await Bun.sleep(IDLE_MS);
  const ms = spent().reduce((sum, now, index) => sum + Math.max(0, now - (earlier[index] ?? 0)), 0);
  return {
    [`${label}, % of a core`]: (100 * ms) / IDLE_MS,
    [`${label}, RSS, MiB`]: mib(own, "status", /^VmRSS:\s*(\d+)/m),
    [`${label}, PSS, MiB`]: mib(own, "smaps_rollup", /^Pss:\s*(\d+)/m),
  };
}
