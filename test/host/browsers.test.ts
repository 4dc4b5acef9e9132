/** The build's check of the phone's scripts against the oldest promised browsers. */
import { expect, test } from "bun:test";
import { checkScripts } from "../../build/browsers";

test.each([
  ["lanes.keys().map((key) => key)", "Iterator.map"],
  ["text.matchAll(word).toArray()", "Iterator.toArray"],
  ["ours.difference(theirs)", ".difference"],
  ["Object.groupBy(tasks, owner)", "Object.groupBy"],
  ["Promise.try(run)", "Promise.try"],
  ["sheet.showPopover()", ".showPopover"],
  ["new DisposableStack()", "DisposableStack"],
  ["/[a--b]/v", "regular expression"],
])("the build refuses %s", (script, named) => {
  expect(() => checkScripts([script])).toThrow(named);
});

test("it takes what they have, what is polyfilled, and a script's own methods", () => {
  checkScripts([
    "[...lanes.keys()].map((key) => key).findLast(Boolean); Object.keys(lanes).map(String)",
    "Map.groupBy(tasks, owner); Promise.withResolvers()",
    "class Range { union() {} } new Range().union()",
  ]);
});
