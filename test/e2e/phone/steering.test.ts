/** Steering a task from the phone. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, held } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { until, world } from "../../support/world";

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

  await phone.confirm("Delete queued input", "Delete");
  await phone.forgets("An unused afterthought");
  expect(await laptop.show(task)).toMatchObject({ inputs: [{ text: "Keep it short" }], artifacts: [{}] });

  await phone.confirm("Delete artifacts", "Delete");
  await phone.sees("Deleted: artifacts");
  await phone.forgets('"three heron facts\\n"');
  expect(await laptop.show(task)).toMatchObject({ goal: "Write the bird notes", artifacts: [] });

  await phone.confirm("Delete history", "Delete");
  await page.getByRole("status").filter({ hasText: "Deleted: history" }).getByText("Every paired device").waitFor();
  for (const text of ["bird notes", "heron", "Keep it short"]) await phone.forgets(text);
  expect(await laptop.json(["ls"])).toEqual([]);
  expect(existsSync(join(cwd, "notes.txt"))).toBe(true);

  await page.goto(`${phone.origin}/#settings`);
  await phone.confirm("Disconnect from laptop", "Disconnect");
  await until(async () => !JSON.stringify(await laptop.json(["devices"])).includes('"steer"'));
  const shownKey = () => page.getByRole("region", { name: "This phone" }).locator(".fact").innerText();
  const oldKey = await shownKey();
  await phone.confirm("Delete this phone's key", "Delete");
  await phone.sees("This phone is not paired");
  await phone.follow("Settings");
  expect(await shownKey()).not.toBe(oldKey);
  await phone.confirm("Erase this phone's data", "Delete");
  await phone.sees("Pair this phone");
  expect(await phone.stored()).not.toContain(task);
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
