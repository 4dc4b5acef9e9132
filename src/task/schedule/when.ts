/** Reads a time as people write it: "in an hour", "tomorrow at 9", "every weekday at 9:30", or a cron pattern. */
import { messageOf, Refusal } from "../../../sync/refusal";
import { WHEN_FORMS } from "../messages/schedules";
import { oneLine } from "../plain";
import { cronOf, nextDue, type When } from "./calendar";

export const MIN_INTERVAL_MS = 60_000;
const MAX_AHEAD_YEARS = 10;
const MAX_AHEAD_MS = MAX_AHEAD_YEARS * 366 * 86_400_000;
const MAX_WHEN_CHARS = 200;

const DAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const DAY_GROUPS = new Map([
  ["day", [0, 1, 2, 3, 4, 5, 6]],
  ["daily", [0, 1, 2, 3, 4, 5, 6]],
  ["weekday", [1, 2, 3, 4, 5]],
  ["weekend", [0, 6]],
]);
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const SPAN =
  /(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z])/g;

const usage = (message: string) => new Refusal(message, "usage");
const itemsOf = (list: string): string[] => list.split(/ ?, ?(?:and )?| and /);

function durationMs(text: string): number | undefined {
  const counted = text.replace(/^half an? /, "0.5 ").replace(/^(?:an? |one |(?=[a-z]{3}))/, "1 ");
  if (!/^( |,|and)*$/.test(counted.replace(SPAN, ""))) return undefined;
  const spans = [...counted.matchAll(SPAN)].map(
    ([, count, unit = ""]) => Number(count) * (UNIT_MS[unit.charAt(0)] ?? 0),
  );
  return Math.round(spans.reduce((sum, ms) => sum + ms, 0) / 1000) * 1000 || undefined;
}

function timeOf(text: string): { hour: number; minute: number } | undefined {
  const named = text.replace(/^noon$/, "12:00").replace(/^midnight$/, "0:00");
  const [, hours, minutes = "0", half] = /^(\d\d?)(?::([0-5]\d)(?::00)?)? ?([ap]m)?$/.exec(named) ?? [];
  const hour = Number(hours);
  if (!(half ? hour >= 1 && hour <= 12 : hour <= 23)) return undefined;
  return { hour: half ? (hour % 12) + (half === "pm" ? 12 : 0) : hour, minute: Number(minutes) };
}

const weekdayOf = (word: string): number => (word.length < 3 ? -1 : DAYS.findIndex((day) => day.startsWith(word)));

/** The three last fields of a cron pattern. */
function dayFields(text: string): string | undefined {
  const [, date] = /^month(?:ly)? on (?:the |day )?(last|\d\d?)(?:st|nd|rd|th| day)?$/.exec(text) ?? [];
  if (date) return `${date === "last" ? "L" : Number(date)} * *`;
  const words = itemsOf(text.replace(/^week(?:ly)? on /, "")).map((word) => word.replace(/s$/, ""));
  const days = new Set(words.flatMap((word) => DAY_GROUPS.get(word) ?? weekdayOf(word)));
  return days.has(-1) ? undefined : `* * ${days.size === 7 ? "*" : [...days].sort().join()}`;
}

function recurring(text: string, zone: string, now: number): When | undefined {
  const [, isEvery, days = "", at] = /^(every |each )?(.*?)(?: at (.+))?$/.exec(text) ?? [];
  // "friday at 9" is one Friday, and "fridays at 9" is all of them.
  if (!isEvery && !/^(hourly|daily|weekly|monthly)\b|(day|end)s$/.test(days)) return undefined;
  const fields = dayFields(days);
  if (at === undefined) {
    if (fields) throw usage(`Say at what time, as in "${text} at 9".`);
    const ms = durationMs(days.replace(/^hourly$/, "hour"));
    if (ms && ms < MIN_INTERVAL_MS) throw usage("A schedule can be due at most once a minute.");
    return ms ? { is: "interval", from: now, ms } : undefined;
  }
  const times = itemsOf(at).map(timeOf);
  if (!fields || !times.every((time) => time !== undefined)) return undefined;
  if (new Set(times.map(({ minute }) => minute)).size > 1)
    throw usage("The times of one schedule must have the same minutes. Make a schedule for each.");
  const hours = [...new Set(times.map(({ hour }) => hour))].sort((a, b) => a - b);
  return { is: "cron", pattern: `${times[0]?.minute} ${hours.join()} ${fields}`, zone };
}

function once(text: string, zone: string, now: number): number | undefined {
  if (text.startsWith("in ")) return now + (durationMs(text.slice(3)) ?? Number.NaN) || undefined;
  if (/^\d{4}-.*t\d\d:.*(z|[+-]\d\d:?\d\d)$/.test(text)) return Temporal.Instant.from(text).epochMilliseconds;
  const named = /(?:\b(?:on|next|this) )?\b(today|tomorrow|\d{4}-\d\d-\d\d|(?:sun|mon|tue|wed|thu|fri|sat)[a-z]*)t?/;
  const day = named.exec(text)?.[1];
  const rest = text.replace(named, "").trim();
  const time = timeOf(rest.replace(/^at /, ""));
  if (day && rest === "") throw usage(`Say at what time, as in "${text} at 9".`);
  // A bare number could as well be a count of minutes.
  if (!time || /^\d+$/.test(text)) return undefined;
  const today = Temporal.Instant.fromEpochMilliseconds(now).toZonedDateTimeISO(zone).toPlainDate();
  const on = (date: Temporal.PlainDate) => date.toZonedDateTime({ timeZone: zone, plainTime: time }).epochMilliseconds;
  if (day === "today" || day === "tomorrow") return on(today.add({ days: Number(day === "tomorrow") }));
  if (day && /^\d/.test(day)) return on(Temporal.PlainDate.from(day));
  return Array.from({ length: 8 }, (_, days) => today.add({ days }))
    .slice(Number(/\bnext /.test(text)))
    .filter(({ dayOfWeek }) => !day || dayOfWeek % 7 === weekdayOf(day))
    .map(on)
    .find((at) => at > now);
}

function read(text: string, zone: string, now: number): When | undefined {
  const repeated = recurring(text, zone, now);
  if (repeated) return repeated;
  if (/^(@\w+|[\d*][\d*,/-]*( \S+){4,6})$/.test(text) && !/ at /.test(text))
    return { is: "cron", pattern: text.startsWith("@") ? text : text.toUpperCase(), zone };
  const at = once(text, zone, now);
  return at === undefined ? undefined : { is: "once", at };
}

/** Throws a `Refusal` unless it names a time to come. */
export function parseWhen(phrase: string, zone: string, now: number): When {
  const text = phrase.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
  const quoted = `"${oneLine(phrase, 60)}"`;
  let when: When | undefined;
  try {
    when = text.length > MAX_WHEN_CHARS ? undefined : read(text, zone, Math.ceil(now / 1000) * 1000);
    if (when?.is === "cron") cronOf(when);
  } catch (error) {
    throw error instanceof Refusal
      ? error
      : usage(`${quoted} is not a time: ${messageOf(error).replace(/^Cron\w+: /, "")}`);
  }
  if (!when) throw usage(`${quoted} is not a time that baton can read. Write ${WHEN_FORMS}.`);
  const first = nextDue(when, now);
  if (first === undefined) throw usage(`${quoted} ${when.is === "once" ? "has passed" : "never comes"} in ${zone}.`);
  if (first - now > MAX_AHEAD_MS) throw usage(`${quoted} is over the limit of ${MAX_AHEAD_YEARS} years from now.`);
  return when;
}
