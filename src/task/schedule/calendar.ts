/** When a schedule is due. Times are milliseconds since the epoch, so only a cron pattern needs a time zone. */
import { Cron } from "croner";
import * as z from "zod/mini";

export const When = z.discriminatedUnion("is", [
  z.object({ is: z.literal("once"), at: z.number() }),
  z.object({ is: z.literal("interval"), from: z.number(), ms: z.number() }),
  z.object({ is: z.literal("cron"), pattern: z.string(), zone: z.string() }),
]);
export type When = z.infer<typeof When>;

/**
 * Across a change of daylight saving time it acts as Vixie cron does. A named time of day is due once: at its first
 * occurrence, or at the end of the gap. A pattern with a wildcard in its hour or minute follows real time.
 */
export const cronOf = ({ pattern, zone }: { pattern: string; zone: string }): Cron =>
  new Cron(pattern, { timezone: zone, mode: "5-part", fixedTimeRule: "no-wildcard" });

/** The first `most` due times that are later than `after`, in order. */
export function* dueAfter(when: When, after: number, most: number): Generator<number, undefined> {
  const cron = when.is === "cron" ? cronOf(when) : undefined;
  for (let [at, count] = [after, 0]; count < most; count++) {
    const next =
      when.is === "interval"
        ? when.from + Math.max(1, Math.floor((at - when.from) / when.ms) + 1) * when.ms
        : when.is === "once"
          ? when.at
          : cron?.nextRun(new Date(at))?.getTime();
    if (next === undefined || next <= at) return;
    yield next;
    at = next;
  }
}

export const nextDue = (when: When, after: number): number | undefined => dueAfter(when, after, 1).next().value;

/** The last due time up to `now`, given that `known` is one. A binary search, so a long absence costs little. */
export function lastDue(when: When, known: number, now: number): number {
  let [found, none] = [known, now];
  while (found < none) {
    const middle = Math.floor((found + none) / 2);
    const next = nextDue(when, middle);
    if (next !== undefined && next <= now) found = next;
    else none = middle;
  }
  return found;
}
