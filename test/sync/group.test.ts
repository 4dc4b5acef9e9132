/** One group of devices: membership, roles, forwarding and back-off, on a simulated network. */
import { describe, expect, test } from "bun:test";
import { revoke } from "../../src/agent/device/revocation";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { concat, text } from "../../sync/bytes";
import { type GroupDraft, signRecord } from "../../sync/group/records";
import { Dialer, MAX_WAIT_MS } from "../../sync/paths/dialer";
import { behindVm } from "../support/behind-vm";
import { Disk, type Peer, Simulation } from "../support/peers";

const DAY_MS = 86_400_000;

const sign = ({ device }: Peer, draft: GroupDraft) =>
  signRecord(crypto, device.self, device.platform.clock.now(), draft);
const admitting = (device: string, version = 9): GroupDraft => ({
  kind: "admit",
  device,
  version,
  role: "admin",
  expires: null,
  keeps: [],
});

describe("forwarding", () => {
  test("devices that pair through a worker all reach each other, and it learns nothing of a task", async () => {
    const { sim, laptop, vm, desk, phone, all } = await behindVm();
    const carried: Uint8Array[] = [];
    for (const link of vm.mesh.links) {
      const send = link.send.bind(link);
      link.send = (topic, payload) => void carried.push(payload.bytes ?? new Uint8Array()) || send(topic, payload);
    }
    const task = await laptop.start("a confidential goal");
    await sim.until(() => desk.hashes(task).length > 0 && phone.hashes(task).length > 0);
    expect(phone.mesh.linkTo(desk.key)?.through).toBe(vm.key);
    expect([desk.roster.standing(phone.key), desk.roster.standing(vm.key)]).toEqual(["steer", "worker"]);
    expect(concat(carried).length).toBeGreaterThan(500);
    expect(text(concat(carried))).not.toContain("confidential");
    vm.mesh.linkTo(laptop.key)?.send("open", { value: task });
    await sim.pass(5000);
    expect(vm.hashes(task)).toEqual([]);
    expect(all.flatMap(({ faults }) => faults)).toEqual([]);
  });

  test("a direct path replaces a forwarded one, which comes back when the direct one fails", async () => {
    const { sim, vm, desk, phone } = await behindVm();
    const paths = () =>
      [...phone.mesh.links].filter(({ peer }) => peer.key === desk.key).map(({ through }) => through ?? "direct");
    await desk.roster.publish(["http://desk"]);
    await sim.until(() => paths().join() === "direct");
    await desk.roster.publish(["http://nowhere"]);
    await sim.pass(1000);
    phone.mesh.linkTo(desk.key)?.close();
    await sim.until(() => paths().join() === vm.key);
  });

  test("a stranger with no ticket is passed on to nobody", async () => {
    const { sim, laptop } = await behindVm();
    const stranger = await sim.device("stranger");
    await expect(sim.run(stranger.mesh.join(laptop.mesh.invite("http://vm", {})))).rejects.toThrow(
      "did not make that link",
    );
  });
});

