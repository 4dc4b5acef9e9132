import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onStage } from "../../fixtures/stage";
import { BINARY } from "../../support/world";

const HOMES = join(import.meta.dir, "../../fixtures/homes");

test.each(readdirSync(HOMES))("the homes in %s open whole, and their tasks go on", async (file) => {
  expect(await onStage("open.ts", BINARY, file)).toBe("");
});

test.each(readdirSync(HOMES))("%s names no folder or account of the machine that wrote it", (file) => {
  const text = Buffer.from(Bun.gunzipSync(readFileSync(join(HOMES, file)))).toString("latin1");
  expect(text).toContain("/home/ann/");
  expect(text.match(/\/(root|opt|Users|home\/(?!ann))\/?[\w.-]+/g)).toBeNull();
  expect(new Set(text.match(/"(account|user)":"\w+"/g))).toEqual(new Set(['"account":"ann"', '"user":"ann"']));
});
