import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildPhone } from "../build/phone";
import { writeLongTask } from "./support/long-task";
import { call, hang, held } from "./support/model";
import { PLAIN_HOST, pairPhone, type TestPhone } from "./support/phone";
import { browser, service } from "./support/push";
import { certificate } from "./support/tls";
import { until, world, writeFiles } from "./support/world";

const gone = (phone: TestPhone, text: string) => until(async () => !(await phone.stored()).includes(text), text);

async function confirm(phone: TestPhone, choice: string, yes: string): Promise<void> {
  await phone.tap(choice);
  await phone.page.getByRole("dialog").getByRole("button", { name: yes, exact: true }).click();
}

test("the whole page is under 150 KB compressed", async () => {
  const sizes = Object.values(await buildPhone()).map(({ gzip }) => Buffer.byteLength(gzip, "base64"));
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(150_000);
});

test.concurrent("acceptance: start, open, queue, decide, stop, reconnect, read the history, delete", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo();
  w.model.script(
    call("write", { path: "notes.txt", content: "three heron facts\n" }),
    call("bash", { command: "touch denied.txt" }),
    {
      calls: [
        { name: "bash", args: { command: "echo counting; sleep 600" } },
        { name: "write", args: { path: "late.txt", content: "late" } },
      ],
    },
  );

  // 1. Start a harmless task.
  const task = await laptop.start("Write the bird notes", {
    cwd,
    flags: ["--expect", "notes.txt exists", "--forbid", "network"],
  });
  const { user } = await laptop.show(task);

  // 2. Open it on the phone.
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  expect(page.url()).toBe(`${phone.origin}/`);
  await phone.follow("Write the bird notes");
  await phone.follow("Details");
  for (const fact of ["notes.txt exists", "no network", cwd, "main", "anthropic/scripted", `laptop · ${user}`])
    await phone.sees(fact);
  await phone.tap("Back");

  // 3. Queue a condition.
  await phone.send("Keep it short");
  await page.locator(".message", { hasText: "Keep it short" }).getByText("received").waitFor();
  expect((await laptop.show(task)).inputs).toMatchObject([{ text: "Keep it short", state: "received" }]);

  // 4. Allow one ask and deny another.
  await phone.sees("+three heron facts");
  await phone.tap("Allow once");
  await phone.sees("touch denied.txt");
  await phone.tap("Deny");
  await phone.sees("denied, not run");
  expect(readFileSync(join(cwd, "notes.txt"), "utf8")).toBe("three heron facts\n");
  expect(existsSync(join(cwd, "denied.txt"))).toBe(false);

  // 5. Stop.
  await page.locator(".dock", { hasText: "sleep 600" }).waitFor();
  await phone.tap("Allow once");
  await page.locator(".live", { hasText: "counting" }).waitFor();
  await phone.send("An unused afterthought");
  await phone.tap("Stop");
  await page.locator(".status.stopped").waitFor();
  await phone.sees("cut short");
  await phone.sees("never ran");
  expect((await laptop.show(task)).status).toBe("stopped");

  // 6. Cut the network and reconnect.
  await phone.tap("Back");
  phone.network.cut();
  await page.evaluate(() => dispatchEvent(new Event("offline")));
  await phone.sees("Looking for laptop");
  phone.network.restore();
  await phone.sees("Connected to laptop");

  // 7. Read the history.
  await phone.follow("Write the bird notes");
  for (const line of [
    `Started on laptop by ${user}`,
    "Allowed once on phone",
    "Denied on phone",
    "Stop requested on phone",
  ])
    await phone.sees(line);

  // 8. Delete one thing at a time, then disconnect and delete the key.
  await phone.follow("Details");
  await page.getByRole("button", { name: /notes\.txt/ }).click();
  await page.getByRole("dialog").getByText("three heron facts").waitFor();
  await phone.tap("Close");

  await confirm(phone, "Delete queued input", "Delete");
  await gone(phone, "An unused afterthought");
  expect(await laptop.show(task)).toMatchObject({ inputs: [{ text: "Keep it short" }], artifacts: [{}] });

  await confirm(phone, "Delete artifacts", "Delete");
  await phone.sees("Deleted: artifacts");
  await gone(phone, '"three heron facts\\n"');
  expect(await laptop.show(task)).toMatchObject({ goal: "Write the bird notes", artifacts: [] });

  await confirm(phone, "Delete history", "Delete");
  await page.getByRole("status").filter({ hasText: "Deleted: history" }).getByText("Every paired device").waitFor();
  for (const text of ["bird notes", "heron", "Keep it short"]) await gone(phone, text);
  expect(await laptop.json(["ls"])).toEqual([]);
  expect(existsSync(join(cwd, "notes.txt"))).toBe(true);

  await page.goto(`${phone.origin}/#settings`);
  await confirm(phone, "Disconnect from laptop", "Disconnect");
  await until(async () => !JSON.stringify(await laptop.json(["devices"])).includes('"steer"'));
  const shownKey = () => page.getByRole("region", { name: "This phone" }).locator(".fact").innerText();
  const oldKey = await shownKey();
  await confirm(phone, "Delete this phone's key", "Delete");
  await phone.sees("This phone is not paired");
  await phone.follow("Settings");
  expect(await shownKey()).not.toBe(oldKey);
  await confirm(phone, "Erase this phone's data", "Delete");
  await phone.sees("Pair this phone");
  expect(await phone.stored()).not.toContain(task);
});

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

