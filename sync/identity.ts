/** A device's keys, and the self-signed card that introduces it to others. */
import * as z from "zod/mini";
import { base64, hex, unbase64, unhex, utf8 } from "./bytes";
import type { Bytes, Crypto, Signer } from "./ports";
import { Hash } from "./record";

export const DeviceName = z.string().check(z.regex(/^[^\p{C}]{1,64}$/u, "use 1 to 64 printable characters"));

/** A chat service's name, a colon, and a bot's id there. */
export const BotId = z.string().check(z.regex(/^[a-z]{1,20}:[\w-]{1,64}$/));

export const DeviceCard = z.object({
  key: Hash,
  /** The X25519 key that its links are made with. */
  dh: Hash,
  name: DeviceName,
  /** A `chat` is an account at a chat service. It never links: the computer that polls its bot signs in its name. */
  kind: z.enum(["computer", "phone", "chat"]),
  /** For a chat, the bot that it talks to and its id at the service. */
  account: z.optional(z.object({ bot: BotId, user: z.string().check(z.maxLength(64)) })),
  sig: z.string().check(z.regex(/^[\w-]{86}$/)),
});
export type DeviceCard = z.infer<typeof DeviceCard>;

export interface Identity {
  card: DeviceCard;
  signer: Signer;
  dhSecret: Bytes;
}

const statement = ({ key, dh, name, kind, account }: Omit<DeviceCard, "sig">) =>
  utf8(`baton device\n${JSON.stringify([key, dh, name, kind, ...(account ? [account.bot, account.user] : [])])}`);

/** Both key pairs derive from one 32-byte secret. */
export function identityFrom(
  crypto: Crypto,
  secret: Uint8Array,
  name: string,
  kind: DeviceCard["kind"],
  account?: DeviceCard["account"],
): Identity {
  const signer = crypto.signer(crypto.hmac(secret, utf8("sign")));
  const dhSecret = crypto.hmac(secret, utf8("link"));
  const fields = {
    key: hex(signer.publicKey),
    dh: hex(crypto.dhPublic(dhSecret)),
    name,
    kind,
    ...(account && { account }),
  };
  return { signer, dhSecret, card: { ...fields, sig: base64(signer.sign(statement(fields))) } };
}

export const isGenuine = (crypto: Crypto, card: DeviceCard): boolean =>
  crypto.verify(unhex(card.key), statement(card), unbase64(card.sig));
