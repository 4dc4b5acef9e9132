/** What ends with a member, and what a device outside the group cannot do to it. */
import { expect, test } from "bun:test";
import { revoke } from "../../src/agent/device/revocation";
import { distrusted } from "../../src/agent/owner/distrust";
import { sshHostOf } from "../../src/host/net/ssh/command";
import { revocationLines } from "../../src/task/view/revocation";
import { behindVm } from "../support/behind-vm";

test("a device that has left, or whose admission proves void, is distrusted until it is admitted again", async () => {
  const { sim, laptop, vm, desk, phone } = await behindVm();
  await phone.mesh.leave(laptop.key);
  await sim.until(() => laptop.roster.standing(phone.key) === "unpaired");
  expect(distrusted(laptop.roster)).toContain(phone.key);
  await sim.pair(laptop, phone);
  expect(distrusted(laptop.roster)).toEqual([vm.key]);

  const puppet = await sim.device("puppet");
  sim.offline.add("laptop");
  await sim.pair(desk, puppet);
  await sim.until(() => vm.roster.may(puppet.key, "steer"));
  await laptop.roster.revoke([desk.key]);
  sim.offline.clear();
  await sim.until(() => vm.roster.standing(puppet.key) === "unpaired");
  expect(distrusted(vm.roster)).toContain(puppet.key);
});

test.each(["guest", "host"])("a %s that is paired with one member alone revokes no member", async (side) => {
  const { sim, laptop, desk, phone } = await behindVm();
  const other = await sim.device("other");
  await (side === "guest" ? sim.pair(laptop, other, { only: true }) : sim.pair(other, laptop, { role: "view" }));
  const { others } = await sim.run(revoke(other.mesh, phone.key));
  await sim.pass(2000);
  expect([laptop, desk].map(({ roster }) => roster.standing(phone.key))).toEqual(["steer", "steer"]);
  expect(others).toEqual([{ name: "laptop", state: "ignored" }]);
});

test.each([1, 2000, 3000, 4000])(
  "the revocation of the only forwarder is sent through it first: seed %d",
  async (seed) => {
    const { sim, laptop, vm, desk, phone } = await behindVm(seed);
    await sim.run(revoke(laptop.mesh, vm.key));
    await sim.pass(2000);
    expect([desk, phone].map(({ roster }) => roster.standing(vm.key))).toEqual(["revoked", "revoked"]);
  },
);

test("revoking the member that serves the page says that it can still act as the phone", async () => {
  const { sim, laptop, vm, desk } = await behindVm();
  await laptop.roster.setPage(vm.key, "https://vm");
  const said = async (key: string) => revocationLines(await sim.run(revoke(laptop.mesh, key)), "en").join("\n");
  expect(await said(desk.key)).not.toContain("page");
  expect(await said(vm.key)).toContain("can still act as phone");
});

test("an ssh destination has nothing that a ProxyCommand's shell would expand", () => {
  const hostOf = (destination: string) => () => sshHostOf(destination, { BATON_SSH: "ssh" });
  for (const bad of ["a$(b)", "a`b`", "a;b", "a|b", "a&b", "a>b", "a'b", 'a"b', "-oX=y", "a b", ""])
    expect(hostOf(bad)).toThrow("not an ssh destination");
  for (const good of ["vm", "ann@10.0.0.2", "ssh://ann@[fe80::1%eth0]:22", "CORP\\ann@vm", "서버"])
    expect(hostOf(good)).not.toThrow();
});

test("a device that was demoted after a takeover still links with a newcomer", async () => {
  const { sim, laptop, desk, invite } = await behindVm();
  const task = await laptop.start("a goal");
  await sim.until(() => desk.hashes(task).length > 0);
  await desk.device.taskCache.with(task, ({ replica, state }) =>
    replica.write(() => ({ parent: state.head, drafts: [{ kind: "seize", ctl: {}, body: {} }] })),
  );
  await sim.until(() => laptop.hashes(task).length === 2);
  await laptop.roster.admit(desk.key, { role: "view", expires: null });
  // The laptop no longer offers the task, as when it is off.
  laptop.device.taskCache.summaries.delete(task);
  const newcomer = await sim.device("newcomer");
  await sim.run(newcomer.mesh.join(await invite()));
  await sim.pass(10_000);
  expect([newcomer.faults, newcomer.mesh.linkTo(desk.key)?.isOpen]).toEqual([[], true]);
});
