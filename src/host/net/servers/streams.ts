/** TCP connections inside a link. Each chunk is a call, whose answer lets the sender read on. */
import type { Socket } from "node:net";
import * as z from "zod/mini";
import type { Link } from "../../../../sync/link";
import type { Mesh } from "../../../../sync/mesh";
import { Refusal } from "../../../../sync/refusal";

/** Unanswered bytes of one connection. A record on the same link may have to wait behind them. */
const WINDOW_BYTES = 256 * 1024;
/** More than a sender that keeps to the window can cause. */
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;
const MAX_STREAMS_PER_LINK = 512;

export const StreamId = z.uuid();

/** `end` closes the sender's direction, and `close` both. */
const Chunk = z.object({ id: StreamId, last: z.optional(z.enum(["end", "close"])) });

export class Streams {
  private readonly sockets = new WeakMap<Link, Map<string, Socket>>();

  constructor(mesh: Pick<Mesh, "handle">) {
    mesh.handle("stream", Chunk, (link, chunk, bytes) => this.receive(link, chunk, bytes), "link");
  }

  /** Joins the socket to the one that the peer has under the same id, for as long as `mayGoOn` holds. */
  attach(link: Link, id: string, socket: Socket, mayGoOn = () => true): void {
    const open = this.sockets.getOrInsertComputed(link, () => new Map());
    const destroy = () => void socket.destroy();
    socket.on("error", destroy);
    if (open.size >= MAX_STREAMS_PER_LINK || open.has(id)) {
      destroy();
      throw new Refusal(`At most ${MAX_STREAMS_PER_LINK} connections can be open at once.`);
    }
    open.set(id, socket);
    const stopWatching = link.closed.on(destroy);
    const send = (last?: "end" | "close", bytes?: Uint8Array<ArrayBuffer>) =>
      link.call("stream", { value: { id, last }, bytes }).catch(() => socket.destroySoon());
    let unanswered = 0;
    socket.on("data", async (bytes: Buffer<ArrayBuffer>) => {
      if (!mayGoOn()) return destroy();
      unanswered += bytes.length;
      if (unanswered >= WINDOW_BYTES) socket.pause();
      await send(undefined, bytes);
      unanswered -= bytes.length;
      if (unanswered < WINDOW_BYTES) socket.resume();
    });
    socket.on("end", () => send("end"));
    socket.on("close", () => {
      open.delete(id);
      stopWatching();
      void send("close");
    });
  }

  private async receive(link: Link, { id, last }: z.infer<typeof Chunk>, bytes: Uint8Array): Promise<undefined> {
    const socket = this.sockets.get(link)?.get(id);
    if (!socket) throw new Refusal("That connection is closed.");
    if (socket.writableLength > MAX_BACKLOG_BYTES) socket.destroy();
    else if (last === "end") socket.end();
    else if (last === "close") socket.destroySoon();
    else await new Promise((written) => socket.write(bytes, written));
  }
}
