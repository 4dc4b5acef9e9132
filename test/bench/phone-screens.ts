/** How long each of the phone's screens takes to open, on a small input and on a huge one. */
import { ok } from "node:assert";
import type { Page } from "playwright-core";
import { writeLongTask } from "../support/long-task";
import { call } from "../support/model";
import { pairPhone } from "../support/phone";
import { until, world } from "../support/world";
import type { Figures } from "./figures";

const PATIENCE_MS = 120_000;
const SCROLLED_FRAMES = 120;

/** From a tap on the last `control` until the frame after the one that drew `result`. */
export async function opening(page: Page, control: string, result: string): Promise<number> {
  const target = page.locator(control).last();
  await target.waitFor({ state: "attached", timeout: PATIENCE_MS });
  return target.evaluate(async (element: HTMLElement, selector) => {
    const start = performance.now();
    element.click();
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
  }, result);
}

export const BACK = '[aria-label="Back"]';

async function longTask(steps: number): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  await writeLongTask(laptop, "A long haul", steps);
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await page.locator("a.task .done").waitFor({ timeout: PATIENCE_MS });
  await until(async () => (await phone.stored()).includes('status\\":\\"done'));
  // So that the task is read from IndexedDB and folded again.
  await page.reload();
  const task = await opening(page, "a.task", ".step");
  const frames = await page.evaluate(async (count) => {
    const gaps: number[] = [];
    for (let last = await new Promise<number>(requestAnimationFrame); gaps.length < count; ) {
      document.querySelector(".scroller")?.scrollBy(0, -50);
      const now = await new Promise<number>(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps.sort((a, b) => a - b);
  }, SCROLLED_FRAMES);
  return {
    "the task": task,
    "a frame while scrolling, 95th percentile": frames[Math.floor(SCROLLED_FRAMES * 0.95)],
    Details: await opening(page, '[aria-label="Details"]', ".goal"),
    Recovery: await opening(page, 'a[href$="recovery"]', "summary"),
  };
}

async function longTexts(lines: number): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  const text = (line: (n: number) => string) => Array.from({ length: lines }, (_, n) => line(n)).join("\n");
  const cwd = w.repo({ "big.txt": text((n) => `old line ${n}`) });
  const write = call("write", { path: "big.txt", content: text((n) => `${n % 2 ? "new" : "old"} line ${n}`) });
  w.model.scriptFor("Diff", write);
  w.model.scriptFor("Output", call("bash", { command: "cat big.txt" }), "Printed.");
  w.model.scriptFor(
    "Reply",
    text((n) => `Point **${n}** is about \`code\`.\n`),
  );
  await laptop.asked(await laptop.start("Diff", { cwd }));
  for (const goal of ["Output", "Reply"]) await laptop.ok(["run", "--auto", goal], { cwd });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  const open = (goal: string, result: string) => opening(page, `a.task:has(strong:text-is("${goal}"))`, result);
  await until(async () => (await page.locator("a.task .done").count()) === 2);
  const figures: Figures = { "an ask with the diff": await open("Diff", ".dock .diff") };
  await opening(page, BACK, "a.task");
  figures["a reply"] = await open("Reply", ".markdown");
  await opening(page, BACK, "a.task");
  await open("Output", ".step");
  figures["a step's output"] = await opening(page, ".step > button", ".inside .code");
  await opening(page, '[aria-label="Details"]', ".goal");
  if (await page.locator(".file").count()) figures["its artifact"] = await opening(page, ".file", ".preview .code");
  return figures;
}

async function manyFiles(count: number): Promise<Figures> {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.folder(Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.txt`, `${n}`])));
  w.model.script("Ready.");
  await laptop.ok(["run", "Pack"], { cwd });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.setModel();
  await phone.follow("Pack");
  const figures = { "Choose files": await opening(page, 'button:text("Choose files")', ".picker") };
  ok((await page.getByRole("dialog").innerText()).includes(`of ${count}`), "the files were not listed");
  return figures;
}

export async function phoneScreens(): Promise<Figures> {
  const figures: Figures = {};
  for (const [take, unit, sizes] of [
    [longTask, "steps", [10, 10_000]],
    [longTexts, "lines", [10, 20_000]],
    [manyFiles, "files", [2500, 25_000]],
  ] as const)
    for (const size of sizes)
      for (const [screen, ms] of Object.entries(await take(size)))
        figures[`phone, ${size.toLocaleString("en")} ${unit}: ${screen}, ms`] = ms;
  return figures;
}
