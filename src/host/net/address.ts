/** Parses and formats the addresses that a user may give for a route: HOST:PORT to listen on, and a public origin. */

import type { NetworkInterfaceInfo } from "node:os";
import { Refusal } from "../../../sync/refusal";
import { isLoopback } from "../../task/policy/loopback";

export const LOOPBACK = "127.0.0.1";

export interface ListenAddress {
  host: string;
  /** Unset: the port used before, or else a free one. */
  port?: number;
}

/** The form that `parseListen` reads. */
export const formatAddress = ({ host, port }: ListenAddress): string =>
  `${host.includes(":") ? `[${host}]` : host}:${port}`;

export const urlOf = (host: string, port: number): string => `http://${formatAddress({ host, port })}`;

export const isWildcard = (host: string): boolean => host === "0.0.0.0" || host === "::";

export function parseListen(text: string): ListenAddress {
  const [, host, digits] = /^(\[[\da-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?$/i.exec(text) ?? [];
  // The URL parser gives every spelling of an address one form: "0" is 0.0.0.0.
  const isBarePort = /^\d+$/.test(text);
  const url = host && !isBarePort ? URL.parse(`http://${host}:${digits ?? 0}`) : null;
  if (!url) throw new Refusal(`"${text}" is not an address to listen on. Give HOST:PORT, such as 192.168.1.20:7600.`);
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(digits ?? 0) || undefined };
}

export function parseOrigin(text: string): string {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new Refusal(
    `"${text}" is not the address of a site. Give one with no path, such as https://baton.example.org.`,
  );
}

/** Whether others on the path could alter the page. */
export const isExposed = (url: string): boolean => url.startsWith("http:") && !isLoopback(url);

export const isPrivateAddress = (host: string): boolean =>
  /^(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+$/.test(host);

/** This machine's address on a private network, leaving out those of containers and tunnels. */
export function lanAddress(interfaces: NodeJS.Dict<Pick<NetworkInterfaceInfo, "address">[]>): string | undefined {
  return Object.entries(interfaces)
    .filter(([name]) => !/^(docker|br-|bridge|veth|virbr|vmnet|lxc|lxd|cni|podman|u?tun|wg)/.test(name))
    .flatMap(([, addresses]) => addresses ?? [])
    .find(({ address }) => isPrivateAddress(address))?.address;
}
