/** Pairing links, and the one-use invitations behind them. */
import { base64, concat, hex, unbase64 } from "./bytes";
import type { Platform } from "./ports";
import { Refusal } from "./refusal";
import type { Role } from "./roster";

export const INVITATION_MS = 5 * 60_000;

export interface Invitation {
  /** Unset: `steer` for a phone and `admin` for a computer. */
  role?: Role;
  /** How long the pass lasts. Unset: the longest allowed. */
  passMs?: number;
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
  redeem(secret: string): Invitation | undefined {
    const key = this.platform.crypto.hash(secret);
    const invitation = this.open.get(key);
    this.open.delete(key);
    return invitation && invitation.expires > this.platform.clock.now() ? invitation : undefined;
  }
}
