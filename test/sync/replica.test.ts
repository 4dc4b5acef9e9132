import { expect, test } from "bun:test";
import { openStore } from "../../src/host/home/store";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { dial } from "../../sync/dial";
import { identityFrom } from "../../sync/identity";
import { systemClock as clock } from "../../sync/ports";
import { Replica } from "../../sync/replica";
import { blobsInMemory } from "../support/peers";
import { folders } from "../support/tree";
import { until } from "../support/until";

const folder = folders();

/** A replica whose responder answers replies, and the order in which things befall its records. */
async function replicaIn(path: string) {
  const real = await openStore(`${path}/store.db`);
  const disk = { isFailing: false };
  const events: string[] = [];
  async function sync() {
    if (disk.isFailing) throw new Error("the disk fails");
    await real.sync?.();
    events.push("synced");
  }
  const report = () => events.push("reported");
  const platform = { crypto, clock, store: { ...real, sync }, blobs: blobsInMemory(), dial, report };
  const replica = await Replica.load(
    "0".repeat(16),
    platform,
    identityFrom(crypto, crypto.random(32), "a", "computer"),
  );
  replica.followUp = { willFollow: ([first]) => first?.kind === "reply", wake() {} };
  replica.added.on(({ entries }) => events.push(`told ${entries.map(({ kind, seq }) => `${kind} ${seq}`)}`));
  const write = (kind: string) => replica.write(() => ({ parent: null, drafts: [{ kind, ctl: {}, body: {} }] }));
  return { replica, write, events, disk };
}

test("a record and its answer share one sync, before which nobody is told of either", async () => {
  const { replica, write, events } = await replicaIn(folder());
  await write("reply");
  expect([events, replica.entries, replica.heads()]).toEqual([[], [], {}]);
  await write("intent");
  expect(events).toEqual(["synced", "told reply 0,intent 1"]);
});

test("a record that gets no answer is synced by itself, once the disk works", async () => {
  const { write, events, disk } = await replicaIn(folder());
  disk.isFailing = true;
  await write("reply");
  await until(() => events.length > 0);
  disk.isFailing = false;
  await until(() => events.includes("synced"));
  expect(events.slice(-3)).toEqual(["reported", "synced", "told reply 0"]);
});
