/** The interface that each platform's sandbox implements: bubblewrap on Linux, Seatbelt on macOS. */
import type { Server, Socket } from "node:net";
import type { Environment } from "../shell/environment";
import type { Confinement } from "../shell/shell";
import type { Started } from "../shell/worker-pool";
import type { Layout } from "./layout";

export const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

/** A loopback that is the task's own, on which the daemon can listen and connect. */
export interface TaskLoopback {
  listen(port: number): Promise<Server>;
  connect(host: string, port: number): Promise<Socket>;
}

export interface Backend {
  /** Unset where commands share the machine's loopback. */
  loopback?: TaskLoopback;
  /** `kit` is the folder with the programs and the socket for a command's logins. */
  start(layout: Layout, reach: Confinement, environment: Environment, kit?: string): Promise<Started>;
  /** The path by which a program knows this folder, if it is given as its home. */
  homePath(folder: string): string;
  /** Drops what its workers shared. `start` still works afterwards. */
  close(): Promise<void>;
}

export interface ProbeResult {
  name: "bubblewrap" | "Seatbelt" | null;
  advice?: string;
}

/** Whether a command may fetch packages. */
export const mayDownload = ({ network, proxy }: Confinement): boolean => network || !!proxy?.hosts.length;
