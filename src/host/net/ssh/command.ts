/** Runs the user's own ssh, so that its config, keys, agent and jump hosts apply. */
import * as z from "zod/mini";
import { Refusal } from "../../../../sync/refusal";
import type { Variables } from "../../os/variables";

/** Where `baton add` puts the binary on a host. */
export const REMOTE_FOLDER = "$HOME/.local/lib/baton";
export const REMOTE_BINARY = `"${REMOTE_FOLDER}/baton"`;
/** ssh's own failures, as opposed to the remote command's. */
const SSH_FAILED = 255;
const CONNECT_SECONDS = 30;

/** All that the daemon needs to run ssh as the shell of `baton add` did. */
export const SshHost = z.object({
  /** ssh puts it into a ProxyCommand unquoted, and before OpenSSH 9.6 unchecked. */
  destination: z.string().check(z.regex(/^(?!-)[^\s\p{C}'"`$;&|<>(){}]{1,64}$/u)),
  /** PATH, BATON_SSH and SSH_AUTH_SOCK. */
  variables: z.record(z.string(), z.string()),
  folder: z.string(),
  /** Where the release's files are, for a host of another platform. */
  from: z.optional(z.string()),
});
export type SshHost = z.infer<typeof SshHost>;

export function sshHostOf(destination: string, shell: Variables, from?: string): SshHost {
  const kept = ["PATH", "BATON_SSH", "SSH_AUTH_SOCK"].flatMap((name) => (shell[name] ? [[name, shell[name]]] : []));
  const host = SshHost.safeParse({
    destination,
    variables: Object.fromEntries(kept),
    folder: process.cwd(),
    from,
  }).data;
  if (!host)
    throw new Refusal(
      `"${destination}" is not an ssh destination: at most 64 characters, with no space or shell syntax.`,
      "usage",
    );
  if (!shell.BATON_SSH && !Bun.which("ssh", { PATH: shell.PATH ?? "" }))
    throw new Refusal("The ssh command was not found. Install OpenSSH's client, or set BATON_SSH.");
  return host;
}

/** As with GIT_SSH_COMMAND, a shell reads BATON_SSH. */
export function sshCommand({ variables: { BATON_SSH } }: SshHost, args: string[]): string[] {
  return BATON_SSH ? ["sh", "-c", `${BATON_SSH} "$@"`, "ssh", ...args] : ["ssh", ...args];
}

/** Any login shell passes `script` to sh unchanged, provided that it has no single quote, backslash or `!`. */
export function spawnSsh(host: SshHost, script: string, connectSeconds = CONNECT_SECONDS) {
  const settings = [
    "BatchMode=yes",
    `ConnectTimeout=${connectSeconds}`,
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
  ];
  // The link lasts, so the host is not lent the user's agent or display.
  const options = ["-T", "-a", "-x", ...settings.flatMap((setting) => ["-o", setting])];
  const remote = `sh -c '${script.replace(/\n\s*/g, " ")}'`;
  return Bun.spawn(sshCommand(host, [...options, host.destination, remote]), {
    cwd: host.folder,
    env: { ...process.env, ...host.variables },
    stdio: ["pipe", "pipe", "pipe"],
  });
}

export function failureOf({ destination }: SshHost, status: number, errors: string): Refusal {
  const said = errors.trim().split(/\r?\n/).slice(-4).join(" ") || `It ended with status ${status}.`;
  if (status !== SSH_FAILED) return new Refusal(`On ${destination}: ${said}`);
  if (/Permission denied|Host key verification|authentication failures/.test(errors))
    return new Refusal(
      `ssh could not log in to ${destination} with no prompt, which needs a known host key, and a key or an agent. ${said}`,
      "login",
    );
  return new Refusal(`ssh could not reach ${destination}. ${said}`, "unreachable");
}

/** Returns what the script printed. */
export async function runSsh(
  host: SshHost,
  script: string,
  input: AsyncIterable<Uint8Array> | string[] = [],
): Promise<string> {
  const child = spawnSsh(host, script);
  const feed = async () => {
    try {
      for await (const chunk of input) {
        await child.stdin.write(chunk);
        await child.stdin.flush();
      }
    } finally {
      await child.stdin.end();
    }
  };
  // A script that fails stops reading, and its own message says more than the broken pipe does.
  const [output, errors, status] = await Promise.all([
    new Response(child.stdout).text(),
    new Response(child.stderr).text(),
    child.exited,
    Promise.allSettled([feed()]),
  ]);
  if (status !== 0) throw failureOf(host, status, errors);
  return output;
}
