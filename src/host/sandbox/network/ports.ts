/**
 * Finds the servers that a task has running in the background, and makes each reachable on both loopbacks: the task's
 * and the machine's, where the user's browser is.
 */
import { SerialQueue } from "../../../../sync/serial-queue";
import { Signal } from "../../../../sync/signal";
import { MAX_SERVERS, type Server, type TaskPorts } from "../../shell/shell";
import { machinePorts } from "../../shell/sockets";
import type { PooledWorker, WorkerPool } from "../../shell/worker-pool";
import type { TaskLoopback } from "../backend";
import type { Listener } from "./forward";

/** Looking takes two programs on macOS. It is quick for a while after a process has started, and then slow. */
const [QUICK_MS, SLOW_MS] = process.platform === "linux" ? [200, 2000] : [1000, 10_000];
const QUICK_FOR_MS = 20_000;

interface Found {
  owner: PooledWorker;
  host: string;
  port: number;
}

export class Ports implements TaskPorts {
  readonly changed = new Signal();
  activeAt = 0;
  private readonly served = new Map<number, Server & { owner: PooledWorker; listener?: Listener }>();
  private readonly looks = new SerialQueue();
  private timer?: Timer;

  constructor(
    private readonly pool: WorkerPool,
    private readonly loopback: () => Promise<TaskLoopback | undefined>,
  ) {}

  get known(): Server[] {
    return [...this.served.values()].map(({ port, userHost, userPort }) => ({ port, userHost, userPort }));
  }

  isServing(worker: PooledWorker): boolean {
    return [...this.served.values()].some(({ owner }) => owner === worker);
  }

  async own(): Promise<Server[]> {
    if (this.pool.background.length + this.served.size > 0) await this.looks.run(() => this.look());
    return this.known;
  }

  async foreign(): Promise<number[]> {
    const own = (await this.own()).map(({ userPort }) => userPort);
    return (await machinePorts()).filter((port) => !own.includes(port));
  }

  /** Keeps looking, for as long as anything runs in the background. */
  watch(since = Date.now()): void {
    clearTimeout(this.timer);
    const isQuick = Date.now() - since < QUICK_FOR_MS;
    const again = async () => {
      await Promise.allSettled([this.own()]);
      if (this.timer === timer && (isQuick || this.pool.background.length + this.served.size > 0)) this.watch(since);
    };
    const timer = setTimeout(again, isQuick ? QUICK_MS : SLOW_MS).unref();
    this.timer = timer;
  }

  /** Call it once the processes are dead. */
  async close(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    await this.own();
  }

  private async look(): Promise<void> {
    const found = new Map<number, Found>();
    for (const owner of this.pool.background) {
      const sockets = (await owner.worker.sockets?.()) ?? [];
      for (const { host, port, isListening } of sockets)
        if (isListening && host && found.size < MAX_SERVERS) found.set(port, { owner, host, port });
      if (sockets.some(({ port, isListening }) => !isListening && found.has(port))) this.activeAt = Date.now();
    }
    const gone = [...this.served.values()].filter(({ port, owner }) => found.get(port)?.owner !== owner);
    for (const { port, listener } of gone) {
      listener?.close();
      this.served.delete(port);
    }
    const fresh = [...found.values()].filter(({ port }) => !this.served.has(port));
    for (const server of fresh) this.served.set(server.port, { ...server, ...(await this.join(server)) });
    if (gone.length + fresh.length > 0) this.changed.emit();
  }

  private async join({ owner: { reach }, host, port }: Found): Promise<Omit<Server, "port"> & { listener?: Listener }> {
    // A server with no sandbox is kept from sandboxed commands, which could use it to get out.
    const loopback = reach.sandbox && (await this.loopback());
    if (!loopback) return { userHost: host, userPort: port };
    const [{ forward, listenForUser, portOf }, { connectTo }] = await Promise.all([
      import("./forward"),
      import("./dial"),
    ]);
    if (reach.network) {
      // If the port is taken on the task's loopback, commands there reach what has it.
      const server = await loopback.listen(port).catch(() => undefined);
      return { userHost: host, userPort: port, listener: server && forward(server, () => connectTo({ host, port })) };
    }
    const server = await listenForUser(port);
    const listener = forward(server, () => loopback.connect(host, port));
    return { userHost: "127.0.0.1", userPort: portOf(server), listener };
  }
}
