/** Devices in one process, on a simulated network and clock. All else is the real code. */
import { Device } from "../../src/agent/device/device";
import { nodeCrypto as crypto } from "../../src/host/os/crypto";
import { concat } from "../../sync/bytes";
import { dial as realDial } from "../../sync/dial";
import { type DeviceCard, identityFrom } from "../../sync/identity";
import type { Invitation } from "../../sync/pairing";
import {
  type Blobs,
  type Bytes,
  type Clock,
  type Socket,
  type Store,
  type StoredTask,
  systemClock,
} from "../../sync/ports";
import type { Row } from "../../sync/record";
import { messageOf, Refusal } from "../../sync/refusal";

const TICK_MS = 50;
const PATIENCE_TICKS = 2000;

export class Disk implements Store {
  data = { rows: new Map<string, Row[]>(), tasks: new Map<string, StoredTask>(), values: new Map<string, string>() };

  append: Store["append"] = async (task, rows, heads) => {
    this.data.rows.set(task, [...(this.data.rows.get(task) ?? []), ...structuredClone(rows)]);
    this.data.tasks.set(task, { summary: null, ...this.data.tasks.get(task), task, heads });
  };
  rows: Store["rows"] = async (task) => structuredClone(this.data.rows.get(task) ?? []);
  tasks: Store["tasks"] = async () => [...this.data.tasks.values()];
  summarize: Store["summarize"] = async (task, summary) =>
    void Object.assign(this.data.tasks.get(task) ?? {}, { summary });
  blank: Store["blank"] = async (task, rows) => {
    for (const row of this.data.rows.get(task) ?? []) if (rows.some(({ hash }) => hash === row.hash)) row.body = null;
    Object.assign(this.data.tasks.get(task) ?? {}, { summary: null });
  };
  get: Store["get"] = async (key) => this.data.values.get(key);
  set: Store["set"] = async (key, value) => void this.data.values.set(key, value);

  copy(): Disk {
    const twin = new Disk();
    twin.data = structuredClone(this.data);
    return twin;
  }
}

export function blobsInMemory(): Blobs {
  const held = new Map<string, Bytes>();
  return {
    writer(task) {
      const chunks: Uint8Array[] = [];
      return {
        write: async (chunk) => void chunks.push(chunk),
        async close(expected) {
          const bytes = concat(chunks);
          if (!expected || expected === crypto.hash(bytes)) held.set(`${task} ${crypto.hash(bytes)}`, bytes);
          return { hash: crypto.hash(bytes), size: bytes.length };
        },
        abort: async () => {},
      };
    },
    read: async (task, hash, offset = 0, length = Infinity) =>
      held.get(`${task} ${hash}`)?.slice(offset, offset + length),
    async remove(task, hashes) {
      for (const key of held.keys())
        if (hashes ? hashes.some((hash) => key === `${task} ${hash}`) : key.startsWith(task)) held.delete(key);
    },
  };
}

/** One direction of a connection. `null` in the queue is its end. */
export interface Wire {
  from: string;
  to: string;
  queue: (Uint8Array | null)[];
  receiver: Socket;
}

/** The same `secret` and a copy of the `disk` make a clone, or a restart. */
type PeerOptions = { kind?: DeviceCard["kind"]; disk?: Disk; secret?: string; called?: string };
export type Peer = Awaited<ReturnType<typeof openPeer>>;

/** With the default clock and `dial`, it can pair with a real daemon. */
export async function openPeer(name: string, options: PeerOptions = {}, clock = systemClock, dial = realDial) {
  const { kind = "computer", disk = new Disk(), secret = name } = options;
  const faults: string[] = [];
  const report = (context: string, error: unknown) => void faults.push(`${context}: ${messageOf(error)}`);
  const platform = { crypto, clock, store: disk, blobs: blobsInMemory(), dial, report };
  const device = await Device.create(
    platform,
    identityFrom(crypto, Buffer.from(secret), options.called ?? secret, kind),
  );
  await device.taskCache.open();
  const { mesh } = await device.connect();
  return {
    ...{ name, device, mesh, disk, faults, key: device.key, roster: device.roster },
    invite: (invitation: Invitation = {}) => mesh.invite(`http://${name}`, invitation),
    start: (goal: string, more = {}) => device.start({ goal, folder: "/project", user: "ann", ...more }),
    hashes: (task: string) => (disk.data.rows.get(task) ?? []).map(({ hash }) => hash).sort(),
    /** Calls over its first link. */
    call: async (topic: string, value?: unknown) => (await [...mesh.links][0]?.call(topic, { value }))?.value,
    [Symbol.dispose]: () => mesh.close(),
  };
}

