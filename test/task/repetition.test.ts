/** Telling a run that goes in circles from one that makes progress. */
import { expect, test } from "bun:test";
import { Repetition } from "../../src/task/context/repetition";
import type { Call } from "../../src/task/state";

test("a round of several turns is a loop too; a changing result is none, and waiting counts for little", () => {
  const weightOf = (turns: number, result: (n: number) => string, ms = 0) => {
    const repetition = new Repetition();
    for (let n = 0; n < turns; n++) {
      const step = { id: `${n}`, intent: { at: 0 }, receipt: { at: ms } };
      const calls = [{ id: `c${n}`, name: "bash", arguments: "{}" }];
      const results = [{ text: result(n), failed: false }];
      repetition.add({ is: "turn", id: "", text: `${n}`, calls, results }, [{ step } as Call]);
    }
    return repetition.weight;
  };
  expect(weightOf(12, (n) => `kept as output-${n}.txt`)).toBe(12);
  expect(weightOf(24, (n) => `${n % 2}`)).toBe(12);
  expect(weightOf(36, (n) => `${n % 3}`)).toBe(12);
  expect(weightOf(500, (n) => `${n} ms`)).toBe(1);
  expect(weightOf(31, () => "pending", 5000)).toBe(4);
});
