import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stillHeldBy } from "../../../src/task/view/status-lines";
import { putBlob } from "../../../sync/blobs";
import { utf8 } from "../../../sync/bytes";
import { call } from "../../support/model";
import { Disk, openPeer, type Peer } from "../../support/peers";
import { type TestDevice, until, world, writeFiles } from "../../support/world";

/** The files under a device's home that hold the text, in use or not. */
const holding = ({ home }: TestDevice, text: string): string[] =>
  readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((file) => file.isFile())
    .map((file) => join(file.parentPath, file.name))
    .filter((path) => readFileSync(path).includes(text));

async function phoneOf(laptop: TestDevice, task: string, name = "phone"): Promise<Peer> {
  const phone = await openPeer(name, { kind: "phone", disk: new Disk() });
  await phone.mesh.join((await laptop.json(["pair"])).link);
  await until(() => phone.device.taskCache.summaries.has(task));
  return phone;
}

/** Does `work` with no link, then comes back as the same device. */
async function offline(phone: Peer, work: () => Promise<unknown>): Promise<Peer> {
  phone.mesh.close();
  await work();
  return openPeer(phone.name, { kind: "phone", disk: phone.disk });
}

test.concurrent("input that was withdrawn, edited or deleted offline never reaches the model, and later input does", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Done.", "Again.", "Once more.", "And more.");
  const task = await laptop.start("wait for me");
  await laptop.reaches(task, "done");
  const phone = await phoneOf(laptop, task);
  const send = (text: string) => phone.device.request(task, { kind: "send", text });
  using _back = await offline(phone, async () => {
    await send("the marmalade");
    await phone.device.request(task, { kind: "forget", what: "inputs" });
    const [regretted, misspelt] = [await send("a regret"), await send("a tpyo")];
    await send("written afterwards");
    await phone.device.request(task, { kind: "retract", input: regretted });
    await phone.device.request(task, { kind: "revise", input: misspelt, text: "a typo" });
  });
  await until(() => /a typo.*written afterwards/.test(JSON.stringify(w.model.requests.at(-1))));
  expect(JSON.stringify(w.model.requests)).not.toMatch(/marmalade|regret|tpyo/);
  await until(() => holding(laptop, "marmalade").length === 0);
});

test.concurrent("an attachment goes with its input, on an earlier owner too, and none arrives after the history has gone", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  w.model.script(call("write", { path: "a.txt", content: "a" }));
  const task = await laptop.start("wait for me", { cwd: w.repo() });
  await laptop.asked(task);
  using phone = await phoneOf(laptop, task);
  const attach = async (text: string) => {
    const blob = await putBlob(phone.device.platform.blobs, task, utf8(`${text} in a file`));
    const attachments = [{ ...blob, name: "note.txt", type: "text/plain" }];
    return phone.device.request(task, { kind: "send", text, attachments });
  };
  await attach("marmalade");
  await laptop.when(task, ({ inputs }) => inputs[0]?.state === "received");
  expect(holding(laptop, "marmalade in a file")).toHaveLength(1);
  await laptop.ok(["handoff", task, "--to", "desk"]);
  await laptop.ok(["forget", task, "--inputs"]);
  await desk.when(task, ({ deleted }) => deleted[0]?.heldBy.length === 0);
  expect([laptop, desk].flatMap((device) => holding(device, "marmalade"))).toEqual([]);
  expect(JSON.stringify([...phone.disk.data.rows.values()])).not.toContain("marmalade");

  const mine = await laptop.start("another", { cwd: w.repo() });
  await laptop.ok(["stop", mine]);
  await until(() => phone.device.taskCache.summaries.get(mine)?.status === "stopped");
  const { url } = phone.roster.allowed[[...phone.mesh.links][0]?.peer.key ?? ""] ?? {};
  const [owner = ""] = Object.keys(phone.roster.allowed);
  await phone.roster.amend(owner, { url: undefined });
  phone.mesh.linkTo(owner)?.close();
  const blob = await putBlob(phone.device.platform.blobs, mine, utf8("quince in a file"));
  await phone.device.request(mine, {
    kind: "send",
    text: "quince",
    attachments: [{ ...blob, name: "q", type: "a/b" }],
  });
  await laptop.ok(["forget", mine, "--history"]);
  await phone.roster.amend(owner, { url });
  await laptop.when(mine, ({ deleted }) => deleted[0]?.heldBy.length === 0);
  await until(() => holding(laptop, "quince").length === 0);
});

test.concurrent("deleting artifacts takes undo's copies of the outputs too, and leaves undo and handoff working", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk);
  const cwd = w.repo({ "kept.txt": "the original\n" });
  const note = call("write", { path: "note.txt", content: "a note" });
  const command = "printf 'marma%s' lade | tee made.txt > kept.txt";
  w.model.script(note, call("bash", { command }), "Done.", note, "Written again.");
  const task = await laptop.start("make things", { cwd, flags: ["--auto"] });
  await laptop.reaches(task, "done");
  expect(holding(laptop, "marmalade")).not.toEqual([]);

  await laptop.ok(["forget", task, "--artifacts"]);
  expect(holding(laptop, "marmalade")).toEqual([]);
  expect(readFileSync(join(cwd, "made.txt"), "utf8")).toBe("marmalade");
  writeFiles(cwd, { "made.txt": "the user's own" });
  expect(await laptop.ok(["diff", task])).toContain("deleted with the task's artifacts");
  expect((await laptop.show(task)).artifacts).toEqual([]);

  await laptop.ok(["undo", task]);
  expect(readFileSync(join(cwd, "kept.txt"), "utf8")).toBe("the original\n");
  await laptop.ok(["send", task, "again"]);
  await laptop.when(task, ({ status, artifacts }) => status === "done" && artifacts.length === 1);
  await laptop.ok(["forget", task, "--artifacts"]);
  writeFiles(cwd, { "note.txt": "the user's own" });
  const there = w.folder();
  await laptop.ok(["handoff", task, "--to", "desk", "--dir", there]);
  expect(readFileSync(join(there, "note.txt"), "utf8")).toBe("the user's own");
});

test.concurrent("every screen names the devices that still hold it: absent, revoked or disconnected ones", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  w.model.script("Done.");
  await w.pair(laptop, w.device("long-gone"));
  await laptop.ok(["revoke", "long-gone"]);
  const task = await laptop.start("a secret");
  await laptop.reaches(task, "done");
  using phone = await phoneOf(laptop, task);
  using absent = await phoneOf(laptop, task, "absent");
  using left = await phoneOf(laptop, task, "left");
  using _stolen = await phoneOf(laptop, task, "stolen");
  absent.mesh.close();
  await left.mesh.leave(Object.keys(left.roster.allowed)[0] ?? "");
  await laptop.ok(["revoke", "stolen"]);

  expect(await laptop.ok(["forget", task, "--history"])).toMatch(/Still held by.*absent, left, stolen\./);
  const onPhone = () =>
    phone.device.taskCache.with(task, ({ state }) =>
      state.redactions.flatMap((redact) => stillHeldBy(state, redact, phone.device.presence())),
    );
  await until(async () => (await onPhone()).join() === "absent,left,stolen");
  await laptop.when(task, ({ deleted }) => deleted[0]?.heldBy.join() === "absent,left,stolen");
});
