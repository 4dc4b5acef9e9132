/** The control methods for pairing, devices and notifications. The daemon always loads this, so it stays light. */
import * as z from "zod/mini";
import { Role } from "../../../sync/group/roles";
import { Refusal } from "../../../sync/refusal";
import type { Device } from "../../agent/device/device";
import type { Supervisor } from "../../agent/owner/supervisor";
import type { Net } from "../net";
import { method } from "./method";
import { requirePerson } from "./require-person";

const maybe = z.optional;
const None = z.object({});
const Named = z.object({ device: z.string() });
const PassMs = maybe(z.number().check(z.positive()));

const Pair = z.object({
  listen: maybe(z.string()),
  url: maybe(z.string()),
  tailscale: maybe(z.boolean()),
  variables: z.record(z.string(), maybe(z.string())),
  role: maybe(Role),
  passMs: PassMs,
});

export function devicesApi(
  net: () => Promise<Net>,
  device: Pick<Device, "platform" | "roster" | "network" | "presence">,
  supervisor: Pick<Supervisor, "dismissStandby">,
) {
  const { roster, platform } = device;
  return {
    pair: method(z.extend(Pair, { only: maybe(z.boolean()), page: maybe(z.boolean()) }), async (options, session) => {
      requirePerson(session);
      return (await net()).pair(options);
    }),
    allow: method(z.extend(Pair, Named.shape), async ({ device: name, role, passMs, ...choice }, session) => {
      requirePerson(session);
      return (await net()).allow(roster.find(name), choice, { role, passMs });
    }),
    paired: method(None, async () => {
      const card = await (await net()).paired();
      return card && { name: card.name, role: roster.standing(card.key) };
    }),
    join: method(z.object({ link: z.string(), yes: maybe(z.boolean()) }), async ({ link, yes = false }, session) => {
      requirePerson(session);
      const card = await (await net()).join(link, yes);
      if (!card) return null;
      const { granted, member } = roster.allowed[card.key] ?? {};
      const others = member ? roster.members.filter((key) => key !== card.key) : [];
      return { name: card.name, role: granted?.role, member: !!member, others: others.map((key) => roster.name(key)) };
    }),
    ungrouped: method(None, async () => ({
      earlier: (await net()).passes.earlier(),
      members: [roster.self.key, ...roster.members].map((key) => roster.name(key)),
    })),
    widen: method(z.object({ keys: z.array(z.string()) }), async ({ keys }, session) => {
      requirePerson(session);
      return (await net()).passes.widen(keys);
    }),
    rekey: method(None, async () => (await net()).rekey()),
    devices: method(None, async () => {
      const routes = (await platform.store.get("route")) ? (await net()).routes : undefined;
      const siteTrouble = (await platform.store.get("https")) && (await net()).site.trouble;
      const { self, devices } = device.presence();
      const page = roster.group.page && { url: roster.group.page.url, server: roster.name(roster.group.page.device) };
      return {
        self,
        page,
        devices,
        url: routes?.route?.url,
        troubles: [...(routes?.troubles.values() ?? []), ...(siteTrouble ? [siteTrouble] : [])],
      };
    }),
    revoke: method(Named, async ({ device: name }) =>
      (await net()).revoke(roster.find(name, true), (key) => supervisor.dismissStandby(key)),
    ),
    review: method(Named, async ({ device: name }) => (await net()).passes.review(roster.find(name))),
    confirm: method(z.object({ key: z.string(), issuer: z.string(), passMs: PassMs }), async (pass, session) => {
      requirePerson(session);
      return (await net()).passes.confirm(pass.key, pass.issuer, pass.passMs);
    }),
    folders: method(
      z.object({ add: maybe(z.string()), remove: maybe(z.string()) }),
      async ({ add, remove }, session) => {
        if (add !== undefined) requirePerson(session);
        const { addFolder, offeredFolders, removeFolder } = await import("../net/folders");
        if (add !== undefined) return addFolder(platform.store, add);
        return remove === undefined ? offeredFolders(platform.store) : removeFolder(platform.store, remove);
      },
    ),
    /** The folders in which another computer lets this one start tasks. */
    offered: method(z.object({ key: z.string() }), async ({ key }) => {
      const link = device.network?.mesh.linkTo(key);
      if (!link) throw new Refusal(`${roster.name(key)} is out of reach. Bring it online, then try again.`);
      return z.array(z.string()).parse((await link.call("folders", {})).value);
    }),
    notify: method(
      z.object({ action: z.enum(["status", "test", "ntfy", "off"]), address: maybe(z.string()) }),
      async ({ action, address }) => {
        const { notifier } = await net();
        if (action === "test") await notifier.test();
        else if (action !== "status") await notifier.useNtfy(action === "off" ? null : address);
        return notifier.status();
      },
    ),
  };
}
