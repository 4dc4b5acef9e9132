/** The `Crypto` port on node:crypto and Bun's hashers: SHA-256, Ed25519, X25519 and AES-256-GCM. */
import {
  createCipheriv,
  createDecipheriv,
  createPrivateKey,
  createPublicKey,
  diffieHellman,
  type KeyObject,
  sign,
  verify,
} from "node:crypto";
import { concat, unhex } from "../../../sync/bytes";
import type { Bytes, Crypto } from "../../../sync/ports";

const TAG_BYTES = 16;
/** The last byte of each curve's object identifier. node:crypto takes raw keys only inside DER. */
const [X25519, ED25519] = ["6e", "70"];

const der = (prefix: string, raw: Uint8Array) => Buffer.concat([unhex(prefix), raw]);
const privateKey = (curve: string, raw: Uint8Array) =>
  createPrivateKey({ key: der(`302e020100300506032b65${curve}04220420`, raw), format: "der", type: "pkcs8" });
const publicKey = (curve: string, raw: Uint8Array) =>
  createPublicKey({ key: der(`302a300506032b65${curve}032100`, raw), format: "der", type: "spki" });
const rawPublic = (key: KeyObject): Bytes =>
  new Uint8Array(createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32));

export const nodeCrypto: Crypto = {
  random: (length) => crypto.getRandomValues(new Uint8Array(length)),
  hash: (data) => Bun.CryptoHasher.hash("sha256", data, "hex"),
  hmac: (key, data) => new Uint8Array(new Bun.CryptoHasher("sha256", key).update(data).digest()),
  signer(seed) {
    const key = privateKey(ED25519, seed);
    return { publicKey: rawPublic(key), sign: (message) => new Uint8Array(sign(null, message, key)) };
  },
  verify: (key, message, signature) => verify(null, message, publicKey(ED25519, key), signature),
  dhPublic: (secret) => rawPublic(privateKey(X25519, secret)),
  dh: (secret, theirs) =>
    new Uint8Array(diffieHellman({ privateKey: privateKey(X25519, secret), publicKey: publicKey(X25519, theirs) })),
  seal(key, nonce, data, plain) {
    const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(data);
    return concat([cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  },
  open(key, nonce, data, sealed) {
    const cipher = createDecipheriv("aes-256-gcm", key, nonce, { authTagLength: TAG_BYTES }).setAAD(data);
    cipher.setAuthTag(sealed.subarray(-TAG_BYTES));
    const plain = cipher.update(sealed.subarray(0, -TAG_BYTES));
    // It checks the tag, and in this mode has no bytes to add.
    cipher.final();
    return new Uint8Array(plain.buffer, plain.byteOffset, plain.length);
  },
};
