/** On a task's owner: lets a device that may steer connect to the task's servers, and to no other port. */
import { connect } from "node:net";
import * as z from "zod/mini";
import type { Link } from "../../../../sync/link";
import type { Mesh } from "../../../../sync/mesh";
import { TaskId } from "../../../../sync/record";
import { Refusal } from "../../../../sync/refusal";
import type { Device } from "../../../agent/device/device";
import type { Server } from "../../shell/shell";
import { StreamId, type Streams } from "./streams";

/** The port that the server itself listens on, which may not be the one that the owner's browser uses. */
export const ServerPort = z.int().check(z.gte(1), z.lte(65535));

export interface OwnServers {
  of(task: string): Server[];
}

export function serveServers(
  mesh: Pick<Mesh, "handle">,
  { taskCache, roster }: Pick<Device, "taskCache" | "roster">,
  servers: OwnServers,
  streams: Streams,
): void {
  const mayReach = ({ peer }: Link, task: string) => roster.may(peer.key, "steer") && taskCache.shares(task, peer.key);
  const offered = (link: Link, task: string) => (mayReach(link, task) ? servers.of(task) : []);

  mesh.handle("server-ports", TaskId, (link, task) => ({ value: offered(link, task).map(({ port }) => port) }), "link");
  // It does not wait for the connection, so that the first chunk need not wait for its answer.
  mesh.handle("server-connect", z.object({ task: TaskId, port: ServerPort, id: StreamId }), (link, asked) => {
    const server = offered(link, asked.task).find(({ port }) => port === asked.port);
    if (!server) throw new Refusal(`The task has no server on port ${asked.port} for this device.`);
    const socket = connect({ host: server.userHost, port: server.userPort, allowHalfOpen: true, noDelay: true });
    return void streams.attach(link, asked.id, socket, () => mayReach(link, asked.task));
  });
}
