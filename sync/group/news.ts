/** The `roster` message, with which two linked devices tell each other what they know of devices. */
import * as z from "zod/mini";
import { DeviceCard } from "../identity";
import type { Platform } from "../ports";
import { Hash } from "../record";
import { MAX_DEVICES, type Roster } from "../roster";
import { type GroupRecord, isSignedByAuthor, openRecord, Signed } from "./records";
import { PassTerms } from "./roles";

const MAX_RECORDS = 20 * MAX_DEVICES;
/** Times of visits are rounded down to this, so that they are seldom news. */
const SEEN_STEP_MS = 3_600_000;

export const News = z.object({
  introduced: z.array(DeviceCard).check(z.maxLength(MAX_DEVICES)),
  /** The cards of chat accounts go apart, where a version that cannot parse them does not look. */
  accounts: z.optional(z.array(DeviceCard).check(z.maxLength(MAX_DEVICES))),
  revoked: z.array(Hash).check(z.maxLength(MAX_DEVICES)),
  records: z.array(Signed).check(z.maxLength(MAX_RECORDS)),
  /** When each member whose pass can lapse last visited. */
  seen: z.record(Hash, z.number()),
  yours: PassTerms,
});
export type News = z.infer<typeof News>;

/** A device that is paired with this one alone is sent none of the group's records. */
export function newsFor(roster: Roster, peer: string): News | undefined {
  const yours = PassTerms.safeParse(roster.allowed[peer]).data;
  if (!yours) return undefined;
  const visits = Object.entries(roster.allowed).flatMap(([key, { member, expires, seen }]) =>
    yours.member && member && expires !== null ? [[key, seen - (seen % SEEN_STEP_MS)]] : [],
  );
  const cards = Object.values(roster.introduced);
  return {
    introduced: cards.filter(({ kind }) => kind !== "chat"),
    accounts: cards.filter(({ kind }) => kind === "chat"),
    revoked: [...roster.revoked],
    records: yours.member ? roster.group.records.map(({ signed }) => signed) : [],
    seen: Object.fromEntries(visits),
    yours,
  };
}

/**
 * Records prove themselves. Revocations with no record, and visits, are taken on an admin's word, which has no
 * weight in the group if that admin is paired with this device alone.
 */
export async function applyNews(roster: Roster, platform: Platform, peer: string, news: News): Promise<void> {
  const records = news.records.map((signed) => openRecord(platform.crypto, signed));
  if (!roster.may(peer, "link")) return;
  await roster.introduce([...news.introduced, ...(news.accounts ?? [])]);
  if (records.some((record) => widensPairing(roster, platform, peer, record))) await roster.join(peer);
  if (roster.allowed[peer]?.member) await roster.accept(records);
  if (roster.may(peer, "manage")) {
    const { only, member } = roster.allowed[peer] ?? {};
    await roster.revoke(news.revoked.filter((key) => member || !only || !roster.allowed[key]?.member));
    for (const [key, at] of member ? Object.entries(news.seen) : []) {
      const seen = Math.min(at, platform.clock.now());
      if (key !== peer && seen > (roster.allowed[key]?.seen ?? Infinity)) await roster.amend(key, { seen });
    }
  }
  await roster.amend(peer, { granted: news.yours });
}

/**
 * Whether the user has had an admin from before groups admit this device, with `baton group`. A computer that has a
 * group of its own waits for the user's word here too, since joining would let that admin into the rest of it.
 */
function widensPairing(roster: Roster, { crypto }: Platform, peer: string, record: GroupRecord): boolean {
  const pass = roster.allowed[peer];
  if (!pass || pass.member || pass.only || !roster.may(peer, "manage")) return false;
  if (roster.self.kind === "computer" && roster.members.length > 0) return false;
  const admitsUs = record.kind === "admit" && record.by === peer && record.device === roster.self.key;
  return admitsUs && isSignedByAuthor(crypto, record);
}
