import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { openPeer } from "../../support/peers";
import { type TestDevice, until, world } from "../../support/world";

const entry = async (on: TestDevice, name: string) =>
  (await on.json(["devices"])).find((device) => device.name === name);
const write = call("write", { path: "new.txt", content: "new" });

test("a link pairs one device, and a used or wrong one says what to do", async () => {
  await using w = await world();
  const [laptop, desk, other] = [w.device("laptop"), w.device("책상"), w.device("other")];
  const { link } = await laptop.json(["pair"]);
  expect(await desk.ok(["join", link])).toContain("Paired with laptop");
  expect(await entry(laptop, "책상")).toMatchObject({ role: "admin", online: true });
  expect(await desk.ok(["devices"])).toMatch(/laptop +computer +admin +online/);
  await laptop.kill();
  const failure = async (wrong: string) => (await other.run(["join", wrong])).stderr;
  expect(await failure(link)).toContain("Nothing answers");
  await laptop.ok(["ls"]);
  expect(await failure(link)).toContain("Run `baton pair` on laptop again");
  expect(await failure("nonsense")).toContain("not a whole pairing link");
});

test("a viewer sees an ask but cannot decide it, and only an admin manages passes", async () => {
  await using w = await world();
  const [laptop, desk] = [w.device("laptop"), w.device("desk")];
  await w.pair(laptop, desk, "--role", "view");
  w.model.script(write, "Done.");
  const cwd = w.repo();
  const task = await laptop.start("write", { cwd });
  const ask = await desk.asked(task);
  expect(await desk.run(["approve", ask.id])).toMatchObject({ code: 1, stderr: expect.stringContaining("only view") });
  expect(existsSync(join(cwd, "new.txt"))).toBe(false);

  using phone = await openPeer("phone", { kind: "phone" });
  await phone.mesh.join((await laptop.json(["pair"])).link);
  const { key } = await entry(laptop, "desk");
  for (const topic of ["passes", "confirm"])
    await expect(phone.call(topic, { key })).rejects.toThrow("has the role steer on laptop, which does not allow that");
  await until(async () => (await desk.ok(["devices", "--all"])).includes("phone"));
  expect(await desk.ok(["revoke", "phone"])).toContain("laptop takes no revocations");
  expect(await entry(laptop, "phone")).toMatchObject({ role: "steer", online: true });
});

test("another admin device renews an expired pass, after seeing the role and the grants", async () => {
  await using w = await world();
  const [laptop, desk, borrowed] = [w.device("laptop"), w.device("desk"), w.device("borrowed")];
  await w.pair(laptop, desk);
  await w.pair(laptop, borrowed, "--role", "steer", "--for", "2s");
  await until(async () => (await entry(borrowed, "laptop")).trouble?.includes("baton confirm"));
  expect(await entry(laptop, "borrowed")).toMatchObject({ status: "expired", online: false });
  w.model.script("Done.");
  const task = await laptop.start("trusted work", { flags: ["--auto"] });
  await desk.reaches(task, "done");

  const review = await desk.run(["confirm", "borrowed"]);
  expect(review).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
  expect(review.stdout).toMatch(/role steer in the group.*expired[\s\S]*trusted work: commands in the sandbox/);
  expect(await borrowed.json(["ls"])).toEqual([]);
  await desk.ok(["confirm", "borrowed", "--yes", "--for", "1h"]);
  await borrowed.reaches(task, "done");
});

test("a revoked device is cut off everywhere, its waiting requests are void, and it can pair again", async () => {
  await using w = await world();
  const [laptop, desk, lost] = [w.device("laptop"), w.device("desk"), w.device("lost")];
  await w.pair(laptop, desk);
  await w.pair(laptop, lost);
  await w.pair(desk, lost);
  w.model.script(write, "Done.");
  const cwd = w.repo();
  const task = await laptop.start("write", { cwd });
  const ask = await lost.asked(task);
  await lost.ok(["send", task, "a word before the revocation"]);

  expect(await desk.ok(["revoke", "lost"])).toContain("laptop has cut it off too");
  expect([await entry(laptop, "lost"), await entry(desk, "lost")]).toEqual([undefined, undefined]);
  await until(async () => (await entry(lost, "laptop")).trouble?.includes("revoked"));
  await lost.run(["approve", ask.id]);
  expect((await laptop.run(["revoke", "laptop"])).stderr).toContain("cannot revoke itself");

  await w.pair(laptop, lost);
  expect(await entry(laptop, "lost")).toMatchObject({ role: "admin", online: true });
  await lost.ok(["send", task, "a word from the new key"]);
  await desk.when(task, ({ inputs }) => inputs.map(({ state }) => state).join() === "withdrawn,received");
  expect((await laptop.show(task)).asks).toHaveLength(1);
  expect(existsSync(join(cwd, "new.txt"))).toBe(false);
  await lost.ok(["approve", ask.id]);
  await laptop.reaches(task, "done");
});

test("a device starts tasks only in the folders on offer", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const [offered, alias] = [w.folder({ "a.txt": "" }), join(w.folder(), "alias")];
  symlinkSync(offered, alias);
  expect(await laptop.json(["folders", "add", alias])).toEqual([offered]);
  for (const wrong of ["missing", "a.txt"])
    expect((await laptop.run(["folders", "add", wrong], { cwd: offered })).stderr).toContain("not a folder");

  using phone = await openPeer("phone", { kind: "phone" });
  const { key: owner } = await phone.mesh.join((await laptop.json(["pair"])).link);
  expect(await phone.call("folders")).toEqual([offered]);
  w.model.script("Done.");
  await laptop.reaches(await phone.start("allowed", { owner, folder: offered }), "done");
  expect(await laptop.json(["folders", "remove"], { cwd: offered })).toEqual([]);
  await laptop.when(await phone.start("not now", { owner, folder: offered }), ({ notice }) =>
    notice?.includes("not offered"),
  );
});

