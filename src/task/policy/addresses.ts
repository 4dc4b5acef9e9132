/** Which hosts are this machine or its private network. Hosts are spelled as `URL.hostname` spells them. */

export type Zone = "loopback" | "private" | "public";

/** First octets and prefix length of each IPv4 range that is not the public internet. */
const PRIVATE_RANGES: [number, number, number, number][] = [
  [0, 0, 0, 8],
  [10, 0, 0, 8],
  [100, 64, 0, 10],
  [169, 254, 0, 16],
  [172, 16, 0, 12],
  [192, 0, 0, 24],
  [192, 168, 0, 16],
  [198, 18, 0, 15],
  [224, 0, 0, 3],
];
const PRIVATE_NAME = /^[^.]*$|\.(local|internal|lan|home\.arpa)$/;

function zoneOfV4(address: number): Zone {
  if (address >>> 24 === 127 || address === 0) return "loopback";
  const isIn = ([a, b, c, bits]: [number, number, number, number]) =>
    address >>> (32 - bits) === ((a << 24) | (b << 16) | (c << 8)) >>> (32 - bits);
  return PRIVATE_RANGES.some(isIn) ? "private" : "public";
}

function zoneOfV6(address: string): Zone {
  const [head = [], tail = []] = address.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  const bits = BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`);
  const carried = (shift: bigint) => zoneOfV4(Number((bits >> shift) & 0xffffffffn));
  if (bits <= 1n) return "loopback";
  // Mapped, NAT64 and 6to4 addresses each carry an IPv4 address.
  if (bits >> 32n === 0xffffn || bits >> 32n === 0x64ff9bn << 64n) return carried(0n);
  if (bits >> 112n === 0x2002n) return carried(80n);
  return bits >> 125n === 1n ? "public" : "private";
}

/** A public name may still resolve to a private address, which only a look-up can tell. */
export function zoneOf(host: string): Zone {
  if (host.startsWith("[")) return zoneOfV6(host.slice(1, -1));
  if (/^\d+(\.\d+){3}$/.test(host)) return zoneOfV4(host.split(".").reduce((sum, part) => sum * 256 + Number(part), 0));
  const name = host.replace(/\.$/, "");
  if (/(^|\.)localhost$/.test(name)) return "loopback";
  return PRIVATE_NAME.test(name) ? "private" : "public";
}

export interface Endpoint {
  /** In a grant it may be `*.example.com`. */
  host: string;
  port?: number;
}

/** Reads `HOST` or `HOST:PORT`. */
export function endpointOf(text: string): Endpoint | undefined {
  const [, wildcard = "", name = "", port] =
    /^(\*\.)?(\[[\da-f:.]+\]|[^\s*:/?#@\\[\]]+)(?::(\d{1,5}))?$/i.exec(text) ?? [];
  if (!URL.canParse(`http://${name}`) || (port && !(Number(port) > 0 && Number(port) < 65_536))) return undefined;
  return {
    host: wildcard + new URL(`http://${name}`).hostname.replace(/\.$/, ""),
    port: port ? Number(port) : undefined,
  };
}

/** How a grant names a destination: a public host by itself, and any other with its port. */
export const grantNameOf = ({ host, port }: Endpoint): string =>
  zoneOf(host) === "public" || !port ? host : `${host}:${port}`;

/** Whether this may lead to the user's own machine or network. With a port, a name is allowed wherever it leads. */
export const mayBeLocal = ({ host, port }: Endpoint): boolean => port !== undefined || zoneOf(host) !== "public";

export function coversEndpoint(granted: Endpoint, wanted: Endpoint): boolean {
  const isSameHost =
    granted.host === wanted.host ||
    (granted.host.startsWith("*.") && wanted.host.endsWith(granted.host.slice(1))) ||
    (zoneOf(granted.host) === "loopback" && zoneOf(wanted.host) === "loopback");
  if (granted.port) return isSameHost && granted.port === wanted.port;
  return isSameHost && (!wanted.port || mayBeLocal(granted));
}

/** Where a connection goes. */
export type Target = Required<Endpoint>;

export const targetOf = ({ hostname, port, protocol }: URL): Target => ({
  host: hostname.replace(/\.$/, ""),
  port: Number(port) || ({ "http:": 80, "ssh:": 22 }[protocol] ?? 443),
});
