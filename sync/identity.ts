/** A device's keys, and the self-signed card that introduces it to others. */
import * as z from "zod/mini";
import { base64, hex, unbase64, unhex, utf8 } from "./bytes";
import type { Bytes, Crypto, Signer } from "./ports";
import { Hash } from "./record";

export const DeviceName = z.string().check(z.regex(/^[^\p{C}]{1,64}$/u, "use 1 to 64 printable characters"));

export const DeviceCard = z.object({
  key: Hash,
  /** The X25519 key that its links are made with. */
  dh: Hash,
  name: DeviceName,
  kind: z.enum(["computer", "phone"]),
  sig: z.string().check(z.regex(/^[\w-]{86}$/)),
});
export type DeviceCard = z.infer<typeof DeviceCard>;

export interface Identity {
  card: DeviceCard;
  signer: Signer;
  dhSecret: Bytes;
}

const statement = ({ key, dh, name, kind }: Omit<DeviceCard, "sig">) =>
  utf8(`baton device\n${JSON.stringify([key, dh, name, kind])}`);

/** Both key pairs derive from one 32-byte secret. */
export function identityFrom(crypto: Crypto, secret: Uint8Array, name: string, kind: DeviceCard["kind"]): Identity {
  const signer = crypto.signer(crypto.hmac(secret, utf8("sign")));
  const dhSecret = crypto.hmac(secret, utf8("link"));
  const fields = { key: hex(signer.publicKey), dh: hex(crypto.dhPublic(dhSecret)), name, kind };
  return { signer, dhSecret, card: { ...fields, sig: base64(signer.sign(statement(fields))) } };
}

export const isGenuine = (crypto: Crypto, card: DeviceCard): boolean =>
  crypto.verify(unhex(card.key), statement(card), unbase64(card.sig));
