import { expect, test } from "bun:test";
import { act, fieldAt } from "../../support/desktop-programs";
import { call, held } from "../../support/model";
import { wayland } from "../../support/wayland";
import { BINARY, until, world } from "../../support/world";

const ALLOWED = { flags: ["--allow", "desktop"] };
const TEXT = `Ann_O'Neil+1@example.com ~!#$%^&*()={}[]|\\:;"<>,?/\``;
const outcomes = ({ steps }: { steps: { outcome: string }[] }) => steps.map(({ outcome }) => outcome);

test("once the user shares the desktop, tasks take turns at it, and text is typed whole or not at all", async () => {
  await using w = await world();
  await using screen = await wayland(w);
  const laptop = w.device("laptop", screen.variables);
  expect(await laptop.ok(["doctor"])).toMatch(/wayland-0 can be used/);

  w.model.scriptFor("early", act("screenshot"), "Done.");
  const early = await laptop.start("early", ALLOWED);
  await screen.decline();
  await laptop.reaches(early, "done");
  expect(w.model.requests.at(-1)?.last).toContain("did not share the desktop");

  const thinking = held("", act("type", { text: "wrong" }));
  w.model.scriptFor(
    "first",
    act("screenshot"),
    act("click", fieldAt("user")),
    thinking,
    act("key", { keys: "ctrl+a" }),
    act("type", { text: `${TEXT}\tsecret` }),
    act("type", { text: "hi 안녕" }),
    act("windows"),
    "Done.",
  );
  w.model.scriptFor(
    "second",
    act("click", { x: 900, y: 700, button: "right" }),
    act("drag", { x: 1000, y: 100, to_x: 1100, to_y: 300 }),
    act("scroll", { dy: 1 }),
    "Done.",
  );
  const first = await laptop.start("first", ALLOWED);
  await screen.share();
  await thinking.reached;
  const second = await laptop.start("second", ALLOWED);
  await laptop.reaches(second, "queued");
  thinking.release();
  expect(outcomes(await laptop.reaches(first, "done"))).toEqual(["ok", "ok", "ok", "ok", "ok", "failed", "failed"]);
  const { results = [], messages = [] } = w.model.requests.findLast(({ results }) => results.length === 7) ?? {};
  expect(results[0]).toContain("1280x800");
  expect(messages.flatMap(({ images }) => images)).toEqual(["image/png"]);
  expect(results[5]).toContain("lacks 안 녕");
  await until(() => screen.form.events.at(-1) === "wheel 1");
  expect(screen.form.values).toEqual({ user: TEXT, password: "secret", note: "" });
  expect(screen.form.events.slice(-5, -1)).toEqual([
    ...["mousedown 900,700 2", "mouseup 900,700 2"],
    ...["mousedown 1000,100 0", "mouseup 1100,300 0"],
  ]);
});

test("the user's own input holds a step back, and an approval from this desktop lets no key stray", async () => {
  await using w = await world();
  await using screen = await wayland(w);
  const laptop = w.device("laptop", screen.variables);
  const corner = act("click", { x: 1000, y: 600 });
  const type = act("type", { text: "a" });
  w.model.scriptFor("asking", act("screenshot"), corner, act("click", fieldAt("user")), type, type, "Done.");
  const task = await laptop.start("asking");
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  await screen.share();
  // The user approves three steps with this mouse, and the last from elsewhere.
  for (const isHere of [true, true, true, false]) {
    const { id } = await laptop.asked(task);
    if (isHere) await until(async () => (await screen.idleMs()) > 100).then(() => screen.nudge(5, 5));
    await laptop.ok(["approve", id]);
  }
  expect(outcomes(await laptop.reaches(task, "done"))).toEqual(["ok", "ok", "ok", "failed", "ok"]);
  await until(() => screen.form.values?.user === "a");

  const disturbed = async () => {
    await until(async () => (await screen.idleMs()) > 200);
    await screen.nudge(5, 5);
    return type;
  };
  w.model.scriptFor("allowed", act("click", fieldAt("note")), disturbed, "Done.");
  await laptop.ok(["run", "allowed", ...ALLOWED.flags]);
  expect(w.model.requests.at(-1)?.results[1]).toContain("used the mouse or the keyboard");

  // The caret's field has changed under the model's last look.
  w.model.scriptFor("stale", act("screenshot"), act("click", { x: 110, y: 350 }), "Done.");
  const stale = await laptop.start("stale");
  await laptop.ok(["approve", (await laptop.asked(stale)).id]);
  const { id } = await laptop.asked(stale);
  await screen.press("x".charCodeAt(0));
  await until(() => screen.form.values?.note === "x");
  await laptop.ok(["approve", id]);
  expect(outcomes(await laptop.reaches(stale, "done"))).toEqual(["ok", "failed"]);
});

test("no terminal approves while a task types, and a stop or a kill leaves every key up", async () => {
  await using w = await world();
  await using screen = await wayland(w);
  const [one, two] = [w.device("one", screen.variables), w.device("two", screen.variables)];
  const count = (kind: string) => screen.form.events.filter((event) => event === `${kind} A`).length;
  w.model.scriptFor("asker", call("bash", { command: "touch a" }), "Done.");
  w.model.scriptFor("long", act("type", { text: "A".repeat(20_000) }));
  const asker = await two.start("asker");
  const { id } = await two.asked(asker);
  const approves = async () => {
    await using terminal = new Bun.Terminal({});
    return (await Bun.spawn([BINARY, "approve", id], { env: two.env, terminal }).exited) === 0;
  };

  const stopped = await one.start("long", ALLOWED);
  await screen.share();
  await until(() => count("keydown") > 0);
  expect(await approves()).toBe(false);
  await one.ok(["stop", stopped]);
  expect(outcomes(await one.reaches(stopped, "stopped"))).toEqual(["cancelled"]);
  await until(approves);
  const typed = count("keydown");
  expect([count("keyup"), typed < 20_000]).toEqual([typed, true]);

  await one.start("long", ALLOWED);
  await until(() => count("keydown") > typed);
  await one.kill();
  await until(async () => (await screen.idleMs()) > 500);
  expect(count("keyup")).toBe(count("keydown"));
});
