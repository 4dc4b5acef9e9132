/**
 * Opens a task's `Shell`, once the machine has been probed for a sandbox. No sandbox starts until a command needs one.
 */
import type { ToolContext } from "../home/tool-context";
import type { Shell } from "../shell/shell";
import { checkSandbox, probeAhead } from "./probe";
import { TaskShell } from "./task-shell";

export async function openShell(context: ToolContext): Promise<Shell> {
  await probeAhead();
  return new TaskShell(context, () => checkSandbox(context));
}
