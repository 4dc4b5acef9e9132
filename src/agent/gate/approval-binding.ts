/** What an approval covers, and whether it still does. */
import type { Ask, Call } from "../../task/state";
import type { OwnedTerm } from "../term";
import { type Planned, planCall } from "./plan-call";

/** The hash of this call, its effect, its inputs' versions, this device and this term. */
export function bindingOf({ device, term }: Pick<OwnedTerm, "device" | "term">, call: Call, planned: Planned): string {
  const {
    need,
    action,
    inputs = [],
  } = planned.is === "effect" ? planned.plan : planned.is === "delegation" ? planned : {};
  const versions = inputs.map(({ path, hash }) => [path, hash]);
  return device.platform.crypto.hash(
    JSON.stringify([call.id, call.reply.seal, need, action, versions, device.key, term]),
  );
}

/** Whether an ask still describes what would happen. */
export async function isFresh(
  owned: Pick<OwnedTerm, "device" | "term" | "state" | "toolbox">,
  { call, record }: Ask,
): Promise<boolean> {
  if (record.ctl.midStep) return true;
  const planned = await planCall(await owned.toolbox(call.run), owned.state, call);
  return bindingOf(owned, call, planned) === record.ctl.binding;
}
