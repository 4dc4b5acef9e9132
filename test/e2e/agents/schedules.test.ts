// Needs: dbus-daemon notify-send
import { expect, test } from "bun:test";
import { cpSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createClient } from "@homebridge/dbus-native";
import { connectIfRunning } from "../../../src/client/connect";
import { homeOf } from "../../../src/host/home/home";
import { MAX_SCHEDULES } from "../../../src/host/schedules";
import { call, hang, type Turn } from "../../support/model";
import { pairPhone } from "../../support/phone";
import { service } from "../../support/push";
import { historyIs, schedulesOf, stayOff } from "../../support/schedules";
import { KEY, openTerminal } from "../../support/terminal";
import { type TestDevice, until, type World, world, writeFiles } from "../../support/world";

const hourly = (device: TestDevice, cwd: string, ...flags: string[]) =>
  device.json(["schedule", "every hour", "keep the log", "--yes", ...flags], { cwd });
const goals = async (device: TestDevice): Promise<string[]> => (await device.json(["ls"])).map(({ goal }) => goal);

/** The assistant makes these calls for each message, and repeats the last result. A task says "Done." */
function assistant(w: World, calls: Record<string, Turn[]>) {
  const turn: Turn = ({ system, messages, last }) => {
    if (!system.startsWith("You are baton's assistant")) return "Done.";
    const from = messages.findLastIndex(({ role }) => role === "user");
    const round = messages.slice(from).filter(({ role }) => role === "assistant").length;
    return calls[messages[from].text]?.[round] ?? (last.includes("shownToUser") ? "It waits for you." : last);
  };
  w.model.script(...Array<Turn>(40).fill(turn));
}

/** A session bus, with a stand-in for the desktop's notification server. */
async function desktop(root: string) {
  const address = `unix:path=${root}/session`;
  const policy = '<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>';
  writeFiles(root, {
    "bus.conf": `<busconfig><listen>${address}</listen><policy context="default">${policy}</policy></busconfig>`,
  });
  const daemon = Bun.spawn(["dbus-daemon", `--config-file=${root}/bus.conf`, "--print-address"], { stderr: "ignore" });
  await daemon.stdout.getReader().read();
  const bus = createClient({ busAddress: address, authMethods: ["EXTERNAL"] });
  bus.connection.on("error", () => {});
  const [name, path] = ["org.freedesktop.Notifications", "/org/freedesktop/Notifications"];
  const shown: string[][] = [];
  bus.setMethodCallHandler(path, name, "GetServerInformation", [() => ["test", "test", "1", "1.2"], "ssss"]);
  bus.setMethodCallHandler(path, name, "Notify", [(...args) => shown.push(args.slice(3, 5)), "u"]);
  await promisify(bus.requestName.bind(bus))(name, 0);
  return { address, shown, [Symbol.dispose]: () => daemon.kill() };
}

test("nothing runs before the card is approved; then a run is a task with its grants, budget and receipts", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo()];
  expect(await laptop.ok(["schedule"])).toContain("There are no schedules.");
  w.model.script(call("bash", { command: "echo $TZ >> log" }), "Logged.");
  const asked = await laptop.run(["schedule", "in 1s", "keep\u202e the log", "--auto", "--max-steps", "7"], {
    cwd,
    env: { TZ: "Asia/Seoul" },
  });
  expect(asked.code).toBe(1);
  for (const line of [
    "│ keep<U+202E> the log",
    "(Asia/Seoul)",
    `Folder: ${cwd}`,
    "Runs on: laptop",
    "commands in the sandbox",
    "7 steps",
    "baton service install",
    "baton setup",
  ])
    expect(asked.stdout).toContain(line);
  const [{ id }] = await schedulesOf(laptop);
  expect(asked.stderr).toContain(`baton schedule approve ${id}`);
  const byProgram = await laptop.run(["schedule", "approve", id, "--yes"], { env: { BATON_LAUNCHED: "1" } });
  expect(byProgram.stderr).toContain("A task started this app");
  expect((await laptop.run(["schedule", "resume", id])).stderr).toContain("is proposed");
  expect(await goals(laptop)).toEqual([]);

  await laptop.ok(["schedule", "approve", id, "--yes"]);
  const [{ id: task }] = await until(async () => (await laptop.json(["ls"])).length > 0 && laptop.json(["ls"]));
  expect(await laptop.reaches(task, "done")).toMatchObject({ schedule: id, usage: { budget: { steps: 7 } } });
  expect(readFileSync(join(cwd, "log"), "utf8")).toBe("Asia/Seoul\n");
  const audit = await laptop.ok(["audit", task]);
  expect(audit).toMatch(new RegExp(`schedule ${id}, due .* approved on laptop`));
  await laptop.ok(["verify"]);
  expect(await schedulesOf(laptop)).toEqual([]);
});

