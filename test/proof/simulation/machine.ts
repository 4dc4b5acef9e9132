/** One device: a disk that lasts, and on it the real daemon's parts, wired as src/host/daemon/daemon.ts wires them. */
import * as z from "zod/mini";
import { Device } from "../../../src/agent/device/device";
import { Supervisor } from "../../../src/agent/owner/supervisor";
import "../../../src/agent/device/network";
import "../../../src/agent/device/shared-texts";
import { HandBack } from "../../../src/phone/host/hand-back";
import { keepNearestStandby } from "../../../src/phone/host/nearest-standby";
import { utf8 } from "../../../sync/bytes";
import type { Role } from "../../../sync/group/roles";
import { type Identity, identityFrom } from "../../../sync/identity";
import type { Platform } from "../../../sync/ports";
import type { Entry } from "../../../sync/record";
import { messageOf } from "../../../sync/refusal";
import { blobsInMemory } from "../../support/peers";
import { Disk, PLANTED } from "./disk";
import { hostOf } from "./host";
import { type Clocks, Process } from "./process";
import type { World } from "./world";

const NOTICED_SLEEP_MS = 5000;

export class Machine {
  readonly self: Identity;
  readonly disk = new Disk((entry) => this.stored(entry));
  process: Process;
  /** Set while it is up. */
  device: Device | undefined;
  supervisor: Supervisor | undefined;
  handBack: HandBack | undefined;
  /** When it last started, or woke from a sleep that is long enough to notice. */
  backSince = 0;
  private asleepSince = 0;
  /** When it last started or woke. */
  upSince = 0;
  private readonly blobs = blobsInMemory();
  readonly clocks: Clocks;

  constructor(
    readonly world: World,
    readonly name: string,
    /** What the others let it do. A computer is an admin or a worker. */
    readonly role: Role,
  ) {
    this.self = identityFrom(world.crypto, utf8(name), name, name === "phone" ? "phone" : "computer");
    this.clocks = {
      skewMs: world.chance.pick([0, 0, 3000, -60_000, 3_600_000]),
      rate: world.chance.pick([0.95, 1, 1.05]),
      timersSleep: world.chance.oneIn(2),
    };
    this.process = this.newProcess();
    this.process.isAlive = false;
  }

  get key(): string {
    return this.self.card.key;
  }

  get isPhone(): boolean {
    return this.self.card.kind === "phone";
  }

  get state() {
    return this.disk.fold.state;
  }

  async start(): Promise<void> {
    if (this.process.isAlive) return;
    const { name, disk, world } = this;
    const process = this.newProcess();
    this.process = process;
    this.backSince = world.timeline.now;
    world.timeline.tell(`${name} starts`);
    const platform: Platform = {
      crypto: world.crypto,
      clock: process,
      store: disk.store(process),
      blobs: this.blobs,
      dial: (url, timeoutMs) => world.wires.dial({ name, process }, url, timeoutMs),
      report: (context, error) => {
        // A copy is turned down when the task has moved, or has another standby, by the time that it arrives.
        const isExpected = messageOf(error).includes(PLANTED) || context.startsWith("the standby's copy");
        world.timeline.require(
          isExpected || !process.isAlive,
          `${name} reports a fault: ${context}: ${messageOf(error)}`,
        );
      },
    };
    const host = hostOf(this, process);
    const device = await Device.create(platform, this.self, host);
    this.supervisor = new Supervisor(device, host);
    if (this.isPhone) keepNearestStandby(device, this.supervisor.standby);
    this.handBack = this.isPhone ? new HandBack(device) : undefined;
    await device.taskCache.open();
    const { mesh } = await device.connect();
    mesh.handle("pack", z.string(), (_, hash) => ({ value: disk.packs.get(hash) }), "link");
    world.wires.listeners.set(name, {
      name,
      process,
      accept: (socket) => void Promise.allSettled([mesh.accept(socket)]),
    });
    this.device = device;
    this.upSince = world.timeline.now;
  }

  /** Its peers hear their connections end, unless the power went. */
  crash(): void {
    const { world, process, name } = this;
    if (!process.isAlive) return;
    world.timeline.tell(`${name} crashes`);
    world.saw("crash");
    this.halt();
    world.witness.end(this);
    const hasPower = !world.chance.oneIn(3);
    this.disk.settle(hasPower);
    if (hasPower) world.wires.reset(name);
    world.timeline.after(world.chance.span(30_000), () => void this.start());
  }

  /** Frees what the daemon holds outside the simulation: each y-websocket provider has a real timer. */
  halt(): void {
    this.process.isAlive = false;
    this.device?.network?.mesh.close();
    this.device = undefined;
  }

  sleep(): void {
    if (!this.device || !this.process.isAwake) return;
    this.asleepSince = this.world.timeline.now;
    this.process.sleep();
  }

  /** It is told that it will sleep, and has logind's 5 s. */
  closeLid(): void {
    const { supervisor, process, world } = this;
    if (!this.device || !supervisor || !process.isAwake) return;
    const deadline = new Promise<void>((resolve) => process.after(world.chance.pick([30, 500, 5000, 5000]), resolve));
    void Promise.race([supervisor.releaseLeased(), deadline]).then(() => {
      if (!world.isStormy || !process.isAlive) return;
      this.sleep();
      world.timeline.after(world.chance.span(60_000), () => this.wake());
    });
  }

  wake(): void {
    if (this.process.isAwake || !this.process.isAlive) return;
    if (this.world.timeline.now - this.asleepSince >= NOTICED_SLEEP_MS) this.backSince = this.world.timeline.now;
    this.world.timeline.tell(`${this.name} wakes`);
    this.upSince = this.world.timeline.now;
    this.process.wake();
  }

  /** The moment after an approval is taken, or an offer made, is the worst one for the user to edit a file. */
  private stored(entry: Entry): void {
    const { witness, chance, timeline, isStormy } = this.world;
    witness.stored(this, entry);
    if (isStormy && entry.author === this.key && this.state?.lease) this.world.onLeasedRecord?.(this, entry);
    const isRipe = entry.author === this.key && (entry.kind === "cite" || entry.kind === "offer");
    if (isStormy && isRipe && chance.oneIn(8)) this.disk.files.script = String(timeline.now);
  }

  private newProcess(): Process {
    return new Process(this.world.timeline, this.world.chance, this.clocks, () => this.crash());
  }
}
