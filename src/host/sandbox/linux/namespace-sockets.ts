/**
 * Gives the daemon sockets on a task's loopback. A process with threads cannot enter a user namespace, so the `sockets`
 * helper process makes each socket there and passes its descriptor over. No data goes through the helper.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { connect, createServer, Server, Socket } from "node:net";
import * as z from "zod/mini";
import { messageOf } from "../../../../sync/refusal";
import { commandFor, OWN_BINARY } from "../../os/helper-process";

const IDLE_MS = 3000;

/** With `host` it connects, and otherwise it listens. */
const Order = z.object({ id: z.number(), port: z.number(), host: z.optional(z.string()) });
/** The descriptor comes with the first answer. The second says that the helper has closed its own copy. */
const Answer = z.object({ id: z.number(), isDone: z.boolean(), error: z.optional(z.string()) });

export class NamespaceSockets {
  private helper?: ChildProcess;
  private idle?: Timer;
  private orders = 0;
  private readonly waiting = new Map<number, PromiseWithResolvers<unknown> & { handle?: unknown }>();

  /** `enter` is the start of a command line that runs a program in the task's user and network namespaces. */
  constructor(private readonly enter: string[]) {}

  async listen(port: number): Promise<Server> {
    const server = await this.order({ port });
    if (server instanceof Server) return server;
    throw new Error("the socket helper sent no listener");
  }

  async connect(host: string, port: number): Promise<Socket> {
    const socket = await this.order({ host, port });
    if (socket instanceof Socket) return socket;
    throw new Error("the socket helper sent no connection");
  }

  /** The helper exits when its channel closes, as it does if the daemon dies. */
  close(): void {
    clearTimeout(this.idle);
    if (this.helper?.connected) this.helper.disconnect();
    this.helper = undefined;
    for (const { reject } of this.waiting.values()) reject(new Error("the socket helper has ended"));
  }

  private order(wanted: Omit<z.infer<typeof Order>, "id">): Promise<unknown> {
    const [id, answer] = [this.orders++, Promise.withResolvers<unknown>()];
    clearTimeout(this.idle);
    this.waiting.set(id, answer);
    this.helper ??= this.start();
    this.helper.send({ id, ...wanted });
    return answer.promise.finally(() => {
      this.waiting.delete(id);
      if (this.waiting.size === 0 && this.helper) this.idle = setTimeout(() => this.close(), IDLE_MS);
    });
  }

  private start(): ChildProcess {
    // From another user namespace, the daemon's entry in /proc is closed.
    const binary = openSync(OWN_BINARY, "r");
    const [program = "", ...args] = [...this.enter, ...commandFor("sockets", "/proc/self/fd/4")];
    const helper = spawn(program, args, { cwd: "/", env: {}, stdio: ["ignore", "ignore", "ignore", "ipc", binary] });
    closeSync(binary);
    helper.on("message", (message, handle) => {
      const { id, isDone, error } = Answer.parse(message);
      const waiting = this.waiting.get(id);
      if (waiting && !isDone) waiting.handle = handle instanceof Socket ? handle.on("error", () => {}).pause() : handle;
      else if (error) waiting?.reject(new Error(error));
      else waiting?.resolve(waiting.handle);
    });
    for (const event of ["exit", "error"]) helper.on(event, () => this.helper === helper && this.close());
    return helper;
  }
}

/** The helper's side. */
export function serveSockets(): void {
  process.on("disconnect", () => process.exit(0));
  process.on("message", async (message) => {
    const { id, host, port } = Order.parse(message);
    try {
      // Paused, or the helper would read the greeting of a server that speaks first.
      const handle = host ? connect({ host, port }).pause() : createServer().listen(port, "127.0.0.1");
      await once(handle, host ? "connect" : "listening");
      await new Promise((sent) => process.send?.({ id, isDone: false }, handle, {}, sent));
      if (handle instanceof Server) handle.close();
      process.send?.({ id, isDone: true });
    } catch (error) {
      process.send?.({ id, isDone: true, error: messageOf(error) });
    }
  });
}
