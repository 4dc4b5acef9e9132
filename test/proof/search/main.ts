/** `bun run search`: the bounds that are too wide for the test suite. */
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

for (const bounds of WIDE) {
  const { states, fault, trace = [] } = search(REAL, bounds);
  console.log([`${JSON.stringify(bounds)}: ${states} states, ${fault ?? "no fault"}`, ...trace].join("\n  "));
  if (fault) process.exitCode = 1;
}
