/** One seed's devices, network and task. Each seed also draws how rough its weather is. */
import { Chance } from "./chance";
import { toyCrypto } from "./crypto";
import { Machine } from "./machine";
import { Timeline } from "./timeline";
import { Wires } from "./wires";
import { Witness } from "./witness";

export class World {
  readonly timeline = new Timeline();
  readonly witness = new Witness(this);
  readonly chance: Chance;
  readonly crypto;
  readonly wires: Wires;
  readonly machines: Machine[];
  readonly isPrivate: boolean;
  /** Whether the others are paired with the laptop alone, and hear of each other through it. */
  readonly hasHub: boolean;
  /** How often each kind of record and fault came up. */
  readonly tally: Record<string, number> = {};
  task = "";
  isStormy = true;
  revoked: Machine | undefined;

  constructor(seed: number) {
    const chance = new Chance(seed);
    this.chance = chance;
    this.crypto = toyCrypto(chance);
    this.wires = new Wires(this.timeline, chance, chance.pick([3, 30, 300]));
    this.machines = ["laptop", "desk", "server"].map((name) => new Machine(this, name, "admin"));
    if (chance.oneIn(2))
      this.machines.push(new Machine(this, "phone", chance.pick(["steer", "steer", "steer", "view"])));
    this.isPrivate = chance.oneIn(100);
    this.hasHub = chance.oneIn(5);
    for (const machine of this.machines) this.pair(machine);
  }

  get computers(): Machine[] {
    return this.machines.filter(({ role }) => role === "admin");
  }

  machineOf(key: string | undefined): Machine {
    const machine = this.machines.find((candidate) => candidate.key === key);
    if (!machine) throw new Error(`no device has the key ${key}`);
    return machine;
  }

  saw(what: string): void {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  /** Of two paired devices, the later one dials. Some begin with a standby. */
  private pair(machine: Machine): void {
    const place = this.machines.indexOf(machine);
    const passes = this.machines.map(({ key, name, role }, index) => {
      const granted = { role: machine.role, expires: null };
      return [key, { role, expires: null, seen: this.timeline.now, granted, url: index < place ? name : undefined }];
    });
    const introduced = Object.fromEntries(this.machines.map(({ key, self }) => [key, self.card]));
    const allowed = Object.fromEntries(
      passes.filter((_, index) => index !== place && (!this.hasHub || index === 0 || place === 0)),
    );
    const standby = this.chance.pick(this.machines);
    if (standby.key in allowed && standby.role === "admin") machine.disk.values.set("standby", standby.key);
    machine.disk.values.set("roster", JSON.stringify({ introduced, allowed, revoked: [] }));
  }
}
