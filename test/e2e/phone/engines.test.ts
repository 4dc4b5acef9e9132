/** The phone's main paths, in Chromium and in WebKit. */
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { browserOf } from "../../support/engines";
import { call } from "../../support/model";
import { PHONE_KEY, relayTo } from "../../support/phone";
import { certificate, freePort, tlsProxy } from "../../support/tls";
import { until, type World, world } from "../../support/world";

/** Puts HTTPS in front of a port, as another origin. */
async function secured(w: World, url: string, tls = certificate(w.folder(), ["127.0.0.1"])) {
  const [folder, port] = [w.folder(), freePort()];
  const proxy = await tlsProxy(folder, tls, port, Number(new URL(url).port));
  const requests = () => readFileSync(join(folder, "access.log"), "utf8");
  return { origin: `https://127.0.0.1:${port}`, requests, [Symbol.dispose]: () => proxy.kill() };
}

describe.each(["Chromium", "WebKit"] as const)("in %s", (engine) => {
  test("the phone approves, reviews, queues offline, and outlives a dropped connection to its storage", async () => {
    await using w = await world();
    const [laptop, cwd] = [w.device("laptop"), w.repo({ "a.txt": "limit = 10\n" })];
    w.model.script(
      call("write", { path: "a.txt", content: "limit = 25\n" }),
      "It takes **3~5** s, or 10~20.",
      "Noted.",
      "Again.",
    );
    const task = await laptop.start("Raise the limit", { cwd });
    const link = new URL((await laptop.json(["pair"])).link);
    const network = await relayTo(Number(link.port));
    using _ = { [Symbol.dispose]: network.close };
    await using phone = await browserOf(w, engine);
    await phone.goto(`http://127.0.0.1:${network.port}/${link.hash}`);
    await phone.tap("Raise the limit");
    await phone.tap("Allow once");
    await phone.sees("It takes 3~5 s, or 10~20.");
    // It comes last, and moves the rest.
    await phone.sees("Move to this phone");

    await phone.tap("Changes (1)");
    await phone.tap("changed a.txt");
    await phone.tap("limit = 25");
    expect(await phone.evaluate('[...document.querySelectorAll("mark")].map((one) => one.textContent)')).toEqual([
      "10",
      "25",
    ]);
    await phone.fill("Comment on a.txt:1", "Why 25?");
    await phone.tap("Done");
    await phone.tap("Send the comment");
    await phone.sees("Noted.");
    expect(w.model.requests.at(-1)?.last).toContain("a.txt:1\n> limit = 25\nWhy 25?");

    // The connection is closed at its next use, with no event to tell of it.
    await phone.evaluate(`void (IDBDatabase.prototype.transaction = ((real) => function (...args) {
      IDBDatabase.prototype.transaction = real;
      window.wasDropped = true;
      this.close();
      return real.apply(this, args);
    })(IDBDatabase.prototype.transaction))`);
    await phone.evaluate("navigator.serviceWorker.ready.then(() => true)");
    network.cut();
    await phone.fill("Message", "Once more");
    await phone.tap("Send");
    await phone.sees("queued");
    expect(await phone.evaluate("window.wasDropped")).toBe(true);
    await phone.reload();
    await phone.tap("Back");
    await phone.sees("Not yet sent to laptop: 1");
    network.restore();
    await laptop.when(task, ({ answer }) => answer === "Again.");
  });

  test("over HTTPS the phone runs a task with a model at another origin, hands it back, and after an eviction pairs anew", async () => {
    await using w = await world();
    const [laptop, cwd] = [w.device("laptop"), w.repo({ "a.txt": "one\n" })];
    w.model.script(
      "Ready.",
      call("search", { pattern: "o(n)+e" }),
      call("write", { path: "a.txt", content: "two\n" }),
      "Written.",
    );
    const { id: task } = await laptop.json(["run", "Count on"], { cwd });
    const newLink = async () => new URL((await laptop.json(["pair"])).link);
    const link = await newLink();
    using page = await secured(w, link.href);
    using model = await secured(w, w.model.url);
    await using phone = await browserOf(w, engine);
    await phone.goto(`${page.origin}/${link.hash}`);
    await phone.sees("Count on");
    await phone.setModel(model.origin);
    await phone.tap("Count on");
    await phone.sees("Its one file comes along");
    await phone.tap("Move to this phone");
    await phone.sees("This task and its changes are on this phone.");
    await phone.fill("Message", "Go on");
    await phone.tap("Send");
    await phone.tap("Allow once");
    await phone.sees("Written.");
    expect(w.model.requests.at(-2)).toMatchObject({ key: PHONE_KEY, last: "a.txt:1:one" });
    expect(model.requests()).toContain("POST /v1/messages");
    await phone.tap("Hand back to laptop");
    await laptop.when(task, ({ owner }) => owner === "laptop");
    await until(() => readFileSync(join(cwd, "a.txt"), "utf8") === "two\n");

    await phone.evict(page.origin);
    await phone.sees("Pair this phone");
    await phone.fill("Pairing link", `${page.origin}/${(await newLink()).hash}`);
    await phone.tap("Pair");
    await phone.sees("Count on");
    const names = (await laptop.json(["devices"])).flatMap(({ kind, name }) => (kind === "phone" ? name : []));
    expect(new Set(names).size).toBe(2);
  });

  test("with two computers behind HTTPS it reloads with no warning, and steers the second while the first is off", async () => {
    await using w = await world();
    const tls = certificate(w.folder(), ["127.0.0.1"]);
    const [laptop, desk] = ["laptop", "desk"].map((name) => w.device(name, { NODE_EXTRA_CA_CERTS: tls.cert }));
    const [near, far] = [freePort(), freePort()].map((port) => `127.0.0.1:${port}`);
    using page = await secured(w, `http://${near}`, tls);
    using other = await secured(w, `http://${far}`, tls);
    const { link } = await laptop.json(["pair", "--url", page.origin, "--listen", near]);
    await desk.ok(["join", link]);
    await desk.json(["pair", "--url", other.origin, "--listen", far]);
    w.model.scriptFor("Carry", call("ask_user", { question: "Which way?" }));
    w.model.scriptFor("Far", call("write", { path: "b.txt", content: "b" }), "Written there.");
    const carried = await laptop.start("Carry this", { cwd: w.repo() });
    await laptop.asked(carried);
    using model = await secured(w, w.model.url, tls);
    await using phone = await browserOf(w, engine);
    await phone.goto((await laptop.json(["pair"])).link);
    await phone.sees("Connected to desk");
    await phone.setModel(model.origin);
    await laptop.ok(["handoff", carried, "--to", "phone"]);
    await phone.reload();
    for (const name of ["laptop", "desk"]) await phone.sees(`Connected to ${name}`);
    const alerts = () => phone.evaluate('[...document.querySelectorAll("[role=alert]")].map((one) => one.textContent)');
    expect(await alerts()).toEqual([]);

    await laptop.kill();
    await desk.start("Far away", { cwd: w.repo() });
    // The page itself comes from the browser's cache.
    await phone.evaluate("navigator.serviceWorker.ready.then(() => true)");
    await phone.reload();
    await phone.tap("Far away");
    await phone.tap("Allow once");
    await phone.sees("Written there.");
    await desk.when(carried, ({ standby }) => standby?.includes("desk"));
    expect(await alerts()).toEqual([]);
  });
});
