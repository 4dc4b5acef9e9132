/** Tests whether this machine has a sandbox that works, and if not, says how to get one. */

import { tryReadText } from "../os/fs";
import { findProgram, type ProgramSearch } from "../os/programs";
import { type ProbeResult, SANDBOX_EXEC } from "./backend";
import { NAMESPACES } from "./linux/namespace";

const PROBE_MS = 10_000;

const INSTALL = "`sudo apt install bubblewrap util-linux` (or the same with dnf or pacman)";
const RESTART = "Then run `baton daemon stop`.";

const appArmorAdvice = (bwrap: string) =>
  `AppArmor keeps bubblewrap from making user namespaces. Save this line as /etc/apparmor.d/baton-bwrap:
  abi <abi/4.0>, profile bwrap ${bwrap} flags=(unconfined) { userns, }
and load it with \`sudo apparmor_parser -r /etc/apparmor.d/baton-bwrap\`. ${RESTART}`;

const QUIET = { env: {}, cwd: "/", stdout: "ignore", timeout: PROBE_MS } as const;

/** The program's stderr, if it failed. */
function failureOf(cmd: string[]): string | undefined {
  const { success, stderr } = Bun.spawnSync({ cmd, ...QUIET });
  return success ? undefined : stderr.toString().trim() || "it gave no reason";
}

const bubblewrapIn = (search: ProgramSearch) => findProgram("nsenter", search) && findProgram("bwrap", search);

/** Each sandbox starts inside the task's namespaces, so nested user namespaces must work. */
const trialOf = (bwrap: string): string[] => [
  ...[bwrap, ...NAMESPACES, "--bind", "/", "/", "--proc", "/proc"],
  ...[bwrap, "--unshare-user", "--bind", "/", "/", bwrap, "--version"],
];

function probeLinux(search: ProgramSearch): ProbeResult {
  const bwrap = bubblewrapIn(search);
  if (!bwrap)
    return { name: null, advice: `The sandbox needs bwrap and nsenter. Install them with ${INSTALL}. ${RESTART}` };
  const failure = failureOf(trialOf(bwrap));
  if (!failure) return { name: "bubblewrap" };
  if (tryReadText("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")?.trim() === "1")
    return { name: null, advice: appArmorAdvice(bwrap) };
  return {
    name: null,
    advice:
      `bubblewrap does not work here (${failure}). It needs user namespaces: set the sysctls ` +
      "user.max_user_namespaces=15000 and, on Debian, kernel.unprivileged_userns_clone=1. Start a Docker container " +
      `with \`--security-opt\` seccomp=unconfined, apparmor=unconfined and systempaths=unconfined. ${RESTART}`,
  };
}

function probeMac(): ProbeResult {
  const failure = failureOf([SANDBOX_EXEC, "-p", "(version 1)(allow default)", "/usr/bin/true"]);
  if (!failure) return { name: "Seatbelt" };
  return { name: null, advice: `Seatbelt does not work here (${failure}). Start baton outside any other sandbox.` };
}

function probe(search: ProgramSearch): ProbeResult {
  if (process.platform === "linux") return probeLinux(search);
  if (process.platform === "darwin") return probeMac();
  return {
    name: null,
    advice: "Windows has no sandbox for baton, so each command asks for full access. For one, run baton in WSL 2.",
  };
}

let probed: ProbeResult | undefined;
let ahead: Promise<unknown> | undefined;

/** The daemon probes for a sandbox once. */
export function checkSandbox(search: ProgramSearch = { variables: process.env }): ProbeResult {
  probed ??= probe(search);
  return probed;
}

export function rejectSandbox(advice: string): void {
  probed = { name: null, advice: `${advice} To try it again, run \`baton daemon stop\`.` };
}

/** Tries the system's own bubblewrap while the daemon loads. If that fails, `checkSandbox` finds out why. */
export function probeAhead(): Promise<unknown> {
  ahead ??= Promise.try(async () => {
    const bwrap = process.platform === "linux" && bubblewrapIn({ variables: {} });
    if (bwrap && (await Bun.spawn({ cmd: trialOf(bwrap), ...QUIET, stderr: "ignore" }).exited) === 0)
      probed ??= { name: "bubblewrap" };
  }).catch(() => {});
  return ahead;
}
