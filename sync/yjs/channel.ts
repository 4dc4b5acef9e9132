/** One task on one link: a y-websocket provider whose "WebSocket" is a channel of the encrypted link. */
import * as decoding from "lib0/decoding";
import * as encoding from "lib0/encoding";
import { Awareness } from "y-protocols/awareness";
import { messageYjsSyncStep1, writeSyncStep2 } from "y-protocols/sync";
import { messageSync, WebsocketProvider } from "y-websocket";
import type * as Y from "yjs";
import type { Bytes } from "../ports";

export interface ChannelEnd {
  send(bytes: Bytes): void;
  /** Asked before each message that holds records: who may see a task can change while its channel is open. */
  maySend(): boolean;
  /** The document to answer a peer's state vector from. */
  partFor(stateVector: Uint8Array): Y.Doc;
  onUpdate(update: Uint8Array): void;
}

export class Channel {
  readonly provider: WebsocketProvider;
  /** Whether records were held back from the peer. */
  withheld = false;
  private readonly socket: ChannelSocket;

  /** Both ends run a provider: each asks with its state vector, and the other answers with the difference. */
  constructor(doc: Y.Doc, { send, maySend, partFor, onUpdate }: ChannelEnd) {
    const socket = new ChannelSocket((bytes) => {
      if (bytes[0] !== messageSync) return;
      if (bytes[1] === messageYjsSyncStep1 || maySend()) send(bytes);
      else this.withheld = true;
    });
    const awareness = new Awareness(doc);
    awareness.destroy(); // presence is the link's job; this also stops its timer
    this.socket = socket;
    this.provider = new WebsocketProvider("link:", "task", doc, {
      awareness,
      disableBc: true,
      // The provider uses only the members that ChannelSocket has.
      WebSocketPolyfill: new Proxy(WebSocket, { construct: () => socket }),
    });
    // Undocumented, so the version is pinned and tested. The default handler would apply a peer's bytes unchecked.
    this.provider.messageHandlers = [
      (encoder, decoder) => {
        if (decoding.readVarUint(decoder) !== messageYjsSyncStep1) return onUpdate(decoding.readVarUint8Array(decoder));
        encoding.writeVarUint(encoder, messageSync);
        const theirs = decoding.readVarUint8Array(decoder);
        writeSyncStep2(encoder, partFor(theirs), theirs);
      },
    ];
  }

  /** Asks the peer for what this side lacks. */
  ask(): void {
    this.socket.onopen?.();
  }

  deliver(bytes: Bytes): void {
    if (bytes[0] === messageSync) this.socket.onmessage?.({ data: bytes });
  }

  close(): void {
    this.provider.destroy();
  }
}

class ChannelSocket {
  readonly OPEN = 1;
  readonly readyState = 1;
  onopen: (() => void) | null = null;
  onmessage: ((event: { data: Bytes }) => void) | null = null;

  constructor(readonly send: (bytes: Bytes) => void) {}

  close(): void {}
}
