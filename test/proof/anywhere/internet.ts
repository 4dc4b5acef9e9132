/**
 * A small internet, in the caller's fresh network namespace: public hosts on a bridge, private ones behind routers that
 * masquerade and drop what was not asked for, and a real ACME server.
 */
import { readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { certificate } from "../../support/tls";
import { until, type World } from "../../support/world";

export const SERVICES = "203.0.113.1";
export const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

export function sh(script: string, inside: string[] = []): string {
  const { success, stdout, stderr } = Bun.spawnSync([...inside, "sh", "-ec", script], { env: { PATH } });
  if (!success) throw new Error(`${script}: ${stderr}`);
  return stdout.toString();
}

export interface Namespace {
  pid: number;
  inside: string[];
}

/** A host with one interface, on the bridge named `net` of its parent. */
async function attach(name: string, address: string, parent: string[] = []): Promise<Namespace> {
  const holder = Bun.spawn(["unshare", "--net", "sleep", "infinity"], { env: { PATH } });
  holder.unref();
  const { pid } = holder;
  await until(() => readlinkSync(`/proc/${pid}/ns/net`) !== readlinkSync("/proc/self/ns/net"));
  const inside = ["nsenter", "--target", String(pid), "--net"];
  sh(`ip link add name ${name} type veth peer name eth0 netns ${pid}; ip link set dev ${name} master net up`, parent);
  sh(`ip link set dev lo up; ip address add ${address}/24 dev eth0; ip link set dev eth0 up`, inside);
  return { pid, inside };
}

const bridge = (address: string) =>
  `ip link add name net type bridge; ip address add ${address}/24 dev net; ip link set dev net up`;

export const publicHost = (name: string, address: string): Promise<Namespace> => attach(name, address);

/** Returns what adds a host to the private network 192.168.N.0/24. */
export async function router(n: number): Promise<(name: string, last: number) => Promise<Namespace>> {
  const { inside } = await attach(`router${n}`, `203.0.113.${100 + n}`);
  const rules = `add table ip nat
    add chain ip nat out { type nat hook postrouting priority 100; }
    add rule ip nat out oifname eth0 masquerade
    add chain ip nat pass { type filter hook forward priority 0; }
    add rule ip nat pass iifname eth0 ct state != { established, related } drop`;
  sh(`${bridge(`192.168.${n}.1`)}; echo 1 >/proc/sys/net/ipv4/ip_forward; nft '${rules}'`, inside);
  return async (name, last) => {
    const host = await attach(name, `192.168.${n}.${last}`, inside);
    sh(`ip route add default via 192.168.${n}.1`, host.inside);
    return host;
  };
}

/** Returns the address at which every host reaches the scripted model. */
export function openInternet(w: World): string {
  if (/state UP/.test(sh("ip -oneline link"))) throw new Error("Run this in a fresh network namespace.");
  sh(`ip link set dev lo up; ${bridge(SERVICES)}`);
  const relay = Bun.serve({
    hostname: SERVICES,
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      return fetch(w.model.url + pathname + search, {
        method: request.method,
        headers: request.headers,
        body: await request.blob(),
      });
    },
  });
  relay.unref();
  return relay.url.origin;
}

/** Pebble, for which every name leads to `everyName`. `trusted` is a file with its own certificate and its root. */
export async function startAcme(folder: string, everyName: string, validSeconds: number) {
  const { cert, key } = certificate(folder, [SERVICES]);
  const [config, trusted] = [join(folder, "pebble.json"), join(folder, "trusted.pem")];
  const listening = { listenAddress: `${SERVICES}:14000`, managementListenAddress: `${SERVICES}:15000` };
  const pebble = {
    ...listening,
    certificate: cert,
    privateKey: key,
    httpPort: 80,
    tlsPort: 443,
    certificateValidityPeriod: validSeconds,
  };
  writeFileSync(config, JSON.stringify({ pebble }));
  const quiet = {
    env: { PATH, PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "0" },
    stdout: "ignore",
    stderr: "ignore",
  } as const;
  const unused = ["-http01", "-https01", "-tlsalpn01", "-defaultIPv6"].map((flag) => `${flag}=`);
  Bun.spawn(["pebble-challtestsrv", "-defaultIPv4", everyName, ...unused], quiet).unref();
  Bun.spawn(["pebble", "-config", config, "-dnsserver", "127.0.0.1:8053"], quiet).unref();
  const get = (path: string) =>
    until(async () => (await fetch(`https://${SERVICES}:15000/${path}`, { tls: { ca: Bun.file(cert) } })).text());
  await Bun.write(trusted, (await Bun.file(cert).text()) + (await get("roots/0")));
  return { directory: `https://${SERVICES}:14000/dir`, trusted, issuer: await get("intermediates/0") };
}
