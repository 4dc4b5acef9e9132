/**
 * Noise_XK_25519_AESGCM_SHA256, as in revision 34 of the Noise Protocol Framework.
 *
 *     <- s        known from the pairing link
 *     -> e, es
 *     <- e, ee
 *     -> s, se
 */
import { concat, unhex, utf8 } from "./bytes";
import type { Bytes, Crypto } from "./ports";

export const MAX_FRAME_BYTES = 65_535;
export const TAG_BYTES = 16;
const KEY_BYTES = 32;
const NOTHING = new Uint8Array();

export class Cipher {
  private count = 0n;

  constructor(
    private readonly crypto: Crypto,
    private readonly key: Uint8Array,
  ) {}

  seal(plain: Uint8Array, data: Uint8Array = NOTHING): Bytes {
    return this.crypto.seal(this.key, this.nonce(), data, plain);
  }

  open(sealed: Uint8Array, data: Uint8Array = NOTHING): Bytes {
    return this.crypto.open(this.key, this.nonce(), data, sealed);
  }

  private nonce(): Uint8Array {
    const nonce = new Uint8Array(12);
    new DataView(nonce.buffer).setBigUint64(4, this.count++);
    return nonce;
  }
}

export interface Session {
  send: Cipher;
  receive: Cipher;
}

/** The specification's SymmetricState. */
class SymmetricState {
  private digest = new Uint8Array(KEY_BYTES);
  private chain: Uint8Array;
  private cipher: Cipher | undefined;

  constructor(
    private readonly crypto: Crypto,
    prologue: Uint8Array,
    responder: Uint8Array,
  ) {
    this.digest.set(utf8("Noise_XK_25519_AESGCM_SHA256"));
    this.chain = this.digest;
    this.mixHash(prologue);
    this.mixHash(responder);
  }

  mixHash(data: Uint8Array): Uint8Array {
    this.digest = unhex(this.crypto.hash(concat([this.digest, data])));
    return data;
  }

  mixKey(secret: Uint8Array, publicKey: Uint8Array): void {
    const [chain, key] = this.derive(this.crypto.dh(secret, publicKey));
    this.chain = chain;
    this.cipher = new Cipher(this.crypto, key);
  }

  seal(plain: Uint8Array): Uint8Array {
    return this.mixHash(this.keyed().seal(plain, this.digest));
  }

  open(sealed: Uint8Array): Bytes {
    const plain = this.keyed().open(sealed, this.digest);
    this.mixHash(sealed);
    return plain;
  }

  split(): [Cipher, Cipher] {
    const [first, second] = this.derive(NOTHING);
    return [new Cipher(this.crypto, first), new Cipher(this.crypto, second)];
  }

  private keyed(): Cipher {
    if (!this.cipher) throw new Error("XK encrypts nothing before its first key exchange");
    return this.cipher;
  }

  private derive(input: Uint8Array): [Bytes, Bytes] {
    const key = this.crypto.hmac(this.chain, input);
    const first = this.crypto.hmac(key, Uint8Array.of(1));
    return [first, this.crypto.hmac(key, concat([first, Uint8Array.of(2)]))];
  }
}

export interface Party {
  crypto: Crypto;
  prologue: Uint8Array;
  secret: Uint8Array;
  /** The payload of this side's first message. baton sends none; the published test vectors do. */
  opening?: Uint8Array;
  send(frame: Bytes): void;
  next(): Promise<Uint8Array>;
}

/** `payload` travels in the third message: forward-secret, and readable by `responder` alone. */
export async function initiate(party: Party, responder: Uint8Array, payload: Uint8Array): Promise<Session> {
  const { crypto, secret } = party;
  const state = new SymmetricState(crypto, party.prologue, responder);
  const ephemeral = crypto.random(KEY_BYTES);
  const ours = state.mixHash(crypto.dhPublic(ephemeral));
  state.mixKey(ephemeral, responder);
  party.send(concat([ours, state.seal(party.opening ?? NOTHING)]));

  const theirs = readEphemeral(state, await party.next(), ephemeral);
  const identity = state.seal(crypto.dhPublic(secret));
  state.mixKey(secret, theirs);
  party.send(concat([identity, state.seal(payload)]));
  const [send, receive] = state.split();
  return { send, receive };
}

export async function respond(party: Party): Promise<Session & { initiator: Bytes; payload: Bytes }> {
  const { crypto, secret } = party;
  const first = await party.next();
  const state = new SymmetricState(crypto, party.prologue, crypto.dhPublic(secret));
  const theirs = readEphemeral(state, first, secret);

  const ephemeral = crypto.random(KEY_BYTES);
  const ours = state.mixHash(crypto.dhPublic(ephemeral));
  state.mixKey(ephemeral, theirs);
  party.send(concat([ours, state.seal(party.opening ?? NOTHING)]));

  const third = await party.next();
  const initiator = state.open(third.subarray(0, KEY_BYTES + TAG_BYTES));
  state.mixKey(ephemeral, initiator);
  const payload = state.open(third.subarray(KEY_BYTES + TAG_BYTES));
  const [receive, send] = state.split();
  return { send, receive, initiator, payload };
}

function readEphemeral(state: SymmetricState, message: Uint8Array, secret: Uint8Array): Uint8Array {
  const theirs = state.mixHash(message.subarray(0, KEY_BYTES));
  state.mixKey(secret, theirs);
  state.open(message.subarray(KEY_BYTES));
  return theirs;
}
