/** What the command line shows of a task's model: reasoning, cost, fallbacks, waits and effort. */
import { expect, test } from "bun:test";
import { call, fail, held, PRICED_MODEL } from "../../support/model";
import { openTerminal } from "../../support/terminal";
import { jsonLines, until, world } from "../../support/world";

test("reasoning stays out of the answer, and is printed on request as plain text", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const thinking = "First \x1b[31mthis.\nThen that.";
  const reply = { ...held("The answer", " is 4."), thinking };
  w.model.script(reply);
  const running = laptop.spawn(["run", "add", "--reasoning"]);
  await until(() => running.stdout === "The answer" && running.stderr.includes("Then that."));
  reply.release();
  // An escape sequence is dropped or, if it arrives in two pieces, spelled out.
  const stderr = expect.stringMatching(/^· Reasoning\n {2}│ First (<U\+001B>\[31m)?this\.\n {2}│ Then that\.\n$/);
  const opened = { code: 0, stdout: "The answer is 4.\n", stderr };
  expect(await running.done).toEqual(opened);
  expect(await laptop.run(["run", "add"])).toEqual({ ...opened, stderr: "" });

  const events = jsonLines(await laptop.ok(["run", "add", "--json"]));
  const { id, ...result } = events.at(-1);
  expect(result).toMatchObject({ answer: "The answer is 4.", reasoning: thinking });
  expect(events.find(({ type }) => type === "reply")).toMatchObject({
    reasoning: thinking,
    model: "anthropic/scripted",
  });
  expect(await laptop.run(["attach", id, "--reasoning"])).toEqual(opened);
  expect(await laptop.ok(["show", id])).toContain("Reasoning (add --reasoning to read it)\n\nAnswer");
  expect(await laptop.ok(["show", id, "--reasoning"])).toContain("Reasoning\n  First this.\n  Then that.\n\nAnswer");
  await using terminal = openTerminal(laptop, w.folder(), ["attach", id]);
  await terminal.shows(/· Reasoning \(add --reasoning to read it\) *\nThe answer is 4\./);
});

test("a fallback is named once for each change, and the details have the route and the cost", async () => {
  await using w = await world();
  const laptop = w.device("laptop", { BATON_MODEL: PRICED_MODEL });
  laptop.configure('fallback = ["anthropic/spare"]');
  const limited = fail(429, { "retry-after": "600" });
  const usage = { input: 20_000 };
  const look = ({ model }: { model: string }) => (model === "spare" ? call("list") : limited);
  w.model.script({ ...call("list"), usage }, look, look, "Looked.", "More.");
  const { stdout, stderr } = await laptop.run(["run", "go", "--effort", "low"]);
  const standsIn = `Reply by anthropic/spare, in place of ${PRICED_MODEL}`;
  expect([stdout.includes("spare"), stderr.split(standsIn).length - 1]).toEqual([false, 1]);

  const [{ id }] = await laptop.json(["ls"]);
  const { usage: used } = await laptop.show(id);
  expect(used?.cost).toBeCloseTo(0.02, 3);
  expect(await laptop.ok(["show", id])).toMatch(
    /Provider +anthropic at .*\nFallback +anthropic\/spare\nEffort +low\nTokens .*\nCost +\$0\.0200\n/,
  );
  await laptop.ok(["run", "--continue", "--effort", "high", "more"]);
  const audit = await laptop.ok(["audit", id]);
  expect(audit).toMatch(/The model is anthropic\/claude\S+, and requests go only to anthropic at .*\n.*Fallback: /);
  for (const line of [standsIn, "Looked. · anthropic/spare", "Reasoning effort set to high"])
    expect(audit).toContain(line);
  const { steps } = await laptop.show(id);
  expect((await laptop.json(["audit", id, "--step", steps[1].id])).agent.model).toBe("anthropic/spare");
  const events = jsonLines((await laptop.run(["attach", id, "--json"])).stdout);
  expect(events.filter(({ kind }) => kind === "fallback")).toMatchObject([
    { text: standsIn },
    { text: `Reply by ${PRICED_MODEL} again` },
  ]);
});

test("--effort reaches the model, and a level that does not exist is wrong usage", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("One.", "Two.");
  const thinking = () => JSON.parse(w.model.requests.at(-1)?.raw ?? "").thinking?.type;
  await laptop.ok(["run", "go", "--effort", "high"]);
  expect(thinking()).toBe("enabled");
  await laptop.ok(["run", "-c", "more", "--effort", "off"]);
  expect(thinking()).not.toBe("enabled");
  expect(await laptop.run(["run", "go", "--effort", "huge"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("off, minimal, low"),
  });
  expect(await laptop.ok(["__complete", "--", "run", "--effort", "m"])).toBe("minimal\t\nmedium\t\nmax\t\n");
});
