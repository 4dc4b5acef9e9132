/** Lists the TCP sockets of some processes: from /proc on Linux, and from lsof on macOS. */
import { readFileSync } from "node:fs";
import { ifAccessible, tryReaddir, tryReadlink } from "../os/fs";

export interface TcpSocket {
  /** Its own end. `host` is the loopback address that reaches it, and is unset if none does. */
  host?: string;
  port: number;
  isListening: boolean;
}

const LISTENING = "0A";

/** The kernel writes an address as 32-bit words, each in the processor's byte order. */
function loopbackOf(hex: string): string | undefined {
  if (/^0{24}0[01]0{6}$/.test(hex)) return "::1";
  if (/^0{8}$/.test(hex)) return "127.0.0.1";
  const mapped = /^(?:0{16}FFFF0000)?(.{6}7F)$/.exec(hex)?.[1];
  return mapped && [...Uint8Array.fromHex(mapped)].reverse().join(".");
}

/** All those in the network namespace of the process with this /proc folder. */
export function socketTable(process: string): (TcpSocket & { link: string })[] {
  const read = (table: string) => ifAccessible(() => readFileSync(`${process}/net/${table}`, "utf8")) ?? "";
  return ["tcp", "tcp6"]
    .flatMap((table) => read(table).split("\n").slice(1, -1))
    .map((row) => {
      const [, local = "", , state, , , , , , inode] = row.trim().split(/\s+/);
      const [hex = "", port] = local.split(":");
      return {
        host: loopbackOf(hex),
        port: Number(`0x${port}`),
        isListening: state === LISTENING,
        link: `socket:[${inode}]`,
      };
    });
}

/**
 * `processes` are /proc folders. A connection that has just closed has no process, and is listed if it was to one of
 * their listeners.
 */
export function socketsInProc(processes: string[]): TcpSocket[] {
  const links = processes.flatMap((folder) =>
    tryReaddir(`${folder}/fd`).map((fd) => tryReadlink(`${folder}/fd/${fd}`)),
  );
  const [held, [first]] = [new Set(links), processes];
  const table = first ? socketTable(first) : [];
  const served = new Set(table.flatMap(({ link, port, isListening }) => (isListening && held.has(link) ? port : [])));
  return table.filter(({ link, port, isListening }) => held.has(link) || (!isListening && served.has(port)));
}

/** Reads the output of `lsof -nP -iTCP -Fn`, in which a connection's name has an arrow. */
export const parseLsof = (output: string): TcpSocket[] =>
  [...output.matchAll(/^n(\*|[\d.]+|\[.*?\]):(\d+)(->)?/gm)].map(([, address = "", port, arrow]) => ({
    host: { "*": "127.0.0.1", "[::1]": "::1" }[address] ?? (address.startsWith("127.") ? address : undefined),
    port: Number(port),
    isListening: !arrow,
  }));

export async function socketsByLsof(selection: string[]): Promise<TcpSocket[]> {
  const lsof = Bun.spawn(["/usr/sbin/lsof", "-nP", "-a", ...selection, "-iTCP", "-Fn"], { env: {}, stderr: "ignore" });
  return parseLsof(await new Response(lsof.stdout).text());
}

/** The ports with a listener on the machine's own network. */
export async function machinePorts(): Promise<number[]> {
  const sockets = process.platform === "darwin" ? await socketsByLsof(["-sTCP:LISTEN"]) : socketTable("/proc/self");
  return sockets.flatMap(({ port, isListening }) => (isListening ? port : []));
}
