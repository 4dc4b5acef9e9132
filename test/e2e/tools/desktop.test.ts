import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { desktop } from "../../support/desktop";
import { act, FIELDS, fieldAt } from "../../support/desktop-programs";
import { call, delegate, held, together } from "../../support/model";
import { BINARY, until, world } from "../../support/world";

const ALLOWED = { flags: ["--allow", "desktop"] };
const TEXTS = {
  user: `Ann_O'Neil+1@example.com ~!#$%^&*()={}[]|\\:;"<>,?/\``,
  password: "pä$$wörd-É 🔑👍🏽 €",
  note: "안녕하세요! 다람쥐 헌 쳇바퀴에 타고파. 키스의 고유조건은 입술끼리 만나야 하고 특별한 기술은 필요치 않다 你好 🎉",
};
const fill = (field: keyof typeof TEXTS) => [act("click", fieldAt(field)), act("type", { text: TEXTS[field] })];
const outcomes = ({ steps }: { steps: { outcome: string }[] }) => steps.map(({ outcome }) => outcome);

test("three desktop tasks take turns while two shell tasks run, and each field gets its own text", async () => {
  await using w = await world();
  await using screen = await desktop(w);
  const form = await screen.form();
  const layout = screen.run("xkbcomp", screen.DISPLAY, "-");
  const clipboard = screen.open(["xclip", "-quiet", "-selection", "clipboard", join(w.folder({ a: "mine" }), "a")]);
  await until(() => screen.run("xclip", "-out", "-selection", "clipboard") === "mine");
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  const thinking = held("", act("type", { text: TEXTS.user }));
  w.model.scriptFor("user", act("click", fieldAt("user")), thinking, "Done.");
  w.model.scriptFor("password", ...fill("password"), "Done.");
  w.model.scriptFor("note", act("key", { keys: "capslock" }), ...fill("note"), act("screenshot"), "Done.");
  w.model.scriptFor("shell", call("bash", { command: "echo hi" }), "Done.");

  const tasks = [await laptop.start("user", ALLOWED)];
  await thinking.reached;
  for (const goal of ["password", "note"]) {
    const task = await laptop.start(goal, ALLOWED);
    await laptop.reaches(task, "queued");
    tasks.push(task);
  }
  await Promise.all([1, 2].map(() => laptop.ok(["run", "shell", "--auto"])));
  expect(form.order).toEqual([]);
  thinking.release();
  for (const task of tasks) expect(new Set(outcomes(await laptop.reaches(task, "done")))).toEqual(new Set(["ok"]));
  await until(() => form.values?.note.endsWith("🎉"));
  expect(form.values).toEqual(TEXTS);
  expect(form.order).toEqual([...FIELDS]);
  expect(screen.run("xclip", "-out", "-selection", "clipboard")).toBe("mine");
  expect(clipboard.exitCode).toBeNull();
  expect(screen.run("xkbcomp", screen.DISPLAY, "-")).toBe(layout);
});

test("with no window manager and no screenshot, clicks and typing reach the form", async () => {
  await using w = await world({ api: "openai" });
  await using screen = await desktop(w, { size: "1920x1080", manager: false });
  const form = await screen.form();
  const retype = [act("key", { keys: "ctrl+a" }), act("type", { text: `a\t${TEXTS.password}` })];
  w.model.script(...fill("note"), ...fill("user"), ...retype, act("screenshot"), "Done.");
  await w.device("laptop", { DISPLAY: screen.DISPLAY }).ok(["run", "log in", ...ALLOWED.flags]);
  await until(() => form.values?.password.endsWith("€"));
  expect(form.values).toEqual({ ...TEXTS, user: "a" });
  expect(w.model.requests.at(-1)?.messages.at(-1)?.images).toEqual(["image/png"]);
});

test("on a French layout an editor is launched, found, typed into and saved from, and is given no key", async () => {
  await using w = await world();
  await using screen = await desktop(w);
  screen.run("setxkbmap", "fr");
  const folder = w.folder({ "메모.txt": "" });
  const text = Object.values(TEXTS).join("\n\t");
  screen.open(["xterm", "-T", "other"]);
  await screen.windowNamed("other");
  w.model.script(
    act("launch", { app: "no-such-editor" }),
    act("launch", { app: "mousepad", args: ["메모.txt"] }),
    act("focus", { window: "other" }),
    act("windows"),
    act("focus", { window: "메모" }),
    act("type", { text: "wrong" }),
    act("key", { keys: "ctrl+a" }),
    act("type", { text }),
    act("key", { keys: "ctrl+s" }),
    "Saved.",
  );
  await w.device("laptop", { DISPLAY: screen.DISPLAY }).ok(["run", "write", ...ALLOWED.flags], { cwd: folder });
  const [missing, launched, , listed] = w.model.requests.at(-1)?.results ?? [];
  expect(missing).toContain("no-such-editor");
  expect(listed).toMatch(/"other".* focused\n.*메모.txt - Mousepad/);
  expect(await until(() => readFileSync(join(folder, "메모.txt"), "utf8"))).toBe(text);
  const environment = readFileSync(`/proc/${/process (\d+)/.exec(launched)?.[1]}/environ`, "utf8");
  expect(environment).toContain("BATON_LAUNCHED");
  expect(environment).not.toContain("API_KEY");
});

