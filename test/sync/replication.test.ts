import { expect, test } from "bun:test";
import * as encoding from "lib0/encoding";
import { writeUpdate } from "y-protocols/sync";
import { messageSync } from "y-websocket";
import * as Y from "yjs";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { Entry, MAX_RECORD_CHARS, sign, toWire, type Unsigned } from "../../sync/record";
import { Channel } from "../../sync/yjs/channel";
import { docOf } from "../../sync/yjs/doc";
import { type Peer, Simulation } from "../support/peers";

const say = (peer: Peer, task: string, text: string) => peer.device.request(task, { kind: "send", text });
const agree = (peers: Peer[], task: string) => new Set(peers.map((peer) => peer.hashes(task).join())).size === 1;
const entriesOf = async (peer: Peer, task: string) => (await peer.disk.rows(task)).map((row) => new Entry(row));
const isFrozen = (peer: Peer, task: string) => peer.device.taskCache.with(task, ({ state }) => state.frozen);

function message(update: Uint8Array) {
  const encoder = encoding.createEncoder();
  encoding.writeVarUint(encoder, messageSync);
  writeUpdate(encoder, update);
  return new Uint8Array(encoding.toUint8Array(encoder));
}

function updateWith(...values: unknown[]): Uint8Array {
  const doc = new Y.Doc();
  for (const [index, value] of values.entries()) doc.getMap("lane").set(String(index), value);
  return Y.encodeStateAsUpdate(doc);
}

async function sharing(role?: "view") {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk, { role });
  const task = await laptop.start("the goal");
  await sim.until(() => agree([laptop, desk], task));
  const inject = async (update: Uint8Array) => {
    desk.mesh.linkTo(laptop.key)?.send("yjs", { value: task, bytes: message(update) });
    await sim.tick();
  };
  const record = (change: Partial<Unsigned> = {}, signer = desk.device.self.signer) => {
    const place = { task, author: desk.key, seq: 0, prev: null, parent: null, at: 1 };
    return sign(crypto, signer, { ...place, kind: "input", ctl: { saw: null }, body: { text: "hello" }, ...change });
  };
  return { sim, laptop, desk, task, inject, record };
}

test.each([1, 2, 3, 4, 5, 6, 7, 169])("replicas converge through cuts and restarts (seed %d)", async (seed) => {
  const sim = new Simulation(seed * 1_000_000);
  const peers = await Promise.all(["a", "b", "c", "d"].map((name) => sim.device(name)));
  for (const [index, host] of peers.entries()) for (const guest of peers.slice(index + 1)) await sim.pair(host, guest);
  const written = new Map<string, string[]>();
  for (let move = 0; move < 120; move++) {
    const index = sim.random(peers.length);
    const peer = peers[index] as Peer;
    const task = peer.device.list().sort((x, y) => x.goal.localeCompare(y.goal))[sim.random(4)]?.id;
    const dice = sim.random(20);
    if (!task) written.set(await peer.start(`task ${move}`), []);
    else if (dice < 11) written.get(task)?.push(await say(peer, task, `move ${move}`));
    else if (dice < 13) sim.offline.add(peer.name);
    else if (dice < 16) sim.offline.delete(peer.name);
    else if (dice < 17) {
      peer.mesh.close();
      peers[index] = await sim.device(peer.name, { disk: peer.disk.copy() });
    } else await sim.pass(sim.random(45_000));
    if (sim.random(2)) await sim.tick();
  }
  sim.offline.clear();
  for (const [task, hashes] of written) {
    await sim.until(() => agree(peers, task));
    const docs = await Promise.all(
      peers.map(async (peer) => Y.encodeStateAsUpdate(docOf(await entriesOf(peer, task)))),
    );
    expect(new Set(docs.map((doc) => doc.toHex())).size).toBe(1);
    for (const peer of peers) {
      expect(peer.hashes(task)).toHaveLength(hashes.length + 1);
      expect(peer.hashes(task)).toEqual(expect.arrayContaining(hashes));
      expect(await isFrozen(peer, task)).toBe(false);
    }
  }
  expect(peers.flatMap(({ faults }) => faults)).toEqual([]);
});

