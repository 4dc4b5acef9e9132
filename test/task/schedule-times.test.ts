import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { dueAfter, lastDue, type When } from "../../src/task/schedule/calendar";
import { parseWhen } from "../../src/task/schedule/when";

const ZONE = "America/New_York";
/** A Friday, two days before the clocks go forward. */
const NOW = Date.parse("2027-03-12T10:00:00-05:00");
const [MINUTE, DAY] = [60_000, 86_400_000];

const zoned = (at: number, zone: string) => Temporal.Instant.fromEpochMilliseconds(at).toZonedDateTimeISO(zone);
const times = (phrase: string, most: number, now = NOW) =>
  [...dueAfter(parseWhen(phrase, ZONE, now), now, most)]
    .map((at) => zoned(at, ZONE).toString({ smallestUnit: "minute", timeZoneName: "never" }).slice(5))
    .join(" ");

test.each([
  ["in an hour", "03-12T11:00-05:00"],
  ["in half an hour", "03-12T10:30-05:00"],
  ["In 1h30m", "03-12T11:30-05:00"],
  ["in 2 hours and 5 minutes", "03-12T12:05-05:00"],
  ["in 2 days", "03-14T11:00-04:00"],
  ["at 17:30", "03-12T17:30-05:00"],
  ["９:１５", "03-13T09:15-05:00"],
  ["at 12am", "03-13T00:00-05:00"],
  ["today at noon", "03-12T12:00-05:00"],
  ["tomorrow at 9", "03-13T09:00-05:00"],
  ["at 9pm tomorrow", "03-13T21:00-05:00"],
  ["friday at 4pm", "03-12T16:00-05:00"],
  ["next friday at 4pm", "03-19T16:00-04:00"],
  ["on Fri at 9", "03-19T09:00-04:00"],
  ["2027-04-01 at 9", "04-01T09:00-04:00"],
  ["2027-04-01T09:30", "04-01T09:30-04:00"],
  ["2027-04-01T09:30:00Z", "04-01T05:30-04:00"],
  ["hourly", "03-12T11:00-05:00 03-12T12:00-05:00"],
  ["every 90 minutes", "03-12T11:30-05:00 03-12T13:00-05:00"],
  ["every day at 9", "03-13T09:00-05:00 03-14T09:00-04:00"],
  ["daily at 9 and 5pm", "03-12T17:00-05:00 03-13T09:00-05:00"],
  ["every weekday at 9", "03-15T09:00-04:00 03-16T09:00-04:00"],
  ["weekends at 10:30", "03-13T10:30-05:00 03-14T10:30-04:00"],
  ["mondays at 9", "03-15T09:00-04:00 03-22T09:00-04:00"],
  ["every Tues, thurs and Sunday at 8:05 am", "03-14T08:05-04:00 03-16T08:05-04:00"],
  ["every month on the 1st at 9", "04-01T09:00-04:00 05-01T09:00-04:00"],
  ["monthly on the last day at 18:00", "03-31T18:00-04:00 04-30T18:00-04:00"],
  ["0 3 * * sun", "03-14T03:00-04:00 03-21T03:00-04:00"],
  ["*/20 * * * *", "03-12T10:20-05:00 03-12T10:40-05:00"],
  ["@daily", "03-13T00:00-05:00 03-14T00:00-05:00"],
])("%s", (phrase, expected) => expect(times(phrase, 2)).toBe(expected));

test("a time of day is due once on the days that lack it or have it twice", () => {
  expect(times("every day at 2:30", 3)).toBe("03-13T02:30-05:00 03-14T03:00-04:00 03-15T02:30-04:00");
  const autumn = Date.parse("2027-11-06T12:00:00Z");
  expect(times("every day at 1:30 and 13:30", 3, autumn)).toBe("11-06T13:30-04:00 11-07T01:30-04:00 11-07T13:30-05:00");
});

test.each([
  ["", "not a time that baton can read"],
  ["9", "not a time that baton can read"],
  ["soon", "not a time that baton can read"],
  ["in 0 minutes", "not a time that baton can read"],
  ["in 2 months", "not a time that baton can read"],
  ["every month", "not a time that baton can read"],
  ["every other day at 9", "not a time that baton can read"],
  ["every 2 days at 9", "not a time that baton can read"],
  ["every day at 25", "not a time that baton can read"],
  ["sunset at 9", "not a time that baton can read"],
  ["at 13pm", "not a time that baton can read"],
  ["every day", "Say at what time"],
  ["tomorrow", "Say at what time"],
  ["every 30s", "at most once a minute"],
  ["every day at 9 and 17:30", "same minutes"],
  ["today at 9", "has passed"],
  ["2027-02-30 at 9", "is not a time"],
  ["0 0 30 2 *", "never comes"],
  ["61 * * * *", "minute"],
  ["* * * * * *", "is not a time"],
  ["in 99999 weeks", "over the limit"],
  [`in ${"9".repeat(150)} weeks`, "over the limit"],
])("%j is refused", (phrase, reason) => expect(() => parseWhen(phrase, ZONE, NOW)).toThrow(reason));

/** Worked out with Temporal, which shares no code with croner. */
function dailyOracle(zone: string, hour: number, minute: number, from: number, days: number): number[] {
  const first = zoned(from, zone).toPlainDate();
  return Array.from({ length: days }, (_, day) => {
    const wall = first.add({ days: day }).toPlainDateTime({ hour, minute });
    const earlier = wall.toZonedDateTime(zone, { disambiguation: "earlier" });
    return (earlier.toPlainDateTime().equals(wall) ? earlier : earlier.getTimeZoneTransition("next")).epochMilliseconds;
  }).filter((at) => at > from);
}

test("around each change of the clocks, in any zone, a daily time is due once a day, whenever one looks", () => {
  const zones = [ZONE, "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Africa/Cairo", "Asia/Kathmandu"];
  const cases = fc.record({
    zone: fc.constantFrom(...zones),
    day: fc.integer({ min: 0, max: 700 }),
    hour: fc.constantFrom(0, 1, 2, 3, 9, 23),
    minute: fc.constantFrom(0, 15, 30, 59),
    looks: fc.array(fc.integer({ min: -120, max: 120 }), { minLength: 3, maxLength: 3 }),
  });
  const holds = fc.property(cases, ({ zone, day, hour, minute, looks }) => {
    const change = zoned(NOW + day * DAY, zone).getTimeZoneTransition("next")?.epochMilliseconds ?? NOW + day * DAY;
    const when: When = parseWhen(`every day at ${hour}:${String(minute).padStart(2, "0")}`, zone, NOW);
    const expected = dailyOracle(zone, hour, minute, change - 3 * DAY, 7);
    expect([...dueAfter(when, change - 3 * DAY, expected.length)]).toEqual(expected);
    for (const now of looks.map((minutes) => change + minutes * MINUTE + 1)) {
      expect([...dueAfter(when, now, 1)]).toEqual([expected.find((at) => at > now)]);
      expect(lastDue(when, expected[0], now)).toBe(expected.findLast((at) => at <= now));
    }
  });
  fc.assert(holds, { seed: 22, numRuns: 200 });
});