export class Simulation {
  /** Every frame that crossed the network. */
  readonly overheard: Uint8Array[] = [];
  /** Devices whose frames are lost, with no word to either end. */
  readonly offline = new Set<string>();
  /** Every attempt to connect, as "FROM TO". */
  readonly dials: string[] = [];
  readonly wires = new Set<Wire>();
  readonly clock: Clock = {
    now: () => this.now,
    after: (ms, action) => {
      const timer = { at: this.now + ms, action };
      this.timers.add(timer);
      return () => void this.timers.delete(timer);
    },
  };
  private now = Date.UTC(2030, 0);
  private readonly timers = new Set<{ at: number; action(): void }>();
  private readonly listeners = new Map<string, (socket: Socket, ticket?: string) => Promise<void>>();

  constructor(private seed = 1) {}

  /** From 0 to below `bound`, the same for the same seed. */
  random(bound: number): number {
    return Number(Bun.hash(String(this.seed++)) % BigInt(bound));
  }

  async device(name: string, options?: PeerOptions): Promise<Peer> {
    const peer = await openPeer(name, options, this.clock, async (url, _, ticket) =>
      this.dial(name, new URL(url).hostname, ticket),
    );
    this.listeners.set(name, (socket, ticket) => peer.mesh.accept(socket, ticket));
    return peer;
  }

  async pair(host: Peer, guest: Peer, invitation?: Invitation): Promise<void> {
    await this.run(guest.mesh.join(host.invite(invitation)));
    await this.until(() => host.mesh.linkTo(guest.key));
  }

  /** Delivers what is on its way, the wires in a random order, then lets `ms` pass. */
  async tick(ms = TICK_MS): Promise<void> {
    for (;;) {
      await new Promise(setImmediate);
      const busy = [...this.wires].filter(({ queue }) => queue.length > 0);
      const wire = busy[this.random(busy.length || 1)];
      if (!wire) break;
      for (const frame of wire.queue.splice(0, 1 + this.random(3))) this.deliver(wire, frame);
    }
    this.now += ms;
    for (const timer of [...this.timers]) if (timer.at <= this.now && this.timers.delete(timer)) timer.action();
  }

  async pass(ms: number): Promise<void> {
    for (let left = ms; left > 0; left -= 500) await this.tick(Math.min(left, 500));
  }

  async until(holds: () => unknown): Promise<void> {
    for (let ticks = 0; !(await holds()); ticks++) {
      if (ticks === PATIENCE_TICKS) throw new Error(`never happened: ${holds}`);
      await this.tick();
    }
  }

  async run<T>(work: Promise<T>): Promise<T> {
    let settled = false;
    void Promise.allSettled([work]).then(() => (settled = true));
    await this.until(() => settled);
    return work;
  }

  dial(from: string, to: string, ticket?: string): Socket {
    this.dials.push(`${from} ${to}`);
    const accept = this.listeners.get(to);
    if (!accept || this.offline.has(from) || this.offline.has(to)) throw new Refusal("Out of reach.", "unreachable");
    const [out, back]: [Wire["queue"], Wire["queue"]] = [[], []];
    const end = (queue: Wire["queue"]): Socket => ({
      send: (frame) => void queue.push(frame),
      close: () => void queue.push(null),
      buffered: () => 0,
      onFrame: () => {},
      onClose: () => {},
    });
    const [near, far] = [end(out), end(back)];
    this.wires.add({ from, to, queue: out, receiver: far }).add({ from: to, to: from, queue: back, receiver: near });
    void Promise.allSettled([accept(far, ticket)]);
    return near;
  }

  private deliver(wire: Wire, frame: Uint8Array | null): void {
    if (this.offline.has(wire.from) || this.offline.has(wire.to)) this.wires.delete(wire);
    if (!this.wires.has(wire)) return;
    if (frame) this.overheard.push(frame);
    if (frame) return wire.receiver.onFrame(frame);
    this.wires.delete(wire);
    wire.receiver.onClose();
  }
}
