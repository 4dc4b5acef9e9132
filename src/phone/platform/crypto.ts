/** The `Crypto` port in pure JavaScript: plain HTTP has no `crypto.subtle`, and the link needs synchronous calls. */
import { gcm } from "@noble/ciphers/aes.js";
import { ed25519, x25519 } from "@noble/curves/ed25519.js";
import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { randomBytes } from "@noble/hashes/utils.js";
import { hex, utf8 } from "../../../sync/bytes";
import type { Crypto } from "../../../sync/ports";

// The table of multiples is built at each start, and one of the default size takes longer than the rest of the handshake.
ed25519.Point.BASE.precompute(4);

export const nobleCrypto: Crypto = {
  random: (length) => randomBytes(length),
  hash: (data) => hex(sha256(typeof data === "string" ? utf8(data) : data)),
  hmac: (key, data) => hmac(sha256, key, data),
  signer: (seed) => ({ publicKey: ed25519.getPublicKey(seed), sign: (message) => ed25519.sign(message, seed) }),
  verify: (publicKey, message, signature) => ed25519.verify(signature, message, publicKey, { zip215: false }),
  dhPublic: (secret) => x25519.getPublicKey(secret),
  dh: (secret, publicKey) => x25519.getSharedSecret(secret, publicKey),
  seal: (key, nonce, data, plain) => gcm(key, nonce, data).encrypt(plain),
  open: (key, nonce, data, sealed) => gcm(key, nonce, data).decrypt(sealed),
};
