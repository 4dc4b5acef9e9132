/** What a process, or a folder, takes of the machine. */
import { readFileSync } from "node:fs";

/** `VmRSS` is the memory that it holds now, and `VmHWM` the most that it ever held. */
export function megabytesOf(pid: number | undefined, field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

export function megabytesIn(folder: string): number {
  return Number.parseInt(Bun.spawnSync(["du", "-sb", folder]).stdout.toString(), 10) / 2 ** 20;
}

/** The CPU time that its threads have used. */
export function cpuMsOf(pid: number | undefined): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}
