import { expect, test } from "bun:test";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Device } from "../../../src/agent/device/device";
import { expireArtifacts } from "../../../src/host/daemon/retention";
import { fileBlobs } from "../../../src/host/home/blobs";
import { homeOf } from "../../../src/host/home/home";
import { loadKeys } from "../../../src/host/home/keys";
import { openStore } from "../../../src/host/home/store";
import { nodeCrypto } from "../../../src/host/os/crypto";
import { summarize } from "../../../src/task/view/summary";
import { dial } from "../../../sync/dial";
import { systemClock } from "../../../sync/ports";
import { call } from "../../support/model";
import { type World, world } from "../../support/world";

const DAY_MS = 24 * 3_600_000;

/** A home whose daemon is not running, some days from now. Nothing answers its requests. */
async function openLater(folder: string, days: number): Promise<Device> {
  const home = homeOf({ BATON_HOME: folder });
  const clock = { ...systemClock, now: () => Date.now() + days * DAY_MS };
  const [store, blobs] = [await openStore(home.database), fileBlobs(home.blobs)];
  const platform = { crypto: nodeCrypto, clock, store, blobs, dial, report() {} };
  const device = await Device.create(platform, loadKeys(home.key, {}).identity);
  await device.taskCache.loadList();
  return device;
}

function released(w: World): string {
  const folder = w.folder();
  Bun.spawnSync([
    "tar",
    "-xzf",
    join(import.meta.dir, "../../fixtures/homes/0.1.0.tar.gz"),
    "--no-same-owner",
    "-C",
    folder,
  ]);
  return join(folder, "laptop/baton");
}

/** The goals of the tasks that it has asked to lose their artifacts, once for each request. */
async function doomed(device: Device): Promise<string[]> {
  const goals: string[] = [];
  for (const { id, goal } of device.list())
    for (const { kind } of await device.taskCache.with(id, ({ state }) => [...state.pending.values()]))
      if (kind === "forget") goals.push(goal);
  return goals;
}

test("the list that 0.1.0 stored is migrated to the one that its records give", async () => {
  await using w = await world();
  const device = await openLater(released(w), 0);
  const listed = device.list();
  expect(listed.filter(({ typed }) => typed)).toHaveLength(1);
  for (const row of listed)
    expect(row).toEqual(
      await device.taskCache.with(row.id, ({ state, replica }) => summarize(state, replica.entries.length)),
    );
});

test("a task of 0.1.0 keeps its artifacts until the user sets keep_days", async () => {
  await using w = await world();
  const device = await openLater(released(w), 1000);
  await expireArtifacts(device, undefined);
  await expireArtifacts(device, 0);
  expect(await doomed(device)).toEqual([]);
  await expireArtifacts(device, 90);
  expect(await doomed(device)).toContain("the finished task");
});

test.each([
  [89, []],
  [91, ["print"]],
])("a new task's artifacts go after 90 days: day %d", async (days, expected) => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script(call("bash", { command: "seq 100000" }), "Done.");
  await laptop.reaches(await laptop.start("print", { flags: ["--auto"] }), "done");
  await laptop.kill();
  const device = await openLater(laptop.home, days);
  await expireArtifacts(device, undefined);
  expect(await doomed(device)).toEqual(expected);
});

test("while a daemon of an older version runs a step, a command says so and asks nothing of it", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const { socket: unix } = homeOf(laptop.env);
  mkdirSync(dirname(unix), { recursive: true });
  const asked: string[] = [];
  const data = (socket: Bun.Socket, line: Buffer) => {
    const { id, method } = JSON.parse(line.toString());
    asked.push(method);
    socket.write(`${JSON.stringify(method === "hello" ? { id, result: { build: 1 } } : { id, error: "busy" })}\n`);
  };
  using _ = Bun.listen({ unix, socket: { data } });
  const { code, stderr } = await laptop.run(["run", "--plan", "tidy up"]);
  expect([code, stderr, asked]).toEqual([1, expect.stringContaining("An older version of baton"), ["hello", "exit"]]);
});

test("the binary holds the licence notices of its libraries, the phone's and the addons' too, and no others", async () => {
  await using w = await world();
  const notices = await w.device("laptop").ok(["licenses"]);
  for (const name of ["yjs", "preact", "@libsql/linux-\\S+", "@nut-tree-fork/libnut-linux", "grammy", "Bun"])
    expect(notices).toMatch(new RegExp(`^${name} \\d`, "m"));
  expect(notices).toContain("Permission is hereby granted");
  expect(notices).not.toMatch(/^(playwright-core|typescript) \d/m);
});
