/** This device's links: making them, keeping them up, and closing those that the roster no longer allows. */

import * as z from "zod/mini";
import { unhex } from "./bytes";
import {
  acceptHandshake,
  type Handshake,
  type Hello,
  initiateHandshake,
  PROTOCOL_VERSION,
  type Rejection,
} from "./handshake";
import { DeviceCard, type Identity } from "./identity";
import { Link, type Payload, type Received } from "./link";
import { formatLink, type Invitation, Invitations, parseLink } from "./pairing";
import type { Platform, Socket } from "./ports";
import { Hash } from "./record";
import { decoded, messageOf, Refusal, type RefusalCode, refusalCodeOf } from "./refusal";
import { MAX_DEVICES, PASS_MAX_MS, PassTerms, type Roster } from "./roster";
import { Signal } from "./signal";

const REDIAL_MS = 500;
/** Most attempts are short, so that one is always fresh when the network returns. Every fourth suits a slow path. */
const DIAL_MS = [1500, 1500, 1500, 6000];
const JOIN_MS = 8000;
/** After a fault or a refusal, which the next attempt would probably meet again. */
const AFTER_FAULT_MS = 2500;
const RECONCILE_MS = 60_000;

const RosterMessage = z.object({
  introduced: z.array(DeviceCard).check(z.maxLength(MAX_DEVICES)),
  revoked: z.array(Hash).check(z.maxLength(MAX_DEVICES)),
  yours: PassTerms,
});

type Answer = Payload | undefined;
type Handler = (link: Link, payload: Received) => Promise<Answer>;

export interface Trouble {
  code: RefusalCode;
  message: string;
}

export class Mesh {
  readonly links = new Set<Link>();
  readonly linked = new Signal<Link>();
  /** A device has used an invitation. */
  readonly invited = new Signal<DeviceCard>();
  /** A link came or went, or a peer's trouble changed. */
  readonly changed = new Signal();
  /** Why each peer's last connection failed. Cleared when one succeeds. */
  readonly troubles = new Map<string, Trouble>();
  private readonly invitations: Invitations;
  private readonly handlers = new Map<string, Handler>();
  /** For each peer being dialled: cancels the wait before the next attempt; null during an attempt. */
  private readonly dialling = new Map<string, (() => void) | null>();
  /** Each link's latest roster news. Records wait for it, since it introduces their authors. */
  private readonly news = new WeakMap<Link, Promise<void>>();
  private cancelReconcile = () => {};
  private stopped = false;

  /** No link opens before `prepare` has resolved. */
  constructor(
    private readonly platform: Platform,
    private readonly self: Identity,
    readonly roster: Roster,
    private readonly prepare: () => Promise<void>,
  ) {
    this.invitations = new Invitations(platform);
    roster.changed.on(() => {
      this.reconcile();
      for (const link of this.links) this.sendRoster(link);
    });
    this.handle("ping", z.unknown(), () => undefined);
    this.handle("leave", z.unknown(), (link) => void roster.forget(link.peer.key).catch((error) => link.close(error)));
  }

  /** Sets what happens when a peer sends or calls `topic`. */
  handle<T>(
    topic: string,
    schema: z.ZodMiniType<T>,
    handler: (link: Link, value: T, bytes: Received["bytes"]) => Answer | Promise<Answer>,
  ): void {
    this.handlers.set(topic, async (link, { value, bytes }) =>
      handler(
        link,
        decoded(`A "${topic}" message`, () => schema.parse(value)),
        bytes,
      ),
    );
  }

  linkTo(key: string): Link | undefined {
    return [...this.links].findLast((link) => link.peer.key === key);
  }

  invite(url: string, invitation: Invitation): string {
    return formatLink(url, unhex(this.self.card.dh), this.invitations.issue(invitation));
  }

