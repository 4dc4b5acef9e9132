/** Chooses the paths to each peer that lacks a direct link, dials them, and notes why they fail. */
import { type Handshake, initiateHandshake } from "../handshake";
import type { DeviceCard, Identity } from "../identity";
import type { Link } from "../link";
import type { Platform, Socket } from "../ports";
import { messageOf, Refusal, type RefusalCode, refusalCodeOf } from "../refusal";
import type { Roster } from "../roster";
import type { Signal } from "../signal";
import { AFTER_FAULT_MS, Dialer, type Path } from "./dialer";
import type { Forwarding } from "./forwarding";

/** Each path starts this long after the one before. */
const STAGGER_MS = 200;
/** Either end can open a tunnel, so one of them lets the other go first. */
const YIELD_MS = 600;
/** A longer record would not fit in a handshake frame. */
const MAX_PROOF_CHARS = 1000;

export interface Trouble {
  code: RefusalCode;
  message: string;
  /** The path that met it. */
  path?: string;
}

/** What dialling needs of the mesh. */
interface Links {
  readonly roster: Roster;
  readonly links: ReadonlySet<Link>;
  readonly troubles: Map<string, Trouble>;
  readonly changed: Signal;
  readonly forwarding: Forwarding;
  open(socket: Socket, handshake: Handshake, isDialled: boolean): Promise<unknown>;
}

export const isLoopbackUrl = (url: string): boolean => /^https?:\/\/(127\.|localhost\b|\[::1\])/.test(url);
const isNoAnswer = (code: RefusalCode | undefined) => code === "unreachable" || code === "handshake";

export class Connector {
  /** Peers that are not to be dialled, because a pairing with them is under way. */
  readonly joining = new Set<string>();
  private readonly dialer: Dialer;
  private readonly faultedAt = new Map<string, number>();
  private paths: Path[] = [];

  constructor(
    private readonly platform: Platform,
    private readonly self: Identity,
    private readonly mesh: Links,
  ) {
    this.dialer = new Dialer(platform.clock);
  }

  review(): void {
    const { allowed, introduced } = this.mesh.roster;
    const cards = Object.keys(allowed).flatMap((key) => (this.joining.has(key) ? [] : (introduced[key] ?? [])));
    this.paths = cards.flatMap((card) => this.pathsTo(card));
    this.dialer.want(this.paths);
  }

  /** Ends the back-off for one peer, or for all. Call `review` next. */
  reset(key = ""): void {
    this.dialer.forget((id) => id.startsWith(key));
  }

  noteFault(key: string): void {
    this.faultedAt.set(key, this.platform.clock.now());
  }

  /** Where a peer may be listening: first where the two paired, and then what it has published. */
  addressesOf(key: string): string[] {
    const { allowed, group } = this.mesh.roster;
    const paired = allowed[key]?.url;
    // A loopback address is of use only among devices that met on loopback, and have no other for each other.
    const sharesMachine = !paired && Object.values(allowed).some(({ url }) => url && isLoopbackUrl(url));
    const published = (group.addressesOf(key)?.urls ?? []).filter((url) => sharesMachine || !isLoopbackUrl(url));
    return [...new Set([...(paired ? [paired] : []), ...published])];
  }

  private pathsTo(card: DeviceCard): Path[] {
    const { roster, forwarding } = this.mesh;
    const { key } = card;
    const links = this.linksTo(key);
    const isPhone = this.self.card.kind === "phone";
    if (links.some(({ through }) => !through) || card.kind === "chat" || (isPhone && card.kind === "phone")) return [];
    const now = this.platform.clock.now();
    const pause = Math.min(AFTER_FAULT_MS, Math.max(0, (this.faultedAt.get(key) ?? 0) + AFTER_FAULT_MS - now));
    const isUrgent = now < (roster.allowed[key]?.urgentUntil ?? 0);
    const path = (name: string, delayMs: number, connect: Path["attempt"]): Path => {
      const id = `${key} ${name}`;
      const attempt: Path["attempt"] = (...given) => connect(...given).catch((error) => this.fail(key, id, error));
      return { id, delayMs: pause + delayMs, isUrgent, attempt };
    };
    const direct = this.addressesOf(key).map((url, place) =>
      path(url, place * STAGGER_MS, (...given) => this.dialDirect(card, url, ...given)),
    );
    if (links.length > 0 || !roster.may(key, "link")) return direct;
    const goesFirst = isPhone || (card.kind !== "phone" && this.self.card.key < key);
    const forwarded = forwarding.relaysTo(key).map((relay, place) =>
      path(relay.peer.key, (place + 1) * STAGGER_MS + (goesFirst ? 0 : YIELD_MS), async (_, answered) => {
        answered();
        if (!relay.isOpen) throw new Refusal(`${relay.peer.name} is out of reach.`, "unreachable");
        await this.shakeHands(card, forwarding.open(relay, key));
      }),
    );
    return [...direct, ...forwarded];
  }

  /** A peer that does not answer may have a new address on the local network. */
  private async dialDirect(card: DeviceCard, url: string, timeoutMs: number, answered: () => void): Promise<void> {
    const { platform } = this;
    const connect = async (to: string) => {
      const socket = await platform.dial(to, timeoutMs);
      answered();
      await this.shakeHands(card, socket);
    };
    try {
      await connect(url);
    } catch (error) {
      const moved = isNoAnswer(refusalCodeOf(error)) && (await platform.locate?.(url, card.dh));
      if (!moved || moved === url) throw error;
      await connect(moved);
      if (this.mesh.roster.allowed[card.key]?.url === url) await this.mesh.roster.amend(card.key, { url: moved });
    }
  }

  private async shakeHands(card: DeviceCard, socket: Socket): Promise<void> {
    if (this.linksTo(card.key).some(({ through }) => !through)) return socket.close();
    const own = this.mesh.roster.group.members.get(this.self.card.key)?.record?.signed;
    const proof = own && own.text.length <= MAX_PROOF_CHARS ? own : undefined;
    const handshake = await initiateHandshake(socket, this.platform, this.self, { dh: card.dh, proof });
    await this.mesh.open(socket, handshake, true);
  }

  /** No answer on one path does not hide what the peer said on another. */
  private fail(key: string, path: string, error: unknown): never {
    const { troubles, changed } = this.mesh;
    const [code, known] = [refusalCodeOf(error), troubles.get(key)];
    const isOutranked = isNoAnswer(code) && known?.path !== path && this.paths.some(({ id }) => id === known?.path);
    if (this.linksTo(key).length === 0 && !isOutranked) {
      troubles.set(key, { code, message: messageOf(error), path });
      if (known?.code !== code) changed.emit();
    }
    throw error;
  }

  private linksTo(key: string): Link[] {
    return [...this.mesh.links].filter(({ peer }) => peer.key === key);
  }
}
