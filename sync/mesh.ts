/** This device's links: opening them, passing their messages on, and closing those that the roster no longer allows. */

import * as z from "zod/mini";
import { unhex } from "./bytes";
import { Admission } from "./group/admission";
import { applyNews, News, newsFor } from "./group/news";
import type { Action } from "./group/roles";
import { acceptHandshake, type Handshake, type Hello, initiateHandshake, PROTOCOL_VERSION } from "./handshake";
import type { DeviceCard, Identity } from "./identity";
import { Link, type Payload, type Received } from "./link";
import { formatLink, type Invitation, parseLink, ticketOf } from "./pairing";
import { Connector, type Trouble } from "./paths/connector";
import { Forwarding } from "./paths/forwarding";
import type { Platform, Socket } from "./ports";
import { decoded, Refusal } from "./refusal";
import type { Roster } from "./roster";
import { Signal, until } from "./signal";

const JOIN_MS = 8000;
const RECONCILE_MS = 60_000;
/** How long `reach` waits for peers that have no link. */
const REACH_MS = 1500;
const PROBE_MS = 1500;

type Answer = Payload | undefined;
type Handler = (link: Link, payload: Received) => Promise<Answer>;

interface LinkState {
  isDialled: boolean;
  /** Whether the peer could see every task when the link opened, which decided what was synced. */
  seesAll: boolean;
  /** The latest roster news from the peer. Records wait for it, since it introduces their authors. */
  heard?: Promise<void>;
  told?: string;
}

export class Mesh {
  readonly links = new Set<Link>();
  readonly linked = new Signal<Link>();
  /** A link came or went, or a peer's trouble changed. */
  readonly changed = new Signal();
  /** Why each peer's last connection failed. Cleared when one succeeds. */
  readonly troubles = new Map<string, Trouble>();
  readonly admission: Admission;
  readonly forwarding: Forwarding;
  readonly connector: Connector;
  private readonly handlers = new Map<string, Handler>();
  private readonly states = new WeakMap<Link, LinkState>();
  private cancelReconcile = () => {};
  private stopped = false;

  /** No link opens before `prepare` has resolved. */
  constructor(
    private readonly platform: Platform,
    private readonly self: Identity,
    readonly roster: Roster,
    private readonly prepare: () => Promise<void>,
  ) {
    roster.changed.on(() => {
      // The news goes first, since some links may run through the very device that it revokes.
      for (const link of this.links) if (roster.may(link.peer.key, "link")) this.sendNews(link);
      this.reconcile();
    });
    this.admission = new Admission(platform, roster);
    this.forwarding = new Forwarding(this, platform.clock);
    this.connector = new Connector(platform, self, this);
    this.forwarding.changed.on(() => this.reconcile());
    this.handle("ping", z.unknown(), () => undefined, "link");
    const forget = (link: Link) => void roster.forget(link.peer.key).catch((error) => link.close(error));
    this.handle("leave", z.unknown(), forget, "link");
  }

  /** Sets what happens when a peer sends or calls `topic`. Its role must allow `need`, which by default a worker's does not. */
  handle<T>(
    topic: string,
    schema: z.ZodMiniType<T>,
    handler: (link: Link, value: T, bytes: Received["bytes"]) => Answer | Promise<Answer>,
    need: Action = "view",
  ): void {
    this.handlers.set(topic, async (link, { value, bytes }) => {
      const { roster } = this;
      if (!roster.may(link.peer.key, need))
        throw new Refusal(
          `${link.peer.name} has the role ${roster.standing(link.peer.key)} on ${roster.self.name}, which does not allow that.`,
        );
      return handler(
        link,
        decoded(`A "${topic}" message`, () => schema.parse(value)),
        bytes,
      );
    });
  }

  linkTo(key: string): Link | undefined {
    return [...this.links].findLast((link) => link.peer.key === key);
  }

  invite(url: string, invitation: Invitation): string {
    return formatLink(url, unhex(this.self.card.dh), this.admission.invitations.issue(invitation));
  }

