import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, together } from "../../support/model";
import { PIXEL, pairPhone } from "../../support/phone";
import { until, world } from "../../support/world";

const PLAN = "## Steps\n\n1. Read the parser\n2. Mend it\n3. Run the tests";

test("the phone sends a plan back, edits it offline beside the laptop, approves both edits, and interrupts", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  await laptop.ok(["folders", "add", repo]);
  const items = [
    { text: "Read the parser", status: "done" },
    { text: "Mend the parser", status: "doing" },
    { text: "Run the tests", status: "todo" },
  ];
  w.model.script(
    call("plan", { plan: "Start over" }),
    call("plan", { plan: PLAN }),
    together(call("checklist", { items }), call("bash", { command: "touch began; sleep 600" })),
    "Changed course.",
  );
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("New task");
  await page.getByLabel("Goal").fill("Fix the parser");
  await phone.tap("plan");
  await phone.tap("Start");
  await phone.sees("Start over");
  await phone.tap("Send back");
  await page.getByRole("textbox", { name: "What should change?" }).fill("Smaller, please");
  await page.getByRole("dialog").getByRole("button", { name: "Send back" }).click();
  await phone.sees("Mend it");
  const [{ id: task }] = await laptop.json(["ls"]);

  phone.network.cut();
  await phone.tap("Edit");
  const field = page.getByRole("textbox", { name: "Plan" });
  await field.fill(PLAN.replace("Mend it", "Mend it gently"));
  const file = join(w.folder(), "plan.md");
  writeFileSync(file, PLAN.replace("Read", "Study").replace("the tests", "all the tests"));
  expect(await laptop.ok(["plan", task, "--from", file])).not.toContain("gently");
  phone.network.restore();
  const both = "## Steps\n\n1. Study the parser\n2. Mend it gently\n3. Run all the tests";
  await until(async () => (await field.inputValue()) === both);
  await phone.tap("Done");
  await phone.tap("Approve, in auto mode");
  await page.locator(".checklist summary", { hasText: "1/3Mend the parser" }).click();
  expect(await page.getByRole("checkbox", { name: "Read the parser" }).isChecked()).toBe(true);
  expect(JSON.stringify(w.model.requests.at(-1))).toContain(JSON.stringify(both).slice(1, -1));

  await until(() => existsSync(join(repo, "began")));
  await phone.send("No need to wait");
  await phone.tap("Interrupt and send now");
  await phone.sees("Changed course.");
  expect((await laptop.show(task)).mode).toBe("auto");
  await phone.tap("Back");
  await phone.sees("1/3");
});

test("/plan plans from New task and with a photo, and a message sends a plan back with its edits", async () => {
  await using w = await world();
  const [laptop, repo] = [w.device("laptop"), w.repo()];
  await laptop.ok(["folders", "add", repo]);
  w.model.script(call("plan", { plan: PLAN }), call("plan", { plan: "Shorter" }), "Carried out.", "Once more");
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("New task");
  await page.getByLabel("Goal").fill("/plan Fix the parser");
  await phone.tap("Start");
  await phone.tap("Edit");
  await page.getByRole("textbox", { name: "Plan" }).fill(`${PLAN} twice`);
  await phone.tap("Done");

  await page.setViewportSize({ width: 568, height: 160 });
  await page.locator(".composer textarea").focus();
  await until(async () => ((await page.locator(".dock .action > div").boundingBox())?.height ?? 0) > 70);
  await page.setViewportSize({ width: 320, height: 568 });
  await phone.send("Skip step 2");
  await phone.sees("Shorter");
  expect(w.model.requests[1].raw).toMatch(/Run the tests twice.*Skip step 2/);
  await page.getByRole("button", { name: "Approve", exact: true }).click();
  await phone.sees("Carried out.");

  const [{ id: task }] = await laptop.json(["ls"]);
  await page.getByLabel("Attach a photo or file").setInputFiles(PIXEL);
  await page.locator(".composer .chip").waitFor();
  await phone.send("/safe");
  await laptop.when(task, ({ mode }) => mode === "safe");
  await phone.send("/plan Make it look like this");
  expect(await laptop.asked(task)).toMatchObject({ tool: "plan" });
  expect(w.model.requests.at(-1)?.raw).toContain('"type":"image"');
});

for (const erasesFirst of [false, true])
  test(`edits that miss a plan's decision go to the draft once${erasesFirst ? ", though its text was erased" : ""}`, async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    w.model.script(call("plan", { plan: PLAN }), call("plan", { plan: "Shorter" }));
    const task = await laptop.start("Fix", { cwd: w.repo(), flags: ["--plan"] });
    await using phone = await pairPhone(w, laptop);
    const { page } = phone;
    await phone.follow("Fix");
    await phone.tap("Edit");
    phone.network.cut();
    await page.getByRole("textbox", { name: "Plan" }).fill(PLAN.replace("Mend it", "Mend it gently"));
    await laptop.ok(["plan", task, "--edit", "--back", "shorter"], { env: { EDITOR: "sed -i s/Read/Study/" } });
    await laptop.when(task, ({ asks }) => asks[0]?.card?.action === "Shorter");
    if (erasesFirst) await laptop.ok(["plan", task, "--edit"], { env: { EDITOR: "echo still >>" } });
    phone.network.restore();
    await phone.sees("now in the message field");
    await page.reload();
    await phone.sees("Shorter");
    const field = page.getByRole("textbox", { name: "Message" });
    await until(async () => (await field.inputValue()) !== "");
    expect((await field.inputValue()).split("\n").slice(1)).toEqual(["- 2. Mend it", "+ 2. Mend it gently"]);
  });
