/** A stand-in for the Crypto port: seeded and quick. Its hash is SHA-256. Its signatures and cipher protect nothing. */
import { concat } from "../../../sync/bytes";
import type { Crypto } from "../../../sync/ports";
import type { Chance } from "./chance";

const TAG = new Uint8Array(16);

function mark(key: Uint8Array, message: Uint8Array, length: number) {
  const bytes = new Uint8Array(length);
  new DataView(bytes.buffer).setBigUint64(0, Bun.hash.wyhash(message, Bun.hash.wyhash(key)));
  return bytes;
}

export const toyCrypto = (chance: Chance): Crypto => ({
  random: (length) => new Uint8Array(length).map(() => chance.below(256)),
  hash: (data) => Bun.CryptoHasher.hash("sha256", data, "hex"),
  hmac: (key, data) => mark(key, data, 32),
  signer: (seed) => ({ publicKey: new Uint8Array(seed), sign: (message) => mark(seed, message, 64) }),
  verify: (key, message, signature) => Buffer.compare(mark(key, message, 64), signature) === 0,
  dhPublic: (secret) => new Uint8Array(secret),
  dh: (secret, theirs) => new Uint8Array(secret).map((byte, index) => byte ^ theirs[index]),
  seal: (_key, _nonce, _data, plain) => concat([plain, TAG]),
  open: (_key, _nonce, _data, sealed) => new Uint8Array(sealed.subarray(0, -TAG.length)),
});
