import { expect, test } from "bun:test";
import { newSenderKeys } from "../../../src/phone/push";
import { call } from "../../support/model";
import { openPeer } from "../../support/peers";
import { browser, service } from "../../support/push";
import { certificate } from "../../support/tls";
import { until, world } from "../../support/world";

test("ntfy hears once of an ask, a question, an unknown outcome and the end, and nothing of the content", async () => {
  await using w = await world();
  using ntfy = service();
  const laptop = w.device("laptop");
  w.model.scriptFor("quiet", "Done.");
  await laptop.reaches(await laptop.start("quiet, from before"), "done");
  const { route } = await laptop.json(["pair"]);
  await laptop.ok(["notify", "ntfy", ntfy.url]);
  await laptop.reaches(await laptop.start("quiet and private", { flags: ["--private"] }), "done");

  w.model.script(
    call("ask_user", { question: "Which marmalade?" }),
    call("bash", { command: "touch marmalade; sleep 600" }),
    "Done.",
  );
  const task = await laptop.start("make marmalade", { cwd: w.repo() });
  const heard = (count: number) =>
    until(async () => ntfy.posts.length >= count && (await laptop.json(["notify"]))[0].last);
  await heard(1);
  await laptop.kill();
  await laptop.ok(["send", task, "orange"]);
  await heard(2);
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  await laptop.when(task, ({ steps }) => steps.at(-1)?.outcome === "running");
  await laptop.kill();
  const { steps } = await laptop.when(task, (view) => view.steps.at(-1)?.outcome === "unknown");
  await heard(3);
  await laptop.ok(["resolve", task, steps.at(-1)?.id ?? "", "--skip"]);
  await heard(4);

  const headlines = ["The agent has a question", "needs you", "outcome unknown", "done"];
  expect(ntfy.posts.map(({ body }) => String(body))).toEqual(headlines);
  for (const { path, headers } of ntfy.posts) {
    expect(path).toMatch(/^\/baton-[\w-]{22}$/);
    expect(headers.get("click")).toBe(`${route.url}/#task=${task}`);
    expect(JSON.stringify(headers)).not.toContain("marmalade");
  }
});

test("a failed delivery is shown and tried again, with no device paired and after a restart", async () => {
  await using w = await world();
  using ntfy = service();
  const laptop = w.device("laptop");
  expect((await laptop.run(["notify", "test"])).stderr).toContain("No notifications are set up");
  expect((await laptop.run(["notify", "ntfy", "my-topic"])).stderr).toContain("not an ntfy server");
  await laptop.ok(["notify", "ntfy", `${ntfy.url}/mine`]);
  ntfy.status = 503;
  expect(await laptop.run(["notify", "test"])).toMatchObject({ code: 1, stderr: expect.stringContaining("503") });
  await laptop.kill();
  w.model.script("Done.");
  await laptop.start("anything");
  await until(() => ntfy.posts.length >= 2);
  expect(await laptop.ok(["notify"])).toContain("failed");
  ntfy.status = 200;
  await until(async () => (await laptop.json(["notify"]))[0].last.error === null);
  expect(String(ntfy.posts.at(-1)?.body)).toBe("done");
  expect(await laptop.json(["notify", "off"])).toEqual([]);
});

test("Web Push carries content that only the phone can read, and ends with its subscription or its pairing", async () => {
  await using w = await world();
  const tls = certificate(w.folder());
  using push = service(tls);
  const laptop = w.device("laptop", { NODE_EXTRA_CA_CERTS: tls.cert });
  using phone = await openPeer("phone", { kind: "phone" });
  await phone.mesh.join((await laptop.json(["pair"])).link);
  const { subscription: browsers, read } = browser(`${push.url}/send/1`);
  const subscription = { ...browsers, sender: await newSenderKeys() };
  const key = subscription.sender.publicKey;
  await expect(
    phone.call("push-subscribe", { ...subscription, endpoint: push.url.replace("https", "http") }),
  ).rejects.toThrow();
  expect(await phone.call("push-subscribe", subscription)).toEqual({ subscribed: true, last: null });

  w.model.script("Done.");
  const task = await laptop.start("make marmalade");
  const { headers, body } = await until(() => push.posts[0]);
  expect(read(body)).toEqual({ task, title: "done", body: "make marmalade" });
  expect(headers.get("authorization")).toMatch(new RegExp(`^vapid t=.+, k=${key}$`));
  expect(`${body}${JSON.stringify(headers)}`).not.toContain("marmalade");

  push.status = 410;
  expect(await phone.call("push-test")).toMatchObject({
    subscribed: false,
    last: { error: expect.stringContaining("410") },
  });
  await phone.call("push-subscribe", subscription);
  await laptop.ok(["revoke", "phone"]);
  expect(await laptop.json(["notify"])).toEqual([]);
});

test.each([[[]], [["--only"]]])(
  "of two computers one notifies, with a link to the phone's page: pair %p",
  async (flags) => {
    await using w = await world();
    using ntfy = service();
    const [laptop, desk] = [w.device("laptop"), w.device("desk")];
    await w.pair(laptop, desk, ...flags);
    await desk.json(["pair", "--only"]);
    using phone = await openPeer("phone", { kind: "phone" });
    const { link, route } = await laptop.json(["pair", ...flags]);
    await phone.mesh.join(link);
    await phone.call("page", route.url);
    for (const device of [laptop, desk]) await device.ok(["notify", "ntfy", `${ntfy.url}/${device.name}`]);
    w.model.script("Done.");
    const tasks = [];
    for (const [owner, watcher] of [
      [laptop, desk],
      [desk, laptop],
    ]) {
      tasks.push(await owner.start("anything"));
      await watcher.reaches(tasks.at(-1), "done");
      await until(async () => (await owner.json(["notify"]))[0].last);
    }
    expect(ntfy.posts.map(({ path, headers }) => [path, headers.get("click")])).toEqual([
      ["/laptop", `${route.url}/#task=${tasks[0]}`],
      ["/desk", `${route.url}/#task=${tasks[1]}`],
    ]);
  },
);
