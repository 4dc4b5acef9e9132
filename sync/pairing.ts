/** Pairing links, and the one-use invitations behind them. */
import { base64, concat, hex, unbase64 } from "./bytes";
import type { Role } from "./group/roles";
import type { Crypto, Platform } from "./ports";
import { Refusal } from "./refusal";

export const INVITATION_MS = 5 * 60_000;

export interface Invitation {
  /** Unset: `steer` for a phone and `admin` for a computer. */
  role?: Role;
  /** How long the pass lasts. Unset: 90 days for a phone, and no end for a computer. */
  passMs?: number;
  /** It pairs with this device alone, and not with the group. */
  only?: boolean;
  /** Where a phone that is new is sent, so that it has one key for the whole group. */
  page?: string;
  /** The address that becomes the group's page if a phone uses the link. */
  serves?: string;
  /** The listening address that the link leads to. */
  via?: string;
}

export interface PairingLink {
  url: string;
  /** The inviting device's link key, in hex. */
  dh: string;
  secret: string;
}

/** The secret rides in the fragment, which browsers never send to a server. */
export const formatLink = (url: string, dh: Uint8Array, secret: Uint8Array): string =>
  `${url.replace(/\/$/, "")}/#${base64(concat([dh, secret]))}`;

export function parseLink(link: string): PairingLink {
  const [, url, code] = /^(https?:\/\/[^#\s]+?)\/?#([\w-]{64})$/.exec(link.trim()) ?? [];
  if (!url || !code || !URL.canParse(url))
    throw new Refusal("That is not a whole pairing link. Run `baton pair` on the other device and copy all of it.");
  const bytes = unbase64(code);
  return { url, dh: hex(bytes.subarray(0, 32)), secret: hex(bytes.subarray(32)) };
}

/** Tells a forwarder which member made a link, and nothing of the secret. */
export const ticketOf = (crypto: Crypto, secret: string): string => crypto.hash(`baton ticket\n${secret}`);

/** Kept in memory only, and by hash, so a restart ends them and a look-up's timing tells nothing. */
export class Invitations {
  private readonly open = new Map<string, Invitation & { expires: number }>();

  constructor(private readonly platform: Pick<Platform, "clock" | "crypto">) {}

  issue(invitation: Invitation): Uint8Array {
    const { clock, crypto } = this.platform;
    const secret = crypto.random(16);
    this.open.set(crypto.hash(hex(secret)), { ...invitation, expires: clock.now() + INVITATION_MS });
    return secret;
  }

  /** Undefined if the secret is wrong, used or too old. */
  find(secret: string): Invitation | undefined {
    const invitation = this.open.get(this.platform.crypto.hash(secret));
    return invitation && invitation.expires > this.platform.clock.now() ? invitation : undefined;
  }

  use(secret: string): void {
    this.open.delete(this.platform.crypto.hash(secret));
  }
}
