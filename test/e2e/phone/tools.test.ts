/** What only a phone can do, and its screens for several runs at once. */
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { git, world } from "../../support/world";

test.concurrent("photo, share and location each ask, a refused permission can be granted later, and a third computer gets it all", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const cwd = w.repo({ "report.txt": "Herons: 3\n" });
  w.model.script(
    "Ready.",
    call("location"),
    call("photo", { of: "the pond", path: "pond.png" }),
    call("share", { path: "report.txt" }),
    call("share", { path: "pond.png" }),
    call("hand_back", { reason: "To commit the photo." }),
    "Done.",
  );
  const task = await laptop.start("Survey the pond", { cwd });
  await laptop.reaches(task, "done");
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.setModel();
  await laptop.ok(["handoff", task, "--to", "phone"]);
  await phone.follow("Survey the pond");
  await page.context().grantPermissions([]);
  await phone.send("Look around");

  await phone.sees("Read the position of phone?");
  await phone.tap("Allow for this task");
  await page.getByRole("alert").getByText("refused the permission for location").waitFor();
  await page.context().setGeolocation({ latitude: 37.5, longitude: 127 });
  await page.context().grantPermissions(["geolocation"]);

  await phone.sees("Take or pick a photo on phone?");
  await phone.tap("Allow once");
  await phone.tap("Back");
  await page.getByRole("region", { name: "Needs you" }).locator("a:has(.waits)", { hasText: /photo/ }).click();
  await page
    .getByLabel("Take or pick a photo", { exact: true })
    .setInputFiles(join(import.meta.dir, "../../../src/phone/static/icon.png"));

  await phone.sees("Share or save this file from phone?");
  await phone.tap("Allow once");
  const [download] = await Promise.all([page.waitForEvent("download"), phone.follow("Save the file")]);
  expect(readFileSync(await download.path(), "utf8")).toBe("Herons: 3\n");
  await phone.sees("Share or save this file from phone?");
  await page.locator(".dock.ask", { hasText: "pond.png" }).waitFor();
  await phone.tap("Allow once");
  await phone.tap("Go on without it");
  await phone.sees("To commit the photo.");
  const { messages, tools } = w.model.requests[w.model.requests.length - 1];
  expect(tools.map(({ name }) => name).join(" ")).toBe(
    "read write edit list search photo share location ask_user delegate hand_back checklist",
  );
  expect(messages.some(({ images }) => images?.length)).toBe(true);

  await phone.tap("Back");
  await phone.follow("Settings");
  await page.getByLabel("Pairing link").fill((await desk.json(["pair"])).link);
  await phone.tap("Pair");
  await phone.sees("Connected to desk");
  await laptop.ok(["handoff", task, "--to", "desk"]);
  const { steps, workspace, review } = await desk.reaches(task, "done");
  expect(steps.map(({ tool, outcome }) => `${tool} ${outcome}`)).toEqual([
    "location ok",
    "photo ok",
    "share ok",
    "share failed",
    "hand_back ok",
  ]);
  expect(review?.changes).toEqual([{ path: "pond.png", how: "added" }]);
  expect(review?.otherEffects.map(({ step }) => step)).toEqual([steps[2].id]);
  expect(steps[0].output).toContain("Latitude 37.5, longitude 127");
  expect(git(workspace ?? "", "status", "--porcelain")).toBe("?? pond.png\n");
  expect(git(workspace ?? "", "log", "--format=%H")).toBe(git(cwd, "log", "--format=%H"));
});

test.concurrent("sub-agents run on the phone, and each of several open asks can be reached and answered", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const order = (prompt: string) => ({ name: "delegate", args: { prompt, scope: ["edit"] } });
  w.model.script(
    "Ready.",
    { calls: ["Count herons", "Count egrets", "Write it down"].map(order) },
    "All three are back.",
  );
  for (const bird of ["herons", "egrets"])
    w.model.scriptFor(
      `Count ${bird}`,
      call("ask_user", { question: `How many ${bird}?` }),
      ({ messages }) => `${bird}: ${messages.at(-1)?.text}`,
    );
  w.model.scriptFor("Write it down", call("write", { path: "birds.txt", content: "birds\n" }), "Written.");
  const task = await laptop.start("Survey the birds", { cwd: w.repo() });
  await laptop.reaches(task, "done");
  await using phone = await pairPhone(w, laptop);
  await phone.setModel();
  await phone.follow("Survey the birds");
  await phone.tap("Move to this phone");
  await phone.sees("phone now runs this task");
  await phone.send("Split up");

  const dock = phone.page.locator(".dock");
  async function turnTo(text: string, of: number): Promise<void> {
    await phone.sees(`of ${of} waiting for you`);
    while (!(await dock.innerText()).includes(text)) await phone.tap("Next");
  }
  await turnTo("How many egrets?", 3);
  expect(await dock.innerText()).toContain("Count egrets");
  await phone.send("seven");
  await phone.sees("egrets: The user answered: seven");
  await turnTo("+birds", 2);
  await phone.tap("Allow once");
  await phone.sees("Written.");
  await phone.send("three");
  await phone.sees("All three are back.");
  await phone.page.locator(".delegated", { hasText: "herons: The user answered: three" }).waitFor();
});
