/** `bun run search`: the bounds that are too wide for the test suite. */
import type { LeaseBounds } from "./lease-moves";
import { searchLeases } from "./leases";
import type { Bounds } from "./moves";
import { REAL } from "./rules";
import { search } from "./search";

const WIDE: Bounds[] = [
  { handoffs: 2, steps: 1, crashes: 1 },
  { handoffs: 2, revocations: 1 },
  { takeovers: 2, steps: 1 },
  { handoffs: 1, takeovers: 1, revocations: 1 },
  { handoffs: 1, takeovers: 1, steps: 1 },
];

const LEASED: LeaseBounds[] = [
  { renewals: 3, steps: 1, online: 1, sleeps: 1, restarts: 1 },
  { renewals: 2, steps: 2, online: 1, releases: 1 },
  { renewals: 2, steps: 1, handoffs: 1, endings: 1, sleeps: 1 },
];

function report(bounds: object, { states, fault, trace = [] }: { states: number; fault?: string; trace?: string[] }) {
  console.log([`${JSON.stringify(bounds)}: ${states} states, ${fault ?? "no fault"}`, ...trace].join("\n  "));
  if (fault) process.exitCode = 1;
}

for (const bounds of WIDE) report(bounds, search(REAL, bounds));
for (const bounds of LEASED) report(bounds, searchLeases(REAL, bounds));
