/** What arrives from another device. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import * as fc from "fast-check";
import * as Y from "yjs";
import { type Manifest, parseManifest } from "../../src/agent/transfer/manifest";
import { sealManifest } from "../../src/agent/transfer/manifest-builder";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { CHAIN, flawIn, NOTICES, REQUESTS } from "../../src/task/records";
import { eventLine } from "../../src/task/view/status-lines";
import { summarize } from "../../src/task/view/summary";
import { viewOf } from "../../src/task/view/view";
import { concat, unhex, utf8 } from "../../sync/bytes";
import { PROTOCOL_VERSION } from "../../sync/handshake";
import { Link } from "../../sync/link";
import { Cipher, initiate } from "../../sync/noise";
import { formatLink, parseLink } from "../../sync/pairing";
import { type Socket, systemClock } from "../../sync/ports";
import { fromWire, isSigned, toWire } from "../../sync/record";
import { Refusal } from "../../sync/refusal";
import { docOf, recordsIn } from "../../sync/yjs/doc";
import { history } from "../support/history";
import { Simulation } from "../support/peers";
import { damaged, damagedBytes, fitting, Picker, target } from "./inputs";

/** Undefined if it is refused. Any other error is a fault: its words would not tell a user what is wrong. */
function unlessRefused<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function story() {
  const told = history();
  told.laptop.cite(told.phone.request("input", { saw: null }, { text: "안녕" }));
  told.laptop.ask();
  return told;
}

export function records() {
  const { entries } = story();
  return target(damaged(entries.map(({ row }) => toWire(row))), async (wire) => {
    const entry = unlessRefused(() => fromWire(crypto, wire));
    if (!entry) return;
    strictEqual(toWire(entry.row), wire);
    if (unlessRefused(() => isSigned(crypto, entry)))
      ok(
        entries.some(({ hash }) => hash === entry.hash),
        "a forgery passed",
      );
  });
}

/** A record that is let in is stored for good, so nothing that reads a task may fail on one. */
export function histories() {
  const kinds = Object.entries({ ...REQUESTS, ...NOTICES, ...CHAIN }).filter(([kind]) => kind !== "create");
  return target(Picker, async (picker) => {
    const pick = picker();
    const { entries, state, laptop, desk, phone } = story();
    const presence = { self: laptop.key, devices: [] };
    for (let count = 0; count < 25; count++) {
      const [kind, schema] = pick(kinds);
      const runs = [...state().runs.values()];
      const words = [
        ...["", "run", "edit", "constructor", `run-${count % 3}00000000000`, laptop.key, desk.key],
        ...runs.flatMap(({ id, calls }) => [id, ...calls.map((call) => call.id)]),
        ...[entries[0], ...entries.slice(-4)].map(({ hash }) => hash),
        ...state().asks.keys(),
      ];
      const [ctl, body] = [schema.ctl, schema.body].map((part) => fitting(part, pick, words) ?? {});
      if (flawIn({ kind, ctl, body }, kind in CHAIN)) continue;
      const owner = state().term.owner === laptop.key ? laptop : desk;
      if (kind in CHAIN) pick([owner, owner, desk]).own(kind, ctl, body);
      else if (kind in NOTICES) phone.request(kind, ctl, body);
      else owner.cite(pick([phone, desk]).request(kind, ctl, body));
      summarize(state(), entries.length);
      viewOf(state(), presence, 0);
    }
    for (const item of state().timeline) if (item.kind === "event") eventLine(state(), item.record, presence);
  });
}

export function updates() {
  const { entries } = story();
  const samples = [1, 3, entries.length].map((count) => Y.encodeStateAsUpdate(docOf(entries.slice(0, count))));
  return target(damagedBytes(samples), async (update) => {
    ok((unlessRefused(() => recordsIn(crypto, update)) ?? []).length <= update.length);
  });
}

export function frames() {
  const card = { key: "", dh: "", name: "desk", kind: "computer", sig: "" } as const;
  const pieces = [
    '\0{"topic":"a","value":[1]}\nbytes',
    '\0{"topic":"answer","id":1}\n',
    '\x01{"topic":',
    '\0"a","id":2}\n',
    "",
  ];
  const Frame = fc.tuple(damagedBytes(pieces.map(utf8)), fc.constantFrom("sealed", "sealed", "sealed", "raw"));
  return target(fc.array(Frame, { maxLength: 5 }), async (all) => {
    const cipher = () => new Cipher(crypto, new Uint8Array(32));
    const socket: Socket = { send() {}, close() {}, buffered: () => 0, onFrame() {}, onClose() {} };
    const heard: string[] = [];
    const link = new Link(
      card,
      socket,
      { send: cipher(), receive: cipher() },
      systemClock,
      async (_, topic) => void heard.push(topic),
    );
    const faults: (Error | undefined)[] = [];
    link.closed.on((fault) => faults.push(fault));
    const theirs = cipher();
    for (const [bytes, how] of all) {
      const before = heard.length;
      socket.onFrame(how === "sealed" ? theirs.seal(bytes) : bytes);
      await new Promise(setImmediate);
      if (how === "raw") deepStrictEqual([link.isOpen, heard.length], [false, before]);
    }
    for (const fault of faults) ok(/^(A (frame|message)|desk closed)/.test(fault?.message ?? ""), fault?.message);
    link.close();
  });
}

