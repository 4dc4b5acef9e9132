/** Gets a diff, a preview or a list of what was replaced from the device that has a task's files, and serves those calls. */

import { text, utf8 } from "../../../sync/bytes";
import type { Mesh } from "../../../sync/mesh";
import { decoded, Refusal } from "../../../sync/refusal";
import { FILE_CALLS, type FileCall, type FileParams, type FileResult } from "../../task/messages/files";
import { isReminder } from "../../task/scheduled-run";
import { isForgotten, type TaskState } from "../../task/state";
import type { TaskFiles } from "../history/task-files";
import type { Device } from "./device";

type Asker = Pick<Device, "key" | "host" | "network" | "roster" | "taskCache">;

/** The task's files in `workspace`, or in its latest folder on this device. */
export async function filesHere(
  device: Pick<Device, "host" | "roster">,
  state: TaskState,
  workspace?: string,
): Promise<TaskFiles> {
  if (isForgotten(state)) throw new Refusal("That task's history was forgotten, and its changes with it.");
  if (isReminder(state)) throw new Refusal("That task is a reminder, and has no files.");
  const files = await device.host?.files?.(state, workspace);
  if (files) return files;
  const owner = device.roster.name(state.term.owner);
  throw new Refusal(
    `That task's files are on ${owner}, which is out of reach, and it has never run on this device.`,
    "unreachable",
  );
}

/** Answers from a folder on this device. */
export async function answerHere<C extends FileCall>(
  device: Asker,
  state: TaskState,
  [call, params]: [C, FileParams<C>],
  { workspace, peer }: { workspace?: string; peer?: string } = {},
): Promise<FileResult<C>> {
  const files = await filesHere(device, state, workspace);
  const answers = await device.host?.fileAnswers?.();
  if (!device.host || !answers) throw new Error("a device with files has no host");
  const isViewer = !!peer && !device.roster.may(peer, "steer");
  const masker = device.host.masker.within(files.workspace);
  return answers[call]({ state, files, masker, isRemote: !!peer, isViewer }, params);
}

/** Whether `askFiles` would put its question to the task's owner, and that is another device. */
export const reachesOwner = ({ key, network }: Asker, { term }: TaskState): boolean =>
  term.owner !== key && !!network?.mesh.linkTo(term.owner);

/** Asks the task's owner or, if that is out of reach, goes by the folder that the task last had here. */
export async function askFiles<C extends FileCall>(
  device: Asker,
  state: TaskState,
  call: C,
  params: FileParams<C>,
): Promise<FileResult<C>> {
  const link = reachesOwner(device, state) && device.network?.mesh.linkTo(state.term.owner);
  if (!link) return answerHere(device, state, [call, params]);
  const { bytes } = await link.call(call, { value: params });
  return decoded("The answer", () => FILE_CALLS[call].result.parse(JSON.parse(text(bytes))));
}

export function serveFileCalls(mesh: Pick<Mesh, "handle">, device: Asker): void {
  const serve = <C extends FileCall>(call: C) =>
    mesh.handle(call, FILE_CALLS[call].params, ({ peer }, params) => {
      if (!device.taskCache.shares(params.task, peer.key))
        throw new Refusal("That task is not shared with this device.");
      return device.taskCache.with(params.task, async ({ state }) => ({
        bytes: utf8(JSON.stringify(await answerHere(device, state, [call, params], { peer: peer.key }))),
      }));
    });
  for (const call of ["diff", "preview-revert", "replaced"] as const) serve(call);
}
