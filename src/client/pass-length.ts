/** Parses the value of `--for`, for the command line and for `/pair`. */
import { InvalidArgumentError } from "commander";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const MOST_DAYS = 90;

/** How long a pass lasts, in milliseconds. */
export function passLength(text: string): number {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?)([smhd])$/.exec(text) ?? [];
  const ms = Math.round(Number(count) * (UNIT_MS[unit] ?? 0));
  if (ms > 0 && ms <= MOST_DAYS * 86_400_000) return ms;
  throw new InvalidArgumentError(`Give a time such as 30m, 1h or 7d, of at most ${MOST_DAYS}d.`);
}