  /** Resolves once both sides know all that the other does of devices. See `Hello` for `isNewPage`. */
  async join(pairingLink: string, isNewPage?: boolean): Promise<DeviceCard> {
    const { platform, roster, connector } = this;
    const { url, dh, secret } = parseLink(pairingLink);
    const socket = await platform.dial(url, JOIN_MS, ticketOf(platform.crypto, secret));
    const hello = { dh, secret, isNewPage, hasGroup: this.hasOtherGroup(dh) };
    const handshake = await initiateHandshake(socket, platform, this.self, hello).catch((error) => {
      if (error instanceof Refusal && error.code !== "handshake") throw error;
      throw new Refusal(
        `The device at ${url} did not make that link, and no device in its reach did in the last 5 minutes. Run \`baton pair\` again, and copy all of it.`,
      );
    });
    const { peer, terms: granted, admitted, through } = handshake;
    const pass = { granted, ...(!through && { url }) };
    socket.through = through;
    connector.joining.add(peer.key);
    try {
      await this.prepare();
      await roster.introduce([peer]);
      if (admitted) await roster.join(peer.key, pass);
      else await roster.allow(peer.key, { role: "admin", expires: null, only: true, ...pass });
    } catch (error) {
      socket.close();
      throw error;
    } finally {
      connector.joining.delete(peer.key);
    }
    const link = await this.open(socket, handshake, true);
    // The pairing is stored, so it holds even if this link does not.
    if (link) await Promise.allSettled([link.call("ping", {}).then(() => this.states.get(link)?.heard)]);
    if (through && !roster.allowed[through]?.url) await roster.amend(through, { url });
    return peer;
  }

  /** Whether this is a computer with a group that the device with this link key is not in. */
  hasOtherGroup(dh: string): boolean {
    const { members, introduced, self } = this.roster;
    return self.kind === "computer" && members.length > 0 && !members.some((key) => introduced[key]?.dh === dh);
  }

  /** Takes a connection from anyone. Rejects if it does not become a link, here or at the member that left `ticket`. */
  async accept(socket: Socket, ticket?: string): Promise<void> {
    if (ticket && this.forwarding.redeemTicket(socket, ticket)) return;
    const handshake = await acceptHandshake(socket, this.platform, this.self, (hello) => {
      if (hello.version !== PROTOCOL_VERSION) this.noteVersion(hello);
      return this.admission.answer(hello, socket.through);
    });
    await this.open(socket, handshake, false);
  }

  /** Ends the pairing with a peer or, if it is a member, leaves the group. The devices in reach hear of it. */
  async leave(key: string): Promise<void> {
    const { roster } = this;
    if (!roster.allowed[key]?.member) {
      this.linkTo(key)?.send("leave", {});
      return roster.forget(key);
    }
    await roster.leave(({ signed }) => {
      // Forwarded links go first, since they end with the links that carry them.
      for (const link of [...this.links].sort((a, b) => Number(!a.through) - Number(!b.through))) {
        const news = newsFor(roster, link.peer.key);
        if (news?.yours.member) link.send("roster", { value: { ...news, records: [...news.records, signed] } });
      }
    });
  }

  /** Dials at once, and with no back-off, every peer that has no direct link. */
  connect(): void {
    this.connector.reset();
    this.reconcile();
  }

  /** After a sleep or the loss of an address, a link may be dead with no sign of it. One that stays silent is made anew. */
  recheck(): void {
    for (const link of this.links) link.probe(PROBE_MS);
    this.connect();
  }

  /** Dials those of the peers that have no link, and gives them a moment to answer. */
  async reach(keys: string[]): Promise<void> {
    const absent = () =>
      keys.filter((key) => this.roster.may(key, "link") && key !== this.self.card.key && !this.linkTo(key));
    for (const key of absent()) this.connector.reset(key);
    this.reconcile();
    await until([this.changed], () => absent().length === 0 || undefined, { clock: this.platform.clock, ms: REACH_MS });
  }

  close(): void {
    this.stopped = true;
    this.cancelReconcile();
    this.connector.reset();
    for (const link of this.links) link.close();
  }