describe("membership", () => {
  test("a revocation reaches a device that was off through a worker, with the admin off in its turn", async () => {
    const { sim, laptop, desk, phone } = await behindVm();
    sim.offline.add("desk");
    await sim.pass(10_000);
    const { others } = await sim.run(revoke(laptop.mesh, phone.key));
    expect(others).toEqual([
      { name: "vm", state: "done" },
      { name: "desk", state: "later" },
    ]);
    sim.offline.clear();
    sim.offline.add("laptop");
    await sim.until(() => desk.roster.standing(phone.key) === "revoked");
  });

  test("a worker or a phone can admit, promote and revoke nobody", async () => {
    const { sim, laptop, vm, desk, phone } = await behindVm();
    const stranger = await sim.device("stranger");
    await laptop.roster.introduce([stranger.device.self.card]);
    for (const peer of [vm, phone]) {
      const drafts: GroupDraft[] = [
        admitting(stranger.key),
        admitting(peer.key),
        { kind: "revoke", device: desk.key, keeps: [] },
      ];
      await laptop.roster.accept(drafts.map((draft) => sign(peer, draft)));
      await peer.roster.revoke([desk.key]);
    }
    const forged = sign(vm, admitting(stranger.key));
    await laptop.roster.accept([{ ...forged, by: desk.key }]);
    await sim.pass(1000);
    expect([stranger, vm, phone, desk].map(({ key }) => laptop.roster.standing(key))).toEqual([
      "unpaired",
      "worker",
      "steer",
      "admin",
    ]);
  });

  test.each(["revoked", "demoted"])(
    "the members that a %s admin admitted stay, and what it signs later is void",
    async (fate) => {
      const { sim, laptop, vm, desk, phone } = await behindVm();
      const puppet = await sim.device("puppet");
      const late = [
        sign(laptop, admitting(puppet.key)),
        sign(laptop, { kind: "revoke", device: phone.key, keeps: [] }),
      ];
      for (const { roster } of [vm, desk]) await roster.introduce([puppet.device.self.card]);
      // The VM hears from the stolen laptop first.
      sim.offline.add("vm");
      await vm.roster.accept(late.slice(0, 1));
      expect(vm.roster.standing(puppet.key)).toBe("admin");
      await (fate === "revoked"
        ? desk.roster.revoke([laptop.key])
        : desk.roster.admit(laptop.key, { role: "view", expires: null }));
      sim.offline.clear();
      await sim.until(() => vm.roster.standing(puppet.key) === "unpaired");
      for (const { roster } of [vm, desk]) {
        await roster.accept(late);
        expect([puppet, phone].map(({ key }) => roster.standing(key))).toEqual(["unpaired", "steer"]);
      }
    },
  );

  test("two admins that revoke each other are both out, whichever is heard first", async () => {
    const { laptop, vm, desk, phone } = await behindVm();
    const keeping = (peer: Peer) => vm.roster.group.signedBy(peer.key).map(({ id }) => id);
    const records = [
      sign(laptop, { kind: "revoke", device: desk.key, keeps: keeping(desk) }),
      sign(desk, { kind: "revoke", device: laptop.key, keeps: keeping(laptop) }),
    ];
    for (const { roster } of [vm, phone]) {
      for (const record of records.reverse()) await roster.accept([record]);
      expect([laptop, desk].map(({ key }) => roster.standing(key))).toEqual(["revoked", "revoked"]);
    }
  });

  test("a new member brings the proof of its admission to a computer that has not heard", async () => {
    const sim = new Simulation();
    const [laptop, desk, phone] = [
      await sim.device("laptop"),
      await sim.device("desk"),
      await sim.device("phone", { kind: "phone" }),
    ];
    await sim.pair(laptop, desk);
    await desk.roster.publish(["http://desk"]);
    await sim.until(() => laptop.roster.group.addressesOf(desk.key));
    sim.offline.add("desk");
    await sim.pair(laptop, phone);
    sim.offline.clear();
    sim.offline.add("laptop");
    await sim.until(() => phone.mesh.linkTo(desk.key));
  });

  test("a computer with a group of its own brings it along as an admin, and otherwise pairs alone", async () => {
    for (const role of ["admin", "view"] as const) {
      const sim = new Simulation();
      const [laptop, desk, phone] = [
        await sim.device("laptop"),
        await sim.device("desk"),
        await sim.device("phone", { kind: "phone" }),
      ];
      await sim.pair(desk, phone);
      await sim.pair(laptop, desk, { role });
      await sim.pass(2000);
      expect([laptop.roster.standing(phone.key), phone.roster.standing(desk.key)]).toEqual([
        role === "admin" ? "steer" : "unpaired",
        "admin",
      ]);
    }
  });

  test("an admin that is paired with one computer alone cannot admit itself to its group", async () => {
    const sim = new Simulation();
    const [laptop, guest] = [await sim.device("laptop"), await sim.device("guest")];
    await sim.pair(laptop, guest, { only: true });
    await guest.roster.admit(laptop.key, { role: "admin", expires: null });
    await sim.pass(2000);
    expect(laptop.roster.members).toEqual([]);
  });

  test("a phone that visits one admin does not lapse on another, and a computer outlasts a long holiday", async () => {
    const { sim, laptop, desk, phone } = await behindVm();
    sim.offline.add("desk");
    for (let days = 0; days < 20; days++) await sim.tick(DAY_MS);
    expect([desk.roster.standing(phone.key), laptop.roster.standing(desk.key)]).toEqual(["expired", "admin"]);
    sim.offline.clear();
    await sim.until(() => desk.mesh.linkTo(phone.key));
  });

  test.each([1, 2, 3, 4, 5])(
    "changes made on two admins across partitions end the same everywhere: seed %d",
    async (seed) => {
      const { sim, laptop, vm, desk, phone, all } = await behindVm(seed * 1000);
      for (let round = 0; round < 12; round++) {
        sim.offline.clear();
        sim.offline.add(all[sim.random(4)].name);
        const terms = { role: (["view", "steer", "worker"] as const)[sim.random(3)], expires: null };
        await [laptop, desk][sim.random(2)].roster.admit([vm, phone][sim.random(2)].key, terms);
        await sim.pass(sim.random(3) * 1000);
      }
      sim.offline.clear();
      await sim.pass(30_000);
      const views = all.map(({ roster }) => all.map(({ key }) => roster.group.members.get(key)?.role).join());
      expect(new Set(views).size).toBe(1);
    },
  );
});

