/** How other devices reach this one. The choice is stored, because a phone's key lives under the page's address. */
import { randomInt } from "node:crypto";
import * as z from "zod/mini";
import type { Platform } from "../../../sync/ports";
import { messageOf, Refusal } from "../../../sync/refusal";
import { Turns } from "../../../sync/turns";
import { codeOf } from "../config";
import type { Variables } from "../home";
import { type Address, isEverywhere, LOOPBACK, parseListen, parseOrigin, urlOf } from "./address";
import type { Listener } from "./server";
import { findTailscale, serveOnTailnet } from "./tailscale";

const RELISTEN_MS = 1000;
/** Below the ports that systems give to outgoing connections, so that ours is still free after a restart. */
const FREE_PORTS = [20_000, 32_000] as const;
const FREE_PORT_TRIES = 20;

/** `loopback` means that the user has not chosen yet. */
const Route = z.object({
  kind: z.enum(["loopback", "tailscale", "proxy", "direct"]),
  host: z.string(),
  port: z.number(),
  url: z.string(),
});
export type Route = z.infer<typeof Route>;

export interface Choice {
  listen?: string;
  url?: string;
  tailscale?: boolean;
  /** The environment to find and run Tailscale in. */
  variables: Variables;
}

export interface Chosen {
  route: Route;
  /** Why Tailscale, though installed, was not used. */
  passedOver?: string;
  /** The address that has stopped working. */
  replaced?: string;
}

export class Routes {
  route: Route | undefined;
  /** Why nothing listens on the saved route. */
  trouble: string | undefined;
  private listener: Listener | undefined;
  private stopRetry = () => {};
  private readonly turns = new Turns();

  constructor(
    private readonly platform: Pick<Platform, "store" | "clock" | "report">,
    private readonly bind: (host: string, port: number) => Listener,
  ) {}

  async restore(): Promise<void> {
    const json = await this.platform.store.get("route");
    this.route = json ? Route.parse(JSON.parse(json)) : undefined;
    this.relisten();
  }

  /** A choice that fails leaves the route as it was. */
  choose(choice: Choice): Promise<Chosen> {
    return this.turns.take(async () => {
      const before = this.route;
      const url = choice.url === undefined ? undefined : parseOrigin(choice.url);
      const asked = choice.listen === undefined ? undefined : parseListen(choice.listen);
      if (asked && isEverywhere(asked.host) && !url)
        throw new Refusal(`${asked.host} means every network. Give this machine's address on one, or add --url.`);
      const stays = !asked && !choice.tailscale && (!url || url === before?.url);
      const listener = this.open(asked ?? (stays ? before : undefined) ?? { host: LOOPBACK });
      try {
        const chosen = await this.describe(listener, choice, url, stays ? before : undefined);
        await this.platform.store.set("route", JSON.stringify(chosen.route));
        const moved = before && (before.host !== listener.host || before.port !== listener.port);
        if (listener !== this.listener) this.close();
        [this.route, this.listener, this.trouble] = [chosen.route, listener, undefined];
        return { ...chosen, replaced: moved && before.url !== chosen.route.url ? before.url : undefined };
      } catch (error) {
        if (listener !== this.listener) listener.stop();
        throw error;
      }
    });
  }

  close(): void {
    this.stopRetry();
    this.listener?.stop();
    this.listener = undefined;
  }

  private async describe({ host, port }: Listener, choice: Choice, url?: string, kept?: Route): Promise<Chosen> {
    const at = (kind: Route["kind"], address = urlOf(host, port)) => ({ route: { kind, host, port, url: address } });
    if (url) return at("proxy", url);
    if (choice.listen !== undefined) return at("direct");
    const onTailnet = async () => at("tailscale", await serveOnTailnet(port, choice.variables));
    if (choice.tailscale || kept?.kind === "tailscale") return onTailnet();
    if (kept && kept.kind !== "loopback") return { route: kept };
    if (!findTailscale(choice.variables)) return at("loopback");
    return onTailnet().catch((error) => ({ ...at("loopback"), passedOver: messageOf(error) }));
  }

  private open({ host, port = this.route?.port }: Address): Listener {
    if (this.listener?.host === host && this.listener.port === port) return this.listener;
    for (let tries = 1; ; tries++) {
      const wanted = port ?? randomInt(...FREE_PORTS);
      try {
        return this.bind(host, wanted);
      } catch (error) {
        if (port === undefined && codeOf(error) === "EADDRINUSE" && tries < FREE_PORT_TRIES) continue;
        throw new Refusal(
          `baton cannot listen on ${host}:${wanted}: the port is taken or reserved, or the address is not this machine's. ` +
            "Free it, or choose another with: baton pair --listen HOST:PORT",
        );
      }
    }
  }

  /** A laptop often starts before its network does, so this keeps trying. */
  private relisten(): void {
    if (!this.route) return;
    try {
      this.listener = this.open(this.route);
      this.trouble = undefined;
    } catch (error) {
      if (!this.trouble) this.platform.report("listening", error);
      this.trouble = messageOf(error);
      this.stopRetry = this.platform.clock.after(RELISTEN_MS, () => this.relisten());
    }
  }
}
