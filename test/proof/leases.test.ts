import { expect, test } from "bun:test";
import type { LeaseBounds } from "./search/lease-moves";
import { type LeaseFault, searchLeases } from "./search/leases";
import { patched, REAL, type Rules } from "./search/rules";

test.each<[string, LeaseBounds]>([
  ["renewals around a sleep and a restart of the standby", { renewals: 2, sleeps: 1, restarts: 1 }],
  ["a step, an online step and a release", { renewals: 1, steps: 1, online: 1, releases: 1 }],
  ["a step while the lease is being ended", { renewals: 1, steps: 1, endings: 1, sleeps: 1 }],
  ["a handoff to a third device", { renewals: 1, handoffs: 1, steps: 1 }],
])("under a lease, every schedule of %s is safe", (_, bounds) => {
  const { states, successions, ...found } = searchLeases(REAL, bounds);
  expect(found).toEqual({});
  expect(states).toBeGreaterThan(100);
  expect(successions).toBeGreaterThan(10);
});

const planted = (mistake: Partial<Rules>) => async () => ({ ...REAL, ...mistake });
const inLease = (before: string, after: string) => () => patched(["lease.ts", before, after]);
const inOwnership = (before: string, after: string) => () => patched(["ownership.ts", before, after]);
const whileEnding = () =>
  patched(["lease.ts", ' || lease.phase === "ending"', ""], ["ownership.ts", ' && lease.phase !== "ending"', ""]);
const whileOnOffer = () =>
  patched(["lease.ts", " || state.handoff?.offer", ""], ["ownership.ts", '"ending" && !offer;', '"ending";']);

// biome-ignore format: a table
test.each<[string, LeaseFault, () => Promise<Rules>, LeaseBounds]>([
  ["too small a margin for drift", "two executors", inLease("MARGIN_MS = 7000", "MARGIN_MS = 4000"), {}],
  ["a clock that stands still in a sleep", "two executors", planted({ leaseStandsInSleep: true }), { sleeps: 1 }],
  ["a lease counted from the answer", "two executors", planted({ countsFromAnswer: true }), { renewals: 1 }],
  ["a promise forgotten in a restart", "two executors", planted({ forgetsPromises: true }), { restarts: 1 }],
  ["a takeover while the lease is ending", "two executors", whileEnding, { endings: 1, renewals: 1 }],
  ["a takeover while an offer is open", "two executors", whileOnOffer, { handoffs: 1, renewals: 1 }],
  ["a release that the standby has not heard of", "two executors", inOwnership("!!lease && lease.standby !==", "false && lease.standby !=="), { handoffs: 1 }],
  ["an owner that goes on after releasing its lease", "two executors", inOwnership(' || lease?.phase === "released";', ";"), { releases: 1 }],
  ["a longer chain outranking the standby's", "loses the task", inOwnership("ours.successions !== theirs.successions", "false"), { steps: 1 }],
  ["an online step before the standby holds its intent", "repeats an effect", planted({ startsUnconfirmed: true }), { online: 1 }],
  ["going back past an online step", "repeats an effect", inLease(" && later.every(isConfined)", ""), { online: 1, renewals: 1 }],
  ["going on from a stale copy", "wrong files", inLease("lacksRevert || lacking.some", "lacksRevert && lacking.some"), { online: 1, renewals: 1 }],
])("the search catches %s: %s", async (_, fault, rules, bounds) => {
  expect(searchLeases(await rules(), bounds, fault).fault).toBe(fault);
});
