import { expect, test } from "bun:test";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { hex, unhex } from "../../sync/bytes";
import { initiate, type Party, respond } from "../../sync/noise";

/** Noise_XK_25519_AESGCM_SHA256, from vectors/cacophony.txt in github.com/haskell-cryptography/cacophony. */
const VECTOR = {
  prologue: "4a6f686e2047616c74",
  initiator: {
    secret: "e61ef9919cde45dd5f82166404bd08e38bceb5dfdfded0a34c8df7ed542214d1",
    ephemeral: "893e28b9dc6ca8d611ab664754b8ceb7bac5117349a4439a6b0569da977c464a",
  },
  responder: {
    secret: "4a3acbfdb163dec651dfa3194dece676d437029c62a408b4c5ea9114246e4893",
    ephemeral: "bbdb4cdbd309f1a1f2e1456967fe288cadd6f712d65dc7b7793d5e63da6b375b",
  },
  responderPublic: "31e0303fd6418d2f8c0e78b91f22e8caed0fbe48656dcf4767e4834f701b8f62",
  payloads: [
    "4c756477696720766f6e204d69736573",
    "4d757272617920526f746862617264",
    "462e20412e20486179656b",
    "4361726c204d656e676572",
    "4a65616e2d426170746973746520536179",
    "457567656e2042f6686d20766f6e2042617765726b",
  ],
  ciphertexts: [
    "ca35def5ae56cec33dc2036731ab14896bc4c75dbb07a61f879f8e3afa4c7944e11634ba393ac9f93896f767741fe7297c64b52a95b20bc07a8c5983eb100a5e",
    "95ebc60d2b1fa672c1f46a8aa265ef51bfe38e7ccb39ec5be34069f144808843aabea6c8883a5a6de7804420322c70994289ffe724df10411be50430b113da",
    "99e0eed98437100ab575e5aa157f20ae23f024a43c58628646991c47e81e64af9c46165872069c5794e99a6d116142986f3b803df2a6c12f39702f669d5d7818511d6b41218f19cea974ea",
    "c0502067840ee81f03a76badcc8c4264847069452a9f7531d74f68",
    "e2ce8208bd0c04c6ad779ae52b429d8cb6128a245297857e2c593576c75098b071",
    "5b75e02c3584b6b202de94cc05d6063970c9da7e67283c258820381207706cd767b5b1152d",
  ],
} as const;
const { payloads, ciphertexts } = VECTOR;

function party(keys: { secret: string; ephemeral: string }, opening: string, hears: string[]) {
  const said: string[] = [];
  const self: Party = {
    crypto: { ...crypto, random: () => unhex(keys.ephemeral) },
    prologue: unhex(VECTOR.prologue),
    secret: unhex(keys.secret),
    opening: unhex(opening),
    send: (frame) => void said.push(hex(frame)),
    next: async () => unhex(hears.shift() ?? ""),
  };
  return { self, said };
}

test("the initiator matches the published vector", async () => {
  const { self, said } = party(VECTOR.initiator, payloads[0], [ciphertexts[1]]);
  const session = await initiate(self, unhex(VECTOR.responderPublic), unhex(payloads[2]));
  expect(said).toEqual([ciphertexts[0], ciphertexts[2]]);
  expect(hex(session.receive.open(unhex(ciphertexts[3])))).toBe(payloads[3]);
  expect(hex(session.send.seal(unhex(payloads[4])))).toBe(ciphertexts[4]);
  expect(hex(session.receive.open(unhex(ciphertexts[5])))).toBe(payloads[5]);
});

test("the responder matches the published vector", async () => {
  const { self, said } = party(VECTOR.responder, payloads[1], [ciphertexts[0], ciphertexts[2]]);
  const session = await respond(self);
  expect(said).toEqual([ciphertexts[1]]);
  expect(hex(session.payload)).toBe(payloads[2]);
  expect(session.initiator).toEqual(crypto.dhPublic(unhex(VECTOR.initiator.secret)));
  expect(hex(session.send.seal(unhex(payloads[3])))).toBe(ciphertexts[3]);
  expect(hex(session.receive.open(unhex(ciphertexts[4])))).toBe(payloads[4]);
  expect(hex(session.send.seal(unhex(payloads[5])))).toBe(ciphertexts[5]);
});

test("a handshake with any one byte changed fails", async () => {
  const whole = unhex(ciphertexts[0] + ciphertexts[2]);
  for (let at = 0; at < whole.length; at++) {
    const changed = hex(whole.map((byte, index) => (index === at ? byte ^ 1 : byte)));
    const split = ciphertexts[0].length;
    const { self } = party(VECTOR.responder, payloads[1], [changed.slice(0, split), changed.slice(split)]);
    await expect(respond(self)).rejects.toThrow();
  }
});
