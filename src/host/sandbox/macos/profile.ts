/** A layout as a Seatbelt profile, in which the last rule that matches decides. */
import { dirname } from "node:path";
import { pathAndParents, tryLstat } from "../../os/fs";
import type { Access, Layout } from "../layout";

/**
 * No window server, pasteboard, keychain, Apple events or launchd: each leads out of the sandbox. Apple's git and
 * python3 start through xcrun, which needs dirhelper and its cache. Only the terminals that a command made can be opened.
 */
const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.FSEvents")
  (global-name "com.apple.system.logger") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.membership") (global-name "com.apple.bsd.dirhelper"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx")
  (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-read* file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db(-[^/]+)?$"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

/** The system checks certificates in these services. They can fetch an address, so only a command that is online has them. */
const TLS = `(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.TrustEvaluationAgent")
  (global-name "com.apple.ocspd"))`;

const NETWORK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))`;

const quoted = (path: string) => `"${path.replace(/["\\]/g, "\\$&")}"`;

function rule(path: string, access: Access): string {
  const all = `(subpath ${quoted(path)})`;
  // Nothing can be put in a folder's place, so what would be replaced is simply refused.
  if (access === "scratch" || access === "empty") return "";
  if (access === "hide") return `(deny file-read-data file-write* ${all})`;
  if (access !== "write") return `(allow file-read* file-read-data ${all})\n(deny file-write* ${all})`;
  return `(allow file-read* file-read-data file-write* ${all})`;
}

export interface ProfileOptions {
  workspace: string;
  network: "none" | "proxy" | "all";
  /** The task's own folders, which take writes and Unix sockets. */
  own: string[];
  /** A folder whose Unix socket it may connect to. */
  kit?: string;
}

export function seatbeltProfile(
  { rules, protectedPaths }: Pick<Layout, "rules" | "protectedPaths">,
  options: ProfileOptions,
): string {
  const { workspace, network, own, kit } = options;
  const folders = rules.flatMap(([path, access]) => (access === "write" && tryLstat(path)?.isDirectory() ? path : []));
  return [
    BASE,
    network === "none" ? "" : TLS,
    network === "all" ? NETWORK : "",
    // Bun and esbuild list each folder above the one that they start in.
    ...pathAndParents(dirname(workspace)).map((path) => `(allow file-read-data (literal ${quoted(path)}))`),
    ...rules.map(([path, access]) => rule(path, access)),
    ...own.map(
      (path) =>
        `${rule(path, "write")}\n(allow network-bind network-inbound network-outbound (subpath ${quoted(path)}))`,
    ),
    kit ? `(allow network-outbound (subpath ${quoted(kit)}))` : "",
    ...[...folders, ...own].map((path) => `(deny file-write-unlink (literal ${quoted(path)}))`),
    ...protectedPaths.map(({ path }) => `(deny file-write* (subpath ${quoted(path)}))`),
  ]
    .filter(Boolean)
    .join("\n");
}
