/** An authenticated, encrypted connection to one peer: messages of any size, calls, and a heartbeat. */
import * as z from "zod/mini";
import { concat, text, utf8 } from "./bytes";
import type { DeviceCard } from "./identity";
import { MAX_FRAME_BYTES, type Session, TAG_BYTES } from "./noise";
import type { Bytes, Clock, Socket } from "./ports";
import { decoded, messageOf, Refusal, refusalCodeOf } from "./refusal";
import { Signal } from "./signal";

export const MAX_MESSAGE_BYTES = 256 * 1024 * 1024;
export const HEARTBEAT_MS = 2000;
/** A peer is gone after this many heartbeats with nothing from it. */
const MISSED_BEATS = 3;
const PIECE_BYTES = MAX_FRAME_BYTES - TAG_BYTES - 1;
const NOTHING = new Uint8Array();
const NEWLINE = 10;
const [LAST, MORE] = [Uint8Array.of(0), Uint8Array.of(1)];

/** A message is this header as one line of JSON, then any bytes. One with an `id` wants an answer. */
const Header = z.object({
  topic: z.string(),
  value: z.optional(z.unknown()),
  id: z.optional(z.number()),
  error: z.optional(z.string()),
});
type Header = z.infer<typeof Header>;

export interface Payload {
  value?: unknown;
  bytes?: Bytes;
}
export type Received = Required<Payload>;

/** Throwing fails a call. For a plain message it closes the link, unless only the topic is unknown. */
export type Receiver = (link: Link, topic: string, payload: Received) => Promise<Payload | undefined>;

export class Link {
  readonly closed = new Signal<Error | undefined>();
  isOpen = true;
  private pieces: Uint8Array[] = [];
  private gathered = 0;
  private silentBeats = 0;
  private frames = 0;
  private lastCall = 0;
  private readonly calls = new Map<number, PromiseWithResolvers<Received>>();
  private stopHeartbeat: () => void;

  constructor(
    readonly peer: DeviceCard,
    private readonly socket: Socket,
    private readonly session: Session,
    private readonly clock: Clock,
    private readonly receive: Receiver,
  ) {
    socket.onFrame = (frame) => this.guard(() => this.onFrame(frame));
    socket.onClose = () => this.close();
    this.stopHeartbeat = clock.after(HEARTBEAT_MS, () => this.beat());
  }

  get isLocal(): boolean {
    return this.socket.isLocal ?? false;
  }

  get through(): string | undefined {
    return this.socket.through;
  }

  get buffered(): number {
    return this.socket.buffered();
  }

  send(topic: string, { value, bytes }: Payload): void {
    this.write({ topic, value }, bytes);
  }

  call(topic: string, { value, bytes }: Payload): Promise<Received> {
    if (!this.isOpen) return Promise.reject(this.lost());
    const call = Promise.withResolvers<Received>();
    this.calls.set(++this.lastCall, call);
    this.write({ topic, value, id: this.lastCall }, bytes);
    return call.promise;
  }

  /** Closes the link unless something arrives within `ms`, for when it may have died with no sign. */
  probe(ms: number): void {
    const before = this.frames;
    void Promise.allSettled([this.call("ping", {})]);
    this.clock.after(ms, () => this.frames === before && this.close());
  }

  /** With a fault, the peer is told of it first. */
  close(fault?: unknown): void {
    if (!this.isOpen) return;
    if (fault !== undefined) this.write({ topic: "bye", error: messageOf(fault) });
    this.end(fault === undefined ? undefined : new Error(messageOf(fault)));
  }

  private end(fault: Error | undefined): void {
    this.isOpen = false;
    this.stopHeartbeat();
    this.socket.close();
    for (const call of this.calls.values()) call.reject(this.lost());
    this.closed.emit(fault);
  }

  private lost(): Refusal {
    return new Refusal(`The connection to ${this.peer.name} was lost.`, "unreachable");
  }

  private beat(): void {
    if (++this.silentBeats > MISSED_BEATS) return this.close();
    this.socket.send(this.session.send.seal(NOTHING));
    this.stopHeartbeat = this.clock.after(HEARTBEAT_MS, () => this.beat());
  }

  private write(header: Header, bytes: Uint8Array = NOTHING): void {
    if (!this.isOpen) return;
    const message = concat([utf8(`${JSON.stringify(header)}\n`), bytes]);
    for (let start = 0; start < message.length; start += PIECE_BYTES) {
      const end = start + PIECE_BYTES;
      const piece = concat([end < message.length ? MORE : LAST, message.subarray(start, end)]);
      this.socket.send(this.session.send.seal(piece));
    }
  }

  private async onFrame(frame: Uint8Array): Promise<void> {
    if (!this.isOpen) return;
    if (frame.length > MAX_FRAME_BYTES) throw new Refusal(`A frame is over the limit of ${MAX_FRAME_BYTES} bytes.`);
    const piece = this.unseal(frame);
    this.silentBeats = 0;
    this.frames++;
    if (piece.length === 0) return;
    this.gathered += piece.length;
    if (this.gathered > MAX_MESSAGE_BYTES) throw new Refusal(`A message is over ${MAX_MESSAGE_BYTES >> 20} MB.`);
    this.pieces.push(piece.subarray(1));
    if (piece[0] === MORE[0]) return;
    const message = concat(this.pieces);
    this.pieces = [];
    this.gathered = 0;
    const split = message.indexOf(NEWLINE);
    const header = decoded("A message", () => Header.parse(JSON.parse(text(message.subarray(0, split)))));
    await this.onMessage(header, message.subarray(split + 1));
  }

  private unseal(frame: Uint8Array): Bytes {
    try {
      return this.session.receive.open(frame);
    } catch {
      throw new Refusal("A frame was forged or damaged on its way.");
    }
  }

  private async onMessage({ topic, value, id, error }: Header, bytes: Bytes): Promise<void> {
    if (topic === "bye") return this.end(new Error(`${this.peer.name} closed the connection: ${error}`));
    // A later version may send messages that this one has no use for.
    const ignoreUnknown = (fault: unknown) => refusalCodeOf(fault) === "unsupported" || Promise.reject(fault);
    if (id === undefined) return void (await this.receive(this, topic, { value, bytes }).catch(ignoreUnknown));
    if (topic === "answer") {
      const call = this.calls.get(id);
      this.calls.delete(id);
      return error === undefined ? call?.resolve({ value, bytes }) : call?.reject(new Refusal(error));
    }
    try {
      const answer = await this.receive(this, topic, { value, bytes });
      this.write({ topic: "answer", id, value: answer?.value }, answer?.bytes);
    } catch (fault) {
      this.write({ topic: "answer", id, error: messageOf(fault) });
    }
  }

  private guard(work: () => Promise<void>): void {
    work().catch((fault) => this.close(fault));
  }
}