test("an owner passes records between devices that are not paired; a watcher passes on nothing", async () => {
  const { sim, laptop, desk, task } = await sharing();
  const [phone, guest] = [await sim.device("phone", { kind: "phone" }), await sim.device("guest")];
  await sim.pair(laptop, phone, { only: true });
  await sim.pair(desk, guest, { only: true });
  const hidden = await laptop.start("mine alone", { private: true });
  await say(desk, task, "안녕\r\n\0");
  await sim.until(() => phone.hashes(task).length === 2);
  guest.mesh.linkTo(desk.key)?.send("open", { value: task });
  desk.mesh.linkTo(laptop.key)?.send("open", { value: hidden });
  await sim.pass(30_000);
  expect((await entriesOf(phone, task)).at(-1)?.body).toEqual({ text: "안녕\r\n\0" });
  expect([guest.hashes(task), desk.hashes(hidden), phone.hashes(hidden)]).toEqual([[], [], []]);
});

test("a watcher hears of a takeover from the new owner, with the old one gone", async () => {
  const { sim, laptop, desk, task } = await sharing();
  const phone = await sim.device("phone", { kind: "phone" });
  await sim.pair(laptop, phone);
  await sim.pair(desk, phone);
  await sim.until(() => agree([laptop, phone], task));
  sim.offline.add("laptop");
  await say(phone, task, "typed meanwhile");
  await desk.device.taskCache.with(task, ({ replica, state }) =>
    replica.write(() => ({ parent: state.head, drafts: [{ kind: "seize", ctl: {}, body: {} }] })),
  );
  await sim.pass(1000);
  expect(phone.device.list()).toMatchObject([{ owner: desk.key }]);
  expect(desk.hashes(task)).toEqual(phone.hashes(task));
});

test.each(["forgotten", "revoked"])(
  "a viewer passes on the takeover of a %s device, and keeps its link",
  async (fate) => {
    const { sim, laptop, desk, task } = await sharing();
    const phone = await sim.device("phone", { kind: "phone" });
    await sim.pair(laptop, phone, { role: "view", only: true });
    await sim.pair(desk, phone, { role: "view", only: true });
    await sim.until(() => agree([laptop, phone], task));
    desk.mesh.linkTo(laptop.key)?.close();
    await desk.roster.forget(laptop.key);
    phone.mesh.linkTo(laptop.key)?.close();
    await desk.device.taskCache.with(task, ({ replica, state }) =>
      replica.write(() => ({ parent: state.head, drafts: [{ kind: "seize", ctl: {}, body: {} }] })),
    );
    await sim.until(() => agree([phone, desk], task));
    expect(laptop.device.list()).toMatchObject([{ owner: laptop.key }]);
    if (fate === "revoked") await laptop.roster.revoke([desk.key]);
    await sim.until(() => agree([laptop, desk], task));
    expect(laptop.device.list()).toMatchObject([{ owner: desk.key }]);
    expect(laptop.faults).toEqual([]);
  },
);

test("asking for a private task before it exists does not reveal it later", async () => {
  const { sim, laptop, desk } = await sharing();
  const spec = { goal: "mine alone", folder: "/", user: "ann", private: true };
  const task = await laptop.device.start(spec, async (id) => {
    desk.mesh.linkTo(laptop.key)?.send("open", { value: id });
    await sim.tick();
  });
  await sim.pass(1000);
  expect(desk.hashes(task)).toEqual([]);
});

test("the provider hands updates to the verifier and never applies them", () => {
  const doc = new Y.Doc();
  const heard: Uint8Array[] = [];
  const channel = new Channel(doc, {
    send() {},
    maySend: () => true,
    partFor: () => doc,
    onUpdate: (update) => void heard.push(update),
  });
  const update = updateWith("unchecked");
  channel.ask();
  channel.deliver(message(update));
  channel.close();
  expect(heard).toEqual([update]);
  expect(doc.getMap("lane").size).toBe(0);
});