test("after kill -9 and hours off it catches up once, and a run that waits holds back the next", async () => {
  await using w = await world();
  using ntfy = service();
  const [laptop, cwd] = [w.device("laptop"), w.repo()];
  await laptop.ok(["notify", "ntfy", ntfy.url]);
  w.model.script(call("bash", { command: "echo ran >> log" }), "Logged.");
  const { id } = await hourly(laptop, cwd);
  await stayOff(laptop, 3.5);
  const { task, text } = await historyIs(laptop, "missed", "started");
  expect(text).toContain("started late");
  const ask = await laptop.asked(task);
  await laptop.kill();
  await historyIs(laptop, "missed", "started");

  await stayOff(laptop, 1);
  await historyIs(laptop, "missed", "started", "skipped");
  expect(await laptop.ok(["schedule"])).toContain(`its run ${task.slice(0, 8)} waits for you`);
  await until(() => ntfy.posts.length === 2);
  expect(ntfy.posts.map(({ body }) => String(body))).toEqual(["needs you", "A schedule needs a look"]);
  await laptop.ok(["approve", ask.id]);
  await laptop.reaches(task, "done");
  expect(readFileSync(join(cwd, "log"), "utf8")).toBe("ran\n");

  await laptop.ok(["schedule", "pause", id]);
  await stayOff(laptop, 5);
  await laptop.ok(["schedule", "resume", id]);
  await historyIs(laptop, "missed", "started", "skipped");
  await stayOff(laptop, 1);
  await laptop.asked((await historyIs(laptop, "missed", "started", "skipped", "started")).task);
  expect(w.model.requests.at(-1).system).toContain("The run before it began at 20");
  expect(await laptop.ok(["schedule", "show", id])).toContain("2 times up to");
  expect(await laptop.ok(["daemon", "stop"])).toContain("1 schedule");
});

test("a reminder needs no model, and reaches the desktop whole and ntfy without its text", async () => {
  await using w = await world();
  using ntfy = service();
  using screen = await desktop(w.root);
  const laptop = w.device("laptop", { DBUS_SESSION_BUS_ADDRESS: screen.address, ANTHROPIC_API_KEY: undefined });
  await laptop.ok(["notify", "ntfy", ntfy.url]);
  await laptop.ok(["schedule", "in 1s", "--remind", "--yes", "--", "-u <b>약</b> in C:\\new"]);
  await laptop.ok(["schedule", "in 2s", "--remind", "--private", "--yes", "my diary"]);
  await until(() => screen.shown.length === 2);
  expect(screen.shown.toSorted()).toEqual(
    [
      ["Reminder", "my diary"],
      [expect.stringMatching(/^(Reminder|알림)$/), "-u &lt;b&gt;약&lt;/b&gt; in C:\\new"],
    ].toSorted(),
  );
  expect(ntfy.posts.map(({ body }) => String(body))).toEqual([expect.stringMatching(/^(Reminder|알림)$/)]);
  const [{ id }] = await laptop.json(["ls"]);
  expect((await laptop.run(["send", id, "now run something"])).stderr).toContain("a reminder");
  await laptop.ok(["forget", id, "--history"]);
  expect(w.model.requests).toEqual([]);
});

