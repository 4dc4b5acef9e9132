/** The phone's pairings and passes. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { launchPhone, pairPhone } from "../../support/phone";
import { until, world, writeFiles } from "../../support/world";

test("the phone hands a task to another computer, and follows it there", async () => {
  await using w = await world();
  const [laptop, desktop] = [w.device("laptop"), w.device("desktop")];
  w.model.script(call("write", { path: "a.txt", content: "a" }), "Moved and done.");
  await w.pair(laptop, desktop);
  const cwd = w.repo();
  const task = await laptop.start("Move house", { cwd });
  await using phone = await pairPhone(w, laptop);
  await phone.sees("Connected to desktop");
  // A change of network makes the links anew, with no wait for their heartbeats to fail.
  const redialled = phone.page.waitForEvent("websocket");
  await phone.page.evaluate(() => dispatchEvent(new Event("online")));
  await redialled;
  for (const name of ["laptop", "desktop"]) await phone.sees(`Connected to ${name}`);

  await phone.follow("Move house");
  await phone.follow("Details");
  await phone.confirm("Hand off to desktop", "Confirm");
  await phone.tap("Back");
  await phone.sees("Change this file on desktop?");
  await phone.tap("Allow once");
  await phone.sees("Moved and done.");
  expect((await desktop.show(task)).steps).toMatchObject([{ device: "desktop", outcome: "ok", decidedOn: "phone" }]);

  writeFiles(cwd, { "a.txt": "mine" });
  await phone.follow("Details");
  await phone.confirm("Hand off to laptop", "Confirm");
  await phone.page.getByRole("dialog").waitFor({ state: "detached" });
  await phone.page.goto(phone.origin);
  await phone.page.getByRole("region", { name: "Needs you" }).getByText("The handoff did not happen").click();
  await phone.sees("Changed on both sides: a.txt");
  await phone.confirm("Replace the files on laptop", "Confirm");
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
  const { name } = (await laptop.json(["devices"])).find(({ kind, role }) => kind === "phone" && role !== "admin");
  expect(name).toMatch(/^phone-\w{4}$/);
  await admin.tap(`Renew the pass of ${name}`);
  await admin.page.getByRole("region", { name: "Open grants" }).getByText("using the network").waitFor();
  await admin.tap("Confirm");
  await phone.sees("A private matter");

  await admin.confirm(`Revoke ${name}`, "Confirm");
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

test("a link from a second computer leads to the group's page, so the phone has one key", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const { link, route } = await laptop.json(["pair"]);
  await using browser = await launchPhone(w.folder());
  const page = await browser.newPage();
  await page.goto(link);
  await page.getByText("Connected to desk").waitFor();
  expect(await desk.ok(["pair"])).toMatch(/will reach: desk, laptop\.\nlaptop serves the phone's page/);
  for (const [role, ...flags] of [["view"], ["admin", "--listen", "127.0.0.1"]]) {
    await page.goto("about:blank");
    await page.goto((await desk.json(["pair", "--role", role, ...flags])).link);
    const phones = async () => (await laptop.json(["devices"])).filter(({ kind }) => kind === "phone");
    await until(async () => (await phones()).at(-1).role === role);
    expect([(await phones()).length, new URL(page.url()).origin]).toEqual([1, route.url]);
  }
});

test("a revoked phone keeps its key, and its other pairings, when it opens a link", async () => {
  await using w = await world();
  const [laptop, other] = [w.device("laptop"), w.device("other")];
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Settings");
  await phone.page.getByRole("textbox", { name: "Pairing link" }).fill((await other.json(["pair"])).link);
  await phone.tap("Pair");
  await phone.sees("Connected to other");
  await laptop.ok(["revoke", "phone"]);
  const link = await phone.newLink();
  await phone.page.goto(`${link.slice(0, -8)}AAAAAAAA`);
  await phone.sees("wrong, used or more than 5 minutes old");
  await phone.page.goto(link);
  await phone.sees("ends its pairing with other");
  await phone.page.reload();
  await phone.sees("Connected to other");
});
