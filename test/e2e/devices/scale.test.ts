import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MAX_IDLE_TASKS } from "../../../src/agent/device/task-cache";
import { statusLine } from "../../../src/task/view/status-lines";
import { TASKS_AT_ONCE } from "../../../sync/backlog";
import { text, unhex, utf8 } from "../../../sync/bytes";
import { PROTOCOL_VERSION } from "../../../sync/handshake";
import { initiate } from "../../../sync/noise";
import { megabytesIn } from "../../bench/usage";
import { call } from "../../support/model";
import { Simulation } from "../../support/peers";
import { type TestDevice, until, world, writeFiles } from "../../support/world";

const filesUnder = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .map((file) => join(file.parentPath, file.name));
const holding = ({ home }: TestDevice, wanted: string) =>
  filesUnder(home).filter((path) => !path.includes("baton.db") && readFileSync(path).includes(wanted));

test("a reconnect costs what changed, and a new device catches up with few tasks in memory", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  const tasks: string[] = [];
  for (let n = 0; n < 600; n++) tasks.push(await laptop.start(`task ${n}`));
  await sim.pass(60_000);
  let unloaded = 0;
  desk.device.taskCache.unloaded.on(() => unloaded++);
  await sim.pair(laptop, desk);
  await sim.until(() => desk.device.list().length === tasks.length);
  await sim.pass(2000);
  expect(unloaded).toBeGreaterThanOrEqual(tasks.length - MAX_IDLE_TASKS);

  async function reconnect(changed: string[]): Promise<number> {
    sim.offline.add("desk");
    await sim.pass(40_000);
    for (const [n, task] of changed.entries())
      await (n % 2 ? laptop : desk).device.request(task, { kind: "send", text: "news" });
    const before = sim.overheard.length;
    sim.offline.clear();
    await sim.until(() => desk.mesh.linkTo(laptop.key));
    await sim.tick();
    expect(tasks.map(desk.hashes)).toEqual(tasks.map(laptop.hashes));
    return sim.overheard.slice(before).reduce((sum, frame) => sum + frame.length, 0);
  }
  expect(await reconnect([])).toBeLessThan(5500);
  expect(await reconnect(tasks.slice(0, 2))).toBeLessThan(16_000);
  await reconnect(tasks.slice(0, 100));
  expect([...laptop.faults, ...desk.faults]).toEqual([]);
});

test("among many tasks to catch up on, one that is being watched goes first", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  const oldest = await laptop.start("the oldest");
  await sim.pass(1000);
  for (let n = 0; n < 4 * TASKS_AT_ONCE; n++) await laptop.start(`task ${n}`);
  const arrived = new Set<string>();
  desk.device.taskCache.changed.on((task) => arrived.add(task));
  await desk.device.taskCache.hold(oldest);
  await sim.pair(laptop, desk);
  await sim.until(() => arrived.size > 4 * TASKS_AT_ONCE);
  expect([...arrived].indexOf(oldest)).toBeLessThan(TASKS_AT_ONCE);
});

test("a new device has the most urgent task before it is sent the heads of all", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  const count = 600;
  for (let n = 1; n < count; n++) await laptop.start(`task ${n}`);
  await sim.pass(1000);
  const newest = await laptop.start("the newest");
  let bytes = 0;
  desk.device.taskCache.changed.on((task) => {
    if (task === newest) bytes ||= sim.overheard.reduce((sum, frame) => sum + frame.length, 0);
  });
  await sim.pair(laptop, desk);
  await sim.until(() => bytes);
  // A task's heads take over 150 bytes.
  expect(bytes).toBeLessThan(count * 50);
});

test("a history of several parts crosses once, with what is written meanwhile", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  const task = await laptop.start("a long one");
  const say = (text: string) => laptop.device.request(task, { kind: "send", text });
  for (let n = 0; n < 40; n++) await say("x".repeat(1_000_000));
  const batches: number[] = [];
  const { replica } = await desk.device.taskCache.hold(task);
  replica.added.on(({ entries }) => batches.push(entries.length) === 1 && say("meanwhile"));
  await sim.pair(laptop, desk);
  await sim.tick();
  expect(desk.hashes(task)).toEqual(laptop.hashes(task));
  expect(batches).toEqual([4, ...Array(12).fill(3), 2]);
  expect(sim.overheard.reduce((sum, frame) => sum + frame.length, 0)).toBeLessThan(41_000_000);
});

