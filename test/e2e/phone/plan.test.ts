import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { call, together } from "../../support/model";
import { pairPhone } from "../../support/phone";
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