  async join(pairingLink: string): Promise<DeviceCard> {
    const { url, dh, secret } = parseLink(pairingLink);
    const socket = await this.platform.dial(url, JOIN_MS);
    const handshake = await initiateHandshake(socket, this.platform, this.self, { dh, secret }).catch((error) => {
      if (error instanceof Refusal && error.code !== "handshake") throw error;
      throw new Refusal(`The device at ${url} did not make that link. Run \`baton pair\` there and copy all of it.`);
    });
    const { key } = handshake.peer;
    this.dialling.get(key)?.();
    this.dialling.set(key, null);
    try {
      await this.prepare();
      await this.roster.introduce([handshake.peer]);
      await this.roster.allow(key, { role: "admin", expires: null, url, granted: handshake.terms });
    } catch (error) {
      socket.close();
      throw error;
    } finally {
      this.dialling.delete(key);
    }
    this.openLink(socket, handshake);
    return handshake.peer;
  }

  /** Takes a connection from anyone. Rejects if it does not become a link. */
  async accept(socket: Socket): Promise<void> {
    const handshake = await acceptHandshake(socket, this.platform, this.self, (hello) => this.authorize(hello));
    await this.openLinkWhenReady(socket, handshake);
  }

  /** Ends the pairing with a peer, on its side too if it is in reach. */
  async leave(key: string): Promise<void> {
    this.linkTo(key)?.send("leave", {});
    await this.roster.forget(key);
  }

  /** Dials, without waiting, every peer that has an address and no link. */
  connect(): void {
    for (const [key, cancel] of this.dialling) {
      if (!cancel) continue;
      cancel();
      this.dialling.delete(key);
    }
    this.reconcile();
  }

  close(): void {
    this.stopped = true;
    this.cancelReconcile();
    for (const cancel of this.dialling.values()) cancel?.();
    for (const link of this.links) link.close();
  }

  private async authorize({ version, card, secret }: Hello): Promise<PassTerms | Rejection> {
    if (version !== PROTOCOL_VERSION) return this.noteVersion(card, version);
    if (card.key === this.self.card.key) return "self";
    const standing = this.roster.standing(card.key);
    // Checked first, so that a revoked device can use the same invitation with a new key.
    if (standing === "revoked") return standing;
    if (secret === undefined) {
      if (standing === "unpaired" || standing === "expired") return standing;
      return PassTerms.parse(this.roster.allowed[card.key]);
    }
    const invitation = this.invitations.redeem(secret);
    if (!invitation) return "invitation";
    const role = invitation.role ?? (card.kind === "phone" ? "steer" : "admin");
    const passMs = Math.min(invitation.passMs ?? Infinity, PASS_MAX_MS);
    const terms = { role, expires: this.platform.clock.now() + passMs };
    await this.roster.introduce([card]);
    await this.roster.allow(card.key, { ...terms, passMs, via: invitation.via });
    this.invited.emit(card);
    return terms;
  }

  /** Versions differ in their kinds of record, so they do not link. Both ends show why. */
  private noteVersion({ key, name }: DeviceCard, version: number): Rejection {
    if (!this.roster.mayLink(key) || this.troubles.get(key)?.code === "outdated") return "version";
    const [age, which] = version < PROTOCOL_VERSION ? ["an older", name] : ["a newer", "this device"];
    this.troubles.set(key, { code: "outdated", message: `${name} runs ${age} version of baton. Upgrade ${which}.` });
    this.changed.emit();
    return "version";
  }

  /** The peer already counts the link as open, so on a failure the socket is closed for it to dial again at once. */
  private async openLinkWhenReady(socket: Socket, handshake: Handshake): Promise<void> {
    await this.prepare().catch((error) => {
      socket.close();
      throw error;
    });
    this.openLink(socket, handshake);
  }

  private openLink(socket: Socket, { peer, session, resume }: Handshake): void {
    if (this.stopped || !this.roster.mayLink(peer.key)) return socket.close();
    const link = new Link(peer, socket, session, this.platform.clock, (...message) => this.receive(...message));
    this.links.add(link);
    this.troubles.delete(peer.key);
    link.closed.on((fault) => {
      this.links.delete(link);
      if (fault) this.platform.report(`link to ${peer.name}`, fault);
      if (fault) this.troubles.set(peer.key, { code: "fault", message: fault.message });
      this.redial(peer.key, fault ? AFTER_FAULT_MS : 0, 0);
      this.changed.emit();
    });
    this.sendRoster(link);
    this.linked.emit(link);
    this.changed.emit();
    this.reconcile();
    resume();
  }

