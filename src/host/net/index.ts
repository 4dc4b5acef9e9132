/** The daemon's side of pairing. Loading it opens no port: only a route that the user has chosen does. */
import pages from "baton:phone";
import { passFor } from "../../../sync/group/passes";
import type { DeviceCard } from "../../../sync/identity";
import { memoize } from "../../../sync/memoize";
import type { Mesh } from "../../../sync/mesh";
import { INVITATION_MS, type Invitation, parseLink } from "../../../sync/pairing";
import { Refusal } from "../../../sync/refusal";
import { serveCommandLists } from "../../agent/device/command-lists";
import type { Device } from "../../agent/device/device";
import { serveModelLists } from "../../agent/device/model-lists";
import { refer } from "../../agent/device/referrals";
import { dismiss, pairingsAtStake, revoke, wasRevokedBy } from "../../agent/device/revocation";
import { PEER_CALLS, type SiteChoice } from "../../task/messages/peer-calls";
import type { Home } from "../home/home";
import { serveFiles } from "../transfer/mover";
import { formatAddress } from "./address";
import { serveCalls } from "./calls";
import { Site } from "./https/site";
import { type Inviting, invite } from "./invite";
import { watchAddresses } from "./lan";
import { Notifier } from "./notifier";
import { Passes } from "./passes";
import { type RouteChoice, Routes } from "./routes";
import { listen } from "./server";
import { ForwardedServers } from "./servers/forwarded";
import { type OwnServers, serveServers } from "./servers/serve";
import { Streams } from "./servers/streams";
import { listenForSsh } from "./ssh/frames";

export interface NetOptions {
  device: Device;
  home: Home;
  servers: OwnServers;
  /** Gives this device a new key and restarts the daemon. */
  rekey(): Promise<void>;
}

export type Net = Awaited<ReturnType<typeof openNet>>;

