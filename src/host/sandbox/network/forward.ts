/** Passes the connections to one port on to another, between the task's loopback and the machine's. */
import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { machinePorts } from "../../shell/sockets";
import { splice } from "./dial";

/** A task must not stand in for Ollama, to which baton would then send prompts. */
const RESERVED_PORTS = [11434];

export async function listenOnLoopback(port: number): Promise<Server> {
  const server = createServer({ allowHalfOpen: true }).listen(port, "127.0.0.1");
  await once(server, "listening");
  return server;
}

/** For a task's server: on the machine's loopback, at the same port unless another program has that. */
export async function listenForUser(port: number): Promise<Server> {
  const isFree = !RESERVED_PORTS.includes(port) && !(await machinePorts()).includes(port);
  return listenOnLoopback(isFree ? port : 0).catch(() => listenOnLoopback(0));
}

export function portOf(server: Server): number {
  const address = server.address();
  return typeof address === "object" && address ? address.port : 0;
}

/** A listener that can end the connections that it has accepted. */
export class Listener {
  private readonly sockets = new Set<Socket>();

  constructor(
    readonly server: Server,
    accept: (socket: Socket) => unknown,
  ) {
    server.on("connection", (socket) => {
      socket.allowHalfOpen = true;
      this.sockets.add(socket.on("close", () => this.sockets.delete(socket)).on("error", () => socket.destroy()));
      Promise.try(accept, socket).catch(() => socket.destroy());
    });
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }
}

export const forward = (server: Server, open: () => Promise<Socket>): Listener =>
  new Listener(server, async (socket) => splice(socket, await open()));
