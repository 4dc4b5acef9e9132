import { expect, test } from "bun:test";
import * as fc from "fast-check";
import ignore from "ignore";
import { IgnoreFile } from "../../src/host/workspace/ignore-file";

const joined = (parts: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((all) => all.join(""));

test("the prefilter passes over no path that a rule matches", () => {
  const rule = joined([..."aab./**?! [\\#😀\ufeff", "**", "[ab]", "[!a]", "[a-b]", "\\#", "\\*", "\\ ", "\\a"], 5);
  const name = joined([..."aab.#* [😀"], 3).filter((one) => !/^\.+$/.test(one));
  const property = fc.property(
    rule,
    fc.array(name, { minLength: 1, maxLength: 3 }),
    fc.boolean(),
    (text, names, isFolder) => {
      const path = names.join("/") + (isFolder ? "/" : "");
      const { ignored, unignored } = ignore({ ignorecase: false, allowRelativePaths: true }).add(text).test(path);
      expect(new IgnoreFile(text).match(path)).toBe(ignored || unignored ? ignored : undefined);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 30_000 });
});
