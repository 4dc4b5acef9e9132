import { expect, test } from "bun:test";
import { createPatch } from "diff";
import * as fc from "fast-check";
import { diffCounts, diffLines, markedWords } from "../../src/task/view/diff-lines";

const marks = (old: string, now: string) =>
  diffLines(createPatch("a", old, now)).map((line) =>
    markedWords(line).flatMap(({ text, isChanged }) => (isChanged ? text : [])),
  );

test("only the words that changed are marked, and none in a line that was rewritten", () => {
  expect(marks("const limit = 10;\n", "const limit = 25;\n")).toEqual([["10"], ["25"]]);
  expect(marks("one two three\n", "completely different\n")).toEqual([[], []]);
});

test("each line has its number in its own file, whatever it begins with", () => {
  const file = fc.array(fc.constantFrom("a", "b b", "-- c", "++ d", "@@ -1 +1 @@", "", "e\r", "\\ f"), {
    maxLength: 40,
  });
  const check = (old: string[], now: string[]) => {
    const patch = createPatch("a", old.map((line) => `${line}\n`).join(""), now.map((line) => `${line}\n`).join(""));
    const lines = diffLines(patch).filter(({ kind }) => kind !== "hunk");
    for (const line of lines) {
      expect(line.text).toBe((line.kind === "removed" ? old : now)[line.number - 1]);
      expect(
        markedWords(line)
          .map(({ text }) => text)
          .join(""),
      ).toBe(line.text);
    }
    const { added, removed } = diffCounts(patch);
    expect([added - removed, added]).toEqual([
      now.length - old.length,
      lines.filter(({ kind }) => kind === "added").length,
    ]);
  };
  fc.assert(fc.property(file, file, check), { seed: 1 });
});
