/** One seed's devices, network and task. Each seed also draws how rough its weather is. */
import type { StandbyTerms } from "../../../src/agent/handoff/standby-send";
import type { Boundary } from "../../../src/task/boundary";
import { type Signed, signRecord } from "../../../sync/group/records";
import type { Entry } from "../../../sync/record";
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
  /** Whether the others reach the laptop alone, and hear of each other through it. */
  readonly hasHub: boolean;
  /** Whether they are one group, or paired two by two as before groups. A group forwards, and spreads revocations. */
  readonly isGroup: boolean;
  /** Whether the user has tasks follow their standby. */
  readonly follows: boolean;
  /** How often each kind of record and fault came up. */
  readonly tally: Record<string, number> = {};
  task = "";
  isStormy = true;
  /** Told of each record that a device has just written under a lease. */
  onLeasedRecord: ((machine: Machine, record: Entry) => void) | undefined;
  revoked: Machine | undefined;
  revoker: Machine | undefined;

  constructor(seed: number) {
    const chance = new Chance(seed);
    this.chance = chance;
    this.crypto = toyCrypto(chance);
    this.wires = new Wires(this.timeline, chance, chance.pick([3, 30, 300]));
    this.follows = seed % 2 === 0;
    const hasWorker = this.follows && chance.oneIn(5);
    this.machines = ["laptop", "desk", "server"].map(
      (name) => new Machine(this, name, hasWorker && name === "server" ? "worker" : "admin"),
    );
    if (chance.oneIn(2))
      this.machines.push(new Machine(this, "phone", chance.pick(["steer", "steer", "steer", "view"])));
    this.isPrivate = chance.oneIn(100);
    this.hasHub = chance.oneIn(5);
    this.isGroup = chance.oneIn(2);
    const records = this.isGroup ? this.admissions() : [];
    for (const machine of this.machines) this.pair(machine, records);
  }

  get computers(): Machine[] {
    return this.machines.filter(({ isPhone }) => !isPhone);
  }

  machineOf(key: string | undefined): Machine {
    const machine = this.machines.find((candidate) => candidate.key === key);
    if (!machine) throw new Error(`no device has the key ${key}`);
    return machine;
  }

  /** Since when no path has joined two devices, directly or through a computer that forwards. */
  cutOffSince(a: string, b: string): number | undefined {
    const since = (one: string, other: string) => this.wires.cutSince(one, other) ?? Infinity;
    const relays = this.isGroup ? this.computers.filter(({ name }) => name !== a && name !== b) : [];
    const latest = Math.max(since(a, b), ...relays.map(({ name }) => Math.min(since(a, name), since(name, b))));
    return latest === Infinity ? undefined : latest;
  }

  /** Where tasks follow, most have the network too, so that steps with outside effects begin unattended. */
  grants(): Boundary[] {
    return this.follows && !this.chance.oneIn(4) ? ["run", "network"] : ["run"];
  }

  standbyTerms(auto: boolean): StandbyTerms {
    return auto ? { auto, allow: this.chance.oneIn(4) ? undefined : this.grants() } : {};
  }

  saw(what: string): void {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  /** The laptop admits the others, and each computer signs for the laptop. */
  private admissions(): Signed[] {
    const [laptop, ...others] = this.machines;
    const admit = (by: Machine, { key: device, role }: Machine, version: number) =>
      signRecord(this.crypto, by.self, this.timeline.now, {
        kind: "admit",
        device,
        version,
        role,
        expires: null,
        keeps: [],
      }).signed;
    return others.flatMap((one) => [admit(laptop, one, 1), ...(one.isPhone ? [] : [admit(one, laptop, 0)])]);
  }

  /** Of two paired devices, the later one dials. Some begin with a standby. */
  private pair(machine: Machine, records: Signed[]): void {
    const place = this.machines.indexOf(machine);
    const passes = this.machines.map(({ key, name, role }, index) => {
      const granted = { role: machine.role, expires: null };
      const url = index < place && (!this.hasHub || index === 0) ? name : undefined;
      return [key, { role, expires: null, seen: this.timeline.now, granted, url, member: this.isGroup }];
    });
    const introduced = Object.fromEntries(this.machines.map(({ key, self }) => [key, self.card]));
    const allowed = Object.fromEntries(
      passes.filter((_, index) => index !== place && (this.isGroup || !this.hasHub || index === 0 || place === 0)),
    );
    const standby = this.chance.pick(this.follows ? this.computers.filter((one) => one !== machine) : this.machines);
    const auto = this.follows && !machine.isPhone;
    if (standby.key in allowed && (auto || standby.role === "admin")) {
      machine.disk.values.set("standby", standby.key);
      if (auto) machine.disk.values.set("standby terms", JSON.stringify({ [standby.key]: this.standbyTerms(true) }));
    }
    const group = this.isGroup ? { self: machine.key, anchors: [this.machines[0].key], records } : undefined;
    machine.disk.values.set("roster", JSON.stringify({ introduced, allowed, revoked: [], group }));
  }
}
