import { expect, test } from "bun:test";
import { join } from "node:path";
import { world } from "../../support/world";

test("the page on the command line has every command of --help", async () => {
  await using w = await world();
  const help = await w.device("laptop").ok(["--help"]);
  const commands = [...help.matchAll(/^ {2}([a-z]+) \[options\]/gm)].map(([, name]) => name);
  const page = await Bun.file(join(import.meta.dir, "../../../docs/cli.md")).text();
  const prose = page.replace(/^ *```.*?^ *```/gms, "");
  expect(commands).toContain("handoff");
  expect(commands.filter((name) => !new RegExp(`\`(baton )?${name}\\b`).test(prose))).toEqual([]);
});