describe("pairings from before groups", () => {
  async function released() {
    const sim = new Simulation();
    const [laptop, desk, phone] = [
      await sim.device("laptop"),
      await sim.device("desk"),
      await sim.device("phone", { kind: "phone" }),
    ];
    for (const [guest, role] of [
      [desk, "admin"],
      [phone, "steer"],
    ] as const) {
      await Promise.all([
        laptop.roster.introduce([guest.device.self.card]),
        guest.roster.introduce([laptop.device.self.card]),
      ]);
      await laptop.roster.allow(guest.key, { role, expires: sim.clock.now() + DAY_MS });
      await guest.roster.allow(laptop.key, { role: "admin", expires: null, url: "http://laptop" });
    }
    await sim.pass(2000);
    return { sim, laptop, desk, phone };
  }

  test("stay as they are when a group forms beside them, until the user admits them", async () => {
    const { sim, laptop, desk, phone } = await released();
    const newcomer = await sim.device("newcomer");
    await sim.pair(laptop, newcomer);
    await sim.pass(2000);
    expect([
      desk.roster.standing(phone.key),
      desk.roster.standing(newcomer.key),
      newcomer.roster.standing(phone.key),
    ]).toEqual(Array(3).fill("unpaired"));
    for (const [{ key }, role] of [
      [desk, "admin"],
      [phone, "steer"],
    ] as const)
      await laptop.roster.admit(key, { role, expires: null });
    await sim.until(() => phone.mesh.linkTo(desk.key) && phone.mesh.linkTo(newcomer.key));
  });

  test("a revocation names the phone's other key, and does not claim that desk cut it off", async () => {
    const { sim, laptop, desk, phone } = await released();
    const again = await sim.device("again", { kind: "phone", called: "phone" });
    await sim.pair(desk, again, { only: true });
    expect(await sim.run(revoke(laptop.mesh, phone.key))).toMatchObject({
      others: [{ name: "desk", state: "stranger" }],
      namesakes: [{ id: again.key.slice(0, 8), on: ["desk"] }],
    });
  });
});

