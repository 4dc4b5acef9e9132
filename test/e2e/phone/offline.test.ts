/** The phone with no network, after a crash, and in a second tab. */
import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, hang } from "../../support/model";
import { PLAIN_HOST, pairPhone } from "../../support/phone";
import { browser, service } from "../../support/push";
import { certificate } from "../../support/tls";
import { until, world } from "../../support/world";

test.concurrent("what was done offline survives closing the browser, and arrives once and in order", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("write", { path: "a.txt", content: "a" }), hang("Thinking it over"));
  const task = await laptop.start("Work offline", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Work offline");
  await phone.sees("Allow once");
  await phone.page.evaluate(() => navigator.serviceWorker.ready);

  phone.network.cut();
  for (const text of ["first", "secnod", "never mind"]) await phone.send(text);
  const message = (text: string) => phone.page.locator(".message", { hasText: text });
  await message("secnod").getByRole("button", { name: "Edit" }).click();
  await phone.page.getByRole("dialog").getByRole("textbox").fill("second");
  await phone.tap("Save");
  await message("never mind").getByRole("button", { name: "Withdraw" }).click();
  await phone.tap("Allow once");
  await phone.sees("Not yet confirmed by laptop");
  await phone.page.getByRole("textbox").fill("half a thought");
  await until(async () => (await phone.stored()).includes("half a thought"));

  await phone.restart(`#task=${task}`);
  await phone.sees("waiting for laptop");
  await message("second").getByText("queued").waitFor();
  await phone.sees("Change this file on laptop?");
  await until(async () => (await phone.page.getByRole("textbox").inputValue()) === "half a thought");
  expect((await laptop.show(task)).inputs).toEqual([]);

  phone.network.restore();
  await phone.sees("Thinking it over");
  expect((await laptop.show(task)).inputs.map(({ text, state }) => [text, state])).toEqual([
    ["first", "used"],
    ["second", "used"],
    ["never mind", "withdrawn"],
  ]);

  // A frozen owner keeps its socket open and says nothing.
  const daemon = (await laptop.pid()) ?? Number.NaN;
  process.kill(daemon, "SIGSTOP");
  try {
    await phone.sees("waiting for laptop");
    await phone.sees("Last output");
    await phone.sees("Thinking it over");
    await phone.tap("Stop");
    await phone.sees("stop requested, not yet confirmed by laptop");
  } finally {
    process.kill(daemon, "SIGCONT");
  }
  await phone.page.locator(".status.stopped").waitFor();
});

test.concurrent("on plain HTTP, a tab that never heard of a newer one still cannot write", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(hang());
  const task = await laptop.start("Two tabs", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop, {
    host: PLAIN_HOST,
    before: () => {
      BroadcastChannel.prototype.postMessage = () => {};
    },
  });
  expect(await phone.page.evaluate(() => isSecureContext)).toBe(false);
  await phone.follow("Two tabs");
  await phone.send("from the first tab");
  await phone.sees("received");

  const first = phone.page;
  phone.page = await phone.open(`#task=${task}`);
  await phone.send("from the second tab");
  await phone.page.locator(".message", { hasText: "second tab" }).getByText("received").waitFor();
  phone.page = first;
  await first.evaluate(() => document.querySelector("textarea")?.dispatchEvent(new Event("input")));
  await phone.sees("baton is open in another tab");

  await phone.tap("Use it here");
  await phone.send("from the first again");
  const view = await laptop.when(task, ({ inputs }) => inputs.length === 3);
  expect(view.inputs.map(({ text }) => text)).toEqual([
    "from the first tab",
    "from the second tab",
    "from the first again",
  ]);
  expect(view).toMatchObject({ status: "running", notice: null });
});