test("a paired device of another version is turned away, and the list of devices says which to upgrade", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk);
  desk.mesh.close();
  const socket = sim.dial("desk", "laptop");
  const next = () => new Promise<Uint8Array>((resolve) => (socket.onFrame = resolve));
  const { self, platform } = desk.device;
  const party = { crypto: platform.crypto, prologue: utf8("baton"), secret: self.dhSecret, send: socket.send, next };
  const hello = utf8(JSON.stringify({ version: PROTOCOL_VERSION - 1, card: self.card }));
  const welcome = initiate(party, unhex(laptop.device.self.card.dh), hello).then(async (session) =>
    JSON.parse(text(session.receive.open(await next()))),
  );
  expect(await sim.run(welcome)).toMatchObject({ verdict: "version" });
  expect(laptop.device.presence().devices.find(({ key }) => key === desk.key)).toMatchObject({
    online: false,
    trouble: "desk runs an older version of baton. Upgrade desk.",
  });
  const task = { status: "running", owner: desk.key, language: "en" } as const;
  expect(statusLine(task, laptop.device.presence())).toBe("desk runs another version: upgrade both");
});

test.concurrent("a file that is edited many times is stored a few times, and undo still restores it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const original = Array.from({ length: 2000 }, (_, n) => `line ${n}.`.padEnd(1023)).join("\n");
  const cwd = w.folder({ "big.txt": original });
  const edit = (n: number) => call("edit", { path: "big.txt", old: `line ${n}.`, new: `changed ${n}` });
  w.model.script(...Array.from({ length: 30 }, (_, n) => edit(n)), "Done.");
  const task = await laptop.start("edit it", { cwd, flags: ["--auto"] });
  await laptop.ok(["attach", task]);
  expect(megabytesIn(laptop.home)).toBeLessThan(35);
  expect(await laptop.ok(["show", task])).toContain("Steps (the last 15 of 30)");
  expect(await laptop.ok(["artifact", task, "big.txt"])).toContain("changed 29");
  expect(await laptop.ok(["diff", task])).toMatch(/-line 0\..*\+changed 29/s);
  await laptop.ok(["undo", task]);
  expect(readFileSync(join(cwd, "big.txt"), "utf8") === original).toBe(true);
});

test.concurrent("forgetting artifacts deletes the standby's copy and what a transfer left", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  await laptop.ok(["standby", "desk"]);
  const write = (path: string, content: string) => call("write", { path, content });
  w.model.script(write("a.txt", "the marmalade"), "Done.", write("b.txt", "the quince"), "Done.");
  const task = await laptop.start("write it", { cwd: w.repo(), flags: ["--auto"] });
  await desk.reaches(task, "done");
  await until(() => holding(desk, "the marmalade").length > 0);
  const staging = join(desk.home, "tasks", task, "staging");
  writeFiles(staging, { "incoming/objects/part": "the marmalade" });
  await laptop.ok(["forget", task, "--artifacts"]);
  await laptop.when(task, ({ deleted }) => deleted[0]?.heldBy.length === 0);
  expect([holding(laptop, "the marmalade"), holding(desk, "the marmalade")]).toEqual([[], []]);

  await laptop.ok(["send", task, "go on"]);
  await until(() => holding(desk, "the quince").length > 0 && holding(desk, "the marmalade").length > 0);
});

test.concurrent("an ended task's artifacts go after keep_days, which its history says, and undo still works", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const cwd = w.folder({ "a.txt": "before" });
  w.model.script(call("bash", { command: "echo after > a.txt; seq 100000" }), "Done.");
  const [task, open] = [await laptop.start("print", { cwd, flags: ["--auto"] }), await laptop.start("ask first")];
  const { updatedAt, artifacts } = await laptop.reaches(task, "done");
  const blob = join(laptop.home, "blobs", task, artifacts[0].hash);
  expect(existsSync(blob)).toBe(true);
  await laptop.kill();
  laptop.configure("keep_days = 0.00001");
  await laptop.when(task, ({ deleted }) => deleted.length > 0);
  await until(() => !existsSync(blob));
  expect(await laptop.show(task)).toMatchObject({ status: "done", updatedAt, artifacts: [] });
  expect(await laptop.ok(["show", task])).toContain("Deleted after 0.00001 days: artifacts");
  expect((await laptop.show(open)).deleted).toEqual([]);
  await laptop.ok(["undo", task]);
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("before");
});