test("forgotten history leaves every replica's disk, an absent one's when it returns", async () => {
  await using w = await world();
  const [laptop, desk, late] = [w.device("laptop"), w.device("desk"), w.device("late")];
  const holds = ({ home }: TestDevice) =>
    readdirSync(home, { recursive: true, withFileTypes: true }).some(
      (file) => file.isFile() && readFileSync(join(file.parentPath, file.name)).includes("marmalade"),
    );
  await w.pair(laptop, desk);
  w.model.script("The marmalade is in the cupboard.");
  const task = await laptop.start("find the marmalade");
  await desk.reaches(task, "done");
  await desk.kill();
  expect([holds(laptop), holds(desk)]).toEqual([true, true]);

  await laptop.ok(["forget", task, "--history"]);
  await until(() => !holds(laptop));
  await laptop.when(task, ({ deleted }) => deleted[0]?.heldBy.join() === "desk");
  await desk.ok(["ls"]);
  await w.pair(laptop, late);
  await laptop.when(task, ({ deleted }) => deleted[0]?.heldBy.length === 0);
  expect([laptop, desk, late].map(holds)).toEqual([false, false, false]);
  await desk.ok(["verify"]);
});

test("revoking a device, or taking its right to steer, ends its grants and no one else's", async () => {
  await using w = await world();
  const [laptop, desk, lost] = [w.device("laptop"), w.device("desk"), w.device("lost")];
  for (const guest of [desk, lost]) await w.pair(laptop, guest);
  const question = call("ask_user", { question: "Go on?" });
  w.model.script(
    write,
    question,
    call("write", { path: "second.txt", content: "" }),
    question,
    call("write", { path: "third.txt", content: "" }),
  );
  const cwd = w.repo();
  const task = await laptop.start("write", { cwd, flags: ["--allow", "network"] });
  const boundaries = ({ grants }: { grants: { boundary: string }[] }) => grants.map(({ boundary }) => boundary).join();
  for (const [giver, ...command] of [
    [lost, "revoke", "lost"],
    [desk, "allow", "desk", "--role", "view"],
  ] as const) {
    const { asks } = await giver.when(task, (view) => view.asks[0]?.boundary === "edit");
    await giver.ok(["approve", asks[0].id, "--for-task"]);
    await laptop.when(task, (view) => view.asks[0]?.tool === "ask_user" && boundaries(view) === "network,edit");
    await laptop.ok(command);
    await laptop.when(task, (view) => boundaries(view) === "network");
    await laptop.ok(["send", task, "yes"]);
  }
  await laptop.when(task, ({ asks }) => asks[0]?.boundary === "edit");
  expect(existsSync(join(cwd, "third.txt"))).toBe(false);
});

test("a revoked computer that had a task comes back as a worker, and goes on with it", async () => {
  await using w = await world();
  const [laptop, vm] = [w.device("laptop"), w.device("vm")];
  await w.pair(laptop, vm, "--role", "worker");
  w.model.script("Done.", "Done again.");
  const task = await vm.start("its own", { cwd: w.repo() });
  await laptop.reaches(task, "done");
  await laptop.ok(["revoke", "vm"]);
  await vm.ok(["join", (await laptop.json(["pair", "--role", "worker"])).link]);
  await vm.ok(["send", task, "once more"]);
  await until(async () => (await laptop.ok(["show", task])).includes("Done again."));
  for (const on of [laptop, vm]) expect(await entry(on, "vm")).toMatchObject({ role: "worker", online: true });
});

test("a revoked computer keeps its key for a wrong link, and until told that its other pairings may end", async () => {
  await using w = await world();
  const [laptop, other, lost] = [w.device("laptop"), w.device("other"), w.device("lost")];
  for (const host of [laptop, other]) await w.pair(host, lost, "--only", "--role", "steer");
  await laptop.ok(["revoke", "lost"]);
  const { key } = await entry(lost, "lost");
  const { link } = await laptop.json(["pair"]);
  expect((await lost.run(["join", `${link.slice(0, -8)}AAAAAAAA`, "--yes"])).stderr).toContain("That link is wrong");
  expect((await lost.run(["join", link])).stderr).toContain("ends its pairing with other");
  expect(await entry(lost, "lost")).toMatchObject({ key });
  await lost.ok(["join", link, "--yes"]);
});

test("a worker runs only what is handed to it, and directs nothing", async () => {
  await using w = await world();
  const [laptop, vm] = [w.device("laptop"), w.device("vm")];
  await w.pair(laptop, vm, "--role", "worker");
  w.model.script(write, "Done.");
  const task = await laptop.start("write", { cwd: w.repo() });
  expect((await vm.run(["approve", (await laptop.asked(task)).id])).code).toBe(1);
  expect(await vm.json(["ls"])).toEqual([]);
  await laptop.ok(["handoff", task, "--to", "vm"]);
  expect((await vm.run(["handoff", task, "--to", "laptop"])).stderr).toContain("vm is a worker");
  await laptop.ok(["handoff", task, "--to", "laptop"]);
  const { asks } = await vm.when(task, (view) => view.asks[0]?.device === "laptop");
  expect((await vm.run(["approve", asks[0].id])).stderr).toContain("This device is a worker");
  await laptop.kill();
  expect((await vm.run(["takeover", task, "--yes"])).code).toBe(1);
});
