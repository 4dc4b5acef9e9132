import { networkInterfaces } from "node:os";
import { messageOf, Refusal } from "../../../../sync/refusal";

/** A cloud's public address is often on no interface, so a public port is bound on all. A failure says how to free it. */
export function onEveryAddress<T>(port: number, bind: (hostname: string) => T): T {
  const hasIpv6 = Object.values(networkInterfaces()).some((entries) =>
    entries?.some(({ family }) => family === "IPv6"),
  );
  try {
    return bind(hasIpv6 ? "::" : "0.0.0.0");
  } catch (error) {
    throw new Refusal(
      `baton cannot listen on port ${port} (${messageOf(error)}). If it is not root, run once on that computer: sudo sysctl -w net.ipv4.ip_unprivileged_port_start=80. If a web server has the port, have that forward to baton, and use: baton pair --url`,
    );
  }
}
