/** What the phone and the terminal UI show of a task's model, with the command line beside them where it must agree. */
import { expect, test } from "bun:test";
import { fail, hang, held, MODEL_KEY, PRICED_MODEL, type Turn } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { ctrl, KEY, openTerminal } from "../../support/terminal";
import { jsonLines, until, world } from "../../support/world";

test("every view says that a model is silent, then what a failing one said, and stops once another answers", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const good = held("Working");
  const byModel: Record<string, Turn> = {
    scripted: hang(),
    busy: fail(429, { "retry-after": "600" }, "Slow down"),
    good,
  };
  w.model.script(({ model }) => byModel[model]);
  const task = await laptop.start("Wait for it");
  const [text, json] = [laptop.spawn(["attach", task]), laptop.spawn(["attach", task, "--json"])];
  await using list = openTerminal(laptop, w.folder());
  await using page = openTerminal(laptop, w.folder(), ["--resume", task]);
  await using phone = await pairPhone(w, laptop);

  const silent = "Waiting for anthropic/scripted, which is silent";
  const command = `baton send ${task.slice(0, 8)} "/model NAME"`;
  await phone.sees(silent);
  await phone.sees("model is silent");
  await list.shows(/model is silent +Wait for it +Waiting for anthropic/);
  await page.shows(new RegExp(`${silent} \\d+s *\n +To go on at once with another model: /model NAME`));
  await until(() => [text, json].every(({ stderr }) => stderr.includes(silent) && stderr.includes(command)));
  for (const args of [["ls"], ["show", task]])
    expect(await laptop.ok(args)).toMatch(new RegExp(`${silent}\n.*${command}`));
  expect((await laptop.json(["ls"]))[0].modelWait).toEqual({ model: "anthropic/scripted", cause: "silent" });

  await phone.follow("Wait for it");
  await phone.send("/model busy");
  await phone.sees(/limiting the rate[\s\S]*Slow down[\s\S]*\/model NAME/);
  await page.shows(/limiting the rate.*\n.*Slow down/);
  await until(() => text.stderr.includes("Slow down"));

  page.enter("/model good");
  await phone.sees("Working");
  await phone.page.getByText("Waiting for").waitFor({ state: "detached" });
  for (const terminal of [page, list]) await terminal.hides(/Waiting for|rate limited/);
  for (const args of [["ls"], ["show", task]]) expect(await laptop.ok(args)).not.toContain("Waiting for");
  good.release();
  const { stdout, stderr } = await text.done;
  expect([stdout.includes("aiting"), stderr.split("\n").at(-2)]).toEqual([
    false,
    "· No longer waiting for anthropic/busy",
  ]);
  const statuses = jsonLines((await json.done).stdout).filter(({ type }) => type === "status");
  expect(statuses.flatMap(({ modelWait }) => modelWait?.cause ?? [])).toEqual(["silent", "limited"]);
  expect(statuses.at(-1).modelWait).toBeNull();
});

test("reasoning is folded as it streams and afterwards, and opens as text; the cost and the effort are shown", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { BATON_MODEL: PRICED_MODEL });
  laptop.configure('fallback = ["anthropic/spare"]');
  const thinking = "Start here.\n**Not bold** <b>nor this</b>\x1b[2J\nNow the end.\n";
  const reply = { ...held("", "The answer."), thinking, usage: { input: 20_000 } };
  w.model.script(reply, ({ model }) => (model === "spare" ? "From the spare." : fail(429, { "retry-after": "600" })));
  await using ui = openTerminal(laptop, w.folder(), ["--effort", "low"]);
  await ui.shows("(low)");
  ui.type("/effort hi");
  await ui.shows(/▸ +high/);
  ui.type(KEY.enter);
  await ui.shows("(high)");
  await using phone = await pairPhone(w, laptop);
  ui.enter("Think it over");
  await phone.follow("Think it over");

  const middle = "**Not bold** <b>nor this</b>";
  await ui.shows("▸ Reasoning · Now the end.");
  await phone.sees("Now the end.");
  expect(ui.text() + (await phone.page.innerText("body"))).not.toContain(middle);
  ui.type(ctrl("o"));
  await ui.shows(`│ ${middle}`);
  await phone.tap("Reasoning");
  await phone.sees(middle);
  ui.type(ctrl("o"));
  reply.release();
  await ui.shows(/▸ Reasoning · Start here.*\n *\n● The answer\.[\s\S]*\(high\).*\$0\.0200/);
  await phone.sees("done");
  await phone.tap("Reasoning");
  await phone.sees(`Start here.\n${middle}\nNow the end.`);

  await phone.send("again");
  const standsIn = `Reply by anthropic/spare, in place of ${PRICED_MODEL}`;
  await Promise.all([phone.sees(standsIn), ui.shows(standsIn)]);
  await phone.follow("Details");
  await phone.sees("$0.0200");
  expect(await phone.page.innerText("body")).toMatch(
    /Provider\s+anthropic at .*\s+Fallback\s+anthropic\/spare\s+Effort\s+high/,
  );
});