test("a missed time that is not caught up, and a folder that is gone or leads elsewhere, are shown", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo()];
  w.model.script("Done.");
  await hourly(laptop, cwd, "--no-catch-up");
  await stayOff(laptop, 1.5);
  await historyIs(laptop, "missed");
  renameSync(cwd, `${cwd}-moved`);
  await stayOff(laptop, 0.5);
  expect((await historyIs(laptop, "missed", "failed")).text).toContain("does not exist");
  symlinkSync(w.folder(), cwd);
  await stayOff(laptop, 1);
  expect((await historyIs(laptop, "missed", "failed", "failed")).text).toContain("now leads to");
  expect(w.model.requests).toEqual([]);
  expect((await goals(laptop)).filter((goal) => goal.startsWith("Schedule "))).toHaveLength(3);
  rmSync(cwd);
  renameSync(`${cwd}-moved`, cwd);
  await stayOff(laptop, 1);
  await laptop.reaches((await historyIs(laptop, "missed", "failed", "failed", "started")).task, "done");

  await laptop.kill();
  const copy = w.device("copy");
  cpSync(laptop.home, copy.home, { recursive: true, filter: (path) => !path.endsWith("sock") });
  expect(await schedulesOf(copy)).toMatchObject([{ state: "proposed", status: expect.stringContaining("is a copy") }]);
});

test("revoking the device that approved a schedule ends its run's grants, and asks for a new approval", async () => {
  await using w = await world();
  const [desk, laptop, viewer, cwd] = [w.device("desk"), w.device("laptop"), w.device("viewer"), w.repo()];
  await w.pair(desk, laptop);
  await w.pair(desk, viewer, "--role", "view");
  w.model.script(call("bash", { command: "touch first" }), hang());
  const flags = ["--on", "desk", "--dir", cwd, "--auto"];
  await expect(hourly(laptop, cwd, ...flags)).rejects.toThrow("folder");
  await desk.ok(["folders", "add", cwd]);
  const { id } = await hourly(laptop, cwd, ...flags);
  await desk.ok(["schedule", "every day at 9", "--remind", "--private", "--yes", "my diary"]);
  expect(await schedulesOf(viewer)).toMatchObject([{ id, device: "desk" }]);
  expect((await viewer.run(["schedule", "pause", id])).code).toBe(1);

  await stayOff(desk, 1);
  const { task } = await historyIs(desk, "started");
  await desk.when(task, ({ steps }) => steps[0]?.outcome === "ok");
  await desk.ok(["revoke", "laptop"]);
  await desk.ok(["stop", task]);
  await stayOff(desk, 1);
  expect((await schedulesOf(desk))[0]).toMatchObject({ state: "proposed", history: [{ task }] });
  expect(await goals(desk)).toContainEqual(expect.stringContaining("approved on laptop, which may no longer steer"));
  expect(await desk.json(["schedule", "approve", id, "--yes"])).toMatchObject({ state: "active" });
});

test("the assistant proposes, lists, pauses and removes, but only the user turns one on", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo()];
  const propose = (more = {}) => call("schedule", { when: "every weekday at 9", goal: "sum up new commits", ...more });
  const calls = {
    "every weekday": [propose({ state: "active", yes: true })],
    "with everything": [propose({ allow: ["host"] })],
    "somewhere else": [propose({ folder: w.folder() })],
    "a command": [propose({ goal: "/init" })],
    "what is there": [call("schedules")],
  };
  assistant(w, calls);
  const ask = (text: string) => laptop.json(["ask", text], { cwd, env: { TZ: "Europe/Berlin" } });
  const [{ schedule: id, text }] = (await ask("every weekday")).acts;
  expect(text).toContain("every weekday at 09:00 (Europe/Berlin)");
  expect(w.model.requests.at(-1).system).toContain("(Europe/Berlin)");
  expect((await ask("with everything")).reply).toContain("You may propose only");
  expect((await ask("somewhere else")).reply).toContain("only in one of these folders");
  expect((await ask("a command")).reply).toContain("the user's alone");
  for (const action of ["approve", "resume", "pause", "remove"])
    calls[action] = [call("unschedule", { schedule: id, action })];
  await ask("approve");
  expect((await laptop.run(["ask", `/schedules approve ${id}`], { env: { BATON_LAUNCHED: "1" } })).code).toBe(1);
  expect(await schedulesOf(laptop)).toMatchObject([{ id, state: "proposed" }]);

  expect((await ask(`/schedules approve ${id}`)).acts[0].text).toContain("Approved");
  await laptop.ok(["schedule", "every day at 9", "--remind", "--private", "--yes", "my diary"]);
  expect(JSON.parse((await ask("what is there")).reply).schedules).toMatchObject([{ id, state: "active" }]);
  await ask("pause");
  await ask("resume");
  expect((await ask("/schedules")).reply).toMatch(/sum up new commits.*paused\n.*my diary/);
  await ask("remove");
  expect(await schedulesOf(laptop)).toMatchObject([{ goal: "my diary" }]);
});

