/**
 * Opens the servers of tasks that run on other computers on this one's loopback, at the same ports. That is for the
 * tasks that began here or were started from here, and those that a terminal here has watched.
 */
import type { Socket } from "node:net";
import * as z from "zod/mini";
import type { Link } from "../../../../sync/link";
import { SerialQueue } from "../../../../sync/serial-queue";
import type { Device } from "../../../agent/device/device";
import type { Network } from "../../../agent/device/network";
import { Listener, listenForUser, portOf } from "../../sandbox/network/forward";
import { MAX_SERVERS } from "../../shell/shell";
import { ServerPort } from "./serve";
import type { Streams } from "./streams";

const ServerPorts = z.array(ServerPort).check(z.maxLength(MAX_SERVERS));

interface Forwarded {
  link: Link;
  /** The owner's list of ports, as it was when it was last asked for them. */
  announced: string;
  /** By the server's own port. */
  listeners: Map<number, Listener>;
}

export class ForwardedServers {
  private readonly tasks = new Map<string, Forwarded>();
  private readonly watched = new Set<string>();
  private readonly updates = new SerialQueue();

  constructor(
    private readonly device: Pick<Device, "key" | "taskCache" | "presenceChanged" | "platform">,
    private readonly network: Pick<Network, "mesh" | "serversOf" | "forwarded">,
    private readonly streams: Streams,
  ) {
    device.presenceChanged.on(() => this.update());
    // A server can be announced before the records that say who owns its task.
    device.taskCache.touched.on(({ id }) => {
      if (this.tasks.get(id)?.link !== this.ownerOf(id)) this.update();
    });
  }

  watch(task: string): void {
    this.watched.add(task);
    this.update();
  }

  /** The link to the task's owner, if that has a server for it. */
  private ownerOf(task: string): Link | undefined {
    const owner = this.device.taskCache.summaries.get(task)?.owner ?? "";
    return this.network.serversOf(owner)?.[task] && this.network.mesh.linkTo(owner);
  }

  private update(): void {
    const { mesh } = this.network;
    const announced = [...mesh.links].flatMap(({ peer }) => Object.keys(this.network.serversOf(peer.key) ?? {}));
    for (const task of new Set([...this.tasks.keys(), ...announced]))
      this.updates.run(() => this.follow(task)).catch((error) => this.device.platform.report("opening a port", error));
  }

  private async follow(task: string): Promise<void> {
    const [link, old] = [this.ownerOf(task), this.tasks.get(task)];
    const announced = `${link && this.network.serversOf(link.peer.key)?.[task]}`;
    if (old?.link === link && (!old || old.announced === announced)) return;
    const isWanted = link && (await this.isUsers(task));
    if (!old && !isWanted) return;
    const ports = isWanted ? ServerPorts.parse((await link.call("server-ports", { value: task })).value) : [];
    const listeners = old?.listeners ?? new Map<number, Listener>();
    for (const [port, listener] of listeners) if (!ports.includes(port) && listeners.delete(port)) listener.close();
    if (link) this.tasks.set(task, { link, announced, listeners });
    else this.tasks.delete(task);
    for (const port of ports)
      if (!listeners.has(port))
        listeners.set(port, new Listener(await listenForUser(port), (socket) => this.connect(task, port, socket)));
    if (listeners.size > 0) this.network.forwarded[task] = [...listeners.values()].map(({ server }) => portOf(server));
    else delete this.network.forwarded[task];
    this.device.presenceChanged.emit();
  }

  private async isUsers(task: string): Promise<boolean> {
    const { key, taskCache } = this.device;
    return (
      this.watched.has(task) ||
      taskCache.with(task, ({ state }) => [state.root.author, state.terms[0]?.owner].includes(key))
    );
  }

  private async connect(task: string, port: number, socket: Socket): Promise<void> {
    const [link, id] = [this.ownerOf(task), crypto.randomUUID()];
    if (!link) return void socket.destroy();
    this.streams.attach(link, id, socket.setNoDelay());
    await link.call("server-connect", { value: { task, port, id } });
  }
}
