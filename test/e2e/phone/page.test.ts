/** The page's size, and how it draws text and long tasks. */
import { expect, test } from "bun:test";
import { buildPage } from "../../../build/phone";
import { writeLongTask } from "../../support/long-task";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { until, world } from "../../support/world";

test("the first load is under 200 KB compressed, and holds none of the code that executes", async () => {
  const { files, later } = await buildPage();
  const first = Object.entries(files).flatMap(([path, { gzip }]) =>
    later.includes(path) ? [] : Buffer.from(gzip, "base64"),
  );
  expect(first.reduce((sum, { length }) => sum + length, 0)).toBeLessThan(200_000);
  const textOf = (gzip: Buffer) => Buffer.from(Bun.gunzipSync(new Uint8Array(gzip))).toString();
  const all = Object.values(files)
    .map(({ gzip }) => textOf(Buffer.from(gzip, "base64")))
    .join();
  for (const text of ["You are baton", "이 휴대폰으로 옮기기"])
    expect([all.includes(text), first.map(textOf).join().includes(text)]).toEqual([true, false]);
});

test.concurrent("hostile text stays text, and a long command scrolls under buttons that stay in view", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const text = [
    '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>',
    `![pixel](${w.model.url}/pixel.png) [click](javascript:window.hacked=1) **bold** &#x202e;spelled`,
  ].join("\n\n");
  const command = ["touch safe\u202etxt.exe", ...Array.from({ length: 199 }, (_, line) => `echo line ${line + 2}`)];
  w.model.script({ text, calls: [{ name: "bash", args: { command: command.join("\n") } }] });
  await laptop.start("<b>Hostile</b> goal", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  const origins = new Set([phone.origin]);
  page.context().on("request", (request) => origins.add(new URL(request.url()).origin));
  await phone.follow("<b>Hostile</b> goal");

  await phone.sees("touch safe<U+202E>txt.exe");
  const reply = page.locator(".markdown");
  await reply.locator("strong").waitFor();
  expect(await reply.textContent()).toContain("<script>window.hacked=1</script>");
  expect(await reply.textContent()).toContain("<U+202E>spelled");
  expect(await reply.locator("strong").textContent()).toBe("bold");
  expect(await page.locator("main :is(img, script, a[href^=javascript])").count()).toBe(0);
  expect(await page.evaluate(() => "hacked" in window)).toBe(false);

  const body = page.locator(".dock .scrollable > div");
  expect(await body.textContent()).toContain("echo line 200");
  expect(await body.evaluate((element) => element.scrollHeight > 4 * element.clientHeight)).toBe(true);
  for (const size of [
    { width: 568, height: 320 },
    { width: 320, height: 568 },
  ]) {
    await page.setViewportSize(size);
    for (const name of ["There is more to approve below", "Allow once", "Allow for this task", "Deny"])
      await until(() => phone.isInView(`button:text-is("${name}")`), name);
    expect((await page.locator(".story").boundingBox())?.height).toBeGreaterThan(100);
  }
  await phone.tap("Fold");
  await until(async () => ((await page.locator(".story").boundingBox())?.height ?? 0) > 380);

  expect([...origins]).toEqual([phone.origin]);
  await phone.open();
  await phone.sees("baton is open in another tab");
});

test.concurrent("a huge diff is all there and coloured only where it is seen, and an upgrade reloads the page", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const content = Array.from({ length: 5000 }, (_, n) => `line ${n + 1}\n`).join("");
  w.model.script(call("write", { path: "big.txt", content }));
  await laptop.start("Write much", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("Write much");
  expect(await page.locator(".dock .diff").textContent()).toContain(content.trimEnd().replaceAll("line", "+line"));
  expect(await page.locator(".added").count()).toBeLessThan(1000);
  await page.locator(".piece").last().scrollIntoViewIfNeeded();
  await page.locator(".added", { hasText: "line 5000" }).waitFor();

  await page.evaluate(async () => {
    await navigator.serviceWorker.ready;
    await caches.open("an earlier version");
    void navigator.serviceWorker.register("/sw.js?next");
  });
  await page.getByRole("heading", { name: "Tasks", exact: true }).waitFor();
  expect(await page.evaluate(() => caches.has("an earlier version"))).toBe(false);
});

test("a long task opens at its end, draws only what is near, and scrolls to its start", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  await writeLongTask(laptop, "A long haul", 1000);
  await using phone = await pairPhone(w, laptop);
  await phone.sees("A long haul");
  await phone.page.reload();
  await phone.follow("A long haul");
  await phone.sees("echo step 1000");
  expect(await phone.page.locator(".step").count()).toBeLessThan(100);
  await phone.page.locator(".scroller").evaluate((element) => element.scrollTo({ top: -element.scrollHeight }));
  await until(async () => {
    await phone.page.locator(".scroller").evaluate((element) => element.scrollTo({ top: -element.scrollHeight }));
    return phone.page.getByText("echo step 1", { exact: true }).count();
  });
  await until(async () => (await phone.page.getByText("echo step 1000").count()) === 0);
});

test.concurrent("the list finds a task, and is where it was after Back", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  await writeLongTask(laptop, "Chore", 0, 40);
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  const rows = page.locator("a.task");
  await until(async () => (await rows.locator(".done").count()) === 40);
  await rows.nth(30).scrollIntoViewIfNeeded();
  const before = await rows.nth(30).boundingBox();
  await rows.nth(30).click();
  await phone.tap("Back");
  expect(await rows.nth(30).boundingBox()).toEqual(before);
  await page.getByLabel("Search tasks").fill("27 CHORE");
  await rows.filter({ hasText: "Chore 27" }).click();
  await phone.tap("Back");
  await until(async () => (await rows.count()) < 10);
  expect(await page.getByLabel("Search tasks").inputValue()).toBe("27 CHORE");
});
