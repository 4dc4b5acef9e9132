/** Lists the custom commands of a task's owner, or of the device that is to run a new task, which may be a peer. */
import type { Mesh } from "../../../sync/mesh";
import { Refusal } from "../../../sync/refusal";
import { CommandList, CommandQuery, type ListedCommand } from "../../task/messages/command-list";
import { folderOf } from "../../task/state";
import type { Host } from "../ports";
import type { TaskCache } from "./task-cache";

interface Local {
  readonly key: string;
  readonly host: Host | undefined;
  readonly taskCache: TaskCache;
}
type Lister = Host["commands"];

async function listHere({ taskCache }: Local, { task, folder }: CommandQuery, list: Lister): Promise<ListedCommand[]> {
  const found = task ? taskCache.with(task, ({ state }) => list?.(folderOf(state), state)) : folder && list?.(folder);
  return CommandList.parse((await found) || []);
}

export function serveCommandLists(mesh: Mesh, device: Local): void {
  const { host, taskCache } = device;
  mesh.handle(
    "commands",
    CommandQuery,
    async ({ peer }, query) => {
      if (!(query.task ? taskCache.shares(query.task, peer.key) : await host?.offers(query.folder ?? "")))
        throw new Refusal("That task or folder is not shared with this device.");
      return { value: await listHere(device, query, host?.commands?.bind(host)) };
    },
    "steer",
  );
}

/** Undefined if the owner is out of reach. `list` stands in for the host's own, if the owner is this device. */
export async function listCommands(
  device: Local & { network?: { mesh: Mesh } },
  { owner = device.key, ...query }: CommandQuery & { owner?: string },
  list?: Lister,
): Promise<ListedCommand[] | undefined> {
  if (owner === device.key) return listHere(device, query, list);
  const link = device.network?.mesh.linkTo(owner);
  return link && CommandList.parse((await link.call("commands", { value: query })).value);
}
