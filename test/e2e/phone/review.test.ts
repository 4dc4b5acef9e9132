/** Finishing a job on the phone: every change can be read, commented on, reverted and committed. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { until, world } from "../../support/world";

test.concurrent("all 14 files of a command's change are there, and one is reverted, two lines get comments, and a commit is asked for", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const long = `${"word ".repeat(60)}old end\n`;
  const cwd = w.repo({
    ...Object.fromEntries(Array.from({ length: 13 }, (_, n) => [`f${n + 10}.txt`, long])),
    // Too large to come with the list.
    "zz.txt": "a line of the last file\n".repeat(3000),
  });
  w.model.script(call("bash", { command: "sed -i s/old/new/ f*.txt; rm zz.txt" }), "Swept.", "Noted.", "Committed.");
  await laptop.ok(["run", "Sweep", "--auto"], { cwd });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("Sweep");
  await phone.sees("deleted zz.txt");
  await page.getByRole("button", { name: /^sed -i/ }).click();
  await page.locator(".step").getByRole("link", { name: "Changes (14)" }).click();
  await page.getByLabel("Changes").selectOption({ label: "The whole task" });
  await until(async () => (await page.locator(".changed-file").count()) === 14);

  await page.getByText("changed f22.txt").click();
  await page.locator("mark").first().waitFor();
  expect(await page.locator("mark").allTextContents()).toEqual(["old", "new"]);
  expect(await page.locator(".page").evaluate((all) => all.scrollWidth <= all.clientWidth)).toBe(true);
  for (const kind of ["removed", "added"]) {
    await page.locator(`.lines .${kind}`).click();
    await page.getByRole("dialog").getByRole("textbox").fill(`About the ${kind} one`);
    // What a keyboard leaves of the screen, upright and on its side.
    for (const size of [
      { width: 320, height: 290 },
      { width: 568, height: 160 },
      { width: 360, height: 740 },
    ]) {
      await page.setViewportSize(size);
      for (const control of ["dialog textarea", "dialog .primary"]) await until(() => phone.isInView(control), control);
    }
    await page.mouse.click(180, 60);
  }
  await until(async () => (await phone.stored()).includes("About the added one"));
  await page.reload();
  await page.getByLabel("Changes").selectOption({ label: "The whole task" });
  await page.getByText("deleted zz.txt").click();
  await phone.sees("−3000");
  await phone.sees("a line of the last file");
  await phone.tap("Revert this file");
  await phone.sees("Restore zz.txt");
  await phone.tap("Confirm");
  await until(() => existsSync(join(cwd, "zz.txt")));
  await phone.sees("13 files");
  expect(readFileSync(join(cwd, "f10.txt"), "utf8")).toContain("new end");

  await phone.tap("Send 2 comments");
  await phone.sees("Noted.");
  expect(w.model.requests.at(-1)?.last).toMatch(
    /f22.txt:1 \(removed line\)\n> word .*\nAbout the removed one\n\nf22.txt:1\n.*\nAbout the added one/,
  );
  await page.getByRole("link", { name: "Changes (13)" }).click();
  await phone.confirm("Ask for a commit", "Send");
  await phone.sees("Committed.");
  expect(w.model.requests.at(-1)?.last).toContain("Commit this task's changes");

  await laptop.kill();
  await page.getByRole("link", { name: "Changes (13)" }).click();
  await phone.sees("The diffs are on laptop");
  expect(await page.locator(".changed-file").count()).toBe(13);
});
