/** A task's draft is one text on every device. */
import { expect, test } from "bun:test";
import { hang } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { openTerminal } from "../../support/terminal";
import { until, world } from "../../support/world";

test("a message is begun on the laptop, added to on both while the phone is offline, and sent once from the phone", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(hang());
  const cwd = w.repo();
  const task = await laptop.start("Write together", { cwd });
  await using terminal = openTerminal(laptop, cwd, ["--resume", task]);
  await terminal.shows("Write together");
  terminal.type("Begun here");
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Write together");
  const field = phone.page.getByRole("textbox", { name: "Message" });
  const holds = (text: string) => until(async () => (await field.inputValue()) === text, text);
  await holds("Begun here");

  phone.network.cut();
  await field.fill("Phone: Begun here");
  terminal.type(", and more");
  await terminal.shows("Begun here, and more");
  phone.network.restore();
  await holds("Phone: Begun here, and more");
  await terminal.shows("Phone: Begun here, and more");
  await phone.tap("Send");
  await holds("");
  const { inputs } = await laptop.when(task, (view) => view.inputs.length > 0);
  expect(inputs.map(({ text }) => text)).toEqual(["Phone: Begun here, and more"]);
});
