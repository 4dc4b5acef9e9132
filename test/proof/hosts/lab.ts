/**
 * Three daemons of the compiled binary, each in a network namespace of its own, joined by a bridge. The caller is
 * itself in a fresh namespace, so nothing here can reach anything else.
 */

import { readlinkSync } from "node:fs";
import { connectIfRunning } from "../../../src/client/connect";
import type { Connection } from "../../../src/client/connection";
import { homeOf } from "../../../src/host/home/home";
import { BINARY, until, type World } from "../../support/world";

const BRIDGE = "10.77.0.1";
const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

function sh(script: string, inside: string[] = []): string {
  const { success, stdout, stderr } = Bun.spawnSync([...inside, "sh", "-ec", script], { env: { PATH } });
  if (!success) throw new Error(`${script}: ${stderr}`);
  return stdout.toString();
}

export type Host = Awaited<ReturnType<typeof openHost>>;

async function openHost(w: World, name: string, address: string, modelUrl: string) {
  const holder = Bun.spawn(["unshare", "--net", "sleep", "infinity"], { env: { PATH } });
  await until(() => readlinkSync(`/proc/${holder.pid}/ns/net`) !== readlinkSync("/proc/self/ns/net"));
  const inside = ["nsenter", "--target", String(holder.pid), "--net"];
  sh(`ip link add name ${name} type veth peer name eth0 netns ${holder.pid}; ip link set dev ${name} master lab up`);
  sh(`ip link set dev lo up; ip address add ${address}/24 dev eth0; ip link set dev eth0 up`, inside);
  const device = w.device(name, { ANTHROPIC_BASE_URL: modelUrl });
  holder.unref();

  async function launch() {
    const daemon = device.spawn([...inside.slice(1), BINARY, "daemon"], { binary: "nsenter" });
    await until(() => daemon.stdout.includes("is running"), `${name}'s daemon`);
    const connection: Connection = await until(() => connectIfRunning(homeOf(device.env)));
    return { daemon, connection };
  }
  let life = await launch();
  return {
    ...device,
    address,
    /** Unlike a command, it never starts a daemon. */
    get connection() {
      return life.connection;
    },
    get log() {
      return life.daemon.stderr;
    },
    signal: (signal: "SIGKILL" | "SIGSTOP" | "SIGCONT") => process.kill(life.daemon.child.pid, signal),
    /** After a SIGKILL. */
    async restart() {
      await life.daemon.child.exited;
      life = await launch();
    },
    /** Drops its packets to and from the other hosts. It still reaches the model. */
    isolate: () =>
      sh(
        `nft 'add table ip cut
          add chain ip cut in { type filter hook input priority 0; }
          add chain ip cut out { type filter hook output priority 0; }
          add rule ip cut in iifname eth0 ip saddr != ${BRIDGE} drop
          add rule ip cut out oifname eth0 ip daddr != ${BRIDGE} drop'`,
        inside,
      ),
    rejoin: () => sh("nft delete table ip cut", inside),
  };
}

export async function openLab(w: World): Promise<Host[]> {
  if (
    sh("ip -oneline link")
      .trim()
      .split("\n")
      .some((line) => /state UP/.test(line))
  )
    throw new Error("Run this in a fresh network namespace, as test/proof/hosts.test.ts does.");
  sh(
    `ip link set dev lo up; ip link add name lab type bridge; ip address add ${BRIDGE}/24 dev lab; ip link set dev lab up`,
  );
  const relay = Bun.serve({
    hostname: BRIDGE,
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { method, headers } = request;
      const { pathname, search } = new URL(request.url);
      return fetch(w.model.url + pathname + search, { method, headers, body: await request.blob() });
    },
  });
  relay.unref();
  const hosts: Host[] = [];
  for (const name of ["laptop", "desk", "server"]) {
    const host = await openHost(w, name, `10.77.0.${hosts.length + 2}`, relay.url.origin);
    for (const earlier of hosts) await w.pair(earlier, host, "--listen", `${earlier.address}:7600`);
    hosts.push(host);
  }
  return hosts;
}
