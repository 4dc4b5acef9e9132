/** Lists the models of a task's owner, or of the device that is to run a new task, which may be a peer. */
import type { Mesh } from "../../../sync/mesh";
import { Refusal } from "../../../sync/refusal";
import { type ListedModel, ModelList, ModelQuery } from "../../task/messages/model-list";
import type { Language } from "../../task/records";
import { modelOf } from "../../task/route";
import { WORDING } from "../../task/wording";
import { MODEL_LIST_WORDING } from "../../task/wording/model-list";
import type { Host } from "../ports";
import type { TaskCache } from "./task-cache";

interface Local {
  readonly key: string;
  readonly host: Host | undefined;
  readonly taskCache: TaskCache;
  readonly roster: Mesh["roster"];
}
type Lister = Host["models"];

/** Marks the model in use and puts it first, with the rest of its provider's next. It is listed even if no source names it. */
export function withCurrent(models: ListedModel[], name: string | undefined): ListedModel[] {
  if (!name) return models;
  const isRival = (model: ListedModel) => !model.name.startsWith(name.slice(0, name.indexOf("/") + 1));
  const others = models.filter((model) => model.name !== name).sort((a, b) => Number(isRival(a)) - Number(isRival(b)));
  return [{ ...models.find((model) => model.name === name), name, current: true }, ...others];
}

async function listHere({ taskCache }: Local, task: string | undefined, list: Lister): Promise<ListedModel[]> {
  if (!task) return (await list?.()) ?? [];
  return taskCache.with(task, async ({ state }) => {
    if (state.root.body?.agent) throw new Refusal(WORDING[state.language].refused.outsider);
    return withCurrent((await list?.(state)) ?? [], modelOf(state));
  });
}

export function serveModelLists(mesh: Mesh, device: Local): void {
  mesh.handle("models", ModelQuery, async ({ peer }, { task }) => {
    if (!mesh.roster.may(peer.key, "steer") || (task && !device.taskCache.shares(task, peer.key)))
      throw new Refusal("This device may not choose that model. Pair it again to steer.");
    return { value: await listHere(device, task, (state) => device.host?.models?.(state) ?? Promise.resolve([])) };
  });
}

/** `list` stands in for the host's own, if the owner is this device. */
export async function listModels(
  device: Local & { network?: { mesh: Mesh } },
  { task, owner = device.key, language }: { task?: string; owner?: string; language: Language },
  list: Lister,
): Promise<ListedModel[]> {
  if (owner === device.key) return listHere(device, task, list);
  const link = device.network?.mesh.linkTo(owner);
  if (!link) throw new Refusal(MODEL_LIST_WORDING[language].unreachable(device.roster.name(owner)), "unreachable");
  return ModelList.parse((await link.call("models", { value: { task } })).value);
}
