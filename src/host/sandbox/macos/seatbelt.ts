/** The macOS sandbox: a layout as a Seatbelt profile, in which the last rule that matches decides. */

import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../../task/policy/paths";
import type { ToolContext } from "../../home/tool-context";
import { CachedPromise } from "../../os/cached-promise";
import { tryLstat } from "../../os/fs";
import type { BashWorker } from "../../shell/bash-worker";
import type { Environment } from "../../shell/environment";
import { startReapedWorker } from "../../shell/reaper";
import type { Backend } from "../backend";
import type { Access, Layout } from "../layout";
import { SANDBOX_EXEC } from "../probe";
import { homeSettings } from "../settings";
import type { Toolchains } from "../toolchains";

/** No window server, pasteboard, keychain, Apple events or launchd: each leads out of the sandbox. */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.FSEvents")
  (global-name "com.apple.system.logger") (global-name "com.apple.system.notification_center"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx")
  (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

const NETWORK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.networkd"))`;

const quoted = (path: string) => `"${path.replace(/["\\]/g, "\\$&")}"`;

function rule(path: string, access: Access): string {
  const all = `(subpath ${quoted(path)})`;
  if (access === "scratch") return "";
  if (access === "hide") return `(deny file-read-data file-write* ${all})`;
  if (access !== "write") return `(allow file-read* file-read-data ${all})\n(deny file-write* ${all})`;
  return `(allow file-read* file-read-data file-write* ${all})`;
}

export function seatbeltProfile({ rules, protectedPaths }: Layout, network: boolean, scratch: string): string {
  const folders = rules.filter(([path, access]) => access === "write" && tryLstat(path)?.isDirectory());
  return [
    BASE,
    network ? NETWORK : "",
    ...rules.map(([path, access]) => rule(path, access)),
    rule(scratch, "write"),
    `(allow network-bind network-outbound (subpath ${quoted(scratch)}))`,
    ...folders.map(([path]) => `(deny file-write-unlink (literal ${quoted(path)}))`),
    ...protectedPaths.map(({ path }) => `(deny file-write* (subpath ${quoted(path)}))`),
  ].join("\n");
}

export class Seatbelt implements Backend {
  private readonly scratch = new CachedPromise<string>();

  constructor(
    private readonly context: ToolContext,
    private readonly toolchains: Toolchains,
  ) {}

  async start(layout: Layout, network: boolean, environment: Environment): Promise<BashWorker> {
    const scratch = await this.scratch.get(() => this.setUp(environment));
    const home = join(scratch, "home");
    const variables = { ...environment, HOME: home, TMPDIR: scratch, GIT_CONFIG_GLOBAL: join(home, ".gitconfig") };
    return startReapedWorker(this.context, variables, [SANDBOX_EXEC, "-p", seatbeltProfile(layout, network, scratch)]);
  }

  async home(environment: Environment) {
    const home = join(await this.scratch.get(() => this.setUp(environment)), "home");
    return { inside: home, outside: home };
  }

  async close(): Promise<void> {
    const scratch = this.scratch.take();
    if (scratch) rmSync(await scratch, { recursive: true, force: true });
  }

  /** Seatbelt cannot put one folder in another's place, so commands get another home, with links to the toolchains. */
  private async setUp(environment: Environment): Promise<string> {
    const { home, readable, caches } = this.toolchains;
    const scratch = realpathSync(mkdtempSync(join(tmpdir(), "baton-")));
    const prepare = (name: string) => {
      const path = join(scratch, "home", name);
      mkdirSync(dirname(path), { recursive: true });
      return path;
    };
    for (const [name, text] of await homeSettings(this.context, home, environment)) writeFileSync(prepare(name), text);
    const stores = caches.filter(({ usefulReadOnly }) => usefulReadOnly).map(({ path }) => path);
    for (const path of [...readable, ...stores])
      if (isWithin(home, path)) symlinkSync(path, prepare(relative(home, path)));
    return scratch;
  }
}
