/** A TCP relay on loopback with a round trip of 50 ms and 20 Mbit/s each way, which can lose everything in silence. */
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { freePort } from "../support/port";

const ONE_WAY_MS = 25;
const BYTES_PER_MS = 20_000_000 / 8 / 1000;
/** The sender is held back once this much time's worth of bytes is waiting. */
const QUEUE_MS = 100;

export async function slowPath(to: number) {
  const sockets = new Set<Socket>();
  let isCut = false;
  function carry(from: Socket, onward: Socket): void {
    // TCP's own handshake takes one round trip.
    let freeAt = performance.now() + 2 * ONE_WAY_MS;
    let delivered = Promise.resolve();
    const later = (bytes: number, act: () => void) => {
      freeAt = Math.max(freeAt, performance.now()) + bytes / BYTES_PER_MS;
      const due = freeAt + ONE_WAY_MS;
      delivered = delivered
        .then(() => Bun.sleep(Math.max(0, due - performance.now())))
        .then(() => void (isCut || act()));
    };
    sockets.add(from.setNoDelay().on("error", () => from.destroy()));
    from.on("close", () => later(0, () => onward.end()));
    from.on("data", (chunk: Buffer) => {
      if (isCut) return;
      later(chunk.length, () => onward.write(chunk));
      const behindMs = freeAt - performance.now() - QUEUE_MS;
      if (behindMs > 0) setTimeout(() => from.resume(), behindMs, from.pause());
    });
  }
  const server = createServer((near) => {
    if (isCut) return void sockets.add(near.on("error", () => near.destroy()));
    const far = connect(to, "127.0.0.1");
    carry(near, far);
    carry(far, near);
  });
  const port = freePort();
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    port,
    url: `http://127.0.0.1:${port}`,
    /** Connections that were made before it ends stay dead. */
    async outage(ms: number): Promise<void> {
      isCut = true;
      await Bun.sleep(ms);
      isCut = false;
    },
    [Symbol.dispose]() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
