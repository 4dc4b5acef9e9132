/** One failed read of the store must not be remembered. */
import { expect, test } from "bun:test";
import { Standby } from "../../src/agent/handoff/standby-send";
import { Masker } from "../../src/task/policy/secrets";
import { type Disk, Simulation } from "../support/peers";

function failOnce(disk: Disk, read: "tasks" | "rows" | "get") {
  const real = disk[read];
  disk[read] = () => {
    Object.assign(disk, { [read]: real });
    return Promise.reject(new Error("disk I/O error"));
  };
}

/** A device that has restarted with one task at rest, and so has not read its list yet. */
async function restarted(sim: Simulation) {
  using before = await sim.device("laptop");
  const task = await before.start("kept");
  await sim.pass(1000);
  const disk = Object.assign(before.disk.copy(), { activeTasks: async () => [] });
  return { task, disk, laptop: await sim.device("laptop", { disk }) };
}

test("the list of tasks is read again after a failed read", async () => {
  const { disk, laptop } = await restarted(new Simulation());
  failOnce(disk, "tasks");
  await expect(laptop.device.taskCache.loadList()).rejects.toThrow("disk I/O error");
  expect(laptop.device.list()).toEqual([]);
  await laptop.device.taskCache.loadList();
  expect(laptop.device.list()).toMatchObject([{ goal: "kept" }]);
});

test("a task whose summary a crash lost is listed after a failed read of its records", async () => {
  const { task, disk, laptop } = await restarted(new Simulation());
  await disk.blank(task, []);
  failOnce(disk, "rows");
  await expect(laptop.device.taskCache.loadList()).rejects.toThrow("disk I/O error");
  await laptop.device.taskCache.loadList();
  expect(laptop.device.list()).toMatchObject([{ goal: "kept" }]);
});

test.each(["listens", "dials"])("a device that %s links and syncs after a failed read of its list", async (side) => {
  const sim = new Simulation();
  const [before, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await (side === "listens" ? sim.pair(before, desk) : sim.pair(desk, before));
  before.mesh.close();
  const task = await before.start("written while apart");
  await sim.pass(1000);
  const disk = Object.assign(before.disk.copy(), { activeTasks: async () => [] });
  const working = disk.tasks;
  failOnce(disk, "tasks");
  await sim.device("laptop", { disk });
  await sim.until(() => desk.hashes(task).length > 0);
  expect(disk.tasks).toBe(working);
  expect(desk.hashes(task)).toEqual(before.hashes(task));
});

test("the choice of standby, which every task waits for, is read again unprompted", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  const { device, disk, faults } = laptop;
  await sim.pair(laptop, desk);
  await disk.set("standby", desk.key);
  failOnce(disk, "get");
  const standby = new Standby(device, { masker: new Masker(), mover: () => Promise.reject(new Error("unused")) });
  await sim.until(() => standby.chosen);
  expect(standby.chosen).toBe(desk.key);
  expect(faults).toEqual(["reading the choice of standby: disk I/O error"]);
});
