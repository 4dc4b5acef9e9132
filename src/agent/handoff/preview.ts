/** Asks a task's owner what a handoff would change. */
import { Refusal } from "../../../sync/refusal";
import { HandoffPreview, type PreviewQuery } from "../../task/messages/handoff-preview";
import { HANDOFF_PREVIEW_WORDING } from "../../task/wording/handoff-preview";
import type { Device } from "../device/device";

/** For an owner other than this computer. A phone has nothing to say: all that it holds goes along. */
export async function askPreview(
  { taskCache, roster, network, self }: Pick<Device, "taskCache" | "roster" | "network" | "self">,
  query: PreviewQuery,
): Promise<HandoffPreview> {
  const { owner = "", language = "en" } = taskCache.summaries.get(query.task) ?? {};
  if (owner === self.card.key || roster.introduced[owner]?.kind === "phone")
    return { stays: [], secrets: [], included: [] };
  await network?.mesh.reach([owner]);
  const link = network?.mesh.linkTo(owner);
  if (!link) throw new Refusal(HANDOFF_PREVIEW_WORDING[language].unchecked(roster.name(owner)), "unreachable");
  return HandoffPreview.parse((await link.call("handoff-preview", { value: query })).value);
}
