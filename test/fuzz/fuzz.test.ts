import { expect, test } from "bun:test";
import { fuzz, PARSERS } from "./main";

test.each(PARSERS)("%s: damaged input is taken or refused, within the caps on time and memory", async (name) => {
  expect(await fuzz(name, 150, 1)).toBe("");
});