/** A stranger's frames, and its greeting inside a sound handshake, get it no link. */
export async function handshakes() {
  const sim = new Simulation();
  const [laptop, stranger] = [await sim.device("laptop"), await sim.device("stranger")];
  laptop.invite();
  const { card, dhSecret } = stranger.device.self;
  const hello = JSON.stringify({ version: PROTOCOL_VERSION, card, secret: "00" });
  const Noise = fc.array(fc.uint8Array({ minLength: 30, maxLength: 80 }), { maxLength: 3 });
  return target(fc.oneof(Noise, damaged([hello])), async (input) => {
    const socket = sim.dial("stranger", "laptop");
    let isClosed = false;
    socket.onClose = () => (isClosed = true);
    const next = () => new Promise<Uint8Array>((resolve) => (socket.onFrame = resolve));
    const party = { crypto, prologue: utf8("baton"), secret: dhSecret, send: socket.send, next };
    if (typeof input === "string") await sim.run(initiate(party, unhex(laptop.device.self.card.dh), utf8(input)));
    else for (const frame of input) socket.send(concat([frame]));
    await sim.tick(5000);
    await sim.tick();
    sim.wires.clear();
    sim.overheard.length = 0;
    deepStrictEqual([isClosed, laptop.mesh.links.size, laptop.roster.allowed, laptop.faults], [true, 0, {}, []]);
  });
}

/** Whatever a paired device says, the two are soon in step again, and nothing was stored. */
export async function messages() {
  const sim = new Simulation();
  const [laptop, desk] = [await sim.device("laptop"), await sim.device("desk")];
  await sim.pair(laptop, desk, { role: "view" });
  const task = await laptop.start("the goal");
  await sim.until(() => desk.hashes(task).length > 0);
  const [hash] = desk.hashes(task);
  const samples = [
    ["heads", { [task]: { [laptop.key]: [1, hash] } }],
    ["differences", { depth: 0, digests: { "": "a" } }],
    ...["open", "close", "yjs"].map((topic) => [topic, task]),
    ["fork", [task, toWire((await desk.disk.rows(task))[0])]],
    ["blob", { task, hash, offset: 0 }],
    ["live", { task, after: hash, source: "model", offset: 0, text: "a" }],
    ["board", [{ name: "desktop", holder: { task, since: 1 }, waiters: [] }]],
  ];
  const Message = damaged(samples.map((one) => JSON.stringify(one)));
  const Bytes = damagedBytes([Uint8Array.of(0, 0, 3, 1, 5, 1), Uint8Array.of(0, 2, 2, 0, 0)]);
  return target(Message, Bytes, async (json, bytes) => {
    const [topic, value] = await Promise.try(() => [...JSON.parse(json)]).catch(() => ["yjs", task]);
    desk.mesh.linkTo(laptop.key)?.send(topic, { value, bytes });
    await sim.tick(3000);
    await sim.until(() => desk.mesh.linkTo(laptop.key));
    await sim.run(desk.call("ping"));
    sim.overheard.length = 0;
    for (const wire of sim.wires) if (wire.queue.at(-1) === null) sim.wires.delete(wire);
    deepStrictEqual([laptop.hashes(task), laptop.device.list().map(({ status }) => status)], [[hash], ["queued"]]);
  });
}

export function manifests() {
  const file = { kind: "file", hash: "a".repeat(64), size: 1, mode: 0o644 } as const;
  const manifest: Manifest = {
    entries: [
      { path: "src", version: { kind: "folder" } },
      { path: "src/a.ts", version: file },
      { path: "link", version: { kind: "link", target: "src" } },
    ],
    stayed: [".env"],
    history: [{ id: "0".repeat(16), kind: "step", at: 0, changes: [{ path: "src/a.ts", before: null, after: file }] }],
  };
  const texts: string[] = [];
  sealManifest(manifest, (bytes) => {
    texts.push(new TextDecoder().decode(bytes));
    return { hash: "b".repeat(64), size: bytes.length };
  });
  const [root = "", ...parts] = texts.toReversed();
  const names = ["../", "/", ".git/", ".GIT", "link/", "\\u002e"];
  // With all lines in one part, the root need name only that one.
  const named = JSON.stringify({ ...JSON.parse(root), files: [file], history: [] });
  return target(damaged([named], names), damaged([parts.join("\n")], names), async (root, part) => {
    const read = () => new TextEncoder().encode(part);
    const parsed = unlessRefused(() => parseManifest(new TextEncoder().encode(root), read));
    const { entries = [], history = [] } = parsed ?? {};
    const links = entries.filter(({ version }) => version.kind === "link").map(({ path }) => `${path}/`);
    const changed = history.flatMap(({ changes }) => changes).filter(({ path }) => path !== ".");
    for (const { path } of [...entries, ...changed]) ok(!/(^|\/)(\.{0,2}|\.git)(\/|$)/i.test(path), path);
    for (const { path } of entries) ok(!links.some((link) => path.startsWith(link)), path);
  });
}

export function links() {
  const samples = ["http://127.0.0.1:7600", "https://baton.example/"].map((url) =>
    formatLink(url, new Uint8Array(32).fill(7), new Uint8Array(16).fill(9)),
  );
  return target(damaged(samples, ["#", "/", " ", "@"]), async (text) => {
    const link = unlessRefused(() => parseLink(text));
    if (link)
      deepStrictEqual(
        [/^https?:$/.test(new URL(link.url).protocol), link.dh.length, link.secret.length],
        [true, 64, 32],
      );
  });
}
