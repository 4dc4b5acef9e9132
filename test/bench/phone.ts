/** How a 10,000-step task opens and scrolls on the phone page. Run: bun test/bench/phone.ts */
import { writeLongTask } from "../support/long-task";
import { pairPhone } from "../support/phone";
import { until, world } from "../support/world";

const STEPS = 10_000;
const ROUNDS = 5;
const percentile = (values: number[], share: number) =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? Number.NaN);

await using w = await world();
const laptop = w.device("laptop");
await writeLongTask(laptop, "A long haul", STEPS);
await using phone = await pairPhone(w, laptop);
const { page } = phone;
const paired = performance.now();
await phone.sees("A long haul");
console.log(`first sync: ${Math.round(performance.now() - paired)} ms`);
await until(async () => (await phone.stored()).includes("needsUser"));
const devtools = await page.context().newCDPSession(page);

for (const rate of [1, 4]) {
  await devtools.send("Emulation.setCPUThrottlingRate", { rate });
  const openings: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    // A new page, so that the task is read from IndexedDB and folded again.
    await page.goto(phone.origin);
    await phone.sees("Connected to laptop");
    openings.push(
      await page.evaluate(async () => {
        const start = performance.now();
        document.querySelector<HTMLElement>("a.task")?.click();
        while (!document.querySelector(".step")) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() - start;
      }),
    );
  }
  const frames = await page.evaluate(async () => {
    const gaps: number[] = [];
    for (let last = await new Promise<number>(requestAnimationFrame); gaps.length < 300; ) {
      document.querySelector(".scroller")?.scrollBy(0, -50);
      const now = await new Promise<number>(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps;
  });
  console.log(
    `CPU slowed ${rate}x: opens in ${percentile(openings, 0.5)} ms (median of ${ROUNDS}); ` +
      `a frame at 3,000 px/s takes ${percentile(frames, 0.5)} ms, ${percentile(frames, 0.95)} ms at the 95th percentile`,
  );
}
