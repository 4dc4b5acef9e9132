import { expect, test } from "bun:test";
import { FrontMatter } from "../../src/agent/instructions/front-matter";
import { filled } from "../../src/host/extensions/template";

test.each([
  ["Do $ARGUMENTS.", "a  b", "Do a  b."],
  ["$1 then $2", "'a b' don't", "a b then don't"],
  ["$0 then $1", "a b", "a then b"],
  ["$ARGUMENTS[1] $ARGUMENTS[0]", "a b", "b a"],
  ["No place.", "a b", "No place.\n\nARGUMENTS: a b"],
  ["$ARGUMENTS costs $1.50, $100 and \\$1 in $HOME as $$", "it", "it costs $1.50, $100 and $1 in $HOME as $$"],
  ["$1 and $2", "$2 $&", "$2 and $&"],
  ["awk '{print $2}'", "", "awk '{print $2}'"],
])("%j with the arguments %j is %j", (text, args, result) => {
  expect(filled({ text }, args)).toBe(result);
});

test("arguments can have names, in Claude Code's way and in Codex's", () => {
  expect(filled({ text: "$to from $from", names: ["from", "to"] }, "a b")).toBe("b from a");
  expect(filled({ text: "$FILE: $WHY $$1 $1", isCodex: true }, 'WHY="too slow" FILE=a.ts')).toBe(
    "a.ts: too slow $1 WHY=too slow",
  );
});

test("front matter is read as people write it, valid YAML or not", () => {
  const matter = new FrontMatter(
    [
      "---",
      "description: >-\n  Two\n  lines",
      "when_to_use: Use it when: you must",
      "argument-hint: [file]",
      "paths:\n- **/*.ts\n- src/*",
      'globs: ["a", "b"]',
      "hooks:\n  Stop:\n    - a: b",
      "user-invocable: No",
      "---",
      "Body\n---\nmore",
    ].join("\n"),
  );
  expect(["description", "when_to_use", "argument-hint", "name"].map((key) => matter.text(key))).toEqual([
    "Two lines",
    "Use it when: you must",
    "[file]",
    undefined,
  ]);
  expect([matter.list("paths", /,/), matter.list("globs", /,/)]).toEqual([
    ["**/*.ts", "src/*"],
    ["a", "b"],
  ]);
  expect([matter.flag("user-invocable"), matter.body]).toEqual([false, "Body\n---\nmore"]);
  expect(new FrontMatter("---\n---\nBody\n---\nmore").body).toBe("Body\n---\nmore");
});
