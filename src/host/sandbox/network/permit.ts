/** What the proxy does for one command, and what it has had to refuse. It lasts as long as the command's sandbox. */
import type { Socket } from "node:net";
import { messageOf, Refusal } from "../../../../sync/refusal";
import type { StepContext } from "../../../agent/ports";
import type { Boundary } from "../../../task/boundary";
import {
  coversEndpoint,
  type Endpoint,
  endpointOf,
  grantNameOf,
  mayBeLocal,
  type Target,
  zoneOf,
} from "../../../task/policy/addresses";
import type { Variables } from "../../os/variables";
import type { CommandWorker } from "../../shell/bash-worker";
import type { ProxyAccess } from "../../shell/shell";
import type { Attendant, Note } from "../../shell/worker-pool";
import { dial, PrivateAddress, userProxyFor } from "./dial";

/** A connection waits this long for the user. The ask stays open, for the command's next try. */
const HOLD_MS = 60_000;
/** A command that tries host after host must not fill the user's screen. */
const MAX_ASKS = 5;
const MAX_NAMED = 8;

const needs = (boundaries: string[]) =>
  `run it again with \`needs: ${JSON.stringify(boundaries)}\`, which asks the user`;

export class Permit implements Attendant {
  readonly token = crypto.randomUUID().replaceAll("-", "");
  /** What ends with it: connections, listeners, programs. */
  readonly resources = new DisposableStack();
  worker?: CommandWorker;
  private readonly allowed: Endpoint[];
  private readonly asks = new Map<string, Promise<boolean>>();
  private readonly sockets = new Set<Socket>();
  private readonly refused = new Set<string>();
  private readonly notes = new Set<string>();

  constructor(
    readonly access: ProxyAccess,
    private readonly variables: Variables,
    private readonly widen: StepContext["widen"],
  ) {
    this.allowed = access.hosts.flatMap((host) => endpointOf(host) ?? []);
  }

  /** Whether it was allowed by name to reach this, be it on this machine or a private network. */
  names(target: Target): boolean {
    return this.allowed.some((granted) => mayBeLocal(granted) && coversEndpoint(granted, target));
  }

  /** Throws a `Refusal` for a host that is not allowed. No name is looked up before it is. */
  async check(target: Target): Promise<void> {
    const { host } = target;
    if (this.names(target)) return;
    const isPublic = zoneOf(host) === "public";
    const isAllowed =
      this.access.hosts.includes("*") || this.allowed.some((granted) => coversEndpoint(granted, { host }));
    if (isPublic && (isAllowed || (await this.ask(host)))) return;
    this.refused.add(grantNameOf(target));
    throw new Refusal(`baton's sandbox did not let this command connect to ${grantNameOf(target)}.`);
  }

  async connect(target: Target): Promise<Socket> {
    await this.check(target);
    try {
      return this.keep(await dial(target, this.names(target), userProxyFor(target, false, this.variables)));
    } catch (error) {
      const endpoint = `${target.host}:${target.port}`;
      if (error instanceof PrivateAddress)
        this.say(`${target.host} leads to a private address. If that is meant, ${needs([`network:${endpoint}`])}.`);
      else this.say(`The sandbox's proxy could not connect to ${endpoint}: ${messageOf(error)}.`);
      throw error;
    }
  }

  /** Has a connection end with the permit. */
  keep<S extends Socket>(socket: S): S {
    if (this.resources.disposed) socket.destroy();
    this.sockets.add(socket.on("close", () => this.sockets.delete(socket)));
    return socket.on("error", () => socket.destroy());
  }

  say(text: string): void {
    if (this.notes.size < MAX_NAMED) this.notes.add(text);
  }

  report(): Note[] {
    const hosts = [...this.refused].slice(0, MAX_NAMED);
    const more = needs(hosts.map((host) => `network:${host}`));
    const refusal = `The sandbox refused connections to ${hosts.join(", ")}. If they are needed, and the user has not denied them, ${more}.`;
    const texts = [...(hosts.length > 0 ? [refusal] : []), ...this.notes];
    this.refused.clear();
    this.notes.clear();
    return texts.map((text) => ({ text }));
  }

  close(): void {
    this.resources.dispose();
    for (const socket of this.sockets) socket.destroy();
  }

  private async ask(host: string): Promise<boolean> {
    const { widen, asks, access } = this;
    const group = access.askable.find((hosts) => hosts.includes(host)) ?? (access.hosts.length > 0 ? [host] : []);
    const [first, ...rest] = group
      .map((name): Boundary => `network:${name}`)
      .filter((one) => endpointOf(one.slice("network:".length)));
    if (!widen || !first || host.includes("*") || (!asks.has(first) && asks.size >= MAX_ASKS)) return false;
    const answer = asks.get(first) ?? widen([first, ...rest]).catch(() => false);
    asks.set(first, answer);
    const { promise: late, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, HOLD_MS, false);
    // Said even if the command gives up first.
    this.refused.add(host);
    const isAllowed = await Promise.race([answer, late]).finally(() => clearTimeout(timer));
    if (isAllowed) this.refused.delete(host);
    return isAllowed;
  }
}
