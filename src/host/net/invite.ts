/** Makes a pairing link, which leads to the member that serves the phone's page if the group has one. */
import type { Mesh } from "../../../sync/mesh";
import { type Invitation, parseLink, ticketOf } from "../../../sync/pairing";
import { isLoopbackUrl } from "../../../sync/paths/connector";
import type { Crypto } from "../../../sync/ports";
import { formatAddress } from "./address";
import type { ChosenRoute, RouteChoice, Routes } from "./routes";

export interface Inviting extends RouteChoice, Pick<Invitation, "role" | "passMs" | "only"> {
  /** A phone that uses the link makes this device the one that serves the page. */
  page?: boolean;
}

export interface Pairing extends ChosenRoute {
  link: string;
  /** The computers that the new device will reach. */
  reaches: string[];
  /** The member that serves the page, if that is another one. */
  server?: string;
  /** That member is out of reach, so a phone would take a second key here. */
  isServerAway?: boolean;
}

interface Inviter {
  mesh: Mesh;
  routes: Routes;
  crypto: Crypto;
  /** This device's own HTTPS address. */
  site: string | undefined;
}

export async function invite({ mesh, routes, crypto, site }: Inviter, options: Inviting): Promise<Pairing> {
  const { roster, forwarding } = mesh;
  const { role, passMs, listen, url, tailscale } = options;
  const only = options.only || !roster.isAdmin;
  const members = only ? [] : roster.computers.filter((key) => roster.allowed[key]?.member);
  const reaches = [roster.self.key, ...members].map((key) => roster.name(key));
  const named = only || options.page ? undefined : roster.group.page;
  const other = named?.device === roster.self.key ? undefined : named;
  // A page on loopback serves only that machine's browsers.
  const isOurs = (key: string) => forwarding.directTo(key)?.isLocal || isLoopbackUrl(roster.allowed[key]?.url ?? "");
  if (other) await mesh.reach([other.device]);
  const page = other && (!isLoopbackUrl(other.url) || isOurs(other.device)) ? other : undefined;
  const server = page && forwarding.directTo(page.device) ? page : undefined;

  const given = listen === undefined && url === undefined && !tailscale ? (server?.url ?? site) : undefined;
  const chosen: ChosenRoute = given
    ? { route: { kind: "page", host: "", port: 0, url: given } }
    : await routes.choose(options);
  const { route } = chosen;
  const via = given ? undefined : formatAddress(route);
  const link = mesh.invite(route.url, {
    role,
    passMs,
    only,
    via,
    page: server?.url,
    serves: page ? undefined : route.url,
  });
  if (server) await forwarding.leaveTicket(server.device, ticketOf(crypto, parseLink(link).secret));
  return { ...chosen, link, reaches, server: page && roster.name(page.device), isServerAway: page && !server };
}
