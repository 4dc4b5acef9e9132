/** A real sshd whose logins get a fresh home, and the ssh config that reaches it as `vm`. It has to be run as root. */
// Needs: sshd
import { mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { until } from "./until";

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

interface SshdOptions {
  address: string;
  port: number;
  /** What each login has in its environment. */
  variables: Record<string, string>;
  /** What runs sshd in another network namespace. */
  inside?: string[];
}

export async function startSshd(folder: string, { address, port, variables, inside = [] }: SshdOptions) {
  const at = (name: string) => join(folder, name);
  for (const name of ["host", "user"]) Bun.spawnSync(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", at(name)]);
  const environment = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  const settings = [
    ...[`ListenAddress ${address}:${port}`, `HostKey ${at("host")}`, `AuthorizedKeysFile ${at("user.pub")}`],
    ...["PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no", "PasswordAuthentication no"],
    `SetEnv ${environment.join(" ")}`,
  ];
  writeFileSync(at("sshd_config"), settings.join("\n"));
  mkdirSync("/run/sshd", { recursive: true });
  const log = at("sshd.log");
  const server = Bun.spawn(
    [...inside, Bun.which("sshd", { PATH }) ?? "sshd", "-D", "-f", at("sshd_config"), "-E", log],
    { env: { PATH } },
  );
  await until(async () => (await Bun.file(log).text()).includes("Server listening"), "sshd");
  return {
    /** The value for BATON_SSH. `reachedAt` is the port of a relay in front of the server. */
    command(reachedAt = port): string {
      const client = [
        ...[
          "Host vm",
          `HostName ${address}`,
          `Port ${reachedAt}`,
          `User ${userInfo().username}`,
          `IdentityFile ${at("user")}`,
        ],
        ...[
          "IdentitiesOnly yes",
          "IdentityAgent none",
          `UserKnownHostsFile ${at("known_hosts")}`,
          "StrictHostKeyChecking accept-new",
        ],
      ];
      writeFileSync(at(`ssh_config.${reachedAt}`), client.join("\n"));
      return `ssh -F ${at(`ssh_config.${reachedAt}`)}`;
    },
    [Symbol.dispose]: () => server.kill(),
  };
}
