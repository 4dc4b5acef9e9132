/** The daemon's side of pairing. Loading it opens no port: only a route that the user has chosen does. */
import pages from "baton:phone";
import type { DeviceCard } from "../../../sync/identity";
import { INVITATION_MS, type Invitation, parseLink } from "../../../sync/pairing";
import { Refusal } from "../../../sync/refusal";
import { PASS_MAX_MS } from "../../../sync/roster";
import type { Device } from "../../agent/device/device";
import { serveModelLists } from "../../agent/device/model-lists";
import { refer } from "../../agent/device/referrals";
import type { Home } from "../home/home";
import { serveFiles } from "../transfer/mover";
import { formatAddress } from "./address";
import { serveCalls } from "./calls";
import { Notifier } from "./notifier";
import { Passes, withdrawRevokedInput } from "./passes";
import { type RouteChoice, Routes } from "./routes";
import { listen } from "./server";

export interface NetOptions {
  device: Device;
  home: Home;
  /** Gives this device a new key and restarts the daemon. */
  rekey(): Promise<void>;
}

export type Net = Awaited<ReturnType<typeof openNet>>;

export async function openNet({ device, home, rekey }: NetOptions) {
  const { mesh } = await device.connect();
  const routes = new Routes(device.platform, device.roster, (host, port) =>
    listen(host, port, pages, (socket) => mesh.accept(socket)),
  );
  const passes = new Passes(device, mesh);
  serveFiles(mesh, home, device);
  const notifier = await Notifier.open(device, () => routes.route?.url);
  serveCalls(mesh, device, passes, notifier);
  serveModelLists(mesh, device);
  await routes.restore().catch((error) => {
    // The daemon tries again, and two notifiers would send everything twice.
    notifier.close();
    throw error;
  });
  const stopWithdrawing = withdrawRevokedInput(device);

  return {
    routes,
    passes,
    notifier,

    async pair(choice: RouteChoice, invitation: Invitation) {
      const chosen = await routes.choose(choice);
      const link = mesh.invite(chosen.route.url, { ...invitation, via: formatAddress(chosen.route) });
      return { ...chosen, link, earlier: routes.earlier() };
    },

    /** Lets in a phone that another computer has introduced, and has that computer tell it this one's address. */
    async allow(key: string, choice: RouteChoice, { role = "steer", passMs = PASS_MAX_MS }: Invitation) {
      const { roster, platform } = device;
      const name = roster.name(key);
      if (roster.introduced[key]?.kind !== "phone")
        throw new Refusal(`${name} is a computer. Pair with it by baton pair and baton join.`);
      const chosen = await routes.choose(choice);
      const through = await refer(mesh, key, chosen.route.url);
      if (through.length === 0)
        throw new Refusal(
          `No computer in reach is paired with ${name}. Run baton pair, and paste the link in its Settings.`,
        );
      const length = Math.min(passMs, PASS_MAX_MS);
      await roster.allow(key, {
        role,
        expires: platform.clock.now() + length,
        passMs: length,
        via: formatAddress(chosen.route),
      });
      return { ...chosen, name, id: key.slice(0, 8), role, through };
    },

    /** The next device to pair, or null if none does while a link lasts. */
    async paired(): Promise<DeviceCard | null> {
      const { promise, resolve } = Promise.withResolvers<DeviceCard | null>();
      const stops = [mesh.invited.on(resolve), device.platform.clock.after(INVITATION_MS, () => resolve(null))];
      return promise.finally(() => stops.map((stop) => stop()));
    },

    /** Null if that device has revoked this one, which can then join only with a new key. */
    async join(link: string): Promise<DeviceCard | null> {
      const { dh } = parseLink(link);
      return mesh.join(link).catch((error) => {
        // Only a known device may make this one give up its key, and not whoever wrote the pairing link.
        const isKnown = Object.values(device.roster.introduced).some((card) => card.dh === dh);
        if (isKnown && error instanceof Refusal && error.code === "revoked") return null;
        throw error;
      });
    },

    async rekey(): Promise<void> {
      const busy = device.list().find(({ owner, status }) => owner === device.key && status === "running");
      if (busy)
        throw new Refusal(`This device was revoked, and pairing again restarts it. First run: baton stop ${busy.id}`);
      await rekey();
    },

    close(): void {
      stopWithdrawing();
      notifier.close();
      mesh.close();
      routes.close();
    },
  };
}
