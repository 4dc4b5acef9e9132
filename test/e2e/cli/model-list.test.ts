import { expect, test } from "bun:test";
import { PHONE_KEY, pairPhone } from "../../support/phone";
import { KEY, openTerminal } from "../../support/terminal";
import { world } from "../../support/world";

/** A server that lists two models, and notes what it is sent. */
function lab() {
  const seen: string[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      seen.push(`${request.method} ${new URL(request.url).pathname}${await request.text()}`);
      return Response.json({ data: [{ id: "big", max_model_len: 65_536 }, { id: "small\x1b[2J" }] });
    },
  });
  const config = `[providers.lab]\nbase_url = "${server.url}v1"`;
  return { seen, config, [Symbol.dispose]: () => void server.stop(true) };
}

test("baton models lists the catalog, a server and Ollama, and leaves out providers with no key", async () => {
  await using w = await world();
  using server = lab();
  const laptop = w.device("laptop");
  laptop.configure(server.config);
  w.ollama.pulled.set("coder", ["tools"]).set("embedder", ["embedding"]);
  const all = await laptop.json(["models"]);
  expect(all[0]).toEqual({ name: "anthropic/scripted", current: true });
  expect(all).toContainEqual({ name: "anthropic/claude-haiku-4-5", window: 200_000, price: { input: 1, output: 5 } });
  expect(all).toContainEqual({ name: "lab/big", window: 65_536 });
  expect(all.filter(({ name }) => !/^(anthropic|lab)\//.test(name))).toEqual([{ name: "ollama/coder", window: 8192 }]);
  expect(await laptop.ok(["models", "HAIKU", "4-5"])).toMatch(/^anthropic\/claude-haiku-4-5 +200k +\$1 in, \$5 out/);
  expect(await laptop.ok(["models", "lab"])).not.toContain("\x1b");
  expect(await laptop.run(["models", "nothing"])).toMatchObject({ code: 1 });
  expect(await laptop.ok(["__complete", "--", "run", "--model", "la"])).toBe("lab/\t\n");
  expect(await laptop.ok(["__complete", "--", "run", "--model", "lab/b"])).toBe("lab/big\t66k\n");
  expect(await laptop.ok(["__complete", "--", "setup", "xai", "--model", "grok-4.7"])).toStartWith("grok-4.7\t");
});

test("/model on another computer lists the owner's models, and no server hears of the task", async () => {
  await using w = await world();
  using server = lab();
  const [laptop, desk, guest] = [w.device("laptop"), w.device("desk"), w.device("guest")];
  laptop.configure(server.config);
  await w.pair(laptop, desk);
  await w.pair(laptop, guest, "--role", "view");
  w.model.script("Done.");
  const task = await laptop.start("a private goal");
  for (const device of [desk, guest]) await device.reaches(task, "done");
  expect(await desk.ok(["send", task, "/model"])).toMatch(/^anthropic\/scripted +in use\n[\s\S]*lab\/big +66k/);
  expect(server.seen).toEqual(["GET /v1/models"]);
  expect((await guest.run(["send", task, "/model"])).stderr).toContain("may not choose");
  const there = await desk.start("another");
  await laptop.reaches(there, "done");
  expect(await laptop.ok(["models", "--task", there])).not.toContain("lab/big");
  await laptop.kill();
  await desk.when(task, ({ reachable }) => !reachable);
  expect((await desk.run(["send", task, "/model"])).stderr).toContain("laptop is out of reach");
});

test("the terminal picks a model from the list, and completes one", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Finished.");
  await using ui = openTerminal(laptop, w.folder(), ["hello"]);
  await ui.shows("Finished.");
  ui.enter("/model");
  await ui.shows(/▸ anthropic\/scripted +in use/);
  ui.type("4-5 haiku");
  await ui.shows(/▸ anthropic\/claude-haiku-4-5 +200k · \$1 in, \$5 out/);
  ui.type(KEY.enter);
  await ui.shows("Model set to anthropic/claude-haiku-4-5");
  ui.type("/model sonnet-5-6");
  await ui.shows("▸ anthropic/claude-sonnet-5-6");
  ui.type(KEY.enter);
  await ui.shows("Model set to anthropic/claude-sonnet-5-6");
});

test("the phone picks one of the owner's models, and its Settings suggest some", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Finished.");
  const task = await laptop.start("hello there");
  await laptop.reaches(task, "done");
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await page.getByRole("link", { name: "Settings" }).click();
  const field = page.getByRole("textbox", { name: "Model" });
  await field.fill("deepseek pro");
  await page.getByRole("button", { name: /^deepseek\/deepseek-v4-pro/ }).click();
  expect(await field.inputValue()).toBe("deepseek/deepseek-v4-pro");
  await page.getByRole("button", { name: "Save" }).click();

  await page.getByRole("link", { name: "hello there" }).click();
  await page.getByPlaceholder("Message").fill("/model");
  await page.getByRole("button", { name: "Send" }).click();
  await page.getByRole("button", { name: "anthropic/scripted in use" }).waitFor();
  await page.getByRole("searchbox").fill("haiku-4-5");
  await page.getByRole("button", { name: "anthropic/claude-haiku-4-5 200k" }).click();
  await laptop.when(task, ({ agent }) => agent?.model === "anthropic/claude-haiku-4-5");
});

test("a phone that owns a task lists its own models to a computer", async () => {
  await using w = await world();
  using server = lab();
  const laptop = w.device("laptop");
  laptop.configure(server.config);
  w.model.script("Finished.");
  const task = await laptop.start("hello there", { cwd: w.repo() });
  await laptop.reaches(task, "done");
  await using phone = await pairPhone(w, laptop);
  const { page } = phone;
  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByLabel("Base URL").fill(w.model.url);
  await page.getByLabel("API key").fill(PHONE_KEY);
  await page.getByRole("textbox", { name: "Model" }).fill("anthropic/claude-haiku");
  await page.getByRole("button", { name: "anthropic/claude-haiku-4-5 200k" }).waitFor();
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByRole("link", { name: "hello there" }).waitFor();
  await laptop.ok(["handoff", task, "--to", "phone"]);
  const listed = await laptop.ok(["send", task, "/model"]);
  expect(listed).toContain("anthropic/claude-haiku-4-5");
  expect(listed).not.toContain("lab/big");
});
