/** Connects to a host for a command: through the user's own proxy if there is one, or to addresses that it has checked. */
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { request } from "node:http";
import { connect, type Socket } from "node:net";
import { Refusal } from "../../../../sync/refusal";
import { type Target, targetOf, zoneOf } from "../../../task/policy/addresses";
import { loginIn } from "../../os/http-login";
import type { Variables } from "../../os/variables";

/** A name that looks public has led to this machine or a private network. */
export class PrivateAddress extends Refusal {}

export const unbracketed = (host: string): string => host.replace(/^\[|\]$/g, "");

/** A name's addresses, spelled as in a URL. */
export async function addressesOf(host: string): Promise<string[]> {
  if (/^\[|^[\d.]+$/.test(host)) return [host];
  const found = await lookup(host, { all: true });
  return found.map(({ address, family }) => new URL(`http://${family === 6 ? `[${address}]` : address}`).hostname);
}

/** The HTTP proxy that the user's own programs would use for this host. */
export function userProxyFor({ host, port }: Target, isPlain: boolean, variables: Variables): URL | undefined {
  const read = (name: string) => variables[name] || variables[name.toUpperCase()];
  const proxy = read(isPlain ? "http_proxy" : "https_proxy") || read("all_proxy");
  const isExempt = (entry: string) => {
    const name = entry.replace(`:${port}`, "").replace(/^\*?\./, "");
    return entry === "*" || host === name || host.endsWith(`.${name}`);
  };
  if (
    !proxy ||
    zoneOf(host) === "loopback" ||
    read("no_proxy")
      ?.split(/[\s,]+/)
      .some(isExempt)
  )
    return undefined;
  const url = URL.parse(proxy.includes("://") ? proxy : `http://${proxy}`);
  if (url?.protocol !== "http:") throw new Refusal("baton can go through an http:// proxy only");
  return url;
}

export async function connectTo({ host, port }: Target): Promise<Socket> {
  const socket = connect({ host: unbracketed(host), port, allowHalfOpen: true, noDelay: true });
  await once(socket, "connect");
  return socket;
}

async function tunnel(proxy: URL, { host, port }: Target): Promise<Socket> {
  const login = loginIn(proxy);
  const headers = { host: `${host}:${port}`, ...(login && { "proxy-authorization": login }) };
  const asking = request({
    host: unbracketed(proxy.hostname),
    port: targetOf(proxy).port,
    method: "CONNECT",
    path: headers.host,
    headers,
  });
  const [{ statusCode }, socket, head] = await once(asking.end(), "connect");
  if (statusCode !== 200) socket.destroy();
  if (statusCode !== 200) throw new Refusal(`the proxy at ${proxy.host} answered ${statusCode}`);
  socket.unshift(head);
  return socket;
}

/** It connects to the very addresses that were checked, so the name cannot be pointed elsewhere in between. */
export async function dial(target: Target, mayBePrivate: boolean, proxy?: URL, resolve = addressesOf): Promise<Socket> {
  if (proxy) return tunnel(proxy, target);
  const addresses = await resolve(target.host);
  if (!mayBePrivate && addresses.some((address) => zoneOf(address) !== "public")) throw new PrivateAddress(target.host);
  let failure: unknown = new Refusal(`${target.host} has no address`);
  for (const host of addresses) {
    try {
      return await connectTo({ ...target, host });
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

/** Joins two connections. Each side's end of writing is passed on, and a failure of one ends the other. */
export function splice(first: Socket, second: Socket): void {
  for (const [from, to] of [
    [first, second],
    [second, first],
  ] as const) {
    from.allowHalfOpen = true;
    from.on("error", () => to.destroy());
    from.on("close", () => to.destroySoon());
    from.pipe(to);
  }
  if (first.destroyed || second.destroyed) for (const socket of [first, second]) socket.destroy();
}