test("after a crash the recovery screen tells the good step from the unknown one, and settles it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(
    call("bash", { command: "touch one" }),
    call("bash", { command: "echo two > one; touch half; echo beg''un; sleep 600" }),
    "Went on.",
  );
  const task = await laptop.start("Crash midway", { cwd: w.repo(), flags: ["--auto"] });
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Crash midway");
  await phone.page.locator(".live", { hasText: "begun" }).waitFor();
  await until(() =>
    readdirSync(laptop.home).some(
      (name) => name.startsWith("baton.db") && readFileSync(join(laptop.home, name)).includes('"text":"begun'),
    ),
  );
  const dialled: string[] = [];
  await laptop.kill();
  await phone.sees("waiting for laptop");
  // Failed WebSockets make a browser delay later ones, so an absent computer is only probed.
  await phone.page.waitForEvent("request");
  phone.page.on("websocket", (socket) => dialled.push(socket.url()));
  for (let probe = 0; probe < 2; probe++) await phone.page.waitForEvent("request");
  expect(dialled).toEqual([]);
  await phone.follow("Review");
  await phone.page.locator(".inside .code", { hasText: "begun" }).waitFor();
  await phone.tap("Back");

  await laptop.reaches(task, "waiting");
  await phone.sees("outcome unknown");
  await phone.follow("Review");
  await phone.page.getByRole("region", { name: "Last good step" }).getByText("touch one").waitFor();
  await phone.page.getByRole("region", { name: "Unconfirmed actions" }).getByText("sleep 600").waitFor();
  await phone.page.locator(".inside .code", { hasText: "begun" }).waitFor();
  await phone.follow("Changes (2)");
  await phone.page.getByText("changed one").click();
  await phone.page.locator(".lines .added", { hasText: "two" }).waitFor();
  await phone.tap("Back");
  await phone.follow("Restart as a new task");
  expect(await phone.page.getByRole("textbox", { name: "Goal" }).inputValue()).toBe("Crash midway");
  await phone.tap("Back");
  await phone.tap("Skip");
  await phone.sees("Went on.");
  await phone.sees("added half");
});

test("behind TLS the app installs, subscribes, opens a task from its notification, and starts offline", async () => {
  await using w = await world();
  const tls = certificate(w.folder());
  using push = service(tls);
  const laptop = w.device("laptop", { NODE_EXTRA_CA_CERTS: tls.cert });
  await using phone = await pairPhone(w, laptop, { tls: true, host: PLAIN_HOST });
  const { page, origin } = phone;
  await page.context().grantPermissions(["notifications"]);
  await page.evaluate(() => navigator.serviceWorker.ready);
  const devtools = await page.context().newCDPSession(page);
  expect((await devtools.send("Page.getInstallabilityErrors")).installabilityErrors).toEqual([]);

  // Only the browser's maker can issue a subscription, so that one call is answered here.
  const { subscription, read } = browser(`${push.url}/send/1`);
  await page.evaluate((json) => {
    let held: object | null = null;
    Object.assign(PushManager.prototype, {
      getSubscription: async () => held,
      subscribe: async () => (held = { toJSON: () => json }),
    });
  }, subscription);
  await phone.follow("Settings");
  await phone.tap("Turn on notifications");
  push.status = 403;
  await phone.tap("Send a test");
  await phone.sees(/The last one failed.*403/);
  await phone.tap("Back");
  await phone.sees(/A notification to this phone failed.*403/);
  push.status = 201;

  w.model.script(call("bash", { command: "touch made" }));
  const task = await laptop.start("Fix it", { cwd: w.repo() });
  const data = JSON.stringify(read((await until(() => push.posts[1])).body));
  const registered = Promise.withResolvers<string>();
  devtools.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => {
    if (first) registered.resolve(first.registrationId);
  });
  await devtools.send("ServiceWorker.enable");
  const shown = await until(async () => {
    await devtools.send("ServiceWorker.deliverPushMessage", { origin, registrationId: await registered.promise, data });
    return page.evaluate(async () => {
      const [first] = await (await navigator.serviceWorker.ready).getNotifications();
      return first && `${first.title}: ${first.body}`;
    });
  });
  expect(shown).toStartWith("needs you: Fix it");
  // DevTools cannot tap a notification, so the worker is given the event that a tap makes.
  await page
    .context()
    .serviceWorkers()[0]
    ?.evaluate(`registration.getNotifications().then(([notification]) =>
    dispatchEvent(Object.assign(new Event("notificationclick"), { notification, waitUntil: (work) => work.catch(() => {}) })))`);
  await phone.sees("touch made");
  expect(page.url()).toBe(`${origin}/#task=${task}`);

  const other = await laptop.start("Forget it", { cwd: w.repo() });
  await laptop.ok(["stop", other]);
  await page.evaluate(
    async (tag) =>
      (await navigator.serviceWorker.ready).showNotification("Forget it", { tag, requireInteraction: true }),
    other,
  );
  const count = () =>
    page.evaluate(async (tag) => (await (await navigator.serviceWorker.ready).getNotifications({ tag })).length, other);
  await until(count);
  await laptop.ok(["forget", other, "--history"]);
  await until(async () => (await count()) === 0);

  await laptop.kill();
  await phone.restart(`#task=${task}`);
  await phone.sees("waiting for laptop");
  await phone.sees("touch made");
});
