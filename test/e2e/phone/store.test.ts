/** The store's contract, on IndexedDB in Chromium. */
import { afterAll, expect, test } from "bun:test";
import { join } from "node:path";
import { launchPhone } from "../../support/phone";
import { CONTRACT, type Findings } from "../../support/store-contract";
import { folders } from "../../support/tree";

const { outputs } = await Bun.build({
  entrypoints: [join(import.meta.dir, "../../support/store-in-page.ts")],
  format: "iife",
});
const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("A page.") });
afterAll(() => browser.close().then(() => server.stop(true)));
const browser = await launchPhone(folders()());
const page = await browser.newPage();
await page.goto(server.url.href);
await page.evaluate(await outputs[0].text());

test.each(Object.keys(CONTRACT))("IndexedDB: %s", async (clause) => {
  const findings: Findings = JSON.parse(await page.evaluate(`examine(${JSON.stringify(clause)})`));
  expect(findings.map(([seen]) => seen)).toEqual(findings.map(([, expected]) => expected));
});