test("a handoff that is declined for its model goes on with the target's own, from the terminal UI and the phone", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  const provider = (name: string) => `[providers.${name}]\nbase_url = "${w.model.url}/v1"\napi_key = "${MODEL_KEY}"\n`;
  laptop.configure(provider("private"));
  w.model.script("Done.");
  await w.pair(laptop, desk);
  const run = async (goal: string) => (await laptop.json(["run", goal, "--model", "private/m"], { cwd: w.repo() })).id;
  const arrives = (task: string, model: string) =>
    laptop.when(task, ({ owner, agent }) => owner === "desk" && agent?.model === model);
  const offer = "Go on with anthropic/scripted on desk";

  const first = await run("By the offer");
  await using ui = openTerminal(laptop, w.folder(), ["--resume", first]);
  await ui.shows("Done.");
  ui.enter("/handoff desk");
  await ui.shows("Allow on desk");
  await ui.take("Hand off to desk");
  await ui.shows("Its own model is anthropic/scripted");
  await ui.take(offer);
  await arrives(first, "anthropic/scripted");

  const second = await run("By the option");
  ui.enter(`/open ${second}`);
  await ui.shows("By the option");
  ui.enter("/handoff desk --model anthropic/other");
  await ui.shows("Allow on desk");
  await ui.take("Hand off to desk");
  await arrives(second, "anthropic/other");

  const third = await run("By the phone");
  await using phone = await pairPhone(w, laptop);
  await phone.follow("Settings");
  await phone.page.getByRole("textbox", { name: "Pairing link" }).fill((await desk.json(["pair"])).link);
  await phone.tap("Pair");
  await phone.follow("By the phone");
  await phone.follow("Details");
  await phone.confirm("Hand off to desk", "Confirm");
  await phone.confirm(offer, "Confirm");
  await arrives(third, "anthropic/scripted");
});

test("a computer that has lost the task's provider offers its own model when the phone hands the task back", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const provider = `[providers.private]\nbase_url = "${w.model.url}/v1"\napi_key = "${MODEL_KEY}"\n`;
  laptop.configure(provider);
  w.model.script("Done.");
  const { id } = await laptop.json(["run", "Come back", "--model", "private/m"], { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  await phone.setModel(`${w.model.url}/v1`, MODEL_KEY, "openai/scripted");
  await phone.follow("Come back");
  await phone.sees("openai/scripted");
  await phone.tap("Move to this phone");
  await laptop.when(id, ({ owner }) => owner === "phone");
  laptop.configure("");
  await phone.tap("Hand back to laptop");
  await phone.sees("Go on with anthropic/scripted on laptop");
  await phone.confirm("Go on with anthropic/scripted on laptop", "Confirm");
  await laptop.when(id, ({ owner, agent }) => owner === "laptop" && agent?.model === "anthropic/scripted");
});

test("the page speaks each vendor's own API, with the key where that vendor reads it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Done.");
  const { id } = await laptop.json(["run", "Move about"], { cwd: w.repo() });
  await using phone = await pairPhone(w, laptop);
  const text = (name: string) => `Answered by ${name}.`;
  const item = (name: string) => ({ type: "message", id: "m", content: [{ type: "output_text", text: text(name) }] });
  const response = (name: string) => [
    { type: "response.output_item.added", item: { ...item(name), content: [] } },
    { type: "response.output_item.done", item: item(name) },
    { type: "response.completed", response: { status: "completed" } },
  ];
  const vendors = {
    gemini: {
      url: "",
      path: "https://generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent",
      header: "x-goog-api-key",
      events: [{ candidates: [{ content: { parts: [{ text: text("gemini") }] }, finishReason: "STOP" }] }],
    },
    azure: {
      url: "https://acme.test/openai/v1",
      path: "https://acme.test/openai/v1/responses",
      header: "api-key",
      events: response("azure"),
    },
    mistral: {
      url: "",
      path: "https://api.mistral.ai/v1/chat/completions",
      header: "authorization",
      events: [{ choices: [{ delta: { content: text("mistral") }, finish_reason: "stop" }] }],
    },
    xai: { url: "", path: "https://api.x.ai/v1/responses", header: "authorization", events: response("xai") },
  };
  // The browser resolves no name, so these requests end here.
  await phone.page.context().route(/^https:/, (route) => {
    const request = route.request();
    const vendor = Object.values(vendors).find(
      ({ path, header }) => request.url().startsWith(path) && request.headers()[header]?.endsWith(MODEL_KEY),
    );
    const body = vendor?.events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
    const headers = { "access-control-allow-origin": "*", "content-type": "text/event-stream" };
    return route.fulfill({ status: vendor ? 200 : 404, headers, body });
  });
  for (const [name, { url }] of Object.entries(vendors)) {
    await phone.setModel(url, MODEL_KEY, `${name}/m`);
    if (name === "gemini") await laptop.ok(["handoff", id, "--to", "phone", "--model", "gemini/m", "--anyway"]);
    await laptop.ok(["send", id, `/model ${name}/m`]);
    await laptop.ok(["send", id, "more"]);
    await laptop.when(id, ({ answer }) => answer === text(name));
  }
});
