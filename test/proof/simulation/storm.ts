/** What can happen to a task, and how often. */

import { holderOf } from "../../../src/task/view/takeover";
import type { Machine } from "./machine";
import { at, attend, chooseStandby, handBack, say, takeOver } from "./user";
import type { World } from "./world";

type Happening = (machine: Machine, world: World) => void;

const others = (machine: Machine) => machine.world.machines.filter((other) => other !== machine);

const handoff: Happening = (machine, { chance, machines }) => {
  const targets = machines.filter(({ key }) => key !== machine.state?.term.owner);
  say(machine, { kind: "handoff", to: chance.pick(targets).key, now: chance.oneIn(3) });
};

const HAPPENINGS: Record<string, [weight: number, Happening]> = {
  handoff: [6, handoff],
  "hand back": [2, (_, { machines }) => machines.filter(({ isPhone }) => isPhone).forEach(handBack)],
  stay: [1, (machine) => say(machine, { kind: "stay" })],
  stop: [1, (machine) => say(machine, { kind: "stop" })],
  send: [2, (machine) => say(machine, { kind: "send", text: "one more thing", queue: true })],
  mode: [2, (machine, { chance }) => say(machine, { kind: "mode", mode: chance.pick(["safe", "ask", "auto"]) })],
  takeover: [2, takeOver],
  /** The owner is lost for long enough that the others notice, and the user takes over at one or at both. */
  rescue: [
    3,
    ({ state }, world) => {
      const { chance, timeline, wires } = world;
      if (!state) return;
      const owner = world.machineOf(holderOf(state));
      const [one, another] = others(owner);
      for (const { name } of others(owner)) wires.cut(owner.name, name);
      if (chance.oneIn(3)) wires.cut(one.name, another.name);
      if (chance.oneIn(2)) wires.reset(owner.name);
      for (const heir of [one, another])
        if (!chance.oneIn(3)) timeline.after(chance.below(12_000), () => takeOver(heir));
      timeline.after(5000 + chance.below(30_000), () => wires.mend());
    },
  ],
  standby: [2, (machine, { chance, computers }) => chooseStandby(machine, chance.pick(computers))],
  edit: [
    3,
    ({ state }, world) => {
      if (state) world.machineOf(state.term.owner).disk.files.script = String(world.timeline.now);
    },
  ],
  kill: [1, (machine) => machine.crash()],
  fuse: [4, ({ process }, { chance }) => Object.assign(process, { fuse: 1 + chance.below(16) })],
  reset: [2, ({ name }, { wires }) => wires.reset(name)],
  partition: [
    3,
    (machine, { chance, wires, timeline }) => {
      const lost = chance.oneIn(2) ? others(machine) : [chance.pick(others(machine))];
      for (const { name } of lost) wires.cut(machine.name, name);
      timeline.after(chance.span(60_000), () => wires.mend());
    },
  ],
  sleep: [
    2,
    (machine, { chance, timeline }) => {
      machine.sleep();
      timeline.after(chance.span(60_000), () => machine.wake());
    },
  ],
  full: [
    1,
    ({ disk }, { chance, timeline }) => {
      disk.isFull = true;
      timeline.after(chance.span(5000), () => Object.assign(disk, { isFull: false }));
    },
  ],
  revoke: [
    1,
    (machine, world) => {
      if (world.revoked || (world.hasHub && !world.isGroup) || machine.role !== "admin" || !world.chance.oneIn(3))
        return;
      const victim = world.chance.pick(others(machine));
      if (world.hasHub && victim === world.machines[0]) return;
      at(machine, "revoke", (device) => {
        world.revoker = machine;
        world.revoked = victim;
        return device.roster.revoke([victim.key]);
      });
    },
  ],
};

/** The owner, or now and then its standby, whose loss looks the same to the other. */
function leaseHolder({ state }: Machine, world: World): Machine {
  const key = world.chance.oneIn(5) ? state?.standby : state?.term.owner;
  return key ? world.machineOf(key) : world.machines[0];
}

/** Around the ends of a lease and of a promise, or well past both. */
const absence = ({ chance }: World) => 10_000 + chance.below(chance.pick([15_000, 40_000]));

/** Only where tasks follow their standby. */
const UNDER_LEASE: typeof HAPPENINGS = {
  lid: [3, (machine, world) => leaseHolder(machine, world).closeLid()],
  suspend: [
    2,
    (machine, world) => {
      const holder = leaseHolder(machine, world);
      holder.sleep();
      world.timeline.after(absence(world), () => holder.wake());
    },
  ],
  "drop off": [
    4,
    (machine, world) => {
      const { chance, timeline, wires } = world;
      const holder = leaseHolder(machine, world);
      const standby = others(holder).filter(({ key }) => key === machine.state?.standby);
      for (const { name } of chance.oneIn(3) ? standby : others(holder)) wires.cut(holder.name, name);
      timeline.after(absence(world), () => wires.mend());
    },
  ],
  "set the clock back": [
    1,
    (machine, world) => {
      leaseHolder(machine, world).clocks.skewMs -= 60_000;
    },
  ],
};

const ODDS_OF_LOSS: Record<string, number> = { intent: 5, reply: 12, receipt: 12, widen: 2, offer: 3, lease: 8 };

/** Each seed leaves out some kinds of trouble, so that the others get deep into the protocol. */
export async function storm(world: World): Promise<void> {
  const { chance, timeline, machines, witness } = world;
  // Where tasks follow, more kinds are left out, since a task that is stopped or with a phone has no lease.
  const isIn = (kind: string) =>
    world.follows && !(kind in UNDER_LEASE)
      ? chance.oneIn(kind === "handoff" ? 2 : 3)
      : kind === "handoff" || !chance.oneIn(3);
  const kinds = Object.entries({ ...HAPPENINGS, ...(world.follows && UNDER_LEASE) }).filter(([kind]) => isIn(kind));
  const deck = kinds.flatMap(([kind, [weight, happen]]) => Array.from({ length: weight }, () => ({ kind, happen })));
  const losses = deck.filter(({ kind }) => kind in UNDER_LEASE);
  // The worst moments to lose an owner are too short for a happening at a random time to hit.
  world.onLeasedRecord = (machine, { kind: written }) => {
    if (losses.length === 0 || !chance.oneIn(ODDS_OF_LOSS[written] ?? 1000)) return;
    const { kind, happen } = chance.pick(losses);
    timeline.after(chance.span(chance.pick([30, 3000])) - 1, () => {
      if (!world.isStormy) return;
      timeline.tell(`* ${kind} at ${machine.name}, after its ${written}`);
      happen(machine, world);
    });
  };
  const slowestMs = chance.pick(world.follows ? [3000, 10_000, 20_000] : [300, 3000, 10_000]);
  for (let left = 20 + chance.below(60); left > 0 && !timeline.failure; left--) {
    await timeline.pass(chance.span(slowestMs));
    witness.inspect();
    const machine = chance.pick(machines);
    if (chance.oneIn(2)) {
      attend(machine);
      continue;
    }
    if (world.follows && machine.state?.phase === "done") say(machine, { kind: "send", text: "go on", queue: true });
    if (deck.length === 0) continue;
    const { kind, happen } = chance.pick(deck);
    timeline.tell(`* ${kind} at ${machine.name}`);
    world.saw(`try ${kind}`);
    happen(machine, world);
  }
}