export async function openNet({ device, home, servers, rekey }: NetOptions) {
  const { roster, platform } = device;
  const network = await device.connect();
  const { mesh } = network;
  const accept: Mesh["accept"] = (socket, ticket) => mesh.accept(socket, ticket);
  const bind = (host: string, port: number, tls?: { cert: string; key: string }) =>
    listen(host, port, pages, accept, tls);
  const routes = new Routes(platform, roster, bind);
  const site = new Site(platform, bind);
  await site.restore();
  mesh.handle("serve", PEER_CALLS.serve.params, async (_, choice) => ({ value: await site.choose(choice) }), "manage");
  const passes = new Passes(device, mesh);
  serveFiles(mesh, home, device);
  serveModelLists(mesh, device);
  serveCommandLists(mesh, device);
  const streams = new Streams(mesh);
  serveServers(mesh, device, servers, streams);
  const forwarded = new ForwardedServers(device, network, streams);
  await routes.load();
  const notifier = await Notifier.open(device, mesh, () => site.url ?? routes.route?.url);
  serveCalls(mesh, device, passes, notifier);
  routes.listen();
  const publish = () =>
    roster
      .publish([site.url, routes.route?.url].filter((url) => url !== undefined))
      .catch((error) => platform.report("publishing", error));
  for (const signal of [routes.changed, site.changed, roster.changed]) signal.on(publish);
  void publish();
  watchAddresses((isLoss) => {
    routes.follow().catch((error) => platform.report("following a new address", error));
    if (isLoss) mesh.recheck();
    else mesh.connect();
  });

  return {
    mesh,
    routes,
    site,
    passes,
    notifier,
    forwarded,
    sshSocket: memoize(() => listenForSsh(home.socket.replace(/sock$/, "link"), accept)),

    /** Has a member serve the group's page over HTTPS, or with null stop. */
    async serve(key: string, choice: SiteChoice | null): Promise<string | undefined> {
      const isOwn = key === device.key;
      if (!roster.isAdmin || !(isOwn || roster.allowed[key]?.member))
        throw new Refusal("Only an admin can choose where the group's page is served, and only on a member.");
      await mesh.reach([key]);
      const link = mesh.linkTo(key);
      if (!isOwn && !link) throw new Refusal(`${roster.name(key)} is out of reach. See why with: baton devices`);
      const url = link
        ? PEER_CALLS.serve.result.parse((await link.call("serve", { value: choice })).value)
        : await site.choose(choice);
      if (url) await roster.setPage(key, url);
      else if (roster.group.page?.device === key && roster.group.page.url.startsWith("https:"))
        await roster.setPage(key, undefined);
      return url;
    },

    revoke: async (key: string, dismissHere: (key: string) => Promise<string[]>) =>
      revoke(mesh, key, await dismiss(mesh, platform.clock, key, dismissHere)),

    async pair(options: Inviting) {
      const pairing = await invite({ mesh, routes, crypto: platform.crypto, site: site.url }, options);
      return { ...pairing, earlier: routes.earlier(), ungrouped: passes.earlier().map(({ name }) => name) };
    },

    /**
     * Changes a member's role. A phone that is no member is let in here only, and a computer that both are paired with
     * tells it this one's address.
     */
    async allow(key: string, choice: RouteChoice, { role, passMs }: Invitation) {
      const [name, pass, kind] = [roster.name(key), roster.allowed[key], roster.introduced[key]?.kind];
      const named = { name, id: key.slice(0, 8) };
      if (pass?.member && kind) {
        // With nothing to change, the user wants the device to have a direct route here.
        const opensRoute = (choice.listen ?? choice.url ?? choice.tailscale) || (kind === "phone" && !role && !passMs);
        const chosen = opensRoute ? await routes.choose(choice) : undefined;
        const length = passMs ? passFor(kind, platform.clock.now(), passMs) : pass;
        const terms = { role: role ?? pass.role, expires: length.expires, passMs: length.passMs };
        if (role || passMs) await roster.admit(key, terms);
        return { ...chosen, ...named, role: terms.role, member: true, through: [] };
      }
      if (kind !== "phone")
        throw new Refusal(`${name} is not in this device's group. Pair with it by baton pair and baton join.`);
      const chosen = await routes.choose(choice);
      const through = await refer(mesh, key, chosen.route.url);
      if (through.length === 0)
        throw new Refusal(
          `No computer in reach is paired with ${name}. Run baton pair, and paste the link in its Settings.`,
        );
      const terms = { role: role ?? "steer", ...passFor(kind, platform.clock.now(), passMs) };
      await roster.allow(key, { ...terms, via: formatAddress(chosen.route) });
      return { ...chosen, ...named, role: terms.role, member: false, through };
    },

    /** The next device to pair, or null if none does while a link lasts. */
    async paired(): Promise<DeviceCard | null> {
      const { promise, resolve } = Promise.withResolvers<DeviceCard | null>();
      const stops = [mesh.admission.invited.on(resolve), platform.clock.after(INVITATION_MS, () => resolve(null))];
      return promise.finally(() => stops.map((stop) => stop()));
    },

    /** Null if that device has revoked this one, which can then join only with a new key. */
    async join(link: string, mayEndOthers: boolean): Promise<DeviceCard | null> {
      const { dh } = parseLink(link);
      return mesh.join(link).catch((error) => {
        if (!wasRevokedBy(roster, dh, error)) throw error;
        const others = mayEndOthers ? [] : pairingsAtStake(mesh, dh);
        if (others.length === 0) return null;
        throw new Refusal(
          `This device was revoked there, so it needs a new key, and that ends its pairing with ${others.join(", ")}. To go on, add --yes.`,
        );
      });
    },

    async rekey(): Promise<void> {
      const busy = device.list().find(({ owner, status }) => owner === device.key && status === "running");
      if (busy)
        throw new Refusal(`This device was revoked, and pairing again restarts it. First run: baton stop ${busy.id}`);
      await rekey();
    },
  };
}