test("screenshots are scaled and mapped back, and a moved mouse makes the run look again", async () => {
  await using w = await world();
  await using screen = await desktop(w, { size: "3136x1200", manager: false });
  const events = await screen.recorder();
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  const disturbed = (...command: string[]) => {
    return () => {
      screen.run(...command);
      return {
        calls: [act("click", { x: 5, y: 5 }), act("type", { text: "secret" })].flatMap(({ calls = [] }) => calls),
      };
    };
  };
  w.model.script(
    act("click", { x: 3000, y: 100, button: "right" }),
    act("screenshot"),
    act("click", { x: 3000, y: 100 }),
    act("drag", { x: 100, y: 100, to_x: 200, to_y: 300 }),
    act("scroll", { dy: 1 }),
    disturbed("xdotool", "mousemove", "900", "900"),
    async () => {
      screen.open(["xterm", "-T", "other", "-geometry", "+2000+0"]);
      return disturbed("xdotool", "windowfocus", "--sync", await screen.windowNamed("other"));
    },
    act("screenshot"),
    act("click", { x: 50, y: 50, count: 2 }),
    "Done.",
  );
  const task = await laptop.start("click", ALLOWED);
  await laptop.reaches(task, "done");
  const { results = [], messages = [] } = w.model.requests.at(-1) ?? {};
  expect(results[1]).toMatch(/1568x600/);
  expect(results[2]).toContain("off the screen");
  expect(results[5]).toContain("moved the mouse");
  expect(results[7]).toContain("focus has moved");
  expect(messages.flatMap(({ images }) => images)).toHaveLength(4);
  const clicked = (where: string) => [`ButtonPress ${where}`, `ButtonRelease ${where}`];
  expect(events()).toEqual([
    ...clicked("3000,100 3"),
    ...["ButtonPress 201,201 1", "ButtonRelease 401,601 1"],
    ...clicked("401,601 5"),
    ...clicked("101,101 1"),
    ...clicked("101,101 1"),
  ]);
});

test("a stop ends typing with every key up, and a killed holder frees the display for another daemon", async () => {
  await using w = await world();
  await using screen = await desktop(w, { manager: false });
  const events = await screen.recorder();
  const count = (kind: string) => events().filter((event) => event.startsWith(kind)).length;
  const [one, two] = [
    w.device("one", { DISPLAY: screen.DISPLAY }),
    w.device("two", { DISPLAY: `${screen.DISPLAY}.0` }),
  ];
  w.model.scriptFor("long", act("type", { text: "A".repeat(20_000) }));
  w.model.scriptFor("short", act("click", { x: 9, y: 9 }), act("type", { text: "z" }), "Done.");

  const stopped = await one.start("long", ALLOWED);
  await until(() => count("KeyPress") > 0);
  await one.ok(["stop", stopped]);
  expect(outcomes(await one.reaches(stopped, "stopped"))).toEqual(["cancelled"]);
  await until(() => count("KeyPress") === count("KeyRelease"));
  const typed = count("KeyPress");

  await one.start("long", ALLOWED);
  await until(() => count("KeyPress") > typed);
  const waiter = await two.start("short", ALLOWED);
  await two.reaches(waiter, "queued");
  expect(count("Button")).toBe(0);
  await one.kill();
  expect(outcomes(await two.reaches(waiter, "done"))).toEqual(["ok", "ok"]);
  await until(() => events().at(-1) === "KeyRelease 9,9 z");
  expect(count("KeyPress")).toBe(count("KeyRelease"));
  expect(count("KeyPress")).toBeLessThan(40_000);
});

test("with no display, no portal or a locked screen, the task pauses with advice, then goes on from the same step", async () => {
  await using w = await world();
  await using screen = await desktop(w, { manager: false });
  const { DISPLAY } = screen;
  const laptop = w.device("laptop");
  w.model.script(act("move", { x: 12, y: 34 }), "Done.");
  await laptop.ok(["run", "move", "--forbid", "desktop"]);
  const task = await laptop.start("move", ALLOWED);
  const pausesWith = (advice: string) =>
    laptop.when(task, (view) => view.status === "paused" && JSON.stringify(view).includes(advice));
  const resume = (env: Record<string, string>) => laptop.ok(["resume", task], { env });

  await pausesWith("DISPLAY is not set");
  await resume({ DISPLAY, WAYLAND_DISPLAY: "wayland-0", XDG_RUNTIME_DIR: w.folder() });
  await pausesWith("no remote desktop portal");
  const locker = screen.open(["i3lock", "--nofork"]);
  await screen.windowNamed("i3lock");
  await resume({ DISPLAY });
  await pausesWith("locked");
  locker.kill();
  await locker.exited;
  await resume({ DISPLAY });
  expect(outcomes(await laptop.reaches(task, "done"))).toEqual(["ok"]);
  expect(screen.pointer()).toBe("x:12 y:34");
});

