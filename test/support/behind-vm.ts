import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { parseLink, ticketOf } from "../../sync/pairing";
import { Simulation } from "./peers";

/** Only the VM can be dialled, as when the others are behind NAT. */
export async function behindVm(seed?: number) {
  const sim = new Simulation(seed);
  const [laptop, vm, desk] = [await sim.device("laptop"), await sim.device("vm"), await sim.device("desk")];
  const phone = await sim.device("phone", { kind: "phone" });
  await laptop.roster.introduce([vm.device.self.card]);
  await vm.roster.introduce([laptop.device.self.card]);
  await vm.roster.join(laptop.key);
  await laptop.roster.admit(vm.key, { role: "worker", expires: null }, { url: "http://vm" });
  await sim.until(() => laptop.mesh.linkTo(vm.key) && vm.mesh.linkTo(laptop.key));
  const invite = async (admin = laptop) => {
    const link = admin.mesh.invite("http://vm", {});
    await sim.run(admin.mesh.forwarding.leaveTicket(vm.key, ticketOf(crypto, parseLink(link).secret)));
    return link;
  };
  for (const peer of [desk, phone]) await sim.run(peer.mesh.join(await invite()));
  const all = [laptop, vm, desk, phone];
  await sim.until(() => all.every((one) => all.every((other) => one === other || one.mesh.linkTo(other.key))));
  return { sim, laptop, vm, desk, phone, all, invite };
}