test("a peer's deletions are ignored", async () => {
  const { sim, laptop, task, inject } = await sharing();
  const doc = docOf(await entriesOf(laptop, task));
  const before = Y.encodeStateVector(doc);
  doc.getMap(laptop.key).delete("0");
  await inject(Y.encodeStateAsUpdate(doc, before));
  const phone = await sim.device("phone");
  await sim.pair(laptop, phone);
  await sim.until(() => phone.hashes(task).length === 1);
  expect(phone.device.list()).toMatchObject([{ goal: "the goal" }]);
});

test("a well-made record is taken, however it arrives", async () => {
  const { laptop, task, inject, record } = await sharing();
  const entry = record();
  await inject(updateWith(toWire(entry.row)));
  expect(laptop.hashes(task)).toContain(entry.hash);
});

type Setting = Awaited<ReturnType<typeof sharing>>;
const stranger = crypto.signer(crypto.random(32));
test.each<[string, (setting: Setting) => unknown]>([
  ["signature is forged", ({ record }) => toWire(record({}, stranger).row)],
  ["signature is forged", ({ record, laptop }) => toWire(record({ author: laptop.key }).row)],
  ["never introduced", ({ record }) => toWire(record({ author: stranger.publicKey.toHex() }, stranger).row)],
  ["not the one that was signed", ({ record }) => toWire(record().row).replace("hello", "jello")],
  ["another task", ({ record }) => toWire(record({ task: "0".repeat(16) }).row)],
  ["not a kind of record", ({ record }) => toWire(record({ kind: "novel" }).row)],
  ["over the size limit", () => "x".repeat(MAX_RECORD_CHARS + 1)],
  ["something other than records", () => 42],
])("a bad record is refused and stores nothing: %s", async (fault, make) => {
  const setting = await sharing("view");
  const { laptop, task, inject } = setting;
  await inject(updateWith(make(setting)));
  expect(laptop.faults.join()).toContain(fault);
  expect(laptop.hashes(task)).toHaveLength(1);
  expect(await isFrozen(laptop, task)).toBe(false);
});

test("a viewer's takeover is not stored, and costs no link, since it may date from before a demotion", async () => {
  const { laptop, task, inject, record } = await sharing("view");
  await inject(updateWith(toWire(record({ kind: "seize", ctl: {}, parent: laptop.hashes(task)[0] }).row)));
  expect(laptop.hashes(task)).toHaveLength(1);
  expect(laptop.faults).toEqual([]);
});

test("the last signature of a run vouches for the records before it", async () => {
  const { laptop, task, inject, record } = await sharing();
  const first = record({}, stranger);
  await inject(updateWith(toWire(first.row), toWire(record({ seq: 1, prev: first.hash }).row)));
  expect(laptop.hashes(task)).toHaveLength(3);
});

test.each([1, 2])("a cloned device that wrote %d other records freezes the task everywhere", async (count) => {
  const { sim, laptop, desk, task } = await sharing();
  const phone = await sim.device("phone");
  await sim.pair(laptop, phone);
  sim.offline.add("clone");
  const clone = await sim.device("clone", { secret: "desk", disk: desk.disk.copy() });
  await say(desk, task, "from the original");
  await sim.until(() => agree([laptop, desk, phone], task));
  for (let n = 0; n < count; n++) await say(clone, task, "from the clone");
  sim.offline.clear();
  for (const peer of [laptop, clone, desk, phone]) await sim.until(() => isFrozen(peer, task));
  const restarted = await sim.device("later", { secret: "laptop", disk: laptop.disk.copy() });
  expect(await isFrozen(restarted, task)).toBe(true);
});

test("a device restored from a backup finds that out, and freezes the task", async () => {
  const { sim, laptop, desk, task } = await sharing();
  const backup = laptop.disk.copy();
  await say(laptop, task, "after the backup");
  await sim.until(() => agree([laptop, desk], task));
  laptop.mesh.close();
  const restored = await sim.device("laptop", { disk: backup });
  await sim.until(() => isFrozen(restored, task));
  await expect(say(restored, task, "more")).rejects.toThrow("frozen");
  const before = sim.overheard.length;
  await sim.pass(60_000);
  expect(sim.overheard.length - before).toBeLessThan(200);
});
