/** A task's server and its named grants, on the phone. */
import { expect, test } from "bun:test";
import { call } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { freePort } from "../../support/port";
import { world } from "../../support/world";

test("the phone shows a server, offers the task only what can be granted, adds a grant, and stops the server", async () => {
  await using w = await world();
  const [laptop, port] = [w.device("laptop"), freePort()];
  w.model.script(
    call("bash", { command: `python3 -m http.server -b 127.0.0.1 ${port}`, background: true }),
    call("bash", { command: "wc -l .env" }),
    call("bash", { command: "git reset --hard" }),
    "Done.",
  );
  const cwd = w.repo({ ".env": "A=1\n" });
  const task = await laptop.start("Serve the site", { cwd, flags: ["--auto"] });
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await phone.follow("Serve the site");
  await phone.sees(`Serving http://localhost:${port} on laptop`);
  await phone.sees("wc -l .env");
  await phone.tap("Allow for this task");
  await laptop.when(task, ({ asks }) => asks[0]?.grantable === false);
  await page.getByRole("button", { name: "Allow for this task" }).waitFor({ state: "hidden" });
  await phone.tap("Allow once");
  await laptop.reaches(task, "done");

  await phone.follow("Details");
  await phone.tap("Grant more…");
  await page.getByRole("dialog").getByRole("textbox").fill("network:example.test");
  await phone.tap("Confirm");
  const { grants } = await laptop.when(task, (view) => view.grants.length === 3);
  expect(grants.map(({ boundary }) => boundary).sort()).toEqual(["network:example.test", "run", "secret:.env"]);
  await phone.tap("Stop its servers");
  await laptop.when(task, ({ servers }) => servers.length === 0);
});