test.concurrent("on plain HTTP in an older browser, a tab that never heard of a newer one still cannot write", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(hang());
  const task = await laptop.start("Two tabs", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop, {
    host: PLAIN_HOST,
    before: () => {
      for (const name of ["toHex", "toBase64"]) Reflect.deleteProperty(Uint8Array.prototype, name);
      for (const name of ["fromHex", "fromBase64"]) Reflect.deleteProperty(Uint8Array, name);
      Reflect.deleteProperty(Promise, "withResolvers");
      Reflect.deleteProperty(Map, "groupBy");
      Reflect.deleteProperty(URL, "canParse");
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
  await phone.follow("<b>Hostile</b> goal");

  await phone.sees("touch safe<U+202E>txt.exe");
  const reply = page.locator(".markdown");
  expect(await reply.textContent()).toContain("<script>window.hacked=1</script>");
  expect(await reply.textContent()).toContain("<U+202E>spelled");
  expect(await reply.locator("strong").textContent()).toBe("bold");
  expect(await page.locator("main :is(img, script, a[href^=javascript])").count()).toBe(0);
  expect(await page.evaluate(() => "hacked" in window)).toBe(false);

  const body = page.locator(".dock .card-body");
  expect(await body.textContent()).toContain("echo line 200");
  expect(await body.evaluate((element) => element.scrollHeight > 4 * element.clientHeight)).toBe(true);
  for (const name of ["Allow once", "Allow for this task", "Deny"]) {
    const box = await page.getByRole("button", { name, exact: true }).boundingBox();
    expect(box && box.y > 0 && box.y + box.height < 740).toBe(true);
  }

  await phone.open();
  await phone.sees("baton is open in another tab");
});

test("the phone starts a task in an offered folder with a file, answers it, and manages its trust", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const folder = w.repo();
  const streaming = held("Half of the ", "answer.");
  w.model.script(call("ask_user", { question: "Which colour?" }), call("bash", { command: "touch made" }), streaming);
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("New task");
  await phone.sees("laptop offers no folder");
  await phone.tap("Back");
  await laptop.ok(["folders", "add", folder]);

  await phone.follow("New task");
  await page.getByRole("textbox", { name: "Goal" }).fill("Paint the shed");
  const files = w.folder({ "huge.txt": new Uint8Array(25 * 1024 * 1024 + 1), "plan.txt": "two coats" });
  const attach = (name: string) => page.getByLabel("Attach a photo or file").setInputFiles(join(files, name));
  await attach("huge.txt");
  await phone.sees("over the limit of 25 MB");
  await attach("plan.txt");
  await phone.sees("plan.txt");
  await page.getByRole("checkbox", { name: "no network" }).check();
  await phone.tap("Start");

  await phone.sees("Which colour?");
  await phone.send("Green");
  await phone.tap("Allow for this task");
  await phone.sees("Half of the");
  streaming.release();
  await phone.sees("Half of the answer.");
  const [{ id }] = await laptop.json(["ls"]);
  const view = await laptop.reaches(id, "done");
  expect(view).toMatchObject({ startedOn: "phone", workspace: folder, forbid: ["network"], mode: "auto" });
  expect(JSON.stringify(w.model.requests.at(-1))).toMatch(/plan\.txt[\s\S]*Green/);

  await phone.follow("Details");
  await phone.tap("Withdraw");
  await laptop.when(id, ({ grants }) => grants.length === 0);
  await phone.tap("safe");
  await laptop.when(id, ({ mode }) => mode === "safe");
});

test("after a crash the recovery screen tells the good step from the unknown one, and settles it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(
    call("bash", { command: "touch one" }),
    call("bash", { command: "echo begun; sleep 600" }),
    "Went on.",
  );
  const task = await laptop.start("Crash midway", { cwd: w.repo(), flags: ["--auto"] });
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Crash midway");
  await phone.page.locator(".live", { hasText: "begun" }).waitFor();
  const dialled: string[] = [];
  await laptop.kill();
  await phone.sees("waiting for laptop");
  // Failed WebSockets make a browser delay later ones, so an absent computer is only probed.
  await phone.page.waitForEvent("request");
  phone.page.on("websocket", (socket) => dialled.push(socket.url()));
  for (let probe = 0; probe < 2; probe++) await phone.page.waitForEvent("request");
  expect(dialled).toEqual([]);

  await laptop.reaches(task, "waiting");
  await phone.sees("outcome unknown");
  await phone.follow("Review");
  await phone.page.getByRole("region", { name: "Last good step" }).getByText("touch one").waitFor();
  await phone.page.getByRole("region", { name: "Unconfirmed actions" }).getByText("sleep 600").waitFor();
  await phone.follow("Restart as a new task");
  expect(await phone.page.getByRole("textbox", { name: "Goal" }).inputValue()).toBe("Crash midway");
  await phone.tap("Back");
  await phone.tap("Skip");
  await phone.sees("Went on.");
});

