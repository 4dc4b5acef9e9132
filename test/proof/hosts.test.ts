// Needs: git ps ip nft namespaces sandbox
import { expect, test } from "bun:test";
import { join } from "node:path";
import { runInNamespaces, TRIAL_MS } from "../support/namespaces";

test.concurrent.each([
  ["kill -9 of either side at each step of a handoff", "kills"],
  ["sleep and a partition in mid-handoff", "outages"],
  ["a takeover across a partition, with an approval in flight", "takeover"],
  ["200 handoffs back and forth", "handoffs"],
])(
  "on three hosts each step runs once, on the right files, through %s",
  async (_, trial) => expect(await runInNamespaces(join(import.meta.dir, "hosts/main.ts"), trial)).toBe("passed\n"),
  TRIAL_MS,
);
