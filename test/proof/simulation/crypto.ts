/** A stand-in for the Crypto port: seeded and quick. Its hash is SHA-256. Its signatures and cipher protect nothing. */
import type { Crypto } from "../../../sync/ports";
import type { Chance } from "./chance";

const TAG_BYTES = 16;
/** Writing to a new array through its `buffer` costs more than the hash. */
const word = new BigUint64Array(1);
const wordBytes = new Uint8Array(word.buffer);

function mark(key: Uint8Array, message: Uint8Array, length: number) {
  const bytes = new Uint8Array(length);
  word[0] = Bun.hash.wyhash(message, Bun.hash.wyhash(key));
  bytes.set(wordBytes);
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
  seal: (_key, _nonce, _data, plain) => {
    const sealed = new Uint8Array(plain.length + TAG_BYTES);
    sealed.set(plain);
    return sealed;
  },
  open: (_key, _nonce, _data, sealed) => sealed.slice(0, -TAG_BYTES),
});