test("bad input and what is past a limit are refused, and nothing is stored", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  for (const [reason, ...args] of [
    ["Give the time in quotes", "every day at 9"],
    ["Write", "every", "day", "at", "9", "tidy"],
    ["not a time zone", "every day at 9", "tidy", "--zone", "Mars/Olympus"],
    ["does not exist", "every day at 9", "tidy", "--dir", "nowhere"],
    ["both allowed and ruled out", "every day at 9", "tidy", "--safe", "--auto"],
    ["limit of 20000", "every day at 9", "x".repeat(20_001)],
    ["There is no schedule", "pause", "abc"],
  ])
    expect((await laptop.run(["schedule", "--yes", ...args])).stderr).toContain(reason);
  expect(await schedulesOf(laptop)).toEqual([]);
  const connection = await connectIfRunning(homeOf(laptop.env));
  const request = { when: "in an hour", goal: "stretch", reminder: true };
  const propose = () => connection.call("proposeSchedule", { request, language: "en", variables: {} });
  for (let count = 0; count < MAX_SCHEDULES; count++) await propose();
  await expect(propose()).rejects.toThrow(`at most ${MAX_SCHEDULES}`);
  connection.close();
  await stayOff(laptop, 25);
  expect(await schedulesOf(laptop)).toEqual([]);
});

test("the terminal UI and the phone show the card, and approve, pause, resume and remove", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.repo()];
  assistant(w, {
    "every weekday": [call("schedule", { when: "every weekday at 9", goal: "sum up new commits" })],
    "remind me": [call("schedule", { when: "in 1s", goal: "<b>stretch</b>", reminder: true })],
  });
  const stateIs = (state?: string) => until(async () => (await schedulesOf(laptop))[0]?.state === state, state);
  await using ui = openTerminal(laptop, cwd);
  await ui.shows("›");
  ui.enter("/assistant");
  await ui.shows("Assistant");
  ui.enter("every weekday");
  await ui.shows("1 Approve");
  await ui.choose(1);
  await stateIs("active");
  await hourly(laptop, cwd);
  ui.enter("/schedules");
  await ui.shows("── Schedules");
  await ui.take("sum up new commits");
  await ui.take("Pause");
  await stateIs("paused");

  await using phone = await pairPhone(w, laptop);
  await phone.follow("Schedules");
  await phone.page.getByRole("button", { name: "sum up new commits" }).click();
  await phone.sees(cwd);
  await phone.tap("Resume");
  await stateIs("active");
  await ui.take("Remove");
  await ui.choose(1);
  await ui.shows("▸ keep the log", () => ui.type(KEY.down));

  await phone.follow("Assistant");
  await phone.send("remind me");
  await phone.page.getByRole("button", { name: "Open its card" }).last().filter({ hasText: "stretch" }).click();
  await phone.tap("Approve");
  await ui.shows("Reminder: <b>stretch</b>");
  await phone.restart("#schedules");
  await phone.page.getByRole("button", { name: "keep the log" }).click();
  await phone.tap("Pause");
  await stateIs("paused");
  await phone.page.getByRole("button", { name: "keep the log" }).click();
  await phone.tap("Remove");
  await phone.page.getByRole("dialog", { name: "Remove" }).getByRole("button", { name: "Remove" }).click();
  await phone.sees("There are no schedules.");
});