  /** The peer already counts the link as open, so on a failure the socket is closed for it to dial again at once. */
  async open(socket: Socket, { peer, session, resume }: Handshake, isDialled: boolean): Promise<Link | undefined> {
    await this.prepare().catch((error) => {
      socket.close();
      throw error;
    });
    if (this.stopped || !this.roster.may(peer.key, "link")) return void socket.close();
    const link = new Link(peer, socket, session, this.platform.clock, (...message) => this.receive(...message));
    this.links.add(link);
    this.states.set(link, { isDialled, seesAll: this.roster.may(peer.key, "view") });
    this.troubles.delete(peer.key);
    link.closed.on((fault) => {
      this.links.delete(link);
      if (fault) {
        this.platform.report(`link to ${peer.name}`, fault);
        this.troubles.set(peer.key, { code: "fault", message: fault.message });
        this.connector.noteFault(peer.key);
      }
      this.reconcile();
      this.changed.emit();
    });
    this.sendNews(link);
    this.linked.emit(link);
    this.changed.emit();
    // A peer that has turned up behind a forwarder may be in direct reach too.
    this.connector.reset(peer.key);
    this.reconcile();
    resume();
    if (this.roster.allowed[peer.key]?.urgentUntil)
      this.roster
        .amend(peer.key, { urgentUntil: undefined })
        .catch((error) => this.platform.report("noting a visit", error));
    return link;
  }

  /** Versions of the protocol do not link. Both ends show why. */
  private noteVersion({ card: { key, name }, version }: Hello): void {
    if (!this.roster.may(key, "link") || this.troubles.get(key)?.code === "outdated") return;
    const [age, which] = version < PROTOCOL_VERSION ? ["an older", name] : ["a newer", "this device"];
    this.troubles.set(key, { code: "outdated", message: `${name} runs ${age} version of baton. Upgrade ${which}.` });
    this.changed.emit();
  }

  private async receive(link: Link, topic: string, payload: Received): Promise<Answer> {
    const state = this.states.get(link);
    if (topic === "roster" && state) {
      const news = decoded('A "roster" message', () => News.parse(payload.value));
      const apply = () => applyNews(this.roster, this.platform, link.peer.key, news);
      state.heard = (state.heard ?? Promise.resolve()).then(apply);
      return void (await state.heard);
    }
    await state?.heard;
    if (!this.roster.may(link.peer.key, "link")) return void link.close();
    const handler = this.handlers.get(topic);
    if (!handler) throw new Refusal(`${this.self.card.name} does not offer "${topic}".`, "unsupported");
    return handler(link, payload);
  }

  private sendNews(link: Link): void {
    const [state, value] = [this.states.get(link), newsFor(this.roster, link.peer.key)];
    const json = JSON.stringify(value);
    if (!state || !value || state.told === json) return;
    state.told = json;
    link.send("roster", { value });
  }

  /** Of several links to one peer, a direct one stays, and then the one that the lower key dialled last. */
  private isSpare(link: Link): boolean {
    const rank = (each: Link) =>
      (each.through ? 0 : 2) + Number(this.states.get(each)?.isDialled === this.self.card.key < each.peer.key);
    const rivals = [...this.links].filter(({ peer }) => peer.key === link.peer.key);
    // Only its dialler closes a link, since the other side cannot tell which of them are still alive.
    return !!this.states.get(link)?.isDialled && rivals.sort((a, b) => rank(a) - rank(b)).at(-1) !== link;
  }

  /** Brings the links in line with the roster, now and again when a pass may have run out. */
  private reconcile(): void {
    if (this.stopped) return;
    const { roster } = this;
    const { clock, report } = this.platform;
    let next = RECONCILE_MS;
    for (const link of this.links) {
      const { key } = link.peer;
      const isOutdated = this.states.get(link)?.seesAll !== roster.may(key, "view");
      if (!roster.may(key, "link") || isOutdated || this.isSpare(link)) link.close();
      else next = Math.min(next, (roster.allowed[key]?.expires ?? Infinity) - clock.now());
      roster.visit(key).catch((error) => report("noting a visit", error));
    }
    this.connector.review();
    this.cancelReconcile();
    if (this.links.size > 0) this.cancelReconcile = clock.after(next, () => this.reconcile());
  }
}
