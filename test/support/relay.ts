/** A TCP relay on loopback between two devices, which counts their bytes and can cut, silence or slow them. */
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import type { TestDevice } from "./world";

export class Relay {
  /** Both ways, since the start. */
  bytes = 0;
  bytesPerSecond = Infinity;
  /** While set, bytes vanish with no word to either end. */
  isSilent = false;
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((near) => {
    const far = connect(this.port, "127.0.0.1");
    this.carry(near, far);
    this.carry(far, near);
  });

  private constructor(private readonly port: number) {}

  /** Pairs two devices so that all they say to each other passes the relay. */
  static async between(host: TestDevice, guest: TestDevice): Promise<Relay> {
    const link = new URL((await host.json(["pair", "--listen", "127.0.0.1"])).link);
    const relay = new Relay(Number(link.port));
    await once(relay.server.listen(0, "127.0.0.1").unref(), "listening");
    const address = relay.server.address();
    if (typeof address === "object") link.port = String(address?.port);
    await guest.ok(["join", link.href]);
    return relay;
  }

  cut(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  private carry(from: Socket, to: Socket): void {
    const end = () => {
      this.sockets.delete(from);
      to.destroy();
    };
    this.sockets.add(from.setNoDelay().on("error", end).on("close", end));
    from.on("data", async (chunk: Buffer) => {
      if (this.isSilent) return;
      from.pause();
      const most = Math.min(chunk.length, Math.ceil(this.bytesPerSecond / 10));
      for (let start = 0; start < chunk.length && !to.destroyed; start += most) {
        const part = chunk.subarray(start, start + most);
        this.bytes += part.length;
        await new Promise((resolve) => to.write(part, resolve));
        if (this.bytesPerSecond < Infinity) await Bun.sleep((1000 * part.length) / this.bytesPerSecond);
      }
      from.resume();
    });
  }
}