test("the phone hands a task to another computer, and follows it there", async () => {
  await using w = await world();
  const [laptop, desktop] = [w.device("laptop"), w.device("desktop")];
  w.model.script(call("write", { path: "a.txt", content: "a" }), "Moved and done.");
  await w.pair(laptop, desktop);
  const cwd = w.repo();
  const task = await laptop.start("Move house", { cwd });
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Settings");
  await phone.page.getByRole("textbox", { name: "Pairing link" }).fill((await desktop.json(["pair"])).link);
  await phone.tap("Pair");
  await phone.sees("Connected to desktop");
  // A change of network makes the links anew, with no wait for their heartbeats to fail.
  const redialled = phone.page.waitForEvent("websocket");
  await phone.page.evaluate(() => dispatchEvent(new Event("online")));
  await redialled;
  for (const name of ["laptop", "desktop"]) await phone.sees(`Connected to ${name}`);

  await phone.follow("Move house");
  await phone.follow("Details");
  await confirm(phone, "Hand off to desktop", "Confirm");
  await phone.tap("Back");
  await phone.sees("Change this file on desktop?");
  await phone.tap("Allow once");
  await phone.sees("Moved and done.");
  expect((await desktop.show(task)).steps).toMatchObject([{ device: "desktop", outcome: "ok", decidedOn: "phone" }]);

  writeFiles(cwd, { "a.txt": "mine" });
  await phone.follow("Details");
  await confirm(phone, "Hand off to laptop", "Confirm");
  await confirm(phone, "Replace the files on laptop", "Confirm");
  await laptop.when(task, ({ owner }) => owner === "laptop");
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("a");
});

