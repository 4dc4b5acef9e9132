/** The jobs that baton gives to another process of its own binary. They start without the command line's parser. */
import { join } from "node:path";

const PREFIX = "--as-";

const ROLES = {
  launcher: async () => (await import("../shell/launcher")).launch(),
  job: async () => (await import("../windows/job")).serveJob(),
  matcher: async () => (await import("../tools/matcher")).serveMatches(),
  "desktop-driver": async () => (await import("../desktop/child")).serveDesktop(),
};

/** On Linux, this path still works after an upgrade has replaced the file. */
export const OWN_BINARY = process.platform === "linux" ? `/proc/${process.pid}/exe` : process.execPath;

export const commandFor = (role: keyof typeof ROLES, binary = OWN_BINARY): string[] => [
  binary,
  ...(Bun.isStandaloneExecutable ? [] : [join(import.meta.dir, "../../main.ts")]),
  PREFIX + role,
];

export const roleIn = ([first]: string[]): (() => Promise<unknown>) | undefined =>
  Object.entries(ROLES).find(([role]) => PREFIX + role === first)?.[1];
