/** A phone that runs a task itself, in Chromium against the binary. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { call, fail, held, type ModelRequest } from "../../support/model";
import { PHONE_KEY, PLAIN_HOST, pairPhone } from "../../support/phone";
import { BINARY, git, until, world, writeFiles } from "../../support/world";

const read = (folder: string, path: string) => readFileSync(join(folder, path), "utf8");
const lastResult = (request: ModelRequest | undefined) => request?.messages.at(-1)?.text;

test.concurrent("acceptance: to the phone, laptop off, reload, edit, hand back, run the tests, verify", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ "sum.sh": "echo $((1 - 2))\r\n", "test.sh": 'grep -q + sum.sh && echo "tests pass"\n' });
  writeFiles(cwd, { ".env": "TOKEN=stays-on-the-laptop\n" });
  w.model.script(
    call("bash", { command: "touch begun.txt" }),
    call("edit", { path: "sum.sh", old: "1 - 2", new: "1 + 2" }),
    call("write", { path: `${cwd}/docs/notes.md`, content: "Mended on the phone.\n" }),
    call("search", { pattern: "1 \\+ (\\d)+" }),
    call("bash", { command: "sh test.sh" }),
    "The tests pass.",
  );
  const task = await laptop.start("Mend the sum", { cwd });
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  await laptop.when(task, ({ asks }) => asks[0]?.tool === "edit");

  await using phone = await pairPhone(w, laptop);
  const scripts = () => phone.page.evaluate(() => performance.getEntriesByType("resource").length);
  await phone.setModel();
  await phone.follow("Mend the sum");
  for (const fact of ["All 3 files come along", "no shell, desktop", "Nothing approved on laptop counts here"])
    await phone.sees(fact);
  const steering = await scripts();
  await phone.tap("Move to this phone");
  await laptop.when(task, ({ owner, asks }) => owner === "phone" && asks[0]?.device === "phone");
  expect(await scripts()).toBeGreaterThan(steering);
  await phone.page.evaluate(async () => void (await navigator.serviceWorker.ready));

  await laptop.kill();
  await phone.page.reload();
  await phone.sees("Change this file on phone?");
  await phone.tap("Allow for this task");
  await phone.sees("This needs a computer");
  expect(lastResult(w.model.requests.at(-1))).toBe(
    "sum.sh:1:echo $((1 + 2))\n[Not searched: 1 path not on this device: .env]",
  );
  expect(w.model.requests.at(-1)?.key).toBe(PHONE_KEY);
  expect(read(cwd, "sum.sh")).toBe("echo $((1 - 2))\r\n");
  await phone.tap("Hand back to laptop");
  await phone.sees("as soon as laptop is in reach");
  await phone.page.reload();

  const { asks } = await laptop.when(task, ({ owner, asks }) => owner === "laptop" && asks.length > 0);
  expect([read(cwd, "sum.sh"), read(cwd, "docs/notes.md")]).toEqual(["echo $((1 + 2))\r\n", "Mended on the phone.\n"]);
  expect(git(cwd, "status", "--porcelain")).toBe(" M sum.sh\n?? .env\n?? begun.txt\n?? docs/\n");
  await laptop.ok(["approve", asks[0].id]);
  const { steps, terms } = await laptop.reaches(task, "done");
  expect(steps.map(({ tool, device }) => `${tool} ${device}`)).toEqual([
    "bash laptop",
    "edit phone",
    "write phone",
    "search phone",
    "bash laptop",
  ]);
  expect(steps.at(-1)?.output).toContain("tests pass");
  expect(terms.map(({ owner }) => owner)).toEqual(["laptop", "phone", "laptop"]);
  await laptop.ok(["verify"]);
  expect(await laptop.ok(["audit", task, "--json"])).not.toContain(PHONE_KEY);
  await phone.forgets("grep -q");
  expect(await phone.stored()).not.toContain("stays-on-the-laptop");
  await laptop.ok(["undo", task]);
  expect(git(cwd, "status", "--porcelain")).toBe("?? .env\n");
});

test.concurrent("a phone declines with the reason, and the task stays where it was", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("ask_user", { question: "Which?" }));
  const task = await laptop.start("Stay put", { cwd: w.repo() });
  await laptop.asked(task);
  const refusal = async (to: string, ...flags: string[]) => {
    const { code, stderr } = await laptop.run(["handoff", task, "--to", to, ...flags]);
    expect([code, (await laptop.reaches(task, "waiting")).owner]).toEqual([1, "laptop"]);
    return stderr;
  };

  await using phone = await pairPhone(w, laptop);
  expect(await refusal("phone")).toContain("has no model");
  await phone.setModel(w.model.url, "");
  expect(await refusal("phone")).toContain("no API key");
  using deaf = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("no CORS") });
  await phone.setModel(deaf.url.origin);
  expect(await refusal("phone")).toMatch(/cannot reach .*CORS/);
  await phone.setModel();
  await phone.page.evaluate(() => {
    navigator.storage.estimate = async () => ({ quota: 10_000_000, usage: 9_000_000 });
  });
  expect(await refusal("phone")).toContain("lacks the storage");
  await phone.page.evaluate(() => {
    const { put } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.put = function (value, key) {
      if (JSON.stringify(value).includes("last-straw")) throw new DOMException("", "QuotaExceededError");
      return put.call(this, value, key);
    };
  });
  expect(await refusal("phone", "--exclude", "last-straw")).toContain("storage is full");

  await phone.page.goto((await phone.newLink()).replace("127.0.0.1", PLAIN_HOST));
  await phone.follow("Settings");
  await phone.sees("For HTTPS, use Tailscale");
  expect(await phone.page.getByLabel("API key").count()).toBe(0);
  expect(await phone.page.locator("meta[http-equiv]").getAttribute("content")).toBe("connect-src 'self' ws: wss:");
  const insecure = await until(async () =>
    (await laptop.json(["devices"])).find(
      (one: { name: string; online: boolean }) => one.name.startsWith("phone-") && one.online,
    ),
  );
  expect(await refusal(insecure.id)).toContain("plain HTTP");
});

test.concurrent("a pasted address and a server that allows one path will do, and a laptop with no sandbox gets its task back", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  // No sandbox can be made inside this one.
  const cage = ["--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--die-with-parent", BINARY, "daemon"];
  laptop.spawn(cage, { binary: "bwrap" });
  await until(laptop.pid);
  using gateway = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      if (pathname !== "/v1/messages") return new Response("No such path.", { status: 404 });
      const { method, headers } = request;
      return fetch(w.model.url + pathname, { method, headers, body: await request.text() });
    },
  });
  w.model.script("Ready.", "On the phone.");
  w.model.scriptFor("Hello.", "Hi.");
  const { id } = await laptop.json(["run", "Go and return", "--forbid", "network"], { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  await phone.setModel(`${gateway.url.origin}/v1/`);
  await laptop.ok(["handoff", id, "--to", "phone"]);
  await laptop.ok(["send", id, "Speak"]);
  await laptop.when(id, ({ answer }) => answer === "On the phone.");
  expect(await laptop.ok(["handoff", id, "--to", "laptop"])).toContain("Sandbox: none");
});

test.concurrent("of a large folder it takes what was used and picked, borrows more, and leaves the rest alone", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const names = ["used", "picked", "borrowed", "unseen", "moved"];
  const cwd = w.repo({ ...Object.fromEntries(names.map((name) => [`src/${name}.txt`, `${name}\n`])) });
  writeFiles(cwd, { "big.bin": new Uint8Array(21 * 2 ** 20) });
  const reads = (...files: string[]) => ({
    calls: files.map((name) => ({ name: "read", args: { path: `src/${name}.txt` } })),
  });
  w.model.script(
    reads("used"),
    "Read.",
    reads("borrowed", "moved"),
    "Borrowed.",
    reads("used", "picked", "borrowed", "unseen"),
    call("write", { path: "src/unseen.txt", content: "blind\n" }),
    call("write", { path: "src/used.txt", content: "phone\n" }),
    call("list", { path: "src" }),
    "Finished.",
  );
  const task = await laptop.start("Travel light", { cwd });
  await laptop.reaches(task, "done");
  await using phone = await pairPhone(w, laptop);
  await phone.setModel();
  await phone.follow("Travel light");
  await phone.sees("1 of 6 files come along");
  await phone.tap("Choose files…");
  await phone.tap("src/");
  await phone.page.getByLabel("picked.txt").check();
  await phone.tap("Confirm");
  await phone.sees("2 of 6 files come along");
  await phone.tap("Move to this phone");
  await laptop.when(task, ({ owner }) => owner === "phone");

  writeFiles(cwd, { "src/moved.txt": "MOVED\n" });
  await laptop.ok(["send", task, "Borrow"]);
  await phone.sees("Borrowed.");
  await laptop.kill();
  await phone.send("Go on");
  await phone.tap("Allow once");
  await phone.sees("Finished.");
  const results = w.model.requests.at(-1)?.messages.flatMap(({ role, text }) => (role === "tool" ? text : []));
  const away = expect.stringContaining("src/unseen.txt is not on this phone. It is on laptop, which is out of reach");
  expect(results?.slice(1, -2)).toEqual([
    "1\tborrowed",
    expect.stringContaining("It has changed on laptop"),
    ...["1\tused", "1\tpicked", "1\tborrowed"],
    ...[away, away],
  ]);
  expect(results?.at(-1)).toContain("src/unseen.txt (not on this device)\nsrc/used.txt");

  writeFiles(cwd, { "src/used.txt": "laptop\n" });
  await laptop.when(task, ({ reachable }) => reachable);
  expect((await laptop.run(["forget", task, "--history"])).stderr).toContain("Hand it back");
  await phone.tap("Hand back to laptop");
  await phone.confirm("Replace the files on laptop", "Confirm");
  await laptop.when(task, ({ owner }) => owner === "laptop");
  expect(names.map((name) => read(cwd, `src/${name}.txt`)).join("")).toBe("phone\npicked\nborrowed\nunseen\nMOVED\n");
  expect(existsSync(join(cwd, "big.bin"))).toBe(true);
});

test.concurrent("a search fetches all but the file that has changed there, and names what it could not see", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const filler = "filler\n".repeat(40_000);
  const cwd = w.repo(
    Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`f${n + 10}.txt`, `needle ${n}\n${filler}`])),
  );
  writeFiles(cwd, { "big.bin": new Uint8Array(21 * 2 ** 20), "docs/left.md": "hay\n" });
  w.model.script(
    "Ready.",
    call("search", { pattern: "needle" }),
    call("search", { pattern: "hay" }),
    call("list", { glob: "*.md" }),
    "Searched.",
  );
  const { id: task } = await laptop.json(["run", "Look"], { cwd });
  await using phone = await pairPhone(w, laptop);
  await phone.setModel();
  await laptop.ok(["handoff", task, "--to", "phone", "--exclude", "docs"]);
  writeFiles(cwd, { "f11.txt": "changed\n" });
  await laptop.ok(["send", task, "Search"]);
  const { steps } = await laptop.when(task, ({ answer }) => answer === "Searched.");
  const [needles, hay, listed] = steps.map(({ output }) => output ?? "");
  expect(needles.match(/needle/g)).toHaveLength(29);
  expect(hay).toBe(
    "No matches in the files that are on this device. Secret and binary files are not searched.\n[Not searched: 3 paths not on this device: docs, big.bin, f11.txt]",
  );
  expect(listed).toBe("[Also: docs (stayed on laptop)]");
});

test.concurrent("one tab of two executes, a takeover has what the phone sent, and what it did not send is kept", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ "a.txt": "a\n", "b.txt": "b\n" });
  const thinking = held("Thinking", call("write", { path: "a.txt", content: "sent\n" }));
  w.model.script("Ready.", thinking, "Sent.", call("write", { path: "late.txt", content: "unsent\n" }), "Alone.");
  const task = await laptop.start("Lose the phone", { cwd });
  await laptop.reaches(task, "done");
  const before = () => {
    if (!isSecureContext) return;
    const { request } = WakeLock.prototype;
    WakeLock.prototype.request = function (type) {
      document.documentElement.dataset.awake = type;
      return request.call(this, type);
    };
  };
  await using phone = await pairPhone(w, laptop, { before });
  await phone.setModel();
  expect(await laptop.ok(["handoff", task, "--to", "phone"])).toContain("All 2 files come along");
  await laptop.ok(["send", task, "Write"]);
  await thinking.reached;
  const first = phone.page;
  await first.locator("html[data-awake=screen]").waitFor();
  phone.page = await phone.open(`#task=${task}`);
  await first.getByText("open in another tab").waitFor();
  await first.close();
  await phone.sees("Thinking");
  thinking.release();
  await phone.tap("Allow once");
  await laptop.when(task, ({ answer }) => answer === "Sent.");

  phone.network.cut();
  await phone.page.reload();
  await phone.send("Once more");
  await phone.tap("Allow once");
  await phone.sees("Alone.");
  expect((await laptop.when(task, ({ reachable }) => !reachable)).owner).toBe("phone");
  await laptop.ok(["takeover", task, "--yes"]);
  const { workspace, steps } = await laptop.show(task);
  expect([workspace, read(cwd, "a.txt"), read(cwd, "b.txt"), steps.length]).toEqual([cwd, "sent\n", "b\n", 1]);

  phone.network.restore();
  await phone.sees("laptop took this task over");
  await laptop.when(task, ({ abandoned }) => abandoned.length === 1);
  writeFiles(cwd, { "a.txt": "later\n" });
  await laptop.ok(["handoff", task, "--to", "phone"]);
  await laptop.ok(["handoff", task, "--to", "laptop"]);
  expect([read(cwd, "a.txt"), read(cwd, "late.txt")]).toEqual(["later\n", "unsent\n"]);
});

test.concurrent("a phone reads nested instructions, compacts when the context is too long, and refuses a fork", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.repo({ "CLAUDE.md": "ROOT RULE", "lib/AGENTS.md": "LIB RULE", "lib/a": "a" });
  w.model.script(
    ["Ready.", "NOTES"],
    ({ raw }) => (raw.includes("NOTES") ? "Compacted." : call("read", { path: "lib/a" })),
    ({ raw }) => (raw.includes("NOTES") ? "Compacted." : fail(400, {}, "prompt is too long")),
  );
  const { id } = await laptop.json(["run", "Study it"], { cwd });
  await using phone = await pairPhone(w, laptop);
  await phone.setModel();
  await phone.follow("Study it");
  await phone.tap("Move to this phone");
  await laptop.when(id, ({ owner }) => owner === "phone");
  await laptop.ok(["send", id, "Read on."]);
  await phone.sees("Compacted.");
  expect(w.model.requests[2]).toMatchObject({ key: PHONE_KEY, system: expect.stringContaining("ROOT RULE") });
  expect(w.model.requests[2].last).toContain("LIB RULE");
  expect((await laptop.run(["fork", id])).stderr).toContain("Hand it to a computer first");
});
