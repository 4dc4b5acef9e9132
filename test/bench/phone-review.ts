/** The phone's two targets, with Chromium's CPU slowed four times: a first sync, and opening a large change. */
import { ok, strictEqual } from "node:assert";
import type { Page } from "playwright-core";
import { writeLongTask } from "../support/long-task";
import { call } from "../support/model";
import { launchPhone, pairPhone } from "../support/phone";
import { world } from "../support/world";
import type { Figures } from "./figures";
import { opening } from "./phone-screens";

const SLOWDOWN = 4;
const TASKS = 10_000;
const FILES = 200;

async function slowDown(page: Page): Promise<void> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Emulation.setCPUThrottlingRate", { rate: SLOWDOWN });
}

/**
 * Until the frame after the task's row is drawn: from opening the pairing link in a new profile, with nothing cached,
 * and from the loaded page's first dial, which pairs it.
 */
export async function phoneFirstNeed(): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("bash", { command: "touch made" }));
  await laptop.asked(await laptop.start("The oldest, and it needs you", { cwd: w.repo() }));
  await laptop.kill();
  await writeLongTask(laptop, "Mend the failing test of the parser", 0, TASKS - 1);
  strictEqual((await laptop.json(["ls"])).length, TASKS);
  const { link } = await laptop.json(["pair"]);
  await using browser = await launchPhone(w.folder());
  const page = await browser.newPage();
  await slowDown(page);
  await page.addInitScript(() => {
    window.WebSocket = new Proxy(WebSocket, {
      construct(Socket, args) {
        if (!("dialledAt" in window)) Object.assign(window, { dialledAt: performance.now() });
        return Reflect.construct(Socket, args);
      },
    });
    const observer = new MutationObserver(() => {
      if (!document.querySelector('[aria-label="Needs you"] a.task')) return;
      observer.disconnect();
      requestAnimationFrame(() => Object.assign(window, { shownAt: performance.now() }));
    });
    observer.observe(document, { childList: true, subtree: true });
  });
  await page.goto(link, { waitUntil: "commit" });
  const shown = await page.waitForFunction(() => Reflect.get(window, "shownAt"), undefined, {
    polling: 1000,
    timeout: 300_000,
  });
  const shownAt = Number(await shown.jsonValue());
  const label = `a new phone shows what needs you, of ${TASKS.toLocaleString("en")} tasks`;
  return {
    [`${label}: from opening the link, ms`]: shownAt,
    [`${label}: from the start of pairing, ms`]:
      shownAt - (await page.evaluate(() => Reflect.get(window, "dialledAt"))),
  };
}

export async function phoneChanges(): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  const source = (file: number) =>
    Array.from(
      { length: 200 },
      (_, line) => `export const ${line % 50 ? "other" : "oldName"}${line} = compute(${file}, ${line});\n`,
    ).join("");
  const cwd = w.repo(Object.fromEntries(Array.from({ length: FILES }, (_, n) => [`src/module-${n}.ts`, source(n)])));
  w.model.script(call("bash", { command: "sed -i s/oldName/newName/ src/*" }), "Renamed.");
  await laptop.ok(["run", "Rename", "--auto"], { cwd });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("Rename");
  await phone.sees(`Changes (${FILES})`);
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  await slowDown(page);
  const list = await opening(page, "a.review-changes", ".changed-file");
  await phone.sees(`${FILES} files`);
  const file = await opening(page, ".changed-file summary", ".lines mark");
  ok((await page.locator("mark").count()) === 8, "the changed words were not marked");
  return { [`a change of ${FILES} files opens, ms`]: list, "one of its files opens, ms": file };
}
