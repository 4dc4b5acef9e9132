/** Opens the hooks of a run. With none set up, it loads nothing more and costs a step nothing. */
import type { Hooks, Plan } from "../../agent/ports";
import { settingsFilesOf } from "../extensions/settings";
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";

export async function openHooks(
  context: ToolContext,
  shell: Shell,
  tracked: (plan: Plan) => Plan,
): Promise<{ hooks?: Hooks; faults: string[] }> {
  const files = settingsFilesOf(context);
  if (!files.some(({ values, fault }) => values.hooks || fault)) return { faults: [] };
  const { hooks, faults } = (await import("./definitions")).definitionsIn(files);
  if (hooks.length === 0) return { faults };
  return { faults, hooks: new (await import("./runner")).HookRunner(hooks, context, shell, tracked) };
}
