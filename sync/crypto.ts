/** The cryptographic primitives that a platform supplies: node:crypto in the daemon, @noble on the phone. */
import type { Bytes } from "./bytes";

export interface Signer {
  publicKey: Bytes;
  sign(message: Uint8Array): Bytes;
}

export interface Crypto {
  random(length: number): Bytes;
  /** SHA-256 in hex. Text is hashed as UTF-8. */
  hash(data: string | Uint8Array): string;
  hmac(key: Uint8Array, data: Uint8Array): Bytes;
  /** Ed25519, from a 32-byte seed. */
  signer(seed: Uint8Array): Signer;
  verify(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean;
  /** X25519. `dh` throws on a point of low order. */
  dhPublic(secret: Uint8Array): Bytes;
  dh(secret: Uint8Array, publicKey: Uint8Array): Bytes;
  /** AES-256-GCM with the tag appended. `open` throws on a forgery. */
  seal(key: Uint8Array, nonce: Uint8Array, data: Uint8Array, plain: Uint8Array): Bytes;
  open(key: Uint8Array, nonce: Uint8Array, data: Uint8Array, sealed: Uint8Array): Bytes;
}