test("keys that a task types into a terminal cannot approve, while a script and later the person can", async () => {
  await using w = await world();
  await using screen = await desktop(w);
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  const log = join(w.folder(), "log");
  screen.open(["xterm", "-T", "shell", "-e", "sh"], laptop.env);
  await screen.windowNamed("shell");
  w.model.scriptFor("asker", call("bash", { command: "touch a" }), call("bash", { command: "touch b" }), "Done.");
  const asker = await laptop.start("asker");
  const first = await laptop.asked(asker);
  const approve = (ask: string) => `${BINARY} approve ${ask} 2>${log}\n`;
  const typing = act("type", { text: `${approve(first.id)}#${"-".repeat(19_000)}` });
  w.model.scriptFor("typist", act("focus", { window: "shell" }), typing);
  const typist = await laptop.start("typist", ALLOWED);

  expect(await until(() => readFileSync(log, "utf8"))).toContain("cannot tell that this came from you");
  expect((await laptop.asked(asker)).id).toBe(first.id);
  await laptop.ok(["approve", first.id]);
  await laptop.ok(["stop", typist]);
  const second = await laptop.asked(asker);
  await until(async () => {
    await using terminal = new Bun.Terminal({});
    return (await Bun.spawn([BINARY, "approve", second.id], { env: laptop.env, terminal }).exited) === 0;
  });
  await laptop.reaches(asker, "done");
});

test("after the person approves from another window, typing still goes to the window that the run chose", async () => {
  await using w = await world();
  await using screen = await desktop(w);
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  const folder = w.folder();
  for (const name of ["app", "terminal"]) {
    screen.open(["xterm", "-T", name, "-e", `cat >${folder}/${name}`]);
    await screen.windowNamed(name);
  }
  w.model.script(act("focus", { window: "app" }), act("type", { text: "안녕 Hi!\n" }), "Done.");
  const task = await laptop.start("greet");
  await laptop.ok(["approve", (await laptop.asked(task)).id]);
  const { id } = await laptop.asked(task);
  screen.run("xdotool", "mousemove", "1", "1", "windowactivate", "--sync", await screen.windowNamed("terminal"));
  await laptop.ok(["approve", id]);
  expect(await until(() => readFileSync(join(folder, "app"), "utf8"))).toBe("안녕 Hi!\n");
  expect(readFileSync(join(folder, "terminal"), "utf8")).toBe("");
});

test("a holder that yielded looks again before it types where another task has been", async () => {
  await using w = await world();
  await using screen = await desktop(w, { manager: false });
  const events = await screen.recorder();
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  const type = act("type", { text: "a" });
  w.model.scriptFor(
    "first",
    act("click", { x: 9, y: 9 }),
    call("ask_user", { question: "Go on?" }),
    type,
    type,
    "Done.",
  );
  w.model.scriptFor("second", act("key", { keys: ["Tab", "Tab"] }), "Done.");
  const first = await laptop.start("first", ALLOWED);
  await laptop.asked(first);
  await laptop.ok(["send", first, "/yield"]);
  await laptop.ok(["run", "second", ...ALLOWED.flags]);
  await laptop.ok(["send", first, "yes"]);
  expect(outcomes(await laptop.reaches(first, "done"))).toEqual(["ok", "ok", "failed", "ok"]);
  const pressed = () => events().flatMap((event) => (event.startsWith("KeyPress") ? event.split(" ")[2] : []));
  await until(() => pressed().includes("a"));
  expect(pressed()).toEqual(["Tab", "Tab", "a"]);
});

test("sub-agents take turns at the desktop that their parent holds", async () => {
  await using w = await world();
  await using screen = await desktop(w);
  const form = await screen.form();
  const laptop = w.device("laptop", { DISPLAY: screen.DISPLAY });
  const fields = ["user", "note"] as const;
  w.model.script(
    act("screenshot"),
    together(...fields.map((field) => delegate(`FILL ${field}`, ["desktop"]))),
    "Done.",
  );
  for (const field of fields) w.model.scriptFor(`FILL ${field}`, act("screenshot"), ...fill(field), "Filled.");
  const done = await laptop.reaches(await laptop.start("go", ALLOWED), "done");
  expect(new Set(outcomes(done))).toEqual(new Set(["ok"]));
  await until(() => form.values?.note.endsWith("🎉") && form.values.user.endsWith("`"));
  expect(form.values).toMatchObject({ user: TEXTS.user, note: TEXTS.note });
});
