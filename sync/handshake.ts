/** From an open socket to a link: who is there, and may they come in? */
import * as z from "zod/mini";
import { hex, text, unhex, utf8 } from "./bytes";
import { Address, Signed } from "./group/records";
import { PassTerms } from "./group/roles";
import { DeviceCard, type Identity, isGenuine } from "./identity";
import { initiate, type Party, respond, type Session } from "./noise";
import type { Platform, Socket } from "./ports";
import { Hash } from "./record";
import { Refusal } from "./refusal";

/** Raised only by a release that adds a kind of record, or a field, that an earlier one must not ignore. */
export const PROTOCOL_VERSION = 3;
export const HANDSHAKE_MS = 5000;
/** The most that an unauthenticated caller can make this device read at once. */
export const MAX_HANDSHAKE_BYTES = 2048;

const maybe = z.optional;

const Hello = z.object({
  version: z.number(),
  card: DeviceCard,
  secret: maybe(z.string()),
  /** The record that admitted the caller to its group. */
  proof: maybe(Signed),
  /** The caller is a computer in another group. */
  hasGroup: maybe(z.boolean()),
  /** The caller is a page with no pairing yet, which can as well be opened at another address. */
  isNewPage: maybe(z.boolean()),
});
export type Hello = z.infer<typeof Hello>;

const Rejection = z.enum(["invitation", "unpaired", "revoked", "expired", "version", "self", "elsewhere"]);
export type Rejection = z.infer<typeof Rejection>;

const Welcome = z.object({
  card: DeviceCard,
  verdict: z.union([PassTerms, Rejection]),
  /** The invitation was to the group, and not to this device alone. */
  admitted: maybe(z.boolean()),
  /** The member that passed the caller on. */
  through: maybe(Hash),
  /** With `elsewhere`: the address of the group's page. */
  page: maybe(Address),
});
export type Welcome = Omit<z.infer<typeof Welcome>, "card">;

/** The group's page is at another address, where the same link works. */
export class Elsewhere extends Refusal {
  constructor(readonly page: string) {
    super(`Open that link at ${page}.`, "elsewhere");
  }
}

const REASONS: Record<Rejection, (host: string) => string> = {
  invitation: (host) => `That link is wrong, used or more than 5 minutes old. Run \`baton pair\` on ${host} again.`,
  unpaired: (host) => `${host} is no longer paired with this device. Run \`baton pair\` there.`,
  revoked: (host) => `${host} has revoked this device. Run \`baton pair\` there to pair again.`,
  expired: (host) => `This device's pass on ${host} has expired. Run \`baton confirm\` there to renew it.`,
  version: (host) => `${host} runs a different version of baton. Upgrade both devices.`,
  self: () => "That link is this device's own. Open it on the other device.",
  elsewhere: (host) => `${host} does not serve the phone's page.`,
};

export interface Handshake {
  peer: DeviceCard;
  session: Session;
  /** Hands over frames that arrived early, once the socket has its lasting handlers. */
  resume(): void;
}

function partyOn(socket: Socket, platform: Platform, self: Identity) {
  const frames: Uint8Array[] = [];
  let closed = false;
  let arrival = Promise.withResolvers<void>();
  socket.onFrame = (frame) => {
    frames.push(frame);
    arrival.resolve();
  };
  const onClose = () => {
    closed = true;
    arrival.resolve();
  };
  socket.onClose = onClose;
  const cancel = platform.clock.after(HANDSHAKE_MS, onClose);
  const party: Party = {
    crypto: platform.crypto,
    prologue: utf8("baton"),
    secret: self.dhSecret,
    send: (frame) => socket.send(frame),
    async next() {
      if (frames.length === 0 && !closed) await arrival.promise;
      arrival = Promise.withResolvers();
      const frame = frames.shift();
      if (!frame) throw new Refusal("The other side ended the handshake.", "handshake");
      if (frame.length > MAX_HANDSHAKE_BYTES) throw new Refusal("A handshake frame is too large.", "handshake");
      return frame;
    },
  };
  const resume = () => {
    for (const frame of frames) socket.onFrame(frame);
    if (closed) socket.onClose();
  };
  return { party, resume, cancel };
}

async function runHandshake<T>(
  socket: Socket,
  platform: Platform,
  self: Identity,
  steps: (party: Party) => Promise<T>,
) {
  const { party, resume, cancel } = partyOn(socket, platform, self);
  try {
    return { ...(await steps(party)), resume };
  } catch (error) {
    socket.onFrame = () => undefined;
    socket.close();
    throw error;
  } finally {
    cancel();
  }
}

function requireHolder(platform: Platform, card: DeviceCard, dh: string): void {
  if (card.dh !== dh || !isGenuine(platform.crypto, card)) throw new Refusal("A device's card is forged.", "handshake");
}

/** The dialling side. When turned away, throws a refusal whose code is the `Rejection` reason. */
export function initiateHandshake(
  socket: Socket,
  platform: Platform,
  self: Identity,
  { dh, secret, proof, hasGroup, isNewPage }: { dh: string } & Omit<Hello, "version" | "card">,
): Promise<Handshake & { terms: PassTerms } & Pick<Welcome, "admitted" | "through">> {
  return runHandshake(socket, platform, self, async (party) => {
    const hello: Hello = { version: PROTOCOL_VERSION, card: self.card, secret, proof, hasGroup, isNewPage };
    const session = await initiate(party, unhex(dh), utf8(JSON.stringify(hello)));
    const { card, verdict, page, ...pairing } = Welcome.parse(
      JSON.parse(text(session.receive.open(await party.next()))),
    );
    requireHolder(platform, card, dh);
    if (verdict === "elsewhere" && page && isNewPage) throw new Elsewhere(page);
    if (typeof verdict === "string") throw new Refusal(REASONS[verdict](card.name), verdict);
    return { peer: card, session, terms: verdict, ...pairing };
  });
}

/** The listening side. `authorize` hears only from a device that has proved it holds its card's keys. */
export function acceptHandshake(
  socket: Socket,
  platform: Platform,
  self: Identity,
  authorize: (hello: Hello) => Promise<Welcome>,
): Promise<Handshake> {
  return runHandshake(socket, platform, self, async (party) => {
    const session = await respond(party);
    const hello = Hello.parse(JSON.parse(text(session.payload)));
    requireHolder(platform, hello.card, hex(session.initiator));
    const welcome = await authorize(hello);
    const { verdict } = welcome;
    socket.send(session.send.seal(utf8(JSON.stringify({ card: self.card, ...welcome }))));
    if (typeof verdict === "string") throw new Refusal(`${hello.card.name} was turned away: ${verdict}`, verdict);
    return { peer: hello.card, session };
  });
}
