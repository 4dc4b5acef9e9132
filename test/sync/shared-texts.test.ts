import { expect, test } from "bun:test";
import * as fc from "fast-check";
import * as Y from "yjs";
import { DRAFT } from "../../src/agent/device/stored-texts";
import { unbase64 } from "../../sync/bytes";
import { MAX_SHARED_BYTES, TextDoc } from "../../sync/yjs/text-doc";
import { type Peer, Simulation } from "../support/peers";

const draftOn = async (peer: Peer, task: string) => (await (await peer.device.texts()).open(task)).doc.text(DRAFT);

/** What the device would find after a restart. */
function stored(peer: Peer, task: string): string {
  const doc = new TextDoc("");
  const json = peer.disk.data.values.get(`texts ${task}`);
  if (json) doc.load(unbase64(JSON.parse(json).state));
  return doc.text(DRAFT).read();
}

async function paired(role?: "view" | "worker") {
  const sim = new Simulation();
  const [laptop, other] = [await sim.device("laptop"), await sim.device("other")];
  await sim.pair(laptop, other, { role });
  const task = await laptop.start("the goal", role === "worker" ? { owner: other.key } : {});
  await sim.until(() => other.hashes(task).length > 0);
  const away = async (work: () => unknown) => {
    sim.offline.add("other");
    await sim.until(() => laptop.mesh.links.size + other.mesh.links.size === 0);
    await work();
    await sim.tick();
    sim.offline.clear();
  };
  return { sim, laptop, other, task, away };
}

test("a draft reaches a device that has not opened it, and edits made apart are both kept", async () => {
  const { sim, laptop, other, task, away } = await paired();
  const here = await draftOn(laptop, task);
  here.write("fix the parser");
  await sim.until(() => stored(other, task) === "fix the parser");
  const there = await draftOn(other, task);
  await away(() => [here.write("please fix the parser"), there.write("fix the parser and its test")]);
  const both = "please fix the parser and its test";
  await sim.until(() => stored(laptop, task) === both && stored(other, task) === both);
  expect([here.read(), there.read()]).toEqual([both, both]);
  await sim.pass(1000);
  const frames = sim.overheard.length;
  await sim.tick();
  expect(sim.overheard.length - frames).toBeLessThan(3);
  expect([...laptop.faults, ...other.faults]).toEqual([]);
});

test("a draft of a task that the peer has yet to hear of arrives after the task", async () => {
  const { sim, laptop, other, away } = await paired();
  let task = "";
  await away(async () => {
    task = await laptop.start("another");
    (await draftOn(laptop, task)).write("half a thought");
  });
  await sim.until(() => stored(other, task) === "half a thought");
});

test("clearing what was sent keeps what was typed meanwhile", () => {
  const draft = new TextDoc("").text(DRAFT);
  draft.write("send this");
  const seen = draft.checkout();
  draft.write("first, send this");
  draft.write("first, send this, then more");
  seen.commit([{ delete: seen.text.length }]);
  expect(seen.text).toBe("send this");
  expect(draft.read()).toBe("first, , then more");
});

for (const role of ["view", "worker"] as const)
  test(`a device with the role ${role} is sent no draft, and cannot write one`, async () => {
    const { sim, laptop, other, task } = await paired(role);
    (await draftOn(laptop, task)).write("mine");
    const doc = new TextDoc("");
    doc.text(DRAFT).write("theirs");
    const value = { task, epoch: "", digest: "" };
    const call = other.mesh.linkTo(laptop.key)?.call("texts", { value, bytes: doc.state() }) ?? Promise.resolve();
    await expect(sim.run<unknown>(call)).rejects.toThrow("does not allow that");
    await draftOn(other, task);
    await sim.pass(1000);
    expect([stored(laptop, task), stored(other, task)]).toEqual(["mine", ""]);
  });

test("a draft over the limit stays on its device until it is shortened", async () => {
  const { sim, laptop, other, task } = await paired();
  const draft = await draftOn(laptop, task);
  draft.write("x".repeat(MAX_SHARED_BYTES));
  await sim.pass(1000);
  expect([stored(laptop, task).length, stored(other, task)]).toEqual([MAX_SHARED_BYTES, ""]);
  draft.write("xx");
  await sim.until(() => stored(other, task) === "xx");
});

test("a state that is too large, damaged or not plain text changes nothing", () => {
  const stateOf = (fill: (doc: Y.Doc) => void) => {
    const doc = new Y.Doc();
    fill(doc);
    return Y.encodeStateAsUpdate(doc);
  };
  const doc = new TextDoc("");
  for (const state of [
    stateOf((other) => other.getText(DRAFT).insert(0, "x".repeat(MAX_SHARED_BYTES))),
    stateOf((other) => other.getMap(DRAFT).set("key", "value")),
    stateOf((other) => other.getText(DRAFT).insert(0, "bold", { bold: true })),
    stateOf((other) => other.getText(DRAFT).insert(0, "cut short")).slice(0, 12),
  ])
    expect(() => doc.merge(state)).toThrow("Shared text");
  expect(doc.names).toEqual([]);
});

test("replicas converge on any edits, with a seed that is there once and no broken character", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "\n", "한", "😀", "😁"), maxLength: 6 });
  const move = fc.record({ on: fc.nat(2), from: fc.nat(2), write: fc.option(text) });
  const check = fc.property(fc.array(move, { maxLength: 20 }), (moves) => {
    const docs = [0, 1, 2].map(() => new TextDoc(""));
    const plan = (on: number) => docs[on].text("plan", { client: 7, text: "S" });
    for (const { on, from, write } of moves) {
      if (write === null) docs[on].merge(docs[from].state());
      else plan(on).write(`S${write}`);
      if (write !== null) expect(plan(on).read()).toBe(`S${write}`);
    }
    for (const _ of [1, 2]) for (const doc of docs) for (const other of docs) doc.merge(other.state());
    expect(new Set([0, 1, 2].map((on) => plan(on).read())).size).toBe(1);
    expect(new Set(docs.map((doc) => doc.version().join())).size).toBe(1);
    expect(plan(0).read()).toMatch(/^S[ab\n한😀😁]*$/u);
  });
  fc.assert(check, { seed: 1, numRuns: 100 });
});
