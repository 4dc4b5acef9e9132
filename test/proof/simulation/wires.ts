/** The network. A connection keeps its order, as TCP does. A partition holds its frames back, and a reset loses them. */
import type { Socket } from "../../../sync/ports";
import { Refusal } from "../../../sync/refusal";
import type { Chance } from "./chance";
import type { Process } from "./process";
import type { Timeline } from "./timeline";

export interface Station {
  name: string;
  process: Process;
}

/** One direction of a connection. A null frame is its end. */
interface Wire {
  from: Station;
  to: Station;
  frames: (Uint8Array | null)[];
  isMoving: boolean;
  receiver: Socket;
}

const pair = (a: string, b: string) => (a < b ? `${a} ${b}` : `${b} ${a}`);

export class Wires {
  readonly listeners = new Map<string, Station & { accept(socket: Socket): void }>();
  /** When each broken path broke. */
  private readonly cuts = new Map<string, number>();
  private readonly wires = new Set<Wire>();

  constructor(
    private readonly timeline: Timeline,
    private readonly chance: Chance,
    private readonly slowestMs: number,
  ) {}

  cut(a: string, b: string): void {
    if (!this.cuts.has(pair(a, b))) this.cuts.set(pair(a, b), this.timeline.now);
  }

  cutSince(a: string, b: string): number | undefined {
    return this.cuts.size > 0 ? this.cuts.get(pair(a, b)) : undefined;
  }

  mend(): void {
    this.cuts.clear();
    for (const wire of this.wires) this.move(wire);
  }

  /** Ends a device's connections, and loses what was on its way. */
  reset(name: string): void {
    for (const wire of this.wires) {
      if (wire.from.name !== name && wire.to.name !== name) continue;
      wire.frames = [null];
      this.move(wire);
    }
  }

  async dial(from: Station, name: string, timeoutMs: number): Promise<Socket> {
    await from.process.work(this.slowestMs);
    const to = this.listeners.get(name);
    if (!to?.process.isAwake || this.cutSince(from.name, name)) {
      await new Promise<void>((resolve) => from.process.after(timeoutMs, resolve));
      throw new Refusal("Out of reach.", "unreachable");
    }
    const near = this.socket(() => out);
    const far = this.socket(() => back);
    const out: Wire = { from, to, frames: [], isMoving: false, receiver: far };
    const back: Wire = { from: to, to: from, frames: [], isMoving: false, receiver: near };
    this.wires.add(out).add(back);
    to.accept(far);
    return near;
  }

  private socket(wireOf: () => Wire): Socket {
    const send = (frame: Uint8Array | null) => {
      const wire = wireOf();
      if (!wire.from.process.isAlive || !this.wires.has(wire)) return;
      wire.frames.push(frame);
      this.move(wire);
    };
    return { send, close: () => send(null), buffered: () => 0, onFrame: () => {}, onClose: () => {} };
  }

  private move(wire: Wire): void {
    if (wire.isMoving || wire.frames.length === 0) return;
    wire.isMoving = true;
    this.timeline.after(this.chance.span(this.slowestMs), () => {
      wire.isMoving = false;
      if (this.cutSince(wire.from.name, wire.to.name)) return;
      for (const frame of wire.frames.splice(0, 1 + this.chance.below(6))) {
        if (!this.wires.has(wire)) return;
        if (!frame) this.wires.delete(wire);
        wire.to.process.run(() => (frame ? wire.receiver.onFrame(frame) : wire.receiver.onClose()));
      }
      this.move(wire);
    });
  }
}