test("an absent peer is dialled less and less often, and at once on waking", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk);
  sim.offline.add("laptop");
  await sim.pass(600_000);
  expect(sim.dials.length).toBeLessThan(650);
  await sim.tick(2 * 3_600_000);
  await sim.pass(MAX_WAIT_MS);
  sim.dials.length = 0;
  await sim.pass(10 * MAX_WAIT_MS);
  expect(sim.dials.length).toBeWithin(9, 12);
  sim.offline.clear();
  desk.mesh.connect();
  await sim.pass(1000);
  expect(desk.mesh.linkTo(laptop.key)).toBeDefined();
});

test.each([20, 95, 600])("a link is back within 2 s of an outage of %d s that neither end can see", async (seconds) => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk);
  sim.offline.add("laptop");
  await sim.pass(seconds * 1000);
  sim.dials.length = 0;
  await sim.until(() => sim.dials.length > 0);
  sim.offline.clear();
  await sim.pass(2000);
  expect(desk.mesh.linkTo(laptop.key)).toBeDefined();
});

test("a dial whose packets are lost does not hold up the next", async () => {
  const sim = new Simulation();
  const began: number[] = [];
  const dialer = new Dialer(sim.clock);
  const attempt = () => new Promise<void>(() => began.push(sim.clock.now()));
  dialer.want([{ id: "lost", delayMs: 0, isUrgent: false, attempt }]);
  await sim.pass(7000);
  expect(began.map((at) => at - began[0])).toEqual([0, 3000, 4000, 5000, 6000]);
});

test("a later version's ignorable records and messages are kept or dropped, and its other records refused", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk);
  const task = await laptop.start("a goal");
  const write = (ctl: Record<string, unknown>, isChained: boolean) =>
    laptop.device.taskCache.with(task, ({ replica, state }) =>
      replica.write(() => ({ parent: isChained ? state.head : null, drafts: [{ kind: "novelty", ctl, body: {} }] })),
    );
  await write({ ignorable: true }, false);
  const [chained] = await write({ ignorable: true }, true);
  laptop.mesh.linkTo(desk.key)?.send("novelty", {});
  await sim.until(() => desk.hashes(task).length === 3);
  expect(
    await desk.device.taskCache.with(task, ({ state }) => [state.head, state.pending.size, state.timeline]),
  ).toEqual([chained.hash, 1, []]);
  expect(desk.faults).toEqual([]);
  await write({}, false);
  await sim.until(() => desk.faults.join().includes("upgrade baton"));
  expect(desk.hashes(task)).toHaveLength(3);
});

test("a computer's pass that had lapsed before groups stays so, and one that had not outlasts a holiday", async () => {
  const sim = new Simulation();
  const peers = [await sim.device("idle"), await sim.device("recent")];
  const now = sim.clock.now();
  const pass = (idleDays: number) => ({ role: "admin", expires: now + 60 * DAY_MS, seen: now - idleDays * DAY_MS });
  const introduced = Object.fromEntries(peers.map(({ key, device }) => [key, device.self.card]));
  const disk = new Disk();
  await disk.set(
    "roster",
    JSON.stringify({ introduced, allowed: { [peers[0].key]: pass(8), [peers[1].key]: pass(6) }, revoked: [] }),
  );
  const { roster } = await sim.device("laptop", { disk });
  await sim.tick(21 * DAY_MS);
  expect(peers.map(({ key }) => roster.standing(key))).toEqual(["expired", "admin"]);
});

test("on waking, a link that died in silence is made anew without waiting for its heartbeat", async () => {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk);
  const first = desk.mesh.linkTo(laptop.key);
  desk.mesh.recheck();
  await sim.pass(3000);
  expect(first?.isOpen).toBe(true);
  sim.wires.clear();
  desk.mesh.recheck();
  await sim.pass(2500);
  expect([first?.isOpen, desk.mesh.linkTo(laptop.key)?.isOpen]).toEqual([false, true]);
});
