import { expect, test } from "bun:test";
import { memoize } from "../../sync/memoize";
import { Signal, until } from "../../sync/signal";
import { Simulation } from "../support/peers";

test("callers share one attempt, a failure is forgotten, and a success is kept", async () => {
  let attempts = 0;
  const load = memoize(async () => (++attempts === 1 ? Promise.reject(new Error("once")) : attempts));
  expect((await Promise.allSettled([load(), load()])).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect([await load(), await load()]).toEqual([2, 2]);
});

test("a wait ends with the first result, even false, and stops listening", async () => {
  const [a, b] = [new Signal(), new Signal()];
  const results = [undefined, undefined, false];
  const waiting = until([a, b], () => results.shift());
  a.emit();
  b.emit();
  expect(await waiting).toBe(false);
  expect([...a.emit(), ...b.emit()]).toEqual([]);
});

test("a wait that times out gives undefined, and stops listening", async () => {
  const [sim, signal] = [new Simulation(), new Signal()];
  expect(await sim.run(until([signal], () => undefined, { clock: sim.clock, ms: 500 }))).toBeUndefined();
  expect(signal.emit()).toEqual([]);
});
