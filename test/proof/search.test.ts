import { expect, test } from "bun:test";
import type { Bounds } from "./search/moves";
import { patched, REAL, type Rules } from "./search/rules";
import { type Fault, search } from "./search/search";

test.each<[string, Bounds]>([
  ["a handoff and a hand-back", { handoffs: 2 }],
  ["steps and crashes around a handoff", { handoffs: 1, steps: 2, crashes: 2 }],
  ["a handoff that is declined, called off, stopped or timed out", { handoffs: 1, setbacks: 1 }],
  ["a takeover at any point of a handoff", { handoffs: 1, takeovers: 1 }],
  ["racing takeovers", { takeovers: 2 }],
  ["a revocation at any point of a handoff", { handoffs: 1, revocations: 1 }],
  ["a takeover, a revocation and a running step", { takeovers: 1, revocations: 1, steps: 1, crashes: 1 }],
])("every schedule of %s is safe, and ends with one owner that can go on", (_, bounds) => {
  const { states, rests, ...found } = search(REAL, bounds);
  expect(found).toEqual({});
  expect(states).toBeGreaterThan(100);
  expect(rests).toBeGreaterThan(10);
});

const planted = (mistake: Partial<Rules>) => async () => ({ ...REAL, ...mistake });

const inOwnership = (before: string, after: string) => patched(["ownership.ts", before, after]);

const byEpoch = () =>
  inOwnership(
    "const [ours, theirs] = [a.ownership, b.ownership];",
    `const epoch = (tip) => (tip.parent ? epoch(tip.parent) + Number(/claim|seize/.test(tip.record.kind)) : 0);
     return (epoch(a) - epoch(b) || a.length - b.length || (a.hash < b.hash ? 1 : -1)) > 0;
     $&`,
  );

const byLowestHashAtFork = () =>
  inOwnership(
    "const [ours, theirs] = [a.ownership, b.ownership];",
    `const path = (tip) => (tip.parent ? path(tip.parent) : "") + tip.hash;
     return path(a).startsWith(path(b)) || (!path(b).startsWith(path(a)) && path(a) < path(b));
     $&`,
  );

const noWithdraw = () => inOwnership('return "withdraw";', "return undefined;");

const releaseKeepsPhase = () => inOwnership('return "released";', 'return "offered";');

test.each<[string, Fault, () => Promise<Rules>, Bounds]>([
  [
    "ownership checked before the approval wait",
    "two executors",
    planted({ checksBeforeWaiting: true }),
    { handoffs: 1, steps: 1 },
  ],
  [
    "a command that outlives a crash",
    "two executors",
    planted({ commandsOutliveCrashes: true }),
    { handoffs: 1, steps: 1, crashes: 1 },
  ],
  ["a claim before the files are applied", "wrong files", planted({ claimsBeforeApplying: true }), { handoffs: 1 }],
  ["the head chosen by highest epoch", "runs on after a takeover", byEpoch, { handoffs: 1, takeovers: 1 }],
  [
    "the head chosen by lowest hash at each fork",
    "runs on after a takeover",
    byLowestHashAtFork,
    { takeovers: 1, steps: 1 },
  ],
  [
    "records numbered by their place in the chain",
    "false alarm",
    planted({ numbersByPlace: true }),
    { takeovers: 2, steps: 1 },
  ],
  [
    "voiding a revoked key's records",
    "two executors",
    planted({ revokedRecordsAre: "void" }),
    { handoffs: 1, revocations: 1 },
  ],
  [
    "cutting off a revoked key's records",
    "runs on after a takeover",
    planted({ revokedRecordsAre: "cut off" }),
    { takeovers: 1, revocations: 1 },
  ],
  [
    "refusing a revoked key's records",
    "disagreement",
    planted({ revokedRecordsAre: "refused" }),
    { handoffs: 1, revocations: 1 },
  ],
  [
    "a release sent before it is stored",
    "two executors",
    planted({ sendsBeforeStoring: true }),
    { handoffs: 1, setbacks: 1, crashes: 1 },
  ],
  ["a release that the phase does not follow", "stuck", releaseKeepsPhase, { handoffs: 1 }],
  ["no withdraw", "stuck", noWithdraw, { handoffs: 1, setbacks: 1 }],
])("the search catches %s: %s", async (_, fault, rules, bounds) => {
  expect(search(await rules(), bounds, fault).fault).toBe(fault);
});