  private async receive(link: Link, topic: string, payload: Received): Promise<Answer> {
    if (topic === "roster") {
      const applying = this.applyRoster(link, RosterMessage.parse(payload.value), this.news.get(link));
      this.news.set(link, applying);
      return void (await applying);
    }
    await this.news.get(link);
    if (!this.roster.mayLink(link.peer.key)) return void link.close();
    const handler = this.handlers.get(topic);
    if (!handler) throw new Refusal(`${this.self.card.name} does not offer "${topic}".`);
    return handler(link, payload);
  }

  private sendRoster(link: Link): void {
    const { introduced, revoked, allowed } = this.roster;
    const yours = PassTerms.safeParse(allowed[link.peer.key]).data;
    if (yours) link.send("roster", { value: { introduced: Object.values(introduced), revoked, yours } });
  }

  private async applyRoster(link: Link, news: z.infer<typeof RosterMessage>, earlier?: Promise<void>): Promise<void> {
    await earlier;
    const { key } = link.peer;
    await this.roster.introduce(news.introduced);
    if (this.roster.standing(key) === "admin") await this.roster.revoke(news.revoked);
    if (JSON.stringify(this.roster.allowed[key]?.granted) !== JSON.stringify(news.yours))
      await this.roster.amend(key, { granted: news.yours });
  }

  /** Brings the links in line with the roster, now and again when a pass may have run out. */
  private reconcile(): void {
    this.cancelReconcile();
    if (this.stopped) return;
    const { clock, report } = this.platform;
    let next = RECONCILE_MS;
    for (const link of this.links) {
      const { key } = link.peer;
      if (!this.roster.mayLink(key)) link.close();
      else next = Math.min(next, (this.roster.allowed[key]?.expires ?? Infinity) - clock.now());
      this.roster.visit(key).catch((error) => report("noting a visit", error));
    }
    for (const key of Object.keys(this.roster.allowed)) this.redial(key, 0, 0);
    if (this.links.size > 0) this.cancelReconcile = clock.after(next, () => this.reconcile());
  }

  private redial(key: string, waitMs: number, attempt: number): void {
    if (this.stopped || this.dialling.has(key) || this.linkTo(key) || !this.roster.allowed[key]?.url) return;
    const cancel = this.platform.clock.after(waitMs, async () => {
      this.dialling.set(key, null);
      const wait = await this.attempt(key, DIAL_MS[attempt % DIAL_MS.length] ?? JOIN_MS);
      this.dialling.delete(key);
      if (wait !== "never") this.redial(key, wait, attempt + 1);
      else this.dialling.set(key, () => {});
    });
    this.dialling.set(key, cancel);
  }

  /** Returns how long to wait before the next attempt, should one be needed. */
  private async attempt(key: string, timeoutMs: number): Promise<number | "never"> {
    const [url, card] = [this.roster.allowed[key]?.url, this.roster.introduced[key]];
    if (!url || !card) return REDIAL_MS;
    try {
      const socket = await this.platform.dial(url, timeoutMs);
      const handshake = await initiateHandshake(socket, this.platform, this.self, card);
      await this.openLinkWhenReady(socket, handshake);
      return REDIAL_MS;
    } catch (error) {
      // A join may have made a link while this attempt was under way.
      if (this.linkTo(key)) return REDIAL_MS;
      const code = refusalCodeOf(error);
      const known = this.troubles.get(key)?.code === code;
      this.troubles.set(key, { code, message: messageOf(error) });
      if (!known) this.changed.emit();
      if (code === "revoked") return "never";
      return code === "unreachable" || code === "handshake" ? REDIAL_MS : AFTER_FAULT_MS;
    }
  }
}
