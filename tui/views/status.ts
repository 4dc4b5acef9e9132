/** How a status and a length of time look, on every screen. */
import type { Status } from "../../src/task/state";
import type { Style } from "../text";

export const STATUS_STYLE: Record<Status, Style> = {
  running: "accent",
  waiting: "warn",
  queued: "faint",
  moving: "accent",
  paused: "warn",
  stopped: "faint",
  done: "good",
  failed: "bad",
};

export const MINUTE_MS = 60_000;
export const SPINNER_MS = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", MINUTE_MS],
] as const;

export const spinner = (now: number): string => SPINNER.charAt(Math.floor(now / SPINNER_MS) % SPINNER.length);

/** To the minute, so that an idle screen need not be drawn each second. */
export function age(ms: number): string {
  const [unit, size] = UNITS.find(([, each]) => ms >= each) ?? [];
  return size ? `${Math.floor(ms / size)}${unit}` : "<1m";
}

export function elapsed(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds >= 3600) return age(ms);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
