/** The three-way merge of a file's lines. */
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { merge } from "../../src/agent/history/merge";

const text = fc.array(fc.constantFrom("a\n", "b\n", "c\r\n", "\n", "d")).map((lines) => lines.join(""));

test("a change on one side, or the same on both, is the result", () => {
  const property = fc.property(text, text, (base, changed) => {
    for (const [ours, theirs] of [
      [base, changed],
      [changed, base],
      [changed, changed],
    ] as const)
      expect(merge(base, ours, theirs)).toEqual({ text: changed, clashes: [] });
  });
  fc.assert(property, { seed: 1 });
});

test("changes with a line between them are both kept", () => {
  const own = (name: string) => fc.array(fc.nat(5)).map((lines) => lines.map((n) => `${name}${n}\n`).join(""));
  const property = fc.property(own("x"), own("x"), own("y"), own("y"), (top, ourTop, end, theirEnd) => {
    const merged = merge(`${top}-\n${end}`, `${ourTop}-\n${end}`, `${top}-\n${theirEnd}`);
    expect(merged).toEqual({ text: `${ourTop}-\n${theirEnd}`, clashes: [] });
  });
  fc.assert(property, { seed: 1 });
});

test("markers follow the file's line ends, and stand on lines of their own", () => {
  expect(merge("a\r\nb", "a\r\nx", "a\r\ny").text).toBe("a\r\n<<<<<<< folder\r\nx\r\n=======\r\ny\r\n>>>>>>> task\r\n");
});
