/** Starts baton's own binary as a helper process. `src/main.ts` holds their entry points, and skips the CLI's parser. */
import { join } from "node:path";

export type Helper = "launcher" | "sockets" | "job" | "matcher" | "converter" | "desktop-driver" | "power";

/** On Linux, this path still works after an upgrade has replaced the file. */
export const OWN_BINARY = process.platform === "linux" ? `/proc/${process.pid}/exe` : process.execPath;

export const commandFor = (helper: Helper, binary = OWN_BINARY): string[] => [
  binary,
  ...(Bun.isStandaloneExecutable ? [] : [join(import.meta.dir, "../../main.ts")]),
  `--as-${helper}`,
];

/** Ends a helper that is busy when the daemon is killed. Windows has no such limit, and ends it with the daemon. */
export const withCpuLimit = (command: string[], seconds: number): string[] =>
  process.platform === "win32" ? command : ["/bin/sh", "-c", `ulimit -t ${seconds}; exec "$@"`, "sh", ...command];
