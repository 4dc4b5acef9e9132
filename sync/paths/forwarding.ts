/**
 * Tunnels: sockets that run inside links. A member joins two tunnels so that two devices which cannot reach each other
 * can link through it. They make their own handshake, so it sees only ciphertext.
 */
import * as z from "zod/mini";
import type { Action } from "../group/roles";
import type { Link, Received } from "../link";
import { INVITATION_MS } from "../pairing";
import type { Clock, Socket } from "../ports";
import { Hash } from "../record";
import { Refusal } from "../refusal";
import { MAX_DEVICES, type Roster } from "../roster";
import { Signal } from "../signal";

const MAX_TUNNELS_PER_LINK = 256;
const MAX_TICKETS = 256;
/** A tunnel is closed rather than have the forwarder hold more than this for a slow device. */
const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;

const TunnelId = z.string().check(z.maxLength(32));

/** What forwarding needs of the mesh. */
interface Links {
  readonly roster: Roster;
  readonly links: ReadonlySet<Link>;
  readonly changed: Signal;
  accept(socket: Socket): Promise<void>;
  handle<T>(
    topic: string,
    schema: z.ZodMiniType<T>,
    handler: (link: Link, value: T, bytes: Received["bytes"]) => undefined,
    need: Action,
  ): void;
}

export class Forwarding {
  /** Fires when a member has said whom it can forward to. */
  readonly changed = new Signal();
  private readonly tunnels = new WeakMap<Link, Map<string, Socket>>();
  private readonly heard = new WeakMap<Link, string[]>();
  private readonly told = new WeakMap<Link, string>();
  /** For each open invitation of another member: who made it. */
  private readonly tickets = new Map<string, string>();
  private opened = 0;

  constructor(
    private readonly mesh: Links,
    private readonly clock: Clock,
  ) {
    const on = <T>(
      topic: string,
      schema: z.ZodMiniType<T>,
      act: (link: Link, value: T, bytes: Received["bytes"]) => void,
    ) => mesh.handle(topic, schema, (...message) => void act(...message), "link");
    on("reach", z.array(Hash).check(z.maxLength(MAX_DEVICES)), (link, keys) => {
      this.heard.set(link, keys);
      this.changed.emit();
    });
    on("tunnel", z.object({ id: TunnelId, to: z.optional(Hash) }), (link, { id, to }) => this.answer(link, id, to));
    on("frame", TunnelId, (link, id, bytes) => this.tunnels.get(link)?.get(id)?.onFrame(bytes));
    on("hangup", TunnelId, (link, id) => this.drop(link, id));
    on("ticket", Hash, (link, ticket) => {
      if (!this.forwardsFor(link) || this.tickets.size >= MAX_TICKETS || this.tickets.has(ticket))
        throw new Refusal(`${mesh.roster.self.name} cannot pass a new device on to this one now.`);
      this.tickets.set(ticket, link.peer.key);
      clock.after(INVITATION_MS, () => this.tickets.delete(ticket));
    });
    for (const signal of [mesh.changed, mesh.roster.changed]) signal.on(() => this.announce());
  }

  /** The links whose peers can forward to a device. */
  relaysTo(key: string): Link[] {
    return this.memberLinks().filter((link) => this.heard.get(link)?.includes(key));
  }

  /** With `to`, the peer forwards the tunnel to that device. */
  open(link: Link, to?: string): Socket {
    const id = `${this.mesh.roster.self.key.slice(0, 8)}${++this.opened}`;
    link.send("tunnel", { value: { id, to } });
    return this.socketIn(link, id);
  }

  /** Has a member pass on to this device whoever brings the ticket, for as long as an invitation lasts. */
  async leaveTicket(relay: string, ticket: string): Promise<void> {
    const link = this.directTo(relay);
    if (!link) throw new Refusal(`${this.mesh.roster.name(relay)} is out of reach.`, "unreachable");
    await link.call("ticket", { value: ticket });
  }

  /** Passes a stranger on to the member that left this ticket. Returns false if none in reach did. */
  redeemTicket(socket: Socket, ticket: string): boolean {
    const link = this.directTo(this.tickets.get(ticket));
    if (link) splice(socket, this.open(link));
    return !!link;
  }

  directTo(key: string | undefined): Link | undefined {
    return this.memberLinks().findLast(({ peer }) => peer.key === key);
  }

  /** Tunnels run in direct links only, so a path has one forwarder at most. */
  private memberLinks(): Link[] {
    return [...this.mesh.links].filter(({ peer, through }) => !through && this.mesh.roster.allowed[peer.key]?.member);
  }

  private forwardsFor(link: Link): boolean {
    return this.mesh.roster.self.kind === "computer" && this.memberLinks().includes(link);
  }

  private announce(): void {
    const links = this.mesh.roster.self.kind === "computer" ? this.memberLinks() : [];
    for (const link of links) {
      const value = links.map(({ peer }) => peer.key).filter((key) => key !== link.peer.key);
      if ((this.told.get(link) ?? "") !== value.join()) link.send("reach", { value });
      this.told.set(link, value.join());
    }
  }

  private answer(link: Link, id: string, to: string | undefined): void {
    const open = this.tunnels.get(link);
    const onward = this.forwardsFor(link) ? this.directTo(to) : undefined;
    const isWelcome = to === undefined ? this.memberLinks().includes(link) : onward !== undefined;
    if (!isWelcome || open?.has(id) || (open?.size ?? 0) >= MAX_TUNNELS_PER_LINK) link.send("hangup", { value: id });
    else if (onward) splice(this.socketIn(link, id), this.open(onward));
    // Only the caller is told of a failed handshake.
    else void Promise.allSettled([this.mesh.accept(this.socketIn(link, id))]);
  }

  private socketIn(link: Link, id: string): Socket {
    const open = this.tunnels.get(link) ?? new Map<string, Socket>();
    if (!this.tunnels.has(link)) {
      this.tunnels.set(link, open);
      // The frames that came just before the end are still being handled.
      link.closed.on(() => this.clock.after(0, () => [...open.keys()].map((each) => this.drop(link, each))));
    }
    const socket: Socket = {
      send: (bytes) => open.has(id) && link.send("frame", { value: id, bytes }),
      close: () => open.delete(id) && link.send("hangup", { value: id }),
      buffered: () => link.buffered,
      through: link.peer.key,
      // Nothing shows where the other end is, so it may be a browser on this machine.
      isLocal: true,
      onFrame: () => undefined,
      onClose: () => undefined,
    };
    open.set(id, socket);
    return socket;
  }

  private drop(link: Link, id: string): void {
    const socket = this.tunnels.get(link)?.get(id);
    this.tunnels.get(link)?.delete(id);
    socket?.onClose();
  }
}

function splice(one: Socket, other: Socket): void {
  const close = () => {
    one.close();
    other.close();
  };
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.onFrame = (frame) => (to.buffered() > MAX_BACKLOG_BYTES ? close() : to.send(new Uint8Array(frame)));
    from.onClose = close;
  }
}
