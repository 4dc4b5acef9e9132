/** Tells a phone, before it asks for a task, which files would come along. No file is read. */
import type { Link } from "../../../../sync/link";
import { Refusal } from "../../../../sync/refusal";
import type { Device } from "../../../agent/device/device";
import { netOf } from "../../../agent/history/edits";
import { phoneFilesOf } from "../../../agent/transfer/phone-files";
import type { PeerParams, PeerResult } from "../../../task/messages/peer-calls";
import { holds } from "../../../task/ownership";
import { historyFor } from "../../history/task-files";
import type { Home } from "../../home/home";
import { filesThatTravel } from "./build-manifest";

export function previewForPhone(
  home: Home,
  device: Pick<Device, "key" | "self" | "roster" | "taskCache">,
  { peer }: Link,
  asked: PeerParams<"phone-files">,
) {
  const { task, picked = [], list } = asked;
  const refusal = () => new Refusal(`${device.self.card.name} has no files of that task to offer to this device.`);
  if (!device.taskCache.shares(task, peer.key) || !device.roster.may(peer.key, "steer")) throw refusal();
  return device.taskCache.with(task, async ({ state }): Promise<PeerResult<"phone-files">> => {
    const workspace = state.term.environment?.body?.workspace;
    if (!workspace || !holds(state, device.key)) throw refusal();
    const history = await historyFor(home, task, workspace);
    const files = await filesThatTravel(history, workspace);
    const edits = netOf(history.log.changesOf({ task, folder: workspace }));
    const changed = edits.flatMap(({ path, isLocal }) => (isLocal ? [] : path));
    const { taken, isWhole } = phoneFilesOf(state, files, picked, changed);
    return {
      isWhole,
      count: files.length,
      bytes: taken.reduce((sum, { size }) => sum + size, 0),
      taken: isWhole ? [] : taken.map(({ name }) => name),
      changed: list ? changed : [],
      files: list ? files : undefined,
    };
  });
}