test("an expired pass hides the tasks until an admin confirms it, and a revoked phone pairs again", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("bash", { command: "touch made" }));
  const task = await laptop.start("A private matter", { cwd: w.repo(), flags: ["--allow", "network"] });
  await using admin = await pairPhone(w, laptop, { flags: ["--role", "admin"] });
  await using phone = await pairPhone(w, laptop);
  const isHidden = async () => !(await phone.page.content()).includes("A private matter");
  await phone.sees("A private matter");

  await phone.page.goto(await phone.newLink("--for", "3s"));
  await phone.sees("has expired");
  await phone.page.goto(`${phone.origin}/#task=${task}`);
  await phone.page.reload();
  await phone.sees("has expired");
  expect(await isHidden()).toBe(true);

  await admin.follow("Settings");
  await admin.tap("Renew the pass of phone");
  await admin.page.getByRole("region", { name: "Open grants" }).getByText("using the network").waitFor();
  await admin.tap("Confirm");
  await phone.sees("A private matter");

  await confirm(admin, "Revoke phone", "Confirm");
  await phone.sees("has revoked this phone");
  expect(await isHidden()).toBe(true);

  const link = await phone.newLink("--role", "view");
  await phone.page.getByRole("textbox", { name: "Pairing link" }).fill(link);
  await phone.tap("Pair");
  await phone.follow("A private matter");
  await phone.sees("This phone may only view");
  expect(await phone.page.getByRole("button", { name: /Allow|Stop/ }).count()).toBe(0);

  await phone.page.goto(link);
  await phone.sees("wrong, used or more than 5 minutes old");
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

test("a large photo and a file answer a question, and an expired ask is renewed by looking at it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  laptop.configure("ask_minutes = 0.01");
  w.model.script(
    call("ask_user", { question: "What does it look like?" }),
    call("bash", { command: "touch made" }),
    "Seen.",
  );
  const task = await laptop.start("Look at this", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop, { locale: "ko-KR" });
  const { page } = phone;
  await phone.sees("laptop에 연결됨");
  await phone.follow("Look at this");
  await phone.sees("What does it look like?");
  await page.locator("input[type=file]").evaluate(async (input: HTMLInputElement) => {
    const canvas = new OffscreenCanvas(4000, 3000);
    canvas.getContext("2d")?.fillRect(0, 0, 2000, 3000);
    const picture = await canvas.convertToBlob({ type: "image/jpeg" });
    const chosen = new DataTransfer();
    chosen.items.add(new File([picture, "taken at home", new Uint8Array(6e6)], "IMG_1.jpeg", { type: "image/jpeg" }));
    chosen.items.add(new File(["no picture"], "broken.png", { type: "image/png" }));
    input.files = chosen.files;
    input.dispatchEvent(new Event("change"));
  });
  await phone.sees("IMG_1.jpg");
  await page.getByRole("textbox").fill("Like this");
  await page.locator(".composer [type=submit]").click();
  await page.locator("header a, header button").first().click();

  const { asks } = await laptop.when(task, (view) => view.asks[0]?.tool === "bash");
  const seen = w.model.requests[1]?.messages ?? [];
  expect(seen.flatMap(({ images }) => images)).toEqual(["image/jpeg"]);
  expect(JSON.stringify(seen)).toMatch(/Like this.*saved as .*broken\.png/);
  expect(await phone.stored()).not.toContain("taken at home");

  await phone.follow("Look at this");
  const audited = async (kind: string) =>
    (await laptop.ok(["audit", task, "--json"])).split(`"kind":"${kind}"`).length - 1;
  await until(() => audited("renew"));
  expect((await laptop.asked(task)).id).not.toBe(asks[0]?.id);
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
