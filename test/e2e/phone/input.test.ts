/** Nothing that is typed or picked is dropped or misdirected, and no tap lands on another control. */
import { expect, test } from "bun:test";
import { call, hang, held } from "../../support/model";
import { PHONE_KEY, PIXEL, pairPhone } from "../../support/phone";
import { until, world } from "../../support/world";

test.concurrent("New task keeps every choice through Back and a restart", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const folders = [w.repo(), w.repo()];
  for (const folder of folders) await laptop.ok(["folders", "add", folder]);
  w.model.script("Looked.");
  await using phone = await pairPhone(w, laptop);
  await phone.follow("New task");
  const first = await phone.page.getByLabel("Folder").inputValue();
  const other = folders.find((folder) => folder !== first) ?? "";
  await phone.page.getByLabel("Goal").fill("Audit it");
  await phone.page.getByLabel("Expected result").fill("A list");
  await phone.page.getByLabel("Folder").selectOption(other);
  for (const limit of ["read-only", "no network"]) await phone.page.getByLabel(limit).check();
  await phone.tap("safe");
  await phone.page.getByLabel("Attach a photo or file").setInputFiles(PIXEL);
  await until(async () => (await phone.stored()).includes("pixel.png"));
  await phone.tap("Back");
  await phone.restart("#new=");
  await phone.page.locator(".chip img").waitFor();
  await phone.tap("Start");
  await phone.sees("Looked.");
  await phone.page.locator(".message .thumbnail img").waitFor();
  const [{ id }] = await laptop.json(["ls"]);
  expect(await laptop.show(id)).toMatchObject({
    goal: "Audit it",
    expect: "A list",
    workspace: other,
    mode: "safe",
    readOnly: true,
    forbid: ["network"],
  });
  await phone.tap("Back");
  await phone.follow("New task");
  expect(await phone.page.getByLabel("Goal").inputValue()).toBe("");
});

test.concurrent("a phone with no computer and no task still has its Settings", async () => {
  await using w = await world();
  await using phone = await pairPhone(w, w.device("laptop"));
  await phone.setModel();
  await phone.follow("Settings");
  await phone.confirm("Disconnect from laptop", "Disconnect");
  await phone.tap("Back");
  await phone.sees("Pair this phone");
  await phone.follow("Settings");
  await phone.confirm("Erase this phone's data", "Delete");
  await phone.sees("Pair this phone");
  expect(await phone.stored()).not.toContain(PHONE_KEY);
});

test.concurrent("a correction, an instruction, a late answer and a photo all outlive what they were for", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const [thinking, pondering] = [held("", call("list")), held("", call("ask_user", { question: "Use **tabs**?" }))];
  w.model.script(
    thinking,
    call("bash", { command: "touch a" }),
    pondering,
    call("ask_user", { question: "Which name?" }),
    hang(),
  );
  const task = await laptop.start("Tidy", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  const field = page.getByRole("textbox", { name: "Message" });
  const holds = (text: string) => until(async () => (await field.inputValue()) === text, text);
  await phone.follow("Tidy");
  await phone.send("use red");
  await phone.tap("Edit");
  await page.getByRole("dialog").getByRole("textbox").fill("use blue");
  thinking.release();
  await holds("use blue");
  await field.fill("");

  await phone.tap("Instruct instead…");
  await page.getByRole("dialog").getByRole("textbox").fill("call it b");
  await page.mouse.click(180, 100);
  await phone.tap("Instruct instead…");
  expect(await page.getByRole("dialog").getByRole("textbox").inputValue()).toBe("call it b");
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  await holds("call it b");

  // It was in the field before the question came, so it is no answer.
  pondering.release();
  await page.locator(".dock strong", { hasText: "tabs" }).waitFor();
  await phone.tap("Send");
  const sent = await laptop.when(task, ({ inputs }) => inputs.length === 2);
  expect([sent.inputs[1]?.text, sent.asks.length]).toEqual(["call it b", 1]);
  await phone.send("tabs");
  await phone.sees("Which name?");

  phone.network.cut();
  await phone.send("Mine, from the phone");
  await laptop.ok(["send", task, "The laptop's"]);
  phone.network.restore();
  await phone.tap("Put it in the message field");
  await holds("Mine, from the phone");

  await page.getByLabel("Attach a photo or file").setInputFiles(PIXEL);
  await phone.follow("Details");
  await phone.tap("Back");
  await phone.tap("Remove pixel.png");
  await holds("Mine, from the phone");

  // The second tap comes once Resume has taken the place of Stop.
  const stop = await page.getByRole("button", { name: "Stop" }).boundingBox();
  const [x, y] = [(stop?.x ?? 0) + (stop?.width ?? 0) - 20, (stop?.y ?? 0) + 15];
  await page.mouse.click(x, y);
  await page.getByRole("button", { name: "Resume" }).waitFor();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await phone.send("/safe");
  expect((await laptop.when(task, ({ mode }) => mode === "safe")).status).toBe("stopped");
});

test.concurrent("a finger's tap does nothing to a button that has just appeared, and works a moment later", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(hang());
  const task = await laptop.start("Run on", { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("Run on");
  await page.getByRole("button", { name: "Stop" }).waitFor();
  // Tapped from inside the page, since a busy machine would make a real tap late.
  const tapsAtOnce = page.evaluate(async () => {
    const find = () => [...document.querySelectorAll("button")].find(({ textContent }) => textContent === "Resume");
    await new Promise((found) =>
      new MutationObserver(() => find() && found(0)).observe(document.body, { subtree: true, childList: true }),
    );
    find()?.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true, pointerType: "touch" }));
    return find()?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1 }));
  });
  await laptop.ok(["stop", task]);
  expect(await tapsAtOnce).toBe(false);
  await until(async () => {
    await page
      .getByRole("button", { name: "Resume" })
      .tap({ timeout: 1000 })
      .catch(() => {});
    return (await laptop.show(task)).status === "running";
  });
});

test.concurrent("the assistant keeps its draft, and after a dropped link takes a message once", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  await laptop.ok(["folders", "add", w.repo()]);
  const reply = held("", "Started.");
  w.model.scriptFor("begin", call("start", { goal: "count" }), reply, "Second.");
  w.model.scriptFor("count", "Counted.");
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  const field = page.getByRole("textbox", { name: "Message" });
  await phone.follow("Assistant");
  await field.fill("begin");
  await phone.tap("Back");
  await phone.follow("Assistant");
  await phone.tap("Send");
  await reply.reached;
  phone.network.restore();
  reply.release();
  await phone.sees("Started.");
  expect(await field.inputValue()).toBe("");
  expect(await laptop.json(["ls"])).toHaveLength(1);

  phone.network.cut();
  await phone.send("never arrived");
  await phone.sees("not confirmed");
  phone.network.restore();
  await until(async () => (await field.inputValue()) === "never arrived");
  expect(await laptop.json(["ask"])).toHaveLength(1);
});
