/** A pass: the terms on which this device lets another in, and what it remembers of how they meet. */
import * as z from "zod/mini";
import type { DeviceCard } from "../identity";
import { PassTerms } from "./roles";

const DAY_MS = 86_400_000;
export const PASS_IDLE_MS = 7 * DAY_MS;
export const PASS_MAX_MS = 90 * DAY_MS;

const maybe = z.optional;

export const Pass = z.extend(PassTerms, {
  seen: z.number(),
  /** How long it was given for, and so how long a renewal lasts. */
  passMs: maybe(z.number()),
  /** The user paired the two devices with each other only. Unset on a pairing from before groups. */
  only: maybe(z.boolean()),
  /** The listening address that it paired through. */
  via: maybe(z.string()),
  /** Where this device reached it when they paired. */
  url: maybe(z.string()),
  /** The origin that a phone last said its page has. */
  page: maybe(z.string()),
  /** Until then it is dialled with no back-off, because it has yet to hear of a takeover. */
  urgentUntil: maybe(z.number()),
  /** What this device may do there. */
  granted: maybe(PassTerms),
});
export type Pass = z.infer<typeof Pass>;

type Kind = DeviceCard["kind"];

/** Only a phone's pass lapses from disuse. */
export const hasLapsed = ({ expires, seen }: Pick<Pass, "expires" | "seen">, kind: Kind, now: number): boolean =>
  expires !== null && (now >= expires || (kind === "phone" && now - seen >= PASS_IDLE_MS));

/** Only a phone's pass ends without the user giving it a length. */
export function passFor(kind: Kind, now: number, wantedMs?: number): Pick<Pass, "expires" | "passMs"> {
  if (kind !== "phone" && wantedMs === undefined) return { expires: null, passMs: undefined };
  const passMs = Math.min(wantedMs ?? Infinity, PASS_MAX_MS);
  return { expires: now + passMs, passMs };
}
