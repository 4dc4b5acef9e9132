/** Lists listening TCP ports from /proc. On other systems a task has no loopback of its own, and nothing is found. */
import { readFileSync } from "node:fs";
import { ifAccessible, tryReaddir, tryReadlink } from "../../os/fs";
import type { TaskNamespace } from "./namespace";

const LISTENING = "0A";

/** In the network namespace of the process with this /proc folder. */
function listeners(process: string): { port: number; socket: string }[] {
  const tables = ["tcp", "tcp6"].map(
    (table) => ifAccessible(() => readFileSync(`${process}/net/${table}`, "utf8")) ?? "",
  );
  const rows = tables.flatMap((table) => table.split("\n")).map((row) => row.trim().split(/\s+/));
  return rows
    .filter((row) => row[3] === LISTENING)
    .map((row) => ({ port: Number(`0x${row[1]?.slice(-4)}`), socket: `socket:[${row[9]}]` }));
}

export const offlinePorts = (namespace: TaskNamespace): number[] =>
  listeners(namespace.hostPath("/proc/1")).map(({ port }) => port);

export function foreignPorts(namespace: TaskNamespace | undefined): number[] {
  const within = (folder: string) => tryReaddir(folder).map((name) => `${folder}/${name}`);
  const processes = namespace ? within(namespace.hostPath("/proc")).filter((path) => /\/\d+$/.test(path)) : [];
  const own = new Set(processes.flatMap((process) => within(`${process}/fd`)).map(tryReadlink));
  return listeners("/proc/self").flatMap(({ port, socket }) => (own.has(socket) ? [] : port));
}
