/**
 * The route by which other devices reach this one: loopback, Tailscale, a proxy or a direct address. The choice is
 * stored, because a phone's browser keeps its key under the page's origin.
 */
import { randomInt } from "node:crypto";
import * as z from "zod/mini";
import type { Platform } from "../../../sync/ports";
import { messageOf, Refusal } from "../../../sync/refusal";
import type { Roster } from "../../../sync/roster";
import { SerialQueue } from "../../../sync/serial-queue";
import { Signal } from "../../../sync/signal";
import { codeOf } from "../os/fs";
import type { Variables } from "../os/variables";
import {
  formatAddress,
  isPrivateAddress,
  isWildcard,
  type ListenAddress,
  LOOPBACK,
  parseListen,
  parseOrigin,
  urlOf,
} from "./address";
import { answerLocators, successorOf } from "./lan";
import type { Listener } from "./server";
import { findTailscale, serveOnTailnet } from "./tailscale";

const RELISTEN_MS = 1000;
/** Below the ports that systems give to outgoing connections, so that ours is still free after a restart. */
const FREE_PORTS = [20_000, 32_000] as const;
const FREE_PORT_TRIES = 20;

/** `loopback` means that the user has not chosen yet. `page` is never stored: it stands for the group's page in a link. */
const Route = z.object({
  kind: z.enum(["loopback", "tailscale", "proxy", "direct", "page"]),
  host: z.string(),
  port: z.number(),
  url: z.string(),
});
export type Route = z.infer<typeof Route>;

export interface RouteChoice {
  listen?: string;
  url?: string;
  tailscale?: boolean;
  /** The environment to find and run Tailscale in. */
  variables: Variables;
}

export interface ChosenRoute {
  route: Route;
  /** Why Tailscale, though installed, was not used. */
  passedOver?: string;
}

export class Routes {
  /** The one that new links lead to. */
  route: Route | undefined;
  /** Why nothing listens on an address that should have a listener. */
  readonly troubles = new Map<string, string>();
  readonly changed = new Signal();
  private readonly listeners = new Map<string, Listener>();
  private stopRetry = () => {};
  private locator: { port: number; socket: { close(): void } } | undefined;
  private readonly serial = new SerialQueue();

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock" | "report">,
    private readonly roster: Roster,
    private readonly bind: (host: string, port: number) => Listener,
  ) {}

  async load(): Promise<void> {
    const json = await this.platform.store.get("route");
    this.route = json ? Route.parse(JSON.parse(json)) : undefined;
  }

  listen(): void {
    this.syncListeners();
    this.roster.changed.on(() => void this.serial.run(() => this.syncListeners()));
    this.follow().catch((error) => this.platform.report("following a new address", error));
  }

  /** Moves a direct route to the address that this machine has been given in place of it, in the same subnet. */
  follow(): Promise<void> {
    return this.serial.run(async () => {
      const { route: old, roster } = this;
      const host = old?.kind === "direct" && successorOf(old.host);
      if (!host) return;
      const route = { ...old, host, url: urlOf(host, old.port) };
      for (const [key, { via }] of Object.entries(roster.allowed))
        if (via === formatAddress(old)) await roster.amend(key, { via: formatAddress(route) });
      if (roster.group.page?.url === old.url && roster.isAdmin) await roster.setPage(roster.self.key, route.url);
      await this.save(route);
      this.syncListeners();
    });
  }

  /** A choice that fails leaves the route as it was. */
  choose(choice: RouteChoice): Promise<ChosenRoute> {
    return this.serial.run(async () => {
      const url = choice.url === undefined ? undefined : parseOrigin(choice.url);
      const asked = choice.listen === undefined ? undefined : parseListen(choice.listen);
      if (asked && isWildcard(asked.host) && !url)
        throw new Refusal(`${asked.host} means every network. Give this machine's address on one, or add --url.`);
      const kept = !asked && !choice.tailscale && (!url || url === this.route?.url) ? this.route : undefined;
      try {
        const chosen = await this.describe(this.open(asked ?? kept ?? { host: LOOPBACK }), choice, url, kept);
        await this.save(chosen.route);
        return chosen;
      } finally {
        this.syncListeners();
      }
    });
  }

  /** The devices that paired through an earlier route, which stays open for as long as they need it. */
  earlier(): { name: string; address: string }[] {
    return Object.entries(this.roster.allowed).flatMap(([key, { via }]) =>
      via && this.route && via !== formatAddress(this.route) ? [{ name: this.roster.name(key), address: via }] : [],
    );
  }

  private async save(route: Route): Promise<void> {
    await this.platform.store.set("route", JSON.stringify(route));
    this.route = route;
    this.changed.emit();
  }

  /** On a local network, peers can ask by broadcast where this device is. */
  private syncLocator(): void {
    const port = this.route?.kind === "direct" && isPrivateAddress(this.route.host) ? this.route.port : undefined;
    if (port === this.locator?.port) return;
    this.locator?.socket.close();
    const report = (error: unknown) => this.platform.report("answering the local network", error);
    this.locator = port ? { port, socket: answerLocators(port, this.roster.self.dh, report) } : undefined;
  }

  private async describe(
    { host, port }: Listener,
    choice: RouteChoice,
    url?: string,
    kept?: Route,
  ): Promise<ChosenRoute> {
    const at = (kind: Route["kind"], address = urlOf(host, port)) => ({ route: { kind, host, port, url: address } });
    if (url) return at("proxy", url);
    if (choice.listen !== undefined) return at("direct");
    const onTailnet = async () => at("tailscale", await serveOnTailnet(port, choice.variables));
    if (choice.tailscale || kept?.kind === "tailscale") return onTailnet();
    if (kept && kept.kind !== "loopback") return { route: kept };
    if (!findTailscale(choice.variables)) return at("loopback");
    return onTailnet().catch((error) => ({ ...at("loopback"), passedOver: messageOf(error) }));
  }

  private open({ host, port = this.route?.port }: ListenAddress): Listener {
    const known = this.listeners.get(formatAddress({ host, port }));
    if (known) return known;
    for (let tries = 1; ; tries++) {
      const wanted = port ?? randomInt(...FREE_PORTS);
      try {
        const listener = this.bind(host, wanted);
        this.listeners.set(formatAddress(listener), listener);
        return listener;
      } catch (error) {
        if (port === undefined && codeOf(error) === "EADDRINUSE" && tries < FREE_PORT_TRIES) continue;
        throw new Refusal(
          `baton cannot listen on ${host}:${wanted}: the port is taken or reserved, or the address is not this machine's. ` +
            "Free it, or choose another with: baton pair --listen HOST:PORT",
        );
      }
    }
  }

  /** Listens on the addresses in use and no others. A laptop often starts before its network, so it keeps trying. */
  private syncListeners(): void {
    this.stopRetry();
    this.syncLocator();
    const wanted = new Set([
      ...(this.route ? [formatAddress(this.route)] : []),
      ...this.earlier().map(({ address }) => address),
    ]);
    for (const [address, listener] of this.listeners) {
      if (wanted.has(address)) continue;
      listener.stop();
      this.listeners.delete(address);
    }
    const reported = new Set(this.troubles.keys());
    this.troubles.clear();
    for (const address of wanted) {
      try {
        this.open(parseListen(address));
      } catch (error) {
        if (!reported.has(address)) this.platform.report("listening", error);
        this.troubles.set(address, messageOf(error));
      }
    }
    if (this.troubles.size > 0)
      this.stopRetry = this.platform.clock.after(RELISTEN_MS, () => void this.serial.run(() => this.syncListeners()));
  }
}
