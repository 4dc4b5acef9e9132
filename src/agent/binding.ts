/** What an approval covers, and whether it still does. */
import type { Ask, Call } from "../task/state";
import { WORDING } from "../task/wording";
import { type Planned, planCall } from "./calls";
import type { Plan } from "./ports";
import type { Tenure } from "./tenure";

/** The hash of this call, its effect, its inputs' versions, this device and this term. */
export function bindingOf({ device, term }: Tenure, call: Call, planned: Planned): string {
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
export async function isFresh(tenure: Tenure, { call, record }: Ask): Promise<boolean> {
  const planned = await planCall(await tenure.bench(call.run), tenure.state, call);
  return bindingOf(tenure, call, planned) === record.ctl.binding;
}

/** How a plan's input files differ from those of an ask. `shown` holds the text that they had then. */
export async function changesSince(
  tenure: Tenure,
  ask: Ask | undefined,
  plan: Plan,
  shown: Plan["inputs"],
): Promise<string | undefined> {
  const before = ask?.record.body?.inputs;
  if (!before) return undefined;
  const changed: Plan["inputs"] = [
    ...plan.inputs.filter(({ path, hash }) => before.find((old) => old.path === path)?.hash !== hash),
    ...before.filter(({ path }) => !plan.inputs.some((input) => input.path === path)),
  ];
  if (changed.length === 0) return undefined;
  const { createPatch } = await import("diff");
  const lines = changed.map(({ path, text }) => {
    const old = shown.find((input) => input.path === path);
    const oldText = old?.hash === null ? "" : old?.text;
    const patch =
      oldText !== undefined && text !== undefined && createPatch(path, oldText, text, "", "", { timeout: 200 });
    const hunks =
      typeof patch === "string" && patch.includes("\n@@") ? patch.slice(patch.indexOf("\n@@")).trimEnd() : "";
    return WORDING[tenure.state.language].fileChanged(path) + hunks;
  });
  return lines.join("\n");
}
