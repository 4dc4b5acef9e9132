import { expect, test } from "bun:test";
import { simulate } from "./simulation/simulate";

const SEEDS = 200;

test(`${SEEDS} seeds keep every rule, and end in agreement once healed`, async () => {
  const seen = new Set<string>();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { failure, tally } = await simulate(seed);
    expect(failure, `bun run simulate --seed ${seed}`).toBeUndefined();
    for (const what of Object.keys(tally)) seen.add(what);
  }
  const moves = ["offer", "accept", "decline", "withdraw", "release", "claim", "seize"];
  expect([...seen]).toContainValues([
    ...moves,
    ...["claim", "intent", "ask", "standby", "release"].map((kind) => `phone ${kind}`),
    "crash",
    "interrupted",
    "resolve",
    "decision",
    "void",
    "stop",
    "suspend",
    "distrust",
    "forwarded",
    "delegate",
    "close",
    ...["begun", "lapsed", "renewed", "released", "ending", "ended"].map((phase) => `lease ${phase}`),
    ...["lapsed", "released", "by a worker"].map((how) => `succession ${how}`),
    "runs again",
  ]);
});

test("a seed tells the same story each time", async () => {
  for (let seed = 1; seed <= 10; seed++) expect((await simulate(seed)).story()).toEqual((await simulate(seed)).story());
});
